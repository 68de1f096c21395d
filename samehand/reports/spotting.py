"""Find a shape again on other pages. Arrays in, arrays out; boxes are x, y, width, height in the traced frame.

Two hands are seldom cut into graphemes at the same places, so the shape is slid over the whole page instead. A page
is a grid of cells, each holding the length of outline that runs in each of eight directions.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.outlines import Outlines

Boxes = NDArray[np.int32]

DIRECTIONS = 8
# Lengths are in writing sizes, so that a small hand's letters are found in a large one.
CELL = 0.25  # finer tells more of the hand, and less of the letter
STEP = 0.08  # either way along the outline, to take its direction
REACH = 1.0  # from the point that was meant to the nearest shape
NARROWEST_LETTER = 0.7
# Places on a page that are fitted part by part, after the shape has been slid over it whole.
SHORTLIST = 60
# Of the shape's width and height: two finds that overlap by more are one.
MAX_OVERLAP = 0.4


@dataclass(frozen=True, eq=False)
class Grid:
    cells: NDArray[np.float32]  # (DIRECTIONS, rows, columns)
    pitch: float  # traced pixels to a cell

    @classmethod
    def of(cls, outlines: Outlines) -> Self:
        pitch, step = CELL * outlines.size, max(1, round(STEP * outlines.size))
        at = np.arange(0, len(outlines.points), step)
        chain = np.searchsorted(outlines.starts, at, "right") - 1
        start, length = outlines.starts[chain], outlines.lengths()[chain]
        along = np.asarray(start + (at - start + np.array([[step], [-step]])) % length, np.intp)
        ahead, behind = outlines.points[along]
        across, down = (ahead - behind).T.astype(np.float32) / (2 * pitch)
        turn, share = np.divmod(np.arctan2(down, across) * DIRECTIONS / (2 * np.pi), 1)
        x, y = (outlines.points[at] / pitch).astype(int).T
        cells = np.zeros((DIRECTIONS, y.max(initial=0) + 2, x.max(initial=0) + 2), np.float32)
        for direction, part in ((turn, 1 - share), (turn + 1, share)):
            np.add.at(cells, (direction.astype(int) % DIRECTIONS, y, x), part * np.hypot(across, down))
        return cls(np.sqrt(np.stack([cv2.GaussianBlur(plane, (5, 5), 0.7) for plane in cells])), pitch)

    def shape_in(self, box: Boxes) -> NDArray[np.float32]:
        (left, top), (right, bottom) = (
            (box[:2] // self.pitch).astype(int),
            ((box[:2] + box[2:]) // self.pitch).astype(int),
        )
        return self.cells[:, top : bottom + 1, left : right + 1]

    def find(self, shape: NDArray[np.float32], count: int) -> tuple[Boxes, NDArray[np.float32]]:
        """The `count` places that are most like `shape`, best first, and their likeness: 1 for the shape itself."""
        height, width = shape.shape[1:]
        cells = np.pad(self.cells, ((0, 0), (1, height + 1), (1, width + 1)))
        whole = _correlations(cells, shape)[1 : 1 + self.cells.shape[1], 1 : 1 + self.cells.shape[2]]
        y, x = np.nonzero((whole > 0) & (whole == cv2.dilate(whole, np.ones((3, 3), np.uint8))))
        best = np.argsort(-whole[y, x], kind="stable")[: max(SHORTLIST, 2 * count)]
        y, x = y[best], x[best]
        windows = sliding_window_view(cells, (height + 2, width + 2), axis=(1, 2))[:, y, x].swapaxes(0, 1)
        likeness = (whole[y, x] + _part_by_part(windows, shape)) / 2
        corners = np.column_stack([x, y])
        boxes = (np.hstack([corners, np.broadcast_to((width, height), corners.shape)]) * self.pitch).round()
        kept: list[int] = []
        for place in np.argsort(-likeness, kind="stable"):
            if len(kept) < count and not overlapping(boxes[kept], boxes[place]).any():
                kept.append(place)
        return boxes[kept].astype(np.int32), likeness[kept].clip(0, 1)


def overlapping(boxes: NDArray[np.number], box: NDArray[np.number]) -> NDArray[np.bool_]:
    shared = np.minimum(boxes[:, :2] + boxes[:, 2:], box[:2] + box[2:]) - np.maximum(boxes[:, :2], box[:2])
    return np.asarray((shared > MAX_OVERLAP * box[2:]).all(axis=1))


def shapes_at(outlines: Outlines, point: NDArray[np.floating]) -> Boxes:
    """The grapheme nearest to a point, and the bigrams and trigrams that hold it: the likeliest letter first."""
    levels = [level.boxes for level in cut_graphemes(outlines, max_writing=np.inf).values()]
    graphemes = levels[0]
    beyond = np.maximum(np.maximum(graphemes[:, :2] - point, point - graphemes[:, :2] - graphemes[:, 2:]), 0)
    gaps = np.hypot(*beyond.T)
    if not len(gaps) or gaps.min() > REACH * outlines.size:
        return graphemes[:0]
    meant = graphemes[(4 * gaps + np.hypot(*(graphemes[:, :2] + graphemes[:, 2:] / 2 - point).T)).argmin()]
    boxes = np.unique(np.vstack([[meant], *levels[1:]]), axis=0)
    boxes = boxes[((boxes[:, :2] <= meant[:2]) & (boxes[:, :2] + boxes[:, 2:] >= meant[:2] + meant[2:])).all(axis=1)]
    return boxes[np.lexsort((boxes[:, 2], boxes[:, 2] < NARROWEST_LETTER * outlines.size))]


def ink_in(outlines: Outlines, low: NDArray[np.floating], high: NDArray[np.floating]) -> Boxes:
    """The box round the ink between two corners, or none."""
    points = outlines.points[((outlines.points >= low) & (outlines.points <= high)).all(axis=1)]
    return np.array([[*points.min(axis=0), *np.ptp(points, axis=0) + 1]] if len(points) else [], np.int32)


def _correlations(cells: NDArray[np.float32], shape: NDArray[np.float32]) -> NDArray[np.float32]:
    """Pearson's, of the shape with the window whose top left corner is each cell."""
    centred, window = shape - shape.mean(), np.ones(shape.shape[1:], np.float32)

    def summed(plane: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(cv2.filter2D(plane, -1, weights, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT))

    products = np.sum([summed(*pair) for pair in zip(cells, centred, strict=True)], axis=0)
    spread = summed((cells * cells).sum(axis=0), window) - summed(cells.sum(axis=0), window) ** 2 / shape.size
    own = (centred * centred).sum()
    # A window with a tenth of the shape's ink, or none, is like nothing.
    return np.asarray(products / np.sqrt(np.maximum(spread, own / 10) * own + 1e-9))


def _part_by_part(windows: NDArray[np.float32], shape: NDArray[np.float32]) -> NDArray[np.float32]:
    """The likeness of each window when every neighbourhood of the shape may shift by a cell: an image distortion model.

    `windows` are a cell larger than the shape on each side.
    """
    height, width = shape.shape[1:]
    shifted = (windows[..., y : y + height, x : x + width] for y, x in product(range(3), repeat=2))
    errors = np.pad([((each - shape) ** 2).sum(axis=1) for each in shifted], ((0, 0), (0, 0), (1, 1), (1, 1)))
    around = sum(errors[..., y : y + height, x : x + width] for y, x in product(range(3), repeat=2)) / 9
    spreads = shape.size * (windows[..., 1:-1, 1:-1].var(axis=(1, 2, 3)) + shape.var())
    return np.asarray(1 - np.min(around, axis=0).sum(axis=(1, 2)) / spreads)
