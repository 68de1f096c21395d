"""Rubbing out ruled, dotted and stave lines while sparing the strokes that cross them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.measures import line_skew

# Pixels along a line that are judged together.
BLOCK = 16
# A rule gains 1 for each pixel of its length that is thin ink, and loses this for each that is bare paper.
GAP_COST = 0.35
# What it loses by moving one pixel sideways. Lower follows a curled page, and the baseline of Arabic writing too.
BEND_COST = 7.0
# In writing sizes.
LEAST_GAIN = 7.0
THICKEST = 0.25
# Rules shorter in all than this share of the outlines, such as a page's edge, are not worth tracing the page again.
LEAST_SHARE = 0.01


@kernel
def _thin_runs(ink: NDArray[np.uint8], points: NDArray[np.int16], thickest: int) -> NDArray[np.int32]:
    """Rows of x, top and length of the short vertical runs of ink."""
    runs = np.empty((3, len(points)), np.int32)
    count = 0
    for i in range(1, len(points)):
        x, y = points[i, 0], points[i, 1]
        if x < points[i - 1, 0] and (y == 0 or not ink[y - 1, x]):  # outlines run leftwards along the top of ink
            length = 1
            while length <= thickest and y + length < len(ink) and ink[y + length, x]:
                length += 1
            runs[0, count], runs[1, count], runs[2, count] = x, y, length
            count += length <= thickest
    return runs[:, :count].copy()


@kernel
def _best_tracks(gains: NDArray[np.float32], enough: np.float32) -> NDArray[np.float32]:
    """For each block and row, the most that a track from the left can have gained on reaching it.

    Gains past `enough` are lost, or a long rule could pay for a detour through every letter near it.
    """
    best = np.zeros(gains.shape, np.float32)
    for block in range(1, len(gains)):
        before = best[block - 1] + gains[block - 1]
        for row in range(1, len(before) - 1):
            bent = max(before[row - 1], before[row + 1]) - np.float32(BEND_COST)
            best[block, row] = min(enough, max(np.float32(0), max(before[row], bent)))
    return best


def _on_rules(x: NDArray[np.int32], y: NDArray[np.int32], lengths: NDArray[np.int32], size: float) -> NDArray[np.bool_]:
    middles = y + (lengths - 1) // 2
    rows = middles - (x * np.tan(line_skew(x, middles, 4.0))).astype(np.int32)
    rows -= rows.min() - 1
    height = int(rows.max()) + 3
    cells = x // BLOCK * height + rows
    counts = np.bincount(cells, minlength=(x.max() // BLOCK + 1) * height + 1).astype(np.float32)
    gains = ((counts[:-1] + counts[1:]) * np.float32(1 + GAP_COST) - np.float32(GAP_COST * BLOCK)).reshape(-1, height)
    enough = np.float32(LEAST_GAIN * size)
    through = _best_tracks(gains, enough) + gains
    if through.max() <= enough:
        return np.zeros(len(x), bool)
    through += _best_tracks(gains[::-1].copy(), enough)[::-1]
    best_nearby = cv2.dilate(through, np.ones((1, 2 * int(enough / BEND_COST) + 1), np.uint8))
    on_track = (through > enough) & (through >= best_nearby - 2 * BEND_COST)
    return on_track.take(cells) | on_track.take(cells - 1)


def erase_rules(ink: NDArray[np.uint8], points: NDArray[np.int16], size: float) -> bool:
    """Erase level and upright lines from `ink`, whose outlines are `points`, and say whether there were any."""
    erased = False
    for view, path in (ink, points), (ink.T, points[::-1, ::-1]):
        x, y, lengths = _thin_runs(view, path, max(3, round(THICKEST * size)))
        if len(x) > LEAST_GAIN * size and (ruled := _on_rules(x, y, lengths, size)).sum() > LEAST_SHARE * len(points):
            # Thicker places are strokes that lie on the rule.
            thickness = int(np.median(lengths[ruled])) + 1
            for depth in range(thickness):
                chosen = ruled & (depth < lengths) & (lengths <= thickness)
                view[y[chosen] + depth, x[chosen]] = 0
            erased = True
    return erased
