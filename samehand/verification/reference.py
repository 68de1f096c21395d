"""The shipped reference: what was learnt from labelled pairs. `training/reference.py` rebuilds it."""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, Self

import numpy as np

from samehand.verification.scales import Tail

# Error rates are kept for each of these amounts of writing: the fewest graphemes, on the shorter side.
AMOUNTS = {"a paragraph or more": 250, "a few lines": 90, "about a line": 0}
# The edges of the bars of a plot of scores, in log10 likelihood ratios.
PLOT_EDGES = [edge / 2 for edge in range(-16, 17)]


@dataclass(frozen=True)
class Scale:
    hands: int  # in the cohort that it was fitted with: 0 for a pair alone
    weights: list[float]  # of `scales.terms`; the sum is a log10 likelihood ratio
    tail: Tail  # of the different-writer scores
    outcomes: dict[str, dict[str, Any]]  # by amount: error rates, and the share of scores under each bar


@dataclass(frozen=True)
class Reference:
    population: str
    scales: list[Scale]  # by rising number of hands, from 0
    same_pairs: int  # of whole pages, by which the ratio is capped
    different_pairs: int
    normals: dict[str, dict[str, Any]]  # the published test: by level, the two normals and their error rates

    def blend(self, hands: int, trust: float) -> list[tuple[Scale, float]]:
        """The scales for a cohort of this size that is trusted this far, each with its share."""
        alone, *others = self.scales
        place = np.interp(math.log(hands or 1), [math.log(scale.hands) for scale in others], range(len(others)))
        shares = [1 - trust, *(trust * max(0, 1 - abs(place - at)) for at in range(len(others)))]
        return [(scale, float(share)) for scale, share in zip([alone, *others], shares, strict=True) if share]

    @classmethod
    def from_json(cls, fitted: dict[str, Any]) -> Self:
        scales: Any = [Scale(**scale | {"tail": Tail(**scale["tail"])}) for scale in fitted["scales"]]
        return cls(**fitted | {"scales": scales})


@cache
def shipped_reference() -> Reference:
    return Reference.from_json(json.loads(resources.files(__package__).joinpath("reference.json").read_bytes()))


def amount_in_words(graphemes: int) -> str:
    return next(words for words, fewest in AMOUNTS.items() if graphemes >= fewest)
