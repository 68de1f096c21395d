"""Signatures measured against a cohort: one page from each of an archive's distinct hands.

What two pages share with the cohort (a script, a school, a scanner) is no evidence of a hand. Each page is regressed
on the cohort, and what is left of the two is correlated. A page's own hand may be in the cohort, so its nearest
member is left out. That has a closed form, and so pages of the archive and new queries are scored alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.vectors import integer_dot, unit

# Of the regression, against unit signatures. Lower explains more away, and at last the noise too.
RIDGE = 0.3
# Two signatures this close are of one page.
IDENTICAL = 0.98
# A member is left out together with its nearest, unless the cohort is too small to spare two.
FEW = 12
# A few members cannot show the spread of a page's correlations. This keeps it from coming out too small.
UNSEEN = 0.5
# Nor can the many members in other scripts, if only a few are in the page's own. Those few then stand out, and the
# spread is widened until the nearest three lie this many deviations away.
FURTHEST_THREE = 3.6


@dataclass(frozen=True, eq=False)
class Placed:
    """A signature, with all that scoring it needs of the cohort."""

    signature: NDArray[np.float32]
    products: NDArray[np.float64]  # (n,) with the members
    weights: NDArray[np.float64]  # (n,) of the regression
    left_out: NDArray[np.intp]  # the members that may be in its own hand
    spread: float  # of the upper half of its correlations with the other members
    explained: float  # the share of its plain half that the other members account for


@dataclass(frozen=True, eq=False)
class Cohort:
    members: NDArray[np.int8]  # (n, d) signatures, each scaled to fill a byte
    inverse: NDArray[np.float64]  # (n, n) of their products plus the ridge
    # The same for the last half of each signature, which is plain features. The learnt ones before them span so few
    # directions that any cohort explains them, and so cannot show that a page is in a strange script.
    plain_inverse: NDArray[np.float64]

    @classmethod
    def of(cls, signatures: NDArray[np.float32]) -> Self:
        members = (signatures * (127 / (abs(signatures).max(axis=1, keepdims=True) + 1e-9))).round()
        return cls(members.astype(np.int8), _inverse(members), _inverse(members[:, members.shape[1] // 2 :]))

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def _lengths(self) -> NDArray[np.float64]:
        """(n, 2): of each member, and of its last half."""
        return np.sqrt([_products(row[None], row.astype(np.int16))[0] + 1e-9 for row in self.members])

    def place(self, signature: NDArray[np.float32]) -> Placed:
        scale = 511 / (float(abs(signature).max()) + 1e-9)
        both = _products(self.members, (signature * scale).round().astype(np.int16)) / (self._lengths * scale)
        products, plain = both[:, 0].copy(), both[:, 1] / (np.linalg.norm(signature[len(signature) // 2 :]) + 1e-9)
        weights, diagonal = self.inverse @ products, self.inverse.diagonal()
        left_out = np.argsort(-weights / np.sqrt(diagonal))[: 1 + (products.max() > IDENTICAL and len(self) > FEW)]
        # The regression again, without those members...
        rows = self.inverse[left_out]
        share = np.linalg.solve(rows[:, left_out], rows)
        others = np.delete(weights - weights[left_out] @ share, left_out)
        diagonal = np.delete(diagonal - (rows * share).sum(axis=0), left_out)
        explained = others @ np.delete(products, left_out)
        # ...and then without each other member in turn, which gives the correlation with that member.
        norms = (1 / diagonal - RIDGE) * (1 - explained + others**2 / diagonal)
        correlations = others / diagonal / np.sqrt(norms.clip(1e-9))
        upper = correlations.clip(0)
        spread = np.sqrt((2 * upper @ upper + UNSEEN / len(upper)) / (len(upper) + 4))
        spread = max(spread, np.sort(upper)[-3:].mean() / FURTHEST_THREE)
        return Placed(signature, products, weights, left_out, float(spread), self._explained(plain, left_out))

    def _explained(self, products: NDArray[np.float64], left_out: NDArray[np.intp]) -> float:
        weights = self.plain_inverse @ products
        restored = weights[left_out] @ np.linalg.solve(self.plain_inverse[left_out][:, left_out], weights[left_out])
        return float(products @ weights - restored)

    def standing(self, a: Placed, b: Placed) -> float:
        """The correlation of the two, in standard deviations of theirs with other hands."""
        left_out = np.union1d(a.left_out, b.left_out)
        products, weights = np.stack([a.products, b.products]), np.stack([a.weights, b.weights])
        restored = weights[:, left_out] @ np.linalg.solve(self.inverse[left_out][:, left_out], weights[:, left_out].T)
        left = restored - products @ weights.T
        shared = a.signature @ b.signature + (left[0, 1] + left[1, 0]) / 2
        return float(shared / np.sqrt(max((1 + left[0, 0]) * (1 + left[1, 1]), 1e-9) * a.spread * b.spread))

    def closest_pairs(self, count: int) -> NDArray[np.intp]:
        """(count, 2): the members that are most alike, given all the others."""
        rows, columns = np.triu_indices(len(self), 1)
        scale = np.sqrt(self.inverse.diagonal())
        order = np.argsort(self.inverse[rows, columns] / (scale[rows] * scale[columns]), kind="stable")[:count]
        return np.column_stack([rows[order], columns[order]])


def _inverse(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    units = unit(rows)
    inverse = np.linalg.inv((units @ units.T).astype(np.float64) + RIDGE * np.eye(len(units)))
    return (inverse + inverse.T) / 2


@kernel
def _products(rows: NDArray[np.int8], vector: NDArray[np.int16]) -> NDArray[np.int64]:
    """(n, 2): over the whole of each row, and over its last half."""
    products, middle = np.zeros((len(rows), 2), np.int64), len(vector) // 2
    for i in range(len(rows)):
        products[i, 1] = integer_dot(rows[i, middle:], vector[middle:])
        products[i, 0] = products[i, 1] + integer_dot(rows[i, :middle], vector[:middle])
    return products
