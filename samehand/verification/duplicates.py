"""Is this another scan of the same sheet? Then the ink of one lies on the ink of the other."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.graphemes.cutting import Graphemes, cut_graphemes
from samehand.handwriting.outlines import Outlines
from samehand.verification.samples import Writing

# Graphemes that one shift, turn and scale must bring together before the outlines are looked at.
MIN_ALIGNED = 6
ALIGNED_WITHIN = 0.35  # of a grapheme's usual height
CLOSEST_MATCHES = 120
# Of the outline points on the smaller sheet. A printed heading, or the same words in the same places, is far less.
MIN_SHARED = 0.7
CELLS_A_SIZE = 12  # a point is shared if the other sheet has one in its cell or the next
MAX_POINTS = 2000


@singledispatch
def same_sheet(a: Any, b: Any) -> bool:
    """Whether two `Outlines` are of one sheet. Also when one is a part of the other."""
    first, second = sorted((a, b), key=lambda each: len(each.points))  # either order, one answer
    transform = _alignment(*(cut_graphemes(each, ["graphemes"])["graphemes"] for each in (first, second)))
    if transform is None:
        return False
    back = cv2.invertAffineTransform(transform).astype(np.float64)
    return max(_shared(first, second, transform), _shared(second, first, back)) >= MIN_SHARED


@same_sheet.register(tuple)
def _screened(pair: tuple[Writing, Writing], outlines: Callable[[], tuple[Outlines, Outlines] | None]) -> bool:
    both = outlines() if may_be_same_sheet(pair[0].graphemes, pair[1].graphemes) else None
    return both is not None and same_sheet(*both)


def may_be_same_sheet(a: Graphemes, b: Graphemes) -> bool:
    """A quick screen, which spares most pairs the fetching of their outlines."""
    return _alignment(*sorted((a, b), key=lambda each: each.shapes[:1].tobytes())) is not None


def _alignment(a: Graphemes, b: Graphemes) -> NDArray[np.floating] | None:
    """(2, 3) from the first traced frame to the second, if enough graphemes that look alike agree on one."""
    if min(len(a), len(b)) < MIN_ALIGNED:
        return None
    correlations = a.shapes @ b.shapes.T
    nearest = correlations.argmax(axis=1)
    best = correlations[np.arange(len(a)), nearest]
    mutual = np.flatnonzero(best >= correlations.max(axis=0)[nearest])
    # Large pieces are rare shapes, and so are seldom matched by chance.
    strength = (best * a.boxes[:, 2:].sum(axis=1) ** 0.1)[mutual]
    mutual = mutual[np.argsort(-strength, kind="stable")[:CLOSEST_MATCHES]]
    if len(mutual) < MIN_ALIGNED:
        return None
    here, there = (boxes[:, :2] + boxes[:, 2:] / 2 for boxes in (a.boxes[mutual], b.boxes[nearest[mutual]]))
    within = ALIGNED_WITHIN * float(np.median(b.boxes[:, 3]))
    transform, aligned = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=within, maxIters=300)
    if transform is None or aligned.sum() < MIN_ALIGNED:
        return None
    return transform.astype(np.float64) if 0.2 < np.hypot(*transform[0, :2]) < 5 else None


def _shared(a: Outlines, b: Outlines, transform: NDArray[np.floating]) -> float:
    """The share of the first sheet's outline points that fall on the second's, above what chance would give."""
    per_pixel = CELLS_A_SIZE / b.size
    cells = (b.points * per_pixel).astype(np.intp)
    drawn = np.zeros(cells.max(axis=0)[::-1] + 1, np.uint8)
    drawn[cells[:, 1], cells[:, 0]] = 1
    near = cv2.dilate(drawn, np.ones((3, 3), np.uint8))
    moved = (a.points[:: len(a.points) // MAX_POINTS + 1] @ transform[:, :2].T + transform[:, 2]) * per_pixel

    def falling(points: NDArray[np.floating]) -> float:
        x, y = points[((points >= 0) & (points < near.shape[::-1])).all(axis=1)].astype(np.intp).T
        return float(near[y, x].sum() / len(points))

    by_chance = falling(moved + np.array([1.5 * CELLS_A_SIZE, 0]))
    return (falling(moved) - by_chance) / (1.001 - by_chance)
