"""Rubbing out ruled, dotted and stave lines while sparing the strokes that cross them."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.ink.measures import inner_box, is_within, line_skew
from samehand.handwriting.outlines import Outlines

# Pixels along a line that are judged together.
BLOCK = 16
# A rule gains 1 for each pixel of its length that is thin ink, and loses this for each that is bare paper.
GAP_COST = 0.35
# What it loses by moving one pixel sideways. Lower follows a curled page, and the baseline of Arabic writing too.
BEND_COST = 7.0
# In writing sizes.
MIN_GAIN = 7.0
THICKEST = 0.25
# Rules shorter in all than this share of the outlines are not worth tracing the page again. Nor are those beyond this
# outer share of the marks, such as a page's edge.
MIN_SHARE, OUTER = 0.008, 0.08
# Of the outlines. A dotted rule breaks into pieces that cling to the letters, and shows in any band of them.
BAND = 0.25


@kernel
def _thin_runs(ink: NDArray[np.uint8], points: NDArray[np.int16], thickest: int) -> NDArray[np.int32]:
    """Rows of x, top and length of the short vertical runs of ink, found without branches to mispredict."""
    runs = np.empty((3, len(points)), np.int32)
    tops = count = np.uint64(0)
    for i in range(1, len(points)):
        runs[0, tops], runs[1, tops] = points[i, 0], points[i, 1]
        tops += np.uint64(points[i, 0] < points[i - 1, 0])  # outlines run leftwards along the top of ink
    last = len(ink) - 1
    for i in range(tops):
        x, y = np.uint32(runs[0, i]), runs[1, i]
        length = unbroken = 1
        for below in range(y + 1, min(y + thickest, last) + 1):
            unbroken &= ink[np.uint32(below), x]
            length += unbroken
        runs[0, count], runs[1, count], runs[2, count] = x, y, length
        count += np.uint64((length <= thickest) & ((y == 0) | (ink[np.uint32(max(y - 1, 0)), x] == 0)))
    return runs[:, :count]


def _gains(cells: NDArray[np.int32], blocks: int, height: int) -> NDArray[np.float32]:
    """For each block and row, what a track two pixels thick gains there, with thin ink at these flat indices."""
    inked = np.bincount(cells, minlength=blocks * height + 1).astype(np.float32)
    return ((inked[:-1] + inked[1:]) * np.float32(1 + GAP_COST) - np.float32(GAP_COST * BLOCK)).reshape(blocks, height)


@kernel
def _add_best_tracks(
    gains: NDArray[np.float32], enough: np.float32, backwards: bool, totals: NDArray[np.float32]
) -> None:
    """Add, for each block and row, the most that a track from one side can have gained on reaching it.

    Gains past `enough` are lost, or a long rule could pay for a detour through every letter near it.
    """
    best, leaving = np.empty(gains.shape[1], np.float32), np.empty(gains.shape[1], np.float32)
    best[:] = 0
    for step in range(len(gains)):
        block = len(gains) - 1 - step if backwards else step
        for row in range(len(best)):
            leaving[row] = best[row] + gains[block, row]
            totals[block, row] += best[row]
        for row in range(len(best) - 2):
            bent = max(leaving[row], leaving[row + 2]) - np.float32(BEND_COST)
            best[row + 1] = min(enough, max(np.float32(0), max(leaving[row + 1], bent)))


@kernel
def _on_best_tracks(through: NDArray[np.float32], cells: NDArray[np.int32], enough: np.float32) -> NDArray[np.bool_]:
    """Whether a track that gains enough, and nearly as much as any close by, covers each of these flat indices."""
    covered, height, reach = np.zeros(len(cells), np.bool_), through.shape[1], int(enough / np.float32(BEND_COST))
    flat = through.reshape(-1)
    for i in range(len(cells)):
        for cell in range(cells[i] - 1, cells[i] + 1):
            if flat[cell] > enough and not covered[i]:
                row, nearby = cell % height, flat[cell]
                for other in range(cell - min(reach, row), cell + min(reach + 1, height - row)):
                    nearby = max(nearby, flat[np.uint64(other)])
                covered[i] = flat[cell] >= nearby - np.float32(2 * BEND_COST)
    return covered


def _on_rules(x: NDArray[np.int32], y: NDArray[np.int32], lengths: NDArray[np.int32], size: float) -> NDArray[np.bool_]:
    middles = y + (lengths - 1) // 2
    rows = middles - (x * np.tan(line_skew(x, middles, 4.0))).astype(np.int32)
    rows -= rows.min() - 1
    height = int(rows.max()) + 3
    cells = x // BLOCK * height + rows
    gains, enough = _gains(cells, int(x.max()) // BLOCK + 1, height), np.float32(MIN_GAIN * size)
    through = gains.copy()
    _add_best_tracks(gains, enough, False, through)
    if through.max() <= enough:
        return np.zeros(len(x), bool)
    _add_best_tracks(gains, enough, True, through)
    return _on_best_tracks(through, cells, enough)


def _runs(ink: NDArray[np.uint8], points: NDArray[np.int16], upright: bool, thickest: int) -> NDArray[np.int32]:
    """Those that could lie across level rules. For upright ones, x and y change places."""
    return _thin_runs(ink.T, points[::-1, ::-1], thickest) if upright else _thin_runs(ink, points, thickest)


def erase_rules(ink: NDArray[np.uint8], marks: Outlines) -> bool:
    """Erase level and upright lines from `ink`, whose outlines are `marks`, and say whether there were any.

    They are first sought in a sample, which is much quicker: the long or slender marks, and a band of all the others.
    """
    if not len(marks):
        return False
    spans, inner, erased = marks.boxes()[marks.components(), 2:], inner_box(marks, OUTER), False
    thickest, enough = max(3, round(THICKEST * marks.size)), max(MIN_GAIN * marks.size, MIN_SHARE * len(marks.points))
    band = abs(marks.starts[:-1] / len(marks.points) - 0.5) < BAND / 2
    for upright in False, True:
        (along, across), box = (spans.T[::-1], inner[:, ::-1]) if upright else (spans.T, inner)
        likely = marks.select(band | (along > MIN_GAIN * marks.size) | (across <= thickest + 1))
        runs = _runs(ink, likely.points, upright, thickest)
        x, y, lengths = runs[:, is_within(runs[:2].T, box)]
        if len(x) > enough and _on_rules(x - x.min(), y, lengths, marks.size).sum() > enough:
            x, y, lengths = _runs(ink, marks.points, upright, thickest)
            ruled = _on_rules(x, y, lengths, marks.size)
            # Thicker places are strokes that lie on the rule.
            thickness = int(np.median(lengths[ruled])) + 1 if ruled.any() else 0
            for depth in range(thickness):
                chosen = ruled & (depth < lengths) & (lengths <= thickness)
                (ink.T if upright else ink)[y[chosen] + depth, x[chosen]] = 0
            erased = True
    return erased
