"""The mutual information test of Bensefia, Paquet and Heutte.

Two pages' graphemes are clustered afresh, together. If one person wrote both, a grapheme's cluster G says little
about its page S, and I(G;S) is low.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.vectors import unit

# The correlation at which a shape joins a cluster. Higher tells hands apart more finely, but from fewer shapes.
JOINING = {"graphemes": 0.59, "bigrams": 0.5, "trigrams": 0.42}
ORDERS = 3
# Added to every direction's variance before whitening, in mean variances: it keeps noise from counting as detail.
SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class JointClusters:
    """One clustering of two pages' shapes."""

    a: NDArray[np.int64]  # the cluster of each shape of the first page
    b: NDArray[np.int64]
    counts: NDArray[np.int64]  # (clusters, 2): members from each page

    def bits(self) -> NDArray[np.float64]:
        """Each cluster's share of I(G;S)."""
        return _bits(self.counts[:, 0], self.counts.sum(axis=1), len(self.a), len(self.b))


@dataclass(frozen=True, eq=False)
class Information:
    """Means over the clusterings of one pair."""

    bits: float  # I(G;S) = H(G) − H(G|S)
    by_chance: float  # what it would be for one writer who never varied: more when there is little writing
    most: float  # H(S): what it would be if no cluster were shared
    clusterings: list[JointClusters]

    @property
    def adjusted(self) -> float:
        """0 at chance and 1 when no cluster is shared, however much writing each page holds."""
        return (self.bits - self.by_chance) / max(self.most - self.by_chance, 1e-6)


def mutual_information(
    a: NDArray[np.float32], b: NDArray[np.float32], level: str = "graphemes", *, orders: int = ORDERS
) -> Information:
    """For two non-empty sets of shapes. The answer does not depend on which comes first."""
    swap = a.tobytes() > b.tobytes()
    shapes = whitened(np.concatenate([b, a] if swap else [a, b]))
    of_a, of_b = (slice(len(b), None), slice(len(b))) if swap else (slice(len(a)), slice(len(a), None))
    rng = np.random.default_rng(0)
    correlations, clusterings = shapes @ shapes.T, []
    for _ in range(orders):
        clusters = _clusters_in_order(correlations, rng.permutation(len(shapes)), np.float32(JOINING[level]))
        counts = np.empty((clusters.max() + 1, 2), np.int64)
        counts[:, 0], counts[:, 1] = (np.bincount(clusters[side], minlength=len(counts)) for side in (of_a, of_b))
        clusterings.append(JointClusters(clusters[of_a], clusters[of_b], counts))
    from_a, from_b = np.concatenate([joint.counts for joint in clusterings]).T
    share = len(a) / len(shapes)
    return Information(
        # Rounded, since sums taken in another order differ in their last bits.
        bits=round(float(_bits(from_a, from_a + from_b, len(a), len(b)).sum()) / orders, 9),
        by_chance=round(float(_bits_by_chance(from_a + from_b, len(a), len(b)).sum()) / orders, 9),
        most=round(-share * math.log2(share) - (1 - share) * math.log2(1 - share), 9),
        clusterings=clusterings,
    )


def whitened(shapes: NDArray[np.float32]) -> NDArray[np.float32]:
    """So that clusters follow the details of shapes, and not only what all of these have in common.

    It does not know which page a shape is from, and so leaves the level of chance as it is.
    """
    moments = shapes.T @ shapes / np.float32(len(shapes))
    moments[np.diag_indices_from(moments)] += SHRINKAGE / len(moments)
    return unit(shapes @ np.linalg.inv(np.linalg.cholesky(moments)).T)


@kernel
def _clusters_in_order(
    correlations: NDArray[np.float32], order: NDArray[np.int64], joining: np.float32
) -> NDArray[np.int64]:
    """`sequential_clusters`, for so few shapes that one table of their correlations can serve every order."""
    clusters, nearest = np.empty(len(order), np.int64), np.empty(len(order), np.int32)
    best, count = np.empty(len(order), np.float32), 0
    for i in range(len(best)):
        best[i] = joining
    for shape in order:
        if best[shape] > joining:
            clusters[shape] = nearest[shape]
            continue
        clusters[shape], row = count, correlations[shape]
        for i in range(len(best)):
            nearest[i] = np.int32(count) if row[i] > best[i] else nearest[i]
            best[i] = max(best[i], row[i])
        count += 1
    return clusters


def _bits_by_chance(sizes: NDArray[np.int64], a: int, b: int) -> NDArray[np.float64]:
    """For clusters of these sizes: the mean of `_bits`, if the shapes were dealt to the two pages at random."""
    distinct = np.flatnonzero(np.bincount(sizes))
    size = np.repeat(distinct, distinct + 1)
    from_a = np.arange(len(size)) - np.searchsorted(size, size)
    possible = (from_a <= a) & (size - from_a <= b)
    size, from_a = size[possible], from_a[possible]
    log_factorial = np.log(np.arange(a + b + 1).clip(1)).cumsum()

    def log_ways(n: int, k: NDArray[np.int64]) -> NDArray[np.float64]:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    chances = np.exp(log_ways(a, from_a) + log_ways(b, size - from_a) - log_ways(a + b, size))
    return np.bincount(size, chances * _bits(from_a, size, a, b))[sizes].astype(np.float64)


def _bits(from_a: NDArray[np.int64], size: NDArray[np.int64], a: int, b: int) -> NDArray[np.float64]:
    """The sum over both pages of P(g, s) log P(g, s) / (P(g) P(s))."""
    total = np.zeros(len(size))
    for members, page in ((from_a, a), (size - from_a, b)):
        total += members / (a + b) * np.log2(np.maximum(members, 1) * (a + b) / (size * page))
    return total
