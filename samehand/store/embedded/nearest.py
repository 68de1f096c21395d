"""The pages nearest to a short signature, from the flat files."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from samehand.store import hand_terms
from samehand.store.embedded import postings
from samehand.store.embedded.rows import Rows
from samehand.store.embedded.scans import signature_scores

Scored = tuple[NDArray[np.int64], NDArray[np.int32]]  # keys, and their scores


def tiers(rows: Rows, passes: NDArray[np.bool_], query: NDArray[np.int8]) -> Iterator[Scored]:
    """The best that the inverted index finds, and then all the other pages that pass."""
    first = np.zeros(0, np.int64)
    if np.count_nonzero(passes) > hand_terms.SCANNED:
        keys, scores = signature_scores(rows.short, rows.pages, query, postings.likeliest(rows.blocks, passes, query))
        kept = _highest(scores, hand_terms.RELIED_ON)
        yield (first := keys[kept]), scores[kept]
    rest = np.flatnonzero(passes & np.isin(rows.pages, first, invert=True))
    yield signature_scores(rows.short, rows.pages, query, rest)


def at_least(count: int, found: Iterable[Scored]) -> dict[int, float]:
    """From as few tiers as give so many pages."""
    scores: dict[int, float] = {}
    for tier in found:
        scores |= highest(*tier, count - len(scores))
        if len(scores) >= count:
            break
    return scores


def highest(keys: NDArray[np.int64], scores: NDArray[np.number], limit: int) -> dict[int, float]:
    """The scores of so many keys, and of every one that ties for last."""
    kept = _highest(scores, limit)
    return dict(zip(keys[kept].tolist(), scores[kept].tolist(), strict=True))


def _highest(scores: NDArray[np.number], limit: int) -> NDArray[np.bool_]:
    return scores >= np.partition(scores, -limit)[-limit] if len(scores) > limit else np.ones(len(scores), bool)
