"""Find a shape again on other pages. Arrays in, arrays out; boxes are x, y, width, height in the traced frame.

Two hands are seldom cut into graphemes at the same places, so the shape is slid over the whole page instead. A page
is a grid of cells, each holding the length of outline that runs in each of eight directions. The shape is first
leant over to the page's slant, without which the same letter in another hand is often missed.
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
MARGIN = 3  # cells: as far as a stroke is blurred
# Lengths are in writing sizes, so that a small hand's letters are found in a large one.
CELL = 0.25  # finer tells more of the hand, and less of the letter
STEP = 0.08  # either way along the outline, to take its direction
REACH = 1.5  # from the point that was meant to the nearest shape
NARROWEST_LETTER = 0.7
# Places on a page that are fitted part by part, after the shape has been slid over it whole.
SHORTLIST = 60
# Of the shape's width and height: two finds that overlap by more are one.
MAX_OVERLAP = 0.4


@dataclass(frozen=True, eq=False)
class Grid:
    """A page, with lengths in cells."""

    marks: NDArray[np.floating]  # (n, 2): points along the outlines
    steps: NDArray[np.float32]  # (n, 2): the stretch of outline that each stands for
    slant: float  # of the downstrokes: rightward for each unit of height
    pitch: float  # traced pixels to a cell

    @classmethod
    def of(cls, outlines: Outlines) -> Self:
        pitch, step = CELL * outlines.size, max(1, round(STEP * outlines.size))
        at = np.arange(0, len(outlines.points), step)
        chain = np.searchsorted(outlines.starts, at, "right") - 1
        start, length = outlines.starts[chain], outlines.lengths()[chain]
        along = np.asarray(start + (at - start + np.array([[step], [-step]])) % length, np.intp)
        ahead, behind = outlines.points[along] / np.float32(pitch)
        steps = (ahead - behind) / 2
        return cls(outlines.points[at] / np.float32(pitch), steps, _slant(steps), pitch)

    def shape_in(self, box: Boxes, slant: float) -> NDArray[np.float32]:
        """The cells of the writing in a box, leant over as a hand with this slant would have it."""
        middle, half = (box[:2] + box[2:] / 2) / self.pitch, box[2:] / (2 * self.pitch)
        shear = np.array([[1, 0], [self.slant - slant, 1]], np.float32)
        near = (abs(self.marks - middle) <= half + MARGIN).all(axis=1)
        inside = (abs(self.marks[near] - middle) <= half).all(axis=1)
        marks = (self.marks[near] - middle) @ shear + middle
        marks -= np.floor(marks.min(axis=0)) - MARGIN
        held = marks[inside] if inside.any() else marks
        (left, top), (right, bottom) = held.min(axis=0).astype(int), held.max(axis=0).astype(int)
        return _cells(marks, self.steps[near] @ shear)[:, top : bottom + 1, left : right + 1]

    def find(self, source: "Grid", box: Boxes, count: int) -> tuple[Boxes, NDArray[np.float32]]:
        """The places most like the shape in a box of `source`, best first, and their likeness: 1 for itself."""
        shape = source.shape_in(box, self.slant)
        height, width = shape.shape[1:]
        cells = np.pad(_cells(self.marks, self.steps), ((0, 0), (1, height + 1), (1, width + 1)))
        whole = _correlations(cells, shape)[1 : -height - 1, 1 : -width - 1]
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


def _slant(steps: NDArray[np.float32]) -> float:
    """The commonest among the steps that climb or fall, by mean shift."""
    across, down = steps[2 * abs(steps[:, 1]) > abs(steps[:, 0])].T
    slants, slant = -across / down, 0.2
    for _ in range(8):
        weights = abs(down) * np.exp(-2 * (slants - slant) ** 2)
        slant = float(weights @ slants / (weights.sum() + 1e-9))
    return slant


def _cells(marks: NDArray[np.floating], steps: NDArray[np.floating]) -> NDArray[np.float32]:
    """(DIRECTIONS, rows, columns). The root keeps a heavy stroke from outweighing a hairline."""
    turn, share = np.divmod(np.arctan2(steps[:, 1], steps[:, 0]) * DIRECTIONS / (2 * np.pi), 1)
    x, y = marks.astype(int).T
    cells = np.zeros((DIRECTIONS, y.max(initial=0) + MARGIN, x.max(initial=0) + MARGIN), np.float32)
    for direction, part in ((turn, 1 - share), (turn + 1, share)):
        np.add.at(cells, (direction.astype(int) % DIRECTIONS, y, x), (part * np.hypot(*steps.T)).astype(np.float32))
    return np.sqrt(np.stack([cv2.GaussianBlur(plane, (5, 5), 0.7) for plane in cells]))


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
