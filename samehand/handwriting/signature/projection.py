"""From pooled vectors to signatures: directions that say little about the writer count for less."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH, Description
from samehand.handwriting.signature.anchors import Anchors
from samehand.handwriting.vectors import along_rows, quantise, unit


@dataclass(frozen=True, eq=False)
class Projection:
    mean: NDArray[np.float32]  # (d,)
    # The first len(damping) rows are damped, and the last SHORT_LENGTH give the short signature. In the starter model
    # both are its population's principal directions, so the two overlap.
    rounded: NDArray[np.int8]
    spreads: NDArray[np.float32]  # (SHORT_LENGTH,) the population's standard deviation along its principal directions
    damping: NDArray[np.float32]  # the share taken off each damped direction
    anchors: Anchors = field(default_factory=Anchors.none)

    @cached_property
    def directions(self) -> NDArray[np.float32]:
        directions = self.rounded.astype(np.float32)
        return unit(directions, out=directions)

    def centred(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        rows = unit(pooled.astype(np.float32))
        rows -= self.mean
        return rows

    def signatures(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        """Unit rows, whose dot product is the signature score."""
        return unit(self._damped(self.centred(pooled)))

    def coordinates(self, pooled: NDArray[np.int8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The signatures along the directions where hands differ most; and their lengths before they are made unit."""
        rows = self.centred(pooled)
        along = rows @ self.directions.T
        damped = along[:, : len(self.damping)]
        squares = np.einsum("ij,ij->i", rows, rows) - np.einsum("ij,ij->i", damped @ self._taken_from_squares, damped)
        lengths = np.sqrt(squares.clip(1e-12))
        return (along[:, -SHORT_LENGTH:] - damped @ self._taken_from_short) / lengths[:, None], lengths

    def shortened(self, pooled: NDArray[np.int8]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        """The short signatures, and the lengths that `scores` needs."""
        coordinates, lengths = self.coordinates(pooled)
        return quantise(self.anchors.pooled_with_neighbours(coordinates)), lengths

    def pull(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        """For each row, from 0 to 1: how much of its short signature comes from its neighbours."""
        if not len(self.anchors.reaches):
            return np.zeros(len(pooled), np.float32)
        return self.anchors.pull(self.coordinates(pooled)[0])

    def scores(self, signatures: NDArray[np.float32], pages: Sequence[Description]) -> NDArray[np.float64]:
        """(signatures, all the pages' rows). Damping is symmetric, so it is done to the few and spared the many."""
        pooled, lengths = np.concatenate([page.pooled for page in pages]), [page.lengths for page in pages]
        damped = self._damped(signatures.copy())
        scores = np.stack([along_rows(pooled, row) - row @ self.mean for row in damped])
        return scores / np.concatenate(lengths)

    def arrays(self) -> dict[str, NDArray[Any]]:
        own = {name: getattr(self, name) for name in ("mean", "rounded", "spreads", "damping")}
        return own | (vars(self.anchors) if len(self.anchors.reaches) else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        anchors = Anchors(**{name: arrays.get(name, empty) for name, empty in vars(Anchors.none()).items()})
        return cls(arrays["mean"], arrays["rounded"], arrays["spreads"], arrays["damping"], anchors)

    @cached_property
    def _taken_from_squares(self) -> NDArray[np.float32]:
        """Rounding has left the directions not quite at right angles."""
        taken = self.directions[: len(self.damping)] * self.damping[:, None]
        return np.diag(2 * self.damping) - taken @ taken.T

    @cached_property
    def _taken_from_short(self) -> NDArray[np.float32]:
        return self.damping[:, None] * (self.directions[: len(self.damping)] @ self.directions[-SHORT_LENGTH:].T)

    def _damped(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        directions = self.directions[: len(self.damping)]
        rows -= (rows @ directions.T * self.damping) @ directions
        return rows
