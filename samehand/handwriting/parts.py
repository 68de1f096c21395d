"""Finding the parts of a page that are in different hands: a marginal note, a facing page, a second scribe.

The page is cut where its style changes most. That is cheap, and ends the matter for most pages. A new pen or a
curling leaf changes the style too, so the parts are then read afresh, and must differ in their fine detail as well.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.ink.classifier import PLAINLY_HAND, handwriting_of
from samehand.handwriting.ink.measures import measured
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature.encoder import Encoder, Reading
from samehand.handwriting.signature.paths import Paths, smooth_paths
from samehand.handwriting.vectors import unit

# The least that counts as a part: in writing sizes of outline (about two lines), and in points read.
MIN_AMOUNT = 300.0
MIN_POINTS = 200
# In writing sizes: two or three words. A column of initials or figures is narrower.
MIN_WIDTH = 12.0
MAX_PARTS = 4
# Points pooled to see how much the style varies within a hand.
CHUNK = 50
# The squared difference in style that parts of one hand show however long they are, as a share of that variation.
DRIFT = 0.08
# The squared difference in style at which a cut is made, against what one hand would show.
CONTRAST = 4.0
# A cut down the page needs a gap: a strip one writing size wide, with at most this share of either side's densest.
MAX_IN_GAP = 0.3
# A part's lines must be this plain, beside the plainest part's.
LINED = 0.8
# Worn rubber stamps pass for handwriting. So a part with no more writing than this must come this near to the
# largest in its log odds against print.
STAMP_AMOUNT, STAMP_LEEWAY = 750.0, 0.6
# Of the writing. An upright strip with less, which runs off the image, is the edge of the facing page.
MAX_REMNANT = 0.25
# Parts are in one hand if their plain features correlate this well, corrected for attenuation by their shortness.
ALIKE = 0.42
# The amount of writing whose plain features are half signal and half noise.
HALF_RELIABLE = 1000.0


class Hand(NamedTuple):
    writing: Outlines
    pooled: NDArray[np.int8]


class _Cut(NamedTuple):
    contrast: float
    axis: int
    at: float


def find_hands(outlines: Outlines, paths: Paths, reading: Reading, encoder: Encoder) -> list[Hand]:
    """Each hand on a page that has several, the one with most writing first. Otherwise none."""
    found = _split(outlines, paths, reading.chosen, encoder.styles(reading))
    if len(found) < 2:
        return []
    parts = [part for part in map(outlines.select, found) if not _is_remnant(part, outlines)]
    if len(parts) < 2 or len(writings := _written(parts)) < 2:
        return []
    hands: list[Hand] = []
    for writing in writings:
        hand = Hand(writing, encoder.pool(encoder.read(smooth_paths(writing))))
        if all(_likeness(hand, other, encoder) < ALIKE for other in hands):
            hands.append(hand)
    return hands if len(hands) > 1 else []


def _split(
    outlines: Outlines, paths: Paths, chosen: NDArray[np.int64], styles: NDArray[np.float32]
) -> list[NDArray[np.bool_]]:
    """Which outlines belong to each part. `styles` has a row for each chosen point of the paths."""
    boxes = outlines.boxes()[outlines.components()]
    cos, sin = np.cos(outlines.skew), np.sin(outlines.skew)
    middles = (boxes[:, :2] + boxes[:, 2:] / 2) @ [[cos, -sin], [sin, cos]] / outlines.size  # as the paths lie
    owners, across = np.searchsorted(paths.starts, chosen, "right") - 1, paths.points[chosen, 0]
    fewest = max(MIN_POINTS, int(MIN_AMOUNT * len(chosen) / max(1, outlines.amount)))
    places, waiting = middles[owners], [(np.ones(len(outlines), bool), np.arange(len(chosen)))]
    parts: list[NDArray[np.bool_]] = []
    while waiting:
        part, points = waiting.pop(0)
        room = len(waiting) + len(parts) + 2 <= MAX_PARTS
        if room and (cut := _best_cut(places, across, styles, points, fewest)).contrast > CONTRAST:
            before = middles[:, cut.axis] <= cut.at
            waiting += [(part & side, points[side[owners[points]]]) for side in (before, ~before)]
        else:
            parts.append(part)
    return parts


def _is_remnant(part: Outlines, page: Outlines) -> bool:
    """Such a strip is foreshortened and holds only the ends of lines, so it looks like another hand."""
    (left, top, width, height), (across, down) = part.extent(), _spans(part)
    margin = min(left, top, page.width - left - width, page.height - top - height)
    return bool(margin < page.size_on_page and across < down / 2 and part.amount < MAX_REMNANT * page.amount)


def _spans(part: Outlines) -> tuple[float, float]:
    """Along the lines and across them, in writing sizes."""
    return float(np.ptp(part.points[:, 0])) / part.size, float(np.ptp(part.points[:, 1])) / part.size


def _written(parts: list[Outlines]) -> list[Outlines]:
    """Those that are plainly handwriting, each in its own size, largest first. Two stamps must never match."""
    found = sorted((handwriting_of(measured(part)) for part in parts), key=lambda each: -each.writing.amount)
    unlike_stamp = max(PLAINLY_HAND, found[0].odds - STAMP_LEEWAY)
    lined = LINED * max(each.levelness for each in found)
    return [
        each.writing
        for each in found
        if each.writing.amount > MIN_AMOUNT
        and _spans(each.writing)[0] > MIN_WIDTH
        and each.levelness > lined
        and (each is found[0] or each.odds > (PLAINLY_HAND if each.writing.amount > STAMP_AMOUNT else unlike_stamp))
    ]


def _likeness(a: Hand, b: Hand, encoder: Encoder) -> float:
    """By the plain half alone: the learnt half is much the same for any two hands of one school."""
    first, second = (unit(hand.pooled[encoder.cells.size :].astype(np.float32)) for hand in (a, b))
    return float(first @ second * np.prod([1 + HALF_RELIABLE / hand.writing.amount for hand in (a, b)]) ** 0.5)


def _best_cut(
    places: NDArray[np.float64],
    across: NDArray[np.float32],
    styles: NDArray[np.float32],
    points: NDArray[np.intp],
    fewest: int,
) -> _Cut:
    """Among these points. Each has the middle of its component as its place, and its own position across the page."""
    best = _Cut(0, 0, 0)
    if len(points) <= 2 * fewest:
        return best
    gaps = _gaps(across[points])
    for axis in (0, 1) if len(gaps) else (1,):
        order = points[np.argsort(places[points, axis], kind="stable")]
        ordered = places[order, axis]
        before = np.searchsorted(ordered, gaps if axis == 0 else ordered[::8])  # never inside a component
        before = before[(before >= fewest) & (before <= len(points) - fewest)]
        if not len(before):
            continue
        sums, sampling = _running_sums(styles, order), CHUNK * (1 / before + 1 / (len(points) - before))
        squares = _squared_differences(sums, before)
        # Sampling alone places the cut: allowing for drift there would pull it towards the smaller part.
        top = (squares / sampling).argmax()
        # The rougher side counts, so that ornament is not taken for a hand.
        variation = max(_variation(sums[: before[top] + 1]), _variation(sums[before[top] :]))
        contrast = squares[top] / (variation * (DRIFT + sampling[top]))
        if contrast > best.contrast:
            best = _Cut(contrast, axis, ordered[before[top] - 1])
    return best


def _gaps(across: NDArray[np.float32]) -> NDArray[np.float64]:
    """Where a cut down the page would cross few lines."""
    halves = np.bincount((2 * (across - across.min())).astype(np.intp))
    ink = halves[:-1] + halves[1:]
    densest = np.minimum(np.maximum.accumulate(ink), np.maximum.accumulate(ink[::-1])[::-1])
    return across.min() + (np.flatnonzero(ink < MAX_IN_GAP * densest) + 1) / 2


@kernel
def _running_sums(styles: NDArray[np.float32], order: NDArray[np.intp]) -> NDArray[np.float32]:
    """Row n is the sum of the first n styles in this order."""
    sums = np.empty((len(order) + 1, styles.shape[1]), np.float32)
    sums[0] = 0
    for n in range(len(order)):
        style = styles[order[n]]
        for k in range(len(style)):
            sums[n + 1, k] = sums[n, k] + style[k]
    return sums


def _squared_differences(sums: NDArray[np.float32], before: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each cut, with this many points before it, the mean squared difference between the two sides' styles."""
    count, first = len(sums) - 1, sums[before]
    return ((first / before[:, None] - (sums[-1] - first) / (count - before)[:, None]) ** 2).mean(axis=1)


def _variation(sums: NDArray[np.float32]) -> float:
    chunks = np.diff(sums[::CHUNK], axis=0) / CHUNK
    return float(chunks.var(axis=0, ddof=1).mean()) + 1e-9
