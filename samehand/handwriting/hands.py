"""Finding the parts of a page that are in different hands: a marginal note, a facing page, a second scribe."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.outlines import Outlines
from samehand.handwriting.paths import Paths

# The least that counts as a part: in writing sizes of outline (about two lines), and in points read.
LEAST_AMOUNT = 300.0
FEWEST_POINTS = 100
MOST_PARTS = 4
# Styles are scaled for passages of this many independent points. A writing size of outline holds about two.
PASSAGE_POINTS = 400
# The share of the variation between such passages that longer ones do not average out.
DRIFT = 0.35
# The mean squared difference in style, in units of that variation, at which a cut is made.
CONTRAST = 9.0


@dataclass(frozen=True)
class _Cut:
    contrast: float
    axis: int
    at: float


def split_hands(
    outlines: Outlines, paths: Paths, chosen: NDArray[np.int64], styles: NDArray[np.float32]
) -> list[NDArray[np.bool_]]:
    """Which outlines belong to each part, cutting across or down wherever the style changes most.

    `styles` has a row for each chosen point of the paths. A page in one hand is one part.
    """
    boxes = outlines.boxes()[outlines.components()]
    middles = boxes[:, :2] + boxes[:, 2:] / 2
    owners = np.searchsorted(paths.starts, chosen, "right") - 1
    amount_per_point = outlines.amount / max(1, len(chosen))
    waiting, parts = [np.ones(len(outlines), bool)], []
    while waiting:
        part = waiting.pop(0)
        inside = part[owners]
        cut = _best_cut(middles[owners[inside]], styles[inside], amount_per_point)
        if cut.contrast > CONTRAST and len(waiting) + len(parts) + 2 <= MOST_PARTS:
            before = middles[:, cut.axis] <= cut.at
            waiting += [part & before, part & ~before]
        else:
            parts.append(part)
    return parts


def _best_cut(places: NDArray[np.float64], styles: NDArray[np.float32], amount_per_point: float) -> _Cut:
    best, fewest = _Cut(0, 0, 0), max(FEWEST_POINTS, int(LEAST_AMOUNT / max(amount_per_point, 1e-3)))
    before = np.arange(fewest, len(styles) - fewest, 8)
    if not len(before):
        return best
    after = len(styles) - before
    sampling = PASSAGE_POINTS / min(1, 2 * amount_per_point) * (1 / before + 1 / after)
    for axis in 0, 1:
        order = np.argsort(places[:, axis], kind="stable")
        sums = styles[order].cumsum(axis=0)
        gaps = sums[before - 1] / before[:, None] - (sums[-1] - sums[before - 1]) / after[:, None]
        squares = (gaps**2).mean(axis=1)
        # Sampling alone places the cut: allowing for drift there would pull it towards the smaller part.
        top = (squares / sampling).argmax()
        contrast = squares[top] / (2 * DRIFT + (1 - DRIFT) * sampling[top])
        if contrast > best.contrast:
            best = _Cut(contrast, axis, places[order[before[top] - 1], axis])
    return best
