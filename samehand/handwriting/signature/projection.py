"""Measuring pooled vectors against a population of hands: what many share counts for less."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH, Description
from samehand.handwriting.vectors import along_rows, quantise, unit

# Directions damped, for each page. Past about half the number of hands, their own directions are damped too.
DAMPED_PER_PAGE = 0.16
MAX_DAMPED = 96
# The starter population counts as this many pages beside an archive's own.
STARTER_PAGES = 40
# Pages are taken for one hand if they score this share of the way from the archive's lowest scores to 1.
NEAR_DUPLICATE_SHARE = 0.55
# They then weigh as this many. Fewer would also spare what look-alikes share, such as a pencil.
MAX_PER_HAND = 6


@dataclass(frozen=True, eq=False)
class Projection:
    mean: NDArray[np.float32]  # (d,)
    rounded: NDArray[np.int8]  # (SHORT_LENGTH, d) the population's principal directions, strongest first
    spreads: NDArray[np.float32]  # (SHORT_LENGTH,) its standard deviation along each
    damping: NDArray[np.float32]  # the share taken off each of the first directions

    @cached_property
    def directions(self) -> NDArray[np.float32]:
        return unit(self.rounded.astype(np.float32))

    def centred(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        rows = unit(pooled.astype(np.float32))
        rows -= self.mean
        return rows

    def signatures(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        """Unit rows, whose dot product is the signature score."""
        return unit(self._damped(self.centred(pooled)))

    def shortened(self, pooled: NDArray[np.int8]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        """The signatures along the principal directions, where hands differ most and noise least; and their lengths."""
        rows = self.centred(pooled)
        along = rows @ self.directions.T
        taken = along[:, : len(self.damping)] * self.damping
        along[:, : len(self.damping)] -= taken
        rows -= taken @ self.directions[: len(self.damping)]
        return quantise(along), np.linalg.norm(rows, axis=1) + np.float32(1e-12)

    def scores(self, signatures: NDArray[np.float32], pages: Sequence[Description]) -> NDArray[np.float64]:
        """(signatures, all the pages' rows). Damping is symmetric, so it is done to the few and spared the many."""
        pooled, lengths = np.concatenate([page.pooled for page in pages]), [page.lengths for page in pages]
        damped = self._damped(signatures.copy())
        scores = np.stack([along_rows(pooled, row) - row @ self.mean for row in damped])
        return scores / np.concatenate(lengths)

    def _damped(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        directions = self.directions[: len(self.damping)]
        rows -= (rows @ directions.T * self.damping) @ directions
        return rows


def hand_weights(pooled: NDArray[np.int8], prior: Projection) -> NDArray[np.float32]:
    """Less than 1 for pages in a common hand, or a clerk with a thousand pages would be damped away."""
    signatures = np.empty(pooled.shape, np.float32)
    for start in range(0, len(pooled), 100):
        signatures[start : start + 100] = prior.signatures(pooled[start : start + 100])
    scores = signatures @ signatures.T
    low = max(0.0, float(np.quantile(scores, 0.02)))
    return (MAX_PER_HAND / (scores > low + NEAR_DUPLICATE_SHARE * (1 - low)).sum(axis=1).clip(MAX_PER_HAND)).astype(
        np.float32
    )


def learn_projection(pooled: NDArray[np.int8], weights: NDArray[np.float32], prior: Projection | None) -> Projection:
    """Without a prior there must be SHORT_LENGTH pages or more."""
    pages, count = float(weights.sum()), len(pooled)
    total = pages + (STARTER_PAGES if prior else 0)
    rows = np.empty((count + (SHORT_LENGTH if prior else 0), pooled.shape[1]), np.float32)
    for row, page in zip(rows, pooled, strict=False):
        row[:] = unit(page.astype(np.float32))
    mean = weights @ rows[:count] / np.float32(pages)
    if prior:
        mean += (prior.mean - mean) / np.float32(1 + (pages / 10) ** 2)
        np.multiply(prior.directions, prior.spreads[:, None] * (STARTER_PAGES / total) ** 0.5, out=rows[count:])
    rows[:count] -= mean
    rows[:count] *= np.sqrt(weights / total)[:, None]
    variances, mixes = np.linalg.eigh(rows @ rows.T)
    spreads = np.sqrt(variances[::-1][:SHORT_LENGTH].clip(1e-12))
    directions = np.ascontiguousarray(mixes[:, ::-1][:, :SHORT_LENGTH].T) @ rows
    damped = min(MAX_DAMPED, round(DAMPED_PER_PAGE * total))
    return Projection(mean, quantise(directions), spreads, 1 - spreads[damped] / spreads[:damped])
