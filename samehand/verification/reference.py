"""The shipped reference: what was learnt from labelled pairs. `training/reference.py` rebuilds it."""

import json
import math
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samehand.verification.cohort import USUAL_LOOKALIKES

# Error rates are kept for each of these amounts of writing: the fewest graphemes, on the shorter side.
AMOUNTS = {"a paragraph or more": 250, "a few lines": 90, "about a line": 0}
# The edges of the bars of a plot of scores, in log10 likelihood ratios.
PLOT_EDGES = [edge / 2 for edge in range(-16, 17)]
# Of a scan. Below it, too little of the shapes is left to judge by.
MIN_QUALITY = 0.45
# The graphemes at which half of what a signature holds is sampling noise.
HALF_RELIABLE = 300
# Keeps a sample with no lookalikes from counting without bound.
LOOKALIKES_FLOOR = 0.1
# Beyond this, a rise in the correlation counts by its logarithm.
CORRELATION_SCALE = 0.2
# The mutual information over which its term falls e times.
INFORMATION_SCALE = 0.12


@dataclass(frozen=True)
class Measurements:
    """All that is weighed of a pair. The first two are the evidence, and the others say what that is worth."""

    correlation: float  # of the signatures, given the cohort
    information: float  # adjusted mutual information
    relevance: float  # of the cohort, from 0 to 1
    graphemes: tuple[int, int]  # on each side
    qualities: tuple[float, float]  # of each scan, from 0 to 1
    lookalikes: float = USUAL_LOOKALIKES  # the two samples' mean, as in `Regression`

    @property
    def normalised(self) -> float:
        """The correlation, lowered for samples that other hands come near, and raised for distinctive ones."""
        distinctiveness = (USUAL_LOOKALIKES + LOOKALIKES_FLOOR) / (self.lookalikes + LOOKALIKES_FLOOR)
        return float(self.correlation * distinctiveness**self.relevance)

    @property
    def reliability(self) -> float:
        """From 0 for a scrap, to 1 for many pages on each side."""
        return math.sqrt(math.prod(count / (count + HALF_RELIABLE) for count in self.graphemes))

    def terms(self) -> NDArray[np.float64]:
        """Each rises with the support for one writer. Two poor scans are alike in their damage, whoever wrote them."""
        shared = math.exp(-max(self.information, 0) / INFORMATION_SCALE)
        return np.array(
            [1, math.asinh(self.normalised / CORRELATION_SCALE), shared, _soundness(max(self.qualities)) - 1]
        )

    def shares(self) -> NDArray[np.float64]:
        """(2, 2, 2), summing to 1: how near the pair is to each extreme of relevance, reliability and quality."""
        c, n, q = ((1 - at, at) for at in (self.relevance, self.reliability, _soundness(min(self.qualities))))
        return np.array([i * j * k for i in c for j in n for k in q]).reshape(2, 2, 2)


@dataclass(frozen=True)
class Reference:
    population: str
    # [relevance][reliability][quality]: a logistic model's weights for `Measurements.terms`
    weights: list[Any]
    # Without a cohort and with one, by amount: error rates, and the share of scores under each bar.
    outcomes: list[dict[str, dict[str, Any]]]
    same_pairs: int  # of different pages
    normals: dict[str, dict[str, Any]]  # the published test: by level, the two normals and their error rates

    def score(self, measured: Measurements) -> float:
        """The log10 likelihood ratio, before any cap."""
        return round(float(measured.shares().ravel() @ self._rows @ measured.terms()), 4)

    @cached_property
    def _rows(self) -> NDArray[np.float64]:
        return np.reshape(self.weights, (8, -1))

    def outcomes_of(self, measured: Measurements) -> dict[str, Any]:
        """On the labelled pairs that are most like this one."""
        amount = amount_in_words(min(measured.graphemes))
        return {"amount": amount} | self.outcomes[round(measured.relevance)][amount]


def _soundness(quality: float) -> float:
    return min(max((quality - MIN_QUALITY) / (1 - MIN_QUALITY), 0.0), 1.0)


@cache
def shipped_reference() -> Reference:
    return Reference(**json.loads(resources.files(__package__).joinpath("reference.json").read_bytes()))


def amount_in_words(graphemes: int) -> str:
    return next(words for words, fewest in AMOUNTS.items() if graphemes >= fewest)
