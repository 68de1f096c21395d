"""Sequential clustering of shapes, and the invariant clusters that make a vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.vectors import nearest, unit

ORDERS = 3
# The correlation at which a shape joins a cluster. Longer pieces vary more.
JOINING = {"graphemes": 0.8, "bigrams": 0.72, "trigrams": 0.68}
# Learning costs the square of the shapes clustered, and assigning a page costs in proportion to the tokens.
MAX_SHAPES = {"graphemes": 40_000, "bigrams": 16_000, "trigrams": 10_000}
MAX_TOKENS = {"graphemes": 4096, "bigrams": 2048, "trigrams": 1024}
MIN_TOKENS = 512
SMALLEST_CLUSTER = 3  # smaller ones splinter the vocabulary
BLOCK = 128  # shapes correlated in one matrix product


@dataclass(frozen=True)
class Vocabulary:
    """One level's invariant clusters, commonest first."""

    centres: NDArray[np.float32]  # [size, d] unit rows

    @property
    def size(self) -> int:
        return len(self.centres)

    def assign(self, shapes: NDArray[np.float32]) -> NDArray[np.uint16]:
        """Each shape's token: its nearest cluster."""
        return nearest(shapes, self.centres)[0].astype(np.uint16)

    def arrays(self) -> dict[str, NDArray[np.float16]]:
        return {"centres": self.centres.astype(np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[np.floating]]) -> "Vocabulary":
        return cls(arrays["centres"].astype(np.float32, order="F"))  # the layout that BLAS multiplies quickest


def learn_vocabulary(shapes: NDArray[np.float32], level: str, *, seed: int = 0) -> Vocabulary:
    """The centres of the largest invariant clusters of a sample of `shapes`."""
    if not len(shapes):
        return Vocabulary(np.zeros((1, shapes.shape[1]), np.float32))
    rng = np.random.default_rng(seed)
    sample = shapes[rng.choice(len(shapes), min(len(shapes), MAX_SHAPES[level]), replace=False)]
    clusters = invariant_clusters(sample, JOINING[level], seed=seed)
    members = np.bincount(clusters)
    wanted = np.clip((members >= SMALLEST_CLUSTER).sum(), MIN_TOKENS, MAX_TOKENS[level])
    kept = np.argsort(-members, kind="stable")[:wanted]
    sums = np.column_stack([np.bincount(clusters, column)[kept] for column in sample.T]).astype(np.float32)
    # Rounded as they will be stored, so that a saved model gives the same tokens.
    return Vocabulary.from_arrays({"centres": unit(sums).astype(np.float16)})


def invariant_clusters(shapes: NDArray[np.float32], joining: float, *, seed: int = 0) -> NDArray[np.int64]:
    """Each shape's cluster. Shapes share one only if sequential clustering puts them together in every order."""
    rng = np.random.default_rng(seed)
    paths = np.zeros(len(shapes), np.int64)
    for _ in range(ORDERS):
        order = rng.permutation(len(shapes))
        paths[order] = paths[order] * len(shapes) + sequential_clusters(shapes[order], joining)
    return np.unique(paths, return_inverse=True)[1]


def sequential_clusters(shapes: NDArray[np.float32], joining: float) -> NDArray[np.int64]:
    """In turn, each shape joins its nearest centre if they correlate above `joining`, or else becomes a centre."""
    clusters = np.empty(len(shapes), np.int64)
    centres = np.empty_like(shapes)
    count = 0
    for start in range(0, len(shapes), BLOCK):
        block = shapes[start : start + BLOCK]
        joined = clusters[start : start + BLOCK]
        joined[:], closeness = nearest(block, centres[:count])
        # Only shapes that no earlier centre takes can found one.
        loose = np.flatnonzero(closeness <= np.float32(joining))
        founders = _settle(block[loose] @ block.T, loose, joined, closeness, count, np.float32(joining))
        centres[count : count + len(founders)] = block[founders]
        count += len(founders)
    return clusters


@kernel
def _settle(
    from_loose: NDArray[np.float32],
    loose: NDArray[np.int64],
    joined: NDArray[np.int64],
    closeness: NDArray[np.float32],
    count: int,
    joining: np.float32,
) -> NDArray[np.int64]:
    """Correct `joined` for the centres founded within the block, and return the shapes that founded them."""
    founders = np.empty(len(loose), np.int64)
    new = 0
    for row in range(len(loose)):
        if closeness[loose[row]] <= joining:
            founders[new], joined[loose[row]] = loose[row], count + new
            later = loose[row] + 1
            correlations, best, cluster = from_loose[row, later:], closeness[later:], joined[later:]
            for i in range(len(best)):
                cluster[i] = count + new if correlations[i] > best[i] else cluster[i]
                best[i] = max(best[i], correlations[i])
            new += 1
    return founders[:new]
