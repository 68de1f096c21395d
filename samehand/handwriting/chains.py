"""Compiled loops over the points of outlines. A packed point is x + 65536 y."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel

_STEPS = np.array([1, 65537, 65536, 65535, -1, -65537, -65536, -65535], np.int32)
_CODES = np.zeros(16, np.uint8)
_CODES[(_STEPS & 3) | (_STEPS >> 14 & 12)] = range(8)
# A pair of steps is filed under the direction of the step before it, or else as an outline's opening. Each stream then
# holds few kinds of pair, and compresses well.
OPENING, STREAMS = 8, 9


def pack(points: NDArray[np.int16]) -> NDArray[np.int32]:
    return np.ascontiguousarray(points, np.int16).view(np.int32).ravel()


def unpack(packed: NDArray[np.int32]) -> NDArray[np.int16]:
    return packed.view(np.int16).reshape(-1, 2)


def to_streams(packed: NDArray[np.int32], starts: NDArray[np.int32]) -> list[NDArray[np.uint8]]:
    """The directions of the outlines' steps, two to a byte, stream by stream."""
    streams, counts = np.empty((STREAMS, len(packed) // 2), np.uint8), np.zeros(STREAMS, np.int32)
    _to_streams(packed, starts, streams, counts)
    return [stream[:count] for stream, count in zip(streams, counts, strict=True)]


@kernel
def _to_streams(
    packed: NDArray[np.int32], starts: NDArray[np.int32], streams: NDArray[np.uint8], counts: NDArray[np.int32]
) -> None:
    for outline in range(len(starts) - 1):
        own, stream = packed[starts[outline] : starts[outline + 1]], np.uint8(OPENING)
        for i in range(1, len(own), 2):
            first, second = own[i] - own[i - 1], own[i + 1 if i + 1 < len(own) else 0] - own[i]
            one, other = _CODES[(first & 3) | (first >> 14 & 12)], _CODES[(second & 3) | (second >> 14 & 12)]
            streams[stream, np.uint32(counts[stream])] = one * 8 + other
            counts[stream] += 1
            stream = other


def from_streams(
    pairs: NDArray[np.uint8], counts: NDArray[np.int32], firsts: NDArray[np.int32], starts: NDArray[np.int32]
) -> NDArray[np.int16]:
    """(n, 2): the points, from the streams laid end to end and each outline's first point. Empty if they run out."""
    packed, places = np.empty(starts[-1] + 1, np.int32), (counts.cumsum() - counts).astype(np.uint64)
    return unpack(packed[:-1] if _from_streams(pairs, places, firsts, starts, packed) else packed[:0])


@kernel
def _from_streams(
    pairs: NDArray[np.uint8],
    places: NDArray[np.uint64],
    firsts: NDArray[np.int32],
    starts: NDArray[np.int32],
    packed: NDArray[np.int32],
) -> bool:
    for outline in range(len(firsts)):
        own, here, stream = packed[starts[outline] :], firsts[outline], np.uint64(OPENING)
        own[0] = here
        for n in range((starts[outline + 1] - starts[outline]) // 2):
            if places[stream] >= len(pairs):
                return False
            pair = pairs[places[stream]]
            places[stream] += np.uint64(1)
            stream = np.uint64(pair & 7)
            own[2 * n + 1] = here = here + _STEPS[pair >> 3 & 7]
            own[2 * n + 2] = here = here + _STEPS[stream]
    return True


@kernel
def gather(packed: NDArray[np.int32], starts: NDArray[np.int32], order: NDArray[np.intp]) -> NDArray[np.int32]:
    """The points of the outlines named in `order`."""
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
    return points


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
