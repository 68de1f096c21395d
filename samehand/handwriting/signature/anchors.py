"""Pooling a page with its neighbours, and theirs, so that a writer's early and late pages meet through those between.

This is diffusion on a graph of mutual nearest neighbours (Zhou and others, 2004). The graph is made once, of the pages
that a model is fitted on: its anchors. Any other page is linked to those, which costs the same in any archive.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH

NEIGHBOURS = 30
# A link weighs the square of its score above this, which few strangers reach.
MIN_SCORE = 0.15
# Links that weigh this much together pull half as hard as any can. Less pools a lone page with its lookalikes.
HALF_PULL = 0.1
# The share that is passed on at each step. Nearer 1 reaches further.
PASSED_ON = 0.9


@dataclass(frozen=True, eq=False)
class Anchors:
    coordinates: NDArray[np.float32]  # (n, SHORT_LENGTH), as `Projection.coordinates` gives them
    diffused: NDArray[np.float32]  # the same, each pooled with its neighbours
    reaches: NDArray[np.float32]  # (n,) the score of each one's furthest neighbour

    @classmethod
    def none(cls) -> Self:
        nothing = np.zeros((0, SHORT_LENGTH), np.float32)
        return cls(nothing, nothing, nothing[:, 0])

    @classmethod
    def of(cls, coordinates: NDArray[np.float32]) -> Self:
        scores = coordinates @ coordinates.T
        np.fill_diagonal(scores, 0)
        reaches = _furthest_neighbour(scores)
        system = np.eye(len(scores), dtype=np.float32) - _pulls(scores, reaches)
        return cls(coordinates, np.linalg.solve(system, coordinates).astype(np.float32), reaches)

    def pooled_with_neighbours(self, coordinates: NDArray[np.float32]) -> NDArray[np.float32]:
        if not len(self.reaches):
            return coordinates
        return coordinates + _pulls(coordinates @ self.coordinates.T, self.reaches) @ self.diffused

    def pull(self, coordinates: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each row, from 0 to 1: how strongly it is linked to the anchors."""
        return _pulls(coordinates @ self.coordinates.T, self.reaches).sum(axis=1)


def _furthest_neighbour(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    place = -min(NEIGHBOURS, scores.shape[1])
    return np.partition(scores, place, axis=1)[:, place]


def _pulls(scores: NDArray[np.float32], reaches: NDArray[np.float32]) -> NDArray[np.float32]:
    """Only between mutual neighbours, or a prolific hand would draw in every stranger who is a little like it."""
    mutual = scores >= np.maximum(_furthest_neighbour(scores)[:, None], reaches)
    weights = mutual * (scores - MIN_SCORE).clip(0) ** 2
    return PASSED_ON * weights / (weights.sum(axis=1, keepdims=True) + HALF_PULL)
