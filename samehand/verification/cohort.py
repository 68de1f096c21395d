"""Signatures measured against a cohort: one signature for each of an archive's distinct hands.

What two samples share with the cohort (a script, a school, a scanner) is no evidence of a hand. Each is regressed on
the cohort, and what is left of the two is correlated: a partial correlation. A sample's own hand may be in the cohort,
so its nearest member is left out. That has a closed form, and so pages of the archive and new queries are scored alike.
"""

import hashlib
import io
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.vectors import along_rows, quantise, unit

# Of the regression, against unit signatures. Lower explains more away, and at last the noise too.
RIDGE = 0.3
# A cohort knows nothing of a script that it does not hold. It counts not at all, and fully, for a pair that it explains
# this well beside its own typical member.
FAMILIARITY = (0.5, 0.75)
# The hands from which a cohort counts fully. Fewer count by their logarithm.
FULL_SIZE = 100
# Some kinds of writing, such as capitals, are alike in any hand. So many members show how near a sample's rivals come.
LOOKALIKES = 3
# Their usual correlation with it; and the most that counts, since a nearer one may be its own writer in another year.
USUAL_LOOKALIKES, MAX_LOOKALIKE = 0.14, 0.22
# A member is of a sample's own kind of writing above this cosine. It counts once for each as much again.
KINDRED = 0.1
# The mean of those counts in a collection of one school, where every hand is a rival.
USUAL_KINDRED = 0.1
# A cohort is too small to show how few of a large archive's hands are of one kind, so this many always count.
ALWAYS_RIVALS = 1000


@dataclass(frozen=True, eq=False)
class Regression:
    """Of one signature on the cohort."""

    signature: NDArray[np.float32]
    products: NDArray[np.float64]  # (n,) with the members
    weights: NDArray[np.float64]  # (n,)
    own: int  # the nearest member, which may be its own hand
    lookalikes: float  # its mean correlation with the members most like it, but for the nearest
    kindred: float  # how far the members are of its kind of writing, on average and but for the nearest


@dataclass(frozen=True, eq=False)
class Cohort:
    members: NDArray[np.int8]  # (n, d)
    inverse: NDArray[np.float64]  # (n, n) of their products plus the ridge
    variety: float = 1.0  # distinct hands for each page, in the sample that it was chosen from
    pages: int = 0  # of the archive, then
    hands: float = 0.0  # that wrote those

    @classmethod
    def of(cls, signatures: NDArray[np.float32], variety: float = 1.0) -> Self:
        members = quantise(signatures)
        units = unit(members.astype(np.float32))
        return cls(members, ridge_inverse(units @ units.T), variety)

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12] if len(self) else "reference"

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the correlations between members."""
        return float(partial_correlations(self.inverse)[np.triu_indices(len(self), 1)].std())

    @property
    def is_thin(self) -> bool:
        """Whether the archive has so many hands that whole kinds of writing may be missing from it."""
        return self.hands > ALWAYS_RIVALS

    def hands_among(self, pages: int) -> float:
        """About how many distinct hands wrote so many of the archive's pages. Any two pages may be by two."""
        return max(min(pages, 2), self.variety * pages)

    def rivals_among(self, hands: float, a: Regression, b: Regression) -> float:
        """Of the hands that a pair was picked from, those that could be mistaken for it: the others write otherwise."""
        kindred = self.hands * min(1, (a.kindred + b.kindred) / 2 / USUAL_KINDRED)
        newcomers = max(0, hands - self.hands_among(self.pages))  # the cohort knows nothing of their kinds
        return min(hands, max(ALWAYS_RIVALS, kindred + newcomers))

    @cached_property
    def _units(self) -> NDArray[np.float32]:
        return unit(self.members.astype(np.float32))

    @cached_property
    def _diagonal(self) -> NDArray[np.float64]:
        return self.inverse.diagonal().copy()

    @cached_property
    def _typical(self) -> float:
        """How well the other members explain one."""
        return float(np.median(1 + RIDGE - 1 / self._diagonal))

    def regress(self, signature: NDArray[np.float32]) -> Regression:
        products = along_rows(self.members, signature) if len(self) else np.zeros(0)
        return self.regression(signature, products, self.inverse @ products)

    def regress_each(self, signatures: NDArray[np.float32]) -> list[Regression]:
        """As `regress` to four decimals, and several times quicker for dozens of rows."""
        products = (signatures @ self._units.T).astype(float) if len(self) else np.zeros((len(signatures), 0))
        return list(map(self.regression, map(np.copy, signatures), products, products @ self.inverse))

    def regression(
        self, signature: NDArray[np.float32], products: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> Regression:
        own = int((weights / np.sqrt(self._diagonal)).argmax()) if len(self) else 0
        kindred = np.maximum(products / KINDRED - 1, 0)
        share = float(kindred.sum() - kindred.max(initial=0)) / max(1, len(self) - 1)
        return Regression(signature, products, weights, own, self._lookalikes(products, weights, own), share)

    def _lookalikes(self, products: NDArray[np.float64], weights: NDArray[np.float64], own: int) -> float:
        if len(self) <= LOOKALIKES:
            return USUAL_LOOKALIKES
        unexplained = 1 - products @ weights + weights[own] ** 2 / self._diagonal[own]
        # The same regression without that member, and then each other member's partial correlation.
        through_own = self.inverse[own] / self._diagonal[own]
        weights, diagonal = weights - through_own * weights[own], self._diagonal - through_own * self.inverse[own]
        weights[own], diagonal[own] = 0, 1
        variances = (1 / diagonal - RIDGE) * (unexplained + weights**2 / diagonal)
        correlations = weights / diagonal / np.sqrt(np.maximum(variances, 1e-9))
        nearest = np.partition(correlations, -LOOKALIKES)[-LOOKALIKES:].tolist()
        return float(sum(min(max(each, 0), MAX_LOOKALIKE) for each in sorted(nearest)) / LOOKALIKES)

    def correlation(self, a: Regression, b: Regression) -> float:
        """From -1 to 1. With no cohort it is the signatures' cosine."""
        return self.compare(a, b)[0]

    def compare(self, a: Regression, b: Regression) -> tuple[float, float]:
        """Their correlation; and from 0 to 1, how surely the cohort has taken out what other hands would share."""
        shared = float(a.signature @ b.signature)
        if not len(self):
            return shared, 0.0
        own = sorted({a.own, b.own})
        products, weights = np.array([a.products, b.products]), np.array([a.weights, b.weights])
        of_own = weights.take(own, 1)
        restored = of_own @ np.linalg.solve([[self.inverse[i, j] for j in own] for i in own], of_own.T)
        (aa, ab), (ba, bb) = (products @ weights.T - restored).tolist()
        correlation = float(shared - (ab + ba) / 2) / math.sqrt(max((1 - aa) * (1 - bb), 1e-9))
        # A member that was left out shows the script to be known only as far as it is likely to be the sample's own
        # hand. In a thin cohort it may be the one stranger of a rare script.
        sampled = len(self) / max(len(self), self.hands)
        explained = max(aa + sampled * restored[0, 0], bb + sampled * restored[1, 1])
        familiarity = np.interp(explained / max(self._typical, 1e-9), FAMILIARITY, (0, 1))
        return correlation, float(familiarity * relevance_of_size(len(self)))

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        for array in self.members, self.inverse, np.array([self.variety, self.pages, self.hands]):
            np.save(file, array)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        file = io.BytesIO(data)
        members, inverse, (variety, pages, hands) = np.load(file), np.load(file), np.load(file).tolist()
        return cls(members, inverse, variety, int(pages), hands)


NO_COHORT = Cohort(np.zeros((0, 0), np.int8), np.zeros((0, 0)))


def relevance_of_size(hands: int) -> float:
    """A pair's own hands take up places in a cohort, so two count for nothing."""
    return min(1.0, math.log(max(hands - 1, 1), FULL_SIZE))


def ridge_inverse(products: NDArray[np.floating]) -> NDArray[np.float64]:
    inverse = np.linalg.inv(products.astype(np.float64) + RIDGE * np.eye(len(products)))
    return (inverse + inverse.T) / 2


def partial_correlations(inverse: NDArray[np.float64]) -> NDArray[np.float64]:
    """`Cohort.correlation` of every two members, from their `ridge_inverse`; -1 for a member with itself."""
    diagonal = inverse.diagonal()
    determinants = np.outer(diagonal, diagonal) - inverse**2 + np.eye(len(inverse))
    variances = (diagonal / determinants - RIDGE).clip(1e-9)
    correlations = -inverse / determinants / np.sqrt(variances * variances.T)
    np.fill_diagonal(correlations, -1)
    return correlations
