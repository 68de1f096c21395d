"""Pooling a page's neighbourhoods into one long vector, in two ways that err differently.

The learnt half (NetVLAD; Arandjelović and others, 2016) is trained to ignore the scanner and the pen. The plain half
(VLAD; Jégou and others, 2010) keeps the fine detail that no training set covers, in any script.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.signature.neighbourhoods import evenly, neighbourhoods
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import Paths
from samehand.handwriting.vectors import nearest, quantise, unit

# Neighbourhoods read on a page. More cost time, and steady the signature of a dense page only a little.
MAX_NEIGHBOURHOODS = 3600
# Sums this small are noise, and their square root would blow it up.
ROOT_SOFTENING = 1e-6


@kernel
def residuals(
    features: NDArray[np.float32], owners: NDArray[np.int32], centres: NDArray[np.float32]
) -> NDArray[np.float32]:
    """For each centre, the sum of its features' differences from it."""
    sums = np.zeros(centres.shape, np.float32)
    for row in range(len(features)):
        total, feature, centre = sums[owners[row]], features[row], centres[owners[row]]
        for k in range(len(feature)):
            total[k] += feature[k] - centre[k]
    return sums


def nearest_centres(features: NDArray[np.float32], centres: NDArray[np.float32]) -> NDArray[np.int32]:
    return nearest(features, centres, -(centres**2).sum(axis=1) / 2)[0]


@dataclass(frozen=True, eq=False)
class Reading:
    """What the encoder sees at some points of a page."""

    chosen: NDArray[np.int64]  # (n,) points of the paths
    values: NDArray[np.float32]  # (n, v) learnt features
    shares: NDArray[np.float32]  # (cells, n) of each learnt cell in each point
    features: NDArray[np.float32]  # (n, f) plain features, of unit length


@dataclass(frozen=True, eq=False)
class Encoder:
    network: Network  # a neighbourhood to the log shares of the learnt cells, then its values
    cells: NDArray[np.float32]  # (cells, v)
    reduction: Network  # a neighbourhood to its plain features: one linear layer
    centres: NDArray[np.float32]  # (centres, f)
    # The two halves' mean over the training pages is taken off, and their spreads are evened.
    mean: NDArray[np.float32]
    gains: NDArray[np.float32]
    style: NDArray[np.float32]  # (v + cells + f, s)

    def read(self, paths: Paths) -> Reading:
        chosen = evenly(paths, MAX_NEIGHBOURHOODS)
        found = neighbourhoods(paths, chosen)
        outputs = self.network(found)
        shares = np.ascontiguousarray(outputs[:, : len(self.cells)].T)
        shares -= shares.max(axis=0)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)  # no denormal numbers: they are slow
        shares /= shares.sum(axis=0)
        return Reading(chosen, outputs[:, len(self.cells) :], shares, unit(self.reduction(found)))

    def styles(self, reading: Reading) -> NDArray[np.float32]:
        """(n, s): a few numbers for each point, whose mean over a passage is a rough signature."""
        of_values, of_shares, of_features = np.split(self.style, np.cumsum(self.cells.shape[::-1]))
        return reading.values @ of_values + reading.shares.T @ of_shares + reading.features @ of_features

    def halves(self, reading: Reading) -> NDArray[np.float32]:
        """The two halves joined, each of unit length. Roots keep a shape that repeats from drowning the others."""
        learnt = reading.shares @ reading.values - reading.shares.sum(axis=1)[:, None] * self.cells
        learnt = learnt.ravel() / max(1, len(reading.chosen))
        plain = residuals(reading.features, nearest_centres(reading.features, self.centres), self.centres).ravel()
        return np.concatenate([unit(sums / np.sqrt(np.sqrt(sums**2 + ROOT_SOFTENING))) for sums in (learnt, plain)])

    def pool(self, reading: Reading) -> NDArray[np.int8]:
        return quantise((self.halves(reading) - self.mean) * self.gains)
