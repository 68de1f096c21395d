"""The signature: a page's neighbourhoods pooled into one long vector, then measured against the archive."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.neighbourhoods import neighbourhoods, evenly
from samehand.handwriting.paths import Paths

# Neighbourhoods read on a page. More cost time and steady the signature of a dense page only a little.
MOST_NEIGHBOURHOODS = 5000
SHORT_LENGTH = 256


@kernel
def residuals(
    features: NDArray[np.float32], nearest: NDArray[np.intp], centres: NDArray[np.float32]
) -> NDArray[np.float32]:
    sums = np.zeros_like(centres)
    for row in range(len(features)):
        centre = nearest[row]
        for k in range(features.shape[1]):
            sums[centre, k] += features[row, k] - centres[centre, k]
    return sums


def nearest_centres(features: NDArray[np.float32], centres: NDArray[np.float32]) -> NDArray[np.intp]:
    closeness = features @ centres.T
    closeness -= (centres**2).sum(axis=1) / 2
    return closeness.argmax(axis=1)


def unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return rows / (np.sqrt(np.einsum("...i,...i", rows, rows))[..., None] + np.float32(1e-12))


def quantise(rows: NDArray[np.float32]) -> NDArray[np.int8]:
    """Unit rows as bytes, with a standard deviation of 30."""
    return (rows * (30 * rows.shape[-1] ** 0.5)).round().clip(-127, 127).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Encoder:
    bases: list[NDArray[np.float32]]
    centres: list[NDArray[np.float32]]

    def pool(self, paths: Paths) -> NDArray[np.int8]:
        parts = []
        for found, basis, centres in zip(
            np.split(neighbourhoods(paths, evenly(paths, MOST_NEIGHBOURHOODS)), [16, 144], axis=1),
            self.bases,
            self.centres,
            strict=True,
        ):
            features = found @ basis
            sums = residuals(features, nearest_centres(features, centres), centres).ravel()
            parts.append(unit(np.sign(sums) * np.sqrt(abs(sums))))
        return quantise(unit(np.concatenate(parts)))


@dataclass(frozen=True, eq=False)
class Projection:
    mean: NDArray[np.float32]
    directions: NDArray[np.float32]
    damping: NDArray[np.float32]
    shortening: NDArray[np.float32]

    def signatures(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        centred = unit(pooled.astype(np.float32)) - self.mean
        return unit(centred - (centred @ self.directions.T * self.damping) @ self.directions)

    def short(self, pooled: NDArray[np.int8]) -> NDArray[np.int8]:
        signed = self.signatures(pooled) * self.shortening
        return quantise(unit(signed.reshape(len(pooled), -1, SHORT_LENGTH).sum(axis=1)))


def learn_projection(pooled: NDArray[np.int8]) -> Projection:
    rows = unit(pooled.astype(np.float32))
    mean = rows.mean(axis=0)
    rows -= mean
    count = min(100, len(rows) // 6)
    values, vectors = np.linalg.eigh(rows @ rows.T)
    spread = np.sqrt(values[::-1][: count + 1].clip(1e-9))
    directions = vectors[:, ::-1][:, :count].T @ rows / spread[:count, None]
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), rows.shape[1])
    return Projection(mean, directions, 1 - spread[count] / spread[:count], signs)
