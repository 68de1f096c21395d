"""Rubbing out pen strokes that are longer than any letter's, at any angle: those that cancel or frame a text."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel, subroutine
from samehand.handwriting.ink.measures import inner_box, is_within
from samehand.handwriting.outlines import Outlines

# In writing sizes.
MIN_LENGTH = 9.0
THICKEST = 0.6
# Strokes are looked for when components this tall hold this share of the outlines.
MIN_SHARE = 0.15
# A stroke runs clear of other ink for this share of its length. A path through a blot or a picture does not.
MIN_CLEAR = 0.3
# For this share of that it has this many writing sizes of paper on both sides. A line of hatching never has.
MIN_ALONE, ROOM = 0.06, 0.9
# Points of outline between the places from which a stroke is sought, and to each side of one to find its direction.
SEEDS, CHORD = 40, 7
# A few are tried first, from all but this outer share of the marks. They must erase this share of the outlines.
TRIALS, OUTER, MIN_ERASED = 50, 0.2, 0.012
# In pixels.
STEP, MAX_GAP = 0.7, 3
# A track that is a pixel off the stroke's middle moves this share of the way back, and turns by this many radians.
PULL, STEERING = 0.15, 0.006


@subroutine
def _inked(ink: NDArray[np.uint8], place: complex) -> bool:
    x, y = int(place.real + 0.5), int(place.imag + 0.5)
    return bool(0 <= x < ink.shape[1] and 0 <= y < ink.shape[0] and ink[y, x])


@subroutine
def _reach(ink: NDArray[np.uint8], place: complex, direction: complex, furthest: float) -> float:
    """How far the ink goes."""
    distance = 0.5
    while distance <= furthest and _inked(ink, place + distance * direction):
        distance += 0.5
    return distance - 0.25


@subroutine
def _follow(
    ink: NDArray[np.uint8], place: complex, heading: complex, width: float, clear: NDArray[np.complex128], count: int
) -> tuple[int, int]:
    """Coast through other ink, and steer where the stroke is clear of it. Returns the steps, and the new `count`.

    The ends of each clear cross-section are added to the first `count` rows of `clear`.
    """
    steps = gap = 0
    while gap * STEP <= MAX_GAP and steps < len(clear) // 2:
        place, steps, across = place + STEP * heading, steps + 1, heading * 1j
        gap = 0 if _inked(ink, place) else gap + 1
        if not gap:
            right, left = _reach(ink, place, across, width + 2), _reach(ink, place, -across, width + 2)
            if right + left <= 1.15 * width + 1.2:
                clear[count, 0], clear[count, 1] = place - (left + 0.8) * across, place + (right + 0.8) * across
                count += 1
                place += PULL * (right - left) / 2 * across
                heading += STEERING * (right - left) / 2 * across
                heading /= abs(heading)
    return steps, count


@subroutine
def _stands_alone(ink: NDArray[np.uint8], sections: NDArray[np.complex128], size: float) -> bool:
    alone = 0
    for row in range(len(sections)):
        left, right = sections[row, 0], sections[row, 1]
        across, hemmed = (right - left) / abs(right - left), False
        for distance in range(1, int(ROOM * size)):
            hemmed |= _inked(ink, right + distance * across) or _inked(ink, left - distance * across)
        alone += not hemmed
    return alone > MIN_ALONE * len(sections)


@kernel
def _erase(ink: NDArray[np.uint8], seeds: NDArray[np.complex128], chords: NDArray[np.complex128], size: float) -> int:
    clear, erased = np.empty((4 * (ink.shape[0] + ink.shape[1]), 2), np.complex128), 0
    for n in range(len(seeds)):
        heading, thickest = chords[n] / abs(chords[n]), THICKEST * size
        right, left = _reach(ink, seeds[n], 1j * heading, thickest), _reach(ink, seeds[n], -1j * heading, thickest)
        if _inked(ink, seeds[n]) and right + left < thickest:
            middle = seeds[n] + 1j * heading * (right - left) / 2
            ahead, count = _follow(ink, middle, heading, right + left, clear, 0)
            behind, count = _follow(ink, middle + STEP * heading, -heading, right + left, clear, count)
            long = (ahead + behind) * STEP > MIN_LENGTH * size and count > MIN_CLEAR * (ahead + behind)
            if long and _stands_alone(ink, clear[:count:8], size):
                erased += count
                for row in range(count):
                    start, span = clear[row, 0], clear[row, 1] - clear[row, 0]
                    parts = int(2 * abs(span)) + 1
                    for part in range(parts + 1):
                        place = start + span * (part / parts)
                        if _inked(ink, place):
                            ink[int(place.imag + 0.5), int(place.real + 0.5)] = 0
    return erased


def erase_strokes(ink: NDArray[np.uint8], marks: Outlines) -> bool:
    """Erase long, gently curved strokes from `ink`, whose outlines are `marks`, and say whether there were any."""
    tall = (marks.boxes()[:, 3] > 0.7 * MIN_LENGTH * marks.size)[marks.components()]
    if marks.lengths()[tall].sum() <= MIN_SHARE * len(marks.points):
        return False
    points = marks.select(tall).points
    places = np.arange(CHORD, len(points) - CHORD, SEEDS)
    before, seeds, after = (points[places + shift] @ np.array([1, 1j]) for shift in (-CHORD, 0, CHORD))
    straight = (abs(before + after - 2 * seeds) < 2.1) & (abs(after - before) > 1.8 * CHORD)
    seeds, chords = seeds[straight], (after - before)[straight]
    # The edges of a book are long strokes too, but they run round the writing and are not worth following.
    inner = np.flatnonzero(is_within(points[places[straight]], inner_box(marks, OUTER)))
    trial = inner[:: 1 + len(inner) // TRIALS]
    if _erase(ink, seeds[trial], chords[trial], marks.size) < MIN_ERASED * len(marks.points):
        return False
    _erase(ink, seeds, chords, marks.size)
    return True
