"""Compiled loops over the points of outlines. A packed point is x + 65536 y."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel

_STEPS = np.array([1, 65537, 65536, 65535, -1, -65537, -65536, -65535], np.int32)
_CODES = np.zeros(16, np.uint8)
_CODES[(_STEPS & 3) | (_STEPS >> 14 & 12)] = range(8)


def to_turns(points: NDArray[np.int32]) -> NDArray[np.uint8]:
    """The turn onto an outline's first point means nothing, but keeps the later ones in step."""
    steps = np.diff(points, prepend=np.int32(0))
    turns = np.diff(_CODES.take((steps & 3) | (steps >> 14 & 12)), prepend=np.uint8(0)) & 7
    turns = np.append(turns, np.zeros(len(turns) % 2, np.uint8))
    return turns[::2] * 8 + turns[1::2]


@kernel
def from_turns(pairs: NDArray[np.uint8], firsts: NDArray[np.int32], starts: NDArray[np.int32]) -> NDArray[np.int32]:
    points = np.empty(starts[-1], np.int32)
    heading = 0
    for outline in range(len(firsts)):
        start = starts[outline]
        heading += pairs[start >> 1] >> (0 if start & 1 else 3)
        points[start] = here = firsts[outline]
        for i in range(np.uint32(start + 1), np.uint32(starts[outline + 1])):
            heading += pairs[i >> 1] >> (3 - 3 * (i & 1))
            here += _STEPS[heading & 7]
            points[i] = here
    return points


@kernel
def gather(packed: NDArray[np.int32], starts: NDArray[np.int32], order: NDArray[np.intp]) -> NDArray[np.int16]:
    """(n, 2): the points of the outlines named in `order`."""
    total = 0
    for outline in order:
        total += starts[outline + 1] - starts[outline]
    points = np.empty(total, np.int32)
    total = 0
    for outline in order:
        source, target = packed[starts[outline] : starts[outline + 1]], points[total:]
        for i in range(len(source)):
            target[i] = source[i]
        total += len(source)
    return points.view(np.int16).reshape(total, 2)


@kernel
def boxes(packed: NDArray[np.int32], starts: NDArray[np.int32]) -> NDArray[np.int32]:
    found = np.empty((len(starts) - 1, 4), np.int32)
    for outline in range(len(found)):
        own = packed[starts[outline] : starts[outline + 1]]
        left = right = np.int16(own[0])
        highest = lowest = own[0]
        for i in range(len(own)):
            left, right = min(left, np.int16(own[i])), max(right, np.int16(own[i]))
            highest, lowest = min(highest, own[i]), max(lowest, own[i])
        found[outline, 0], found[outline, 1] = left, highest >> 16
        found[outline, 2], found[outline, 3] = right - left + 1, (lowest >> 16) - (highest >> 16) + 1
    return found
