"""Outline points as the turn taken at each step, in eighths, two turns to a byte. A point is x + 65536 y."""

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
