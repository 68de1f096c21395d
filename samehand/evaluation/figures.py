"""The usual figures of writer retrieval, in percent."""

from collections.abc import Sequence

import numpy as np

TOPS = (1, 5, 10)


def top_rates(first_right: Sequence[int | None]) -> dict[str, float]:
    """From the rank of each query's first right hit, counted from 1; None if it has none."""
    return {f"top{n}": percent([rank is not None and rank <= n for rank in first_right]) for n in TOPS}


def average_precision(right_ranks: Sequence[int], wanted: int) -> float:
    """From the ascending ranks of the right hits. Those of the `wanted` that were not found count as zero."""
    return sum(found / rank for found, rank in enumerate(right_ranks, 1)) / wanted


def percent(values: Sequence[float]) -> float:
    return round(100 * float(np.mean(values)), 2)
