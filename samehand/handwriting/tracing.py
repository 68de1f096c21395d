"""Following the borders of ink (Suzuki and Abe, 1985).

The outlines are those of `cv2.findContours`, but in flat arrays: an array for each of a page's thousands of
outlines would cost more than decoding the scan.
"""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.outlines import starts_of

# What a pixel of the working copy holds.
FRESH, TRACED, TRACED_WITH_PAPER_TO_THE_RIGHT, BESIDE_A_HOLE = 255, 1, 2, 3


@kernel
def _follow(pixels: NDArray[np.uint8], width: int, first: int, hole: bool, trail: NDArray[np.int32], count: int) -> int:
    """Append one border's pixels to `trail`, as flat indices, and return its new length."""
    steps = (1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1)
    direction = paper = 0 if hole else 4
    while True:
        direction = (direction - 1) & 7
        if pixels[first + steps[direction]] or direction == paper:
            break
    if direction == paper:
        pixels[first], trail[count] = TRACED_WITH_PAPER_TO_THE_RIGHT, first
        return count + 1
    here, last = first, first + steps[direction]
    while True:
        came_from = direction
        direction += 1
        while not pixels[here + steps[direction & 7]]:
            direction += 1
        direction &= 7
        if 0 <= direction - 1 < came_from:
            pixels[here] = TRACED_WITH_PAPER_TO_THE_RIGHT
        elif pixels[here] == FRESH:
            pixels[here] = TRACED
        trail[count] = here
        count += 1
        if here == last and here + steps[direction] == first:
            return count
        here += steps[direction]
        direction = (direction + 4) & 7


@kernel
def _borders(
    pixels: NDArray[np.uint8], width: int, edges: NDArray[np.intp], room: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    """All borders' pixels, where each border starts among them, and the outer border of its component.

    `edges` are the pixels before and at the end of each horizontal run of ink.
    """
    trail = np.empty(room, np.int32)
    starts = np.zeros(len(edges) + 1, np.int32)
    outer = np.empty(len(edges), np.int64)
    holes, beside = np.empty(len(edges), np.int64), np.empty(len(edges), np.int64)
    found = hole_count = 0
    for i in range(len(edges)):
        hole = i % 2 == 1
        first = edges[i] + 1 - hole
        if pixels[first] == FRESH or (hole and pixels[first] == TRACED):
            starts[found + 1] = _follow(pixels, width, first, hole, trail, starts[found])
            outer[found] = found
            if hole:
                holes[hole_count], beside[hole_count] = found, edges[i - 1] + 1
                hole_count += 1
            found += 1

    # The run that a hole was found from starts on an earlier border of the same component.
    for k in range(hole_count):
        pixels[beside[k]] = BESIDE_A_HOLE
    for border in range(found):
        for i in range(starts[border], starts[border + 1]):
            if pixels[trail[i]] == BESIDE_A_HOLE:
                pixels[trail[i]] = TRACED
                low, high = 0, hole_count
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if beside[middle] < trail[i] else (low, middle)
                outer[holes[low]] = outer[border]
    return trail[: starts[found]], starts[: found + 1], outer[:found]


@kernel
def _gather(
    trail: NDArray[np.int32], starts: NDArray[np.int32], order: NDArray[np.intp], width: int
) -> NDArray[np.int16]:
    points = np.empty((len(trail), 2), np.int16)
    count = 0
    for border in order:
        for i in range(starts[border], starts[border + 1]):
            row = np.uint32(trail[i]) // np.uint32(width)
            points[count, 0], points[count, 1] = trail[i] - row * width - 1, row - 1
            count += 1
    return points


def trace_ink(ink: NDArray[np.uint8]) -> tuple[NDArray[np.int16], NDArray[np.int32], NDArray[np.bool_]]:
    """The points, starts and holes of `Outlines`, from an image that is 255 for ink and 0 for paper."""
    pixels, width = np.pad(ink, 1).ravel(), ink.shape[1] + 2
    edges = np.flatnonzero(pixels[1:] != pixels[:-1])
    room = 4 * int(np.count_nonzero(pixels))  # each step of an outline passes a different side of an ink pixel
    trail, starts, outer = _borders(pixels, width, edges, room)
    order = np.argsort(outer, kind="stable")
    return _gather(trail, starts, order, width), starts_of(np.diff(starts)[order]), outer[order] != order
