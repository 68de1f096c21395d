"""The mutual information test of Bensefia, Paquet and Heutte.

Two pages' graphemes are clustered afresh, together. If one person wrote both, a grapheme's cluster G says little
about its page S, and I(G;S) is low.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.clusters import sequential_clusters

# The correlation at which a shape joins a cluster. Higher tells hands apart more finely, but from fewer shapes.
JOINING = {"graphemes": 0.82, "bigrams": 0.74, "trigrams": 0.66}
ORDERS = 3


@dataclass(frozen=True, eq=False)
class JointClusters:
    """One clustering of two pages' shapes."""

    a: NDArray[np.int64]  # the cluster of each shape of the first page
    b: NDArray[np.int64]
    counts: NDArray[np.int64]  # (clusters, 2): members from each page

    def bits(self) -> NDArray[np.float64]:
        """Each cluster's share of I(G;S)."""
        return _bits(self.counts[:, 0], self.counts.sum(axis=1), len(self.a), len(self.b))

    def bits_by_chance(self) -> NDArray[np.float64]:
        """Each cluster's expected share, if the shapes were dealt to the two pages at random."""
        a, b = len(self.a), len(self.b)
        sizes, of_cluster = np.unique(self.counts.sum(axis=1), return_inverse=True)
        size = np.repeat(sizes, sizes + 1)
        from_a = np.concatenate([np.arange(size + 1) for size in sizes])
        possible = (from_a <= a) & (size - from_a <= b)
        size, from_a = size[possible], from_a[possible]
        log_factorial = np.concatenate([[0], np.log(np.arange(1, a + b + 1)).cumsum()])

        def log_ways(n: int, k: NDArray[np.int64]) -> NDArray[np.float64]:
            return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

        hypergeometric = np.exp(log_ways(a, from_a) + log_ways(b, size - from_a) - log_ways(a + b, size))
        return np.bincount(size, hypergeometric * _bits(from_a, size, a, b))[sizes][of_cluster]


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
    shapes = np.concatenate([b, a] if swap else [a, b])
    rng = np.random.default_rng(0)
    clusterings = []
    for _ in range(orders):
        order = rng.permutation(len(shapes))
        clusters = np.empty(len(shapes), np.int64)
        clusters[order] = sequential_clusters(shapes[order], JOINING[level])
        sides = np.split(clusters, [len(b)])[::-1] if swap else np.split(clusters, [len(a)])
        counts = np.column_stack([np.bincount(side, minlength=clusters.max() + 1) for side in sides])
        clusterings.append(JointClusters(sides[0], sides[1], counts))
    shares = np.array([len(a), len(b)]) / len(shapes)
    return Information(
        # Rounded, since sums taken in another order differ in their last bits.
        bits=round(float(np.mean([joint.bits().sum() for joint in clusterings])), 9),
        by_chance=round(float(np.mean([joint.bits_by_chance().sum() for joint in clusterings])), 9),
        most=float(-(shares * np.log2(shares)).sum()),
        clusterings=clusterings,
    )


def _bits(from_a: NDArray[np.int64], size: NDArray[np.int64], a: int, b: int) -> NDArray[np.float64]:
    """The sum over both pages of P(g, s) log P(g, s) / (P(g) P(s))."""
    total = np.zeros(len(size))
    for members, page in ((from_a, a), (size - from_a, b)):
        total += members / (a + b) * np.log2(np.maximum(members, 1) * (a + b) / (size * page))
    return total
