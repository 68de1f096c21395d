"""The shipped reference: what was learnt from labelled pairs. `training/reference.py` rebuilds it."""

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, Self

from samehand.verify_worker.scales import Tail

# Error rates are kept for each of these amounts of writing: the fewest graphemes, on the shorter side.
AMOUNTS = {"a paragraph or more": 250, "a few lines": 90, "about a line": 0}
# The edges of the bars of a plot of scores, in log10 likelihood ratios.
PLOT_EDGES = [edge / 2 for edge in range(-16, 17)]


@dataclass(frozen=True)
class Scale:
    weights: list[float]  # of `scales.terms`; the sum is a log10 likelihood ratio
    tail: Tail  # of the different-writer scores
    outcomes: dict[str, dict[str, Any]]  # by amount: error rates, and the share of scores under each bar

    @classmethod
    def from_json(cls, fitted: dict[str, Any]) -> Self:
        return cls(fitted["weights"], Tail(**fitted["tail"]), fitted["outcomes"])


@dataclass(frozen=True)
class Reference:
    population: str
    in_cohort: Scale  # for a pair measured against an archive's other hands
    alone: Scale  # for a pair without them
    enough_cosine: float  # alone, a higher cosine of signatures may only mean one script or one scanner
    same_pairs: int  # of whole pages, by which the ratio is capped
    different_pairs: int
    normals: dict[str, dict[str, Any]]  # the published test: by level, the two normals and their error rates

    def scale(self, trust: float) -> Scale:
        """The one that counts for more, when the cohort is trusted this far."""
        return self.in_cohort if trust >= 0.5 else self.alone

    @classmethod
    def from_json(cls, fitted: dict[str, Any]) -> Self:
        scales: dict[str, Any] = {name: Scale.from_json(fitted[name]) for name in ("in_cohort", "alone")}
        return cls(**fitted | scales)


@cache
def shipped_reference() -> Reference:
    return Reference.from_json(json.loads(resources.files(__package__).joinpath("reference.json").read_bytes()))


def amount_in_words(graphemes: int) -> str:
    return next(words for words, fewest in AMOUNTS.items() if graphemes >= fewest)
