"""Rubbing out ruled, dotted and stave lines while sparing the strokes that cross them."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.ink.measures import line_skew

# Pixels along a line that are judged together.
BLOCK = 16
# A rule gains 1 for each pixel of its length that is thin ink, and loses this for each that is bare paper.
GAP_COST = 0.35
# What it loses by moving one pixel sideways. Lower follows a curled page, and the baseline of Arabic writing too.
BEND_COST = 7.0
# In writing sizes.
MIN_GAIN = 7.0
THICKEST = 0.25
# Rules shorter in all than this share of the outlines, such as a page's edge, are not worth tracing the page again.
MIN_SHARE = 0.01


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


@kernel
def _gains(cells: NDArray[np.int32], blocks: int, height: int) -> NDArray[np.float32]:
    """For each block and row, what a track two pixels thick gains there, with thin ink at these flat indices."""
    gains = np.zeros(blocks * height, np.float32)
    for cell in cells:
        gains[cell - 1] += 1
        gains[cell] += 1
    for cell in range(len(gains)):
        gains[cell] = gains[cell] * np.float32(1 + GAP_COST) - np.float32(GAP_COST * BLOCK)
    return gains.reshape(blocks, height)


@kernel
def _add_best_tracks(
    gains: NDArray[np.float32], enough: np.float32, backwards: bool, totals: NDArray[np.float32]
) -> None:
    """Add, for each block and row, the most that a track from one side can have gained on reaching it.

    Gains past `enough` are lost, or a long rule could pay for a detour through every letter near it.
    """
    best, leaving = np.zeros(gains.shape[1], np.float32), np.empty(gains.shape[1], np.float32)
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


def erase_rules(ink: NDArray[np.uint8], points: NDArray[np.int16], size: float) -> bool:
    """Erase level and upright lines from `ink`, whose outlines are `points`, and say whether there were any."""
    erased = False
    for view, path in (ink, points), (ink.T, points[::-1, ::-1]):
        x, y, lengths = _thin_runs(view, path, max(3, round(THICKEST * size)))
        if len(x) > MIN_GAIN * size and (ruled := _on_rules(x, y, lengths, size)).sum() > MIN_SHARE * len(points):
            # Thicker places are strokes that lie on the rule.
            thickness = int(np.median(lengths[ruled])) + 1
            for depth in range(thickness):
                chosen = ruled & (depth < lengths) & (lengths <= thickness)
                view[y[chosen] + depth, x[chosen]] = 0
            erased = True
    return erased
