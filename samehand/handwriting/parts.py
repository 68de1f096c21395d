"""Finding the parts of a page that are in different hands: a marginal note, a facing page, a second scribe."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.ink.classifier import PLAINLY_HAND, handwriting_of
from samehand.handwriting.ink.measures import measured
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature.paths import Paths

# The least that counts as a part: in writing sizes of outline (about two lines), and in points read.
MIN_AMOUNT = 300.0
MIN_POINTS = 200
MAX_PARTS = 4
# Points pooled to see how much the style varies within a hand.
CHUNK = 50
# The squared difference in style that parts of one hand show however long they are, as a share of that variation.
DRIFT = 0.08
# The squared difference in style at which a cut is made, against what one hand would show.
CONTRAST = 4.0
# A part's lines must be this plain, beside the plainest part's.
LINED = 0.8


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
    waiting = [np.ones(len(outlines), bool)]
    parts: list[NDArray[np.bool_]] = []
    while waiting:
        part = waiting.pop(0)
        inside = part[owners]
        room = len(waiting) + len(parts) + 2 <= MAX_PARTS
        if room and (cut := _best_cut(middles[owners[inside]], styles[inside], amount_per_point)).contrast > CONTRAST:
            before = middles[:, cut.axis] <= cut.at
            waiting += [part & before, part & ~before]
        else:
            parts.append(part)
    return parts


def written_parts(outlines: Outlines, parts: list[NDArray[np.bool_]]) -> list[Outlines]:
    """The parts that are plainly handwriting, each in its own size. Two stamps or printed headings must never match."""
    found = [handwriting_of(measured(outlines.select(part))) for part in parts]
    main, lined = max(found, key=lambda each: len(each.writing.points)), LINED * max(each.levelness for each in found)
    return [
        each.writing
        for each in found
        if each.levelness > lined and each.writing.amount > MIN_AMOUNT and (each is main or each.odds > PLAINLY_HAND)
    ]


def _best_cut(places: NDArray[np.float64], styles: NDArray[np.float32], amount_per_point: float) -> _Cut:
    best, fewest = _Cut(0, 0, 0), max(MIN_POINTS, int(MIN_AMOUNT / max(amount_per_point, 1e-3)))
    before = np.arange(fewest, len(styles) - fewest, 8)
    if not len(before):
        return best
    sampling = CHUNK * (1 / before + 1 / (len(styles) - before))
    for axis in 0, 1:
        order = np.argsort(places[:, axis], kind="stable")
        sums = _running_sums(styles, order)
        squares = _squared_gaps(sums, before)
        # Sampling alone places the cut: allowing for drift there would pull it towards the smaller part.
        top = (squares / sampling).argmax()
        # The rougher side counts, so that ornament is not taken for a hand.
        variation = max(_variation(sums[: before[top] + 1]), _variation(sums[before[top] :]))
        contrast = squares[top] / (variation * (DRIFT + sampling[top]))
        if contrast > best.contrast:
            best = _Cut(contrast, axis, places[order[before[top] - 1], axis])
    return best


@kernel
def _running_sums(styles: NDArray[np.float32], order: NDArray[np.intp]) -> NDArray[np.float32]:
    """Row n is the sum of the first n styles in this order."""
    sums = np.zeros((len(order) + 1, styles.shape[1]), np.float32)
    for n in range(len(order)):
        style = styles[order[n]]
        for k in range(len(style)):
            sums[n + 1, k] = sums[n, k] + style[k]
    return sums


@kernel
def _squared_gaps(sums: NDArray[np.float32], before: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each cut, with this many points before it, the mean squared difference between the two sides' styles."""
    squares, count = np.zeros(len(before)), len(sums) - 1
    for cut, n in enumerate(before):
        for k in range(sums.shape[1]):
            squares[cut] += (sums[n, k] * (1 / n) - (sums[count, k] - sums[n, k]) * (1 / (count - n))) ** 2
    return squares / sums.shape[1]


def _variation(sums: NDArray[np.float32]) -> float:
    chunks = np.diff(sums[::CHUNK], axis=0) / CHUNK
    return float(chunks.var(axis=0, ddof=1).mean()) + 1e-9
