"""Following the borders of ink (Suzuki and Abe, 1985).

The outlines are those of `cv2.findContours`, but in flat arrays: an array for each of a page's thousands of
outlines would cost more than decoding the scan.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from samehand.handwriting.chains import gather, unpack
from samehand.handwriting.compiled import kernel, subroutine
from samehand.handwriting.outlines import LONGEST_SIDE, starts_of

# Images here have a bit for each pixel, row after row, so that a whole page stays in the cache.
Bits = NDArray[np.uint64]
MARGIN = 8  # bits of paper before each row
# In pixels: a bound on memory. A dense page of writing has a fifth of it; more is a screen or noise, read too closely.
MAX_PERIMETER = 6_000_000

# A pixel's neighbours, anticlockwise from the one on its right.
ACROSS, DOWN = np.array([1, 1, 0, -1, -1, -1, 0, 1], np.int32), np.array([0, -1, -1, -1, 0, 1, 1, 1], np.int32)
RIGHT, LEFT = 0, 4
# Their places among the nine bits of the square round it.
PLACES = 3 * DOWN + ACROSS + 4
ALONE = 1 << 4


def _exits() -> NDArray[np.uint8]:
    """By the direction in which a border reaches a pixel, times 512, plus its square: the direction it leaves in."""
    arrival, square, turn = np.ogrid[:8, :512, 5:13]
    inked = square >> PLACES[(arrival + turn) % 8] & 1
    return ((arrival[..., 0] + 5 + inked.argmax(axis=2)) % 8).astype(np.uint8).ravel()


EXITS = _exits()


@subroutine
def _square(ink: NDArray[np.uint8], width: int, pixel: int) -> np.int64:
    """The nine bits round a pixel."""
    square = np.int64(0)
    for row in range(3):
        byte = np.uint64(((pixel - 1) >> 3) + (row - 1) * (width >> 3))
        sixteen = np.int64(ink[byte]) | np.int64(ink[byte + np.uint64(1)]) << 8
        square |= ((sixteen >> ((pixel - 1) & 7)) & 7) << (3 * row)
    return square


@subroutine
def _has(bits: Bits, pixel: int) -> bool:
    return bool((bits[np.uint64(pixel >> 6)] >> np.uint64(pixel & 63)) & np.uint64(1))


@subroutine
def _mark(bits: Bits, pixel: int, wanted: bool) -> None:
    bits[np.uint64(pixel >> 6)] |= np.uint64(wanted) << np.uint64(pixel & 63)


@kernel
def _borders(
    ink: Bits, ink_bytes: NDArray[np.uint8], width: int, room: int, traced: Bits, passed_on_right: Bits
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """All borders' points as x + 65536 y, where each border starts among them, and the pixel it is tied to.

    An outer border is tied to none, or -1. A hole is tied to the start of the run of ink that it was found from, which
    lies on an earlier border of the same component. `traced` and `passed_on_right` begin blank.
    """
    trail, starts, ties = np.empty(room, np.int32), np.empty(room // 4 + 1, np.int32), np.empty(room // 4, np.int32)
    moves = np.empty(len(EXITS), np.int32)
    for case in range(len(EXITS)):
        moves[case] = DOWN[EXITS[case]] * width + ACROSS[EXITS[case]]
    one, top = np.uint64(1), np.uint64(63)
    starts[0] = found = count = 0
    for word in range(1, len(ink) - 1):
        run_starts = ink[word] & ~(ink[word] << one | ink[word - 1] >> top)
        run_ends = ink[word] & ~(ink[word] >> one | ink[word + 1] << top)
        while True:
            waiting = (run_starts & ~traced[word]) | (run_ends & ~passed_on_right[word])
            if not waiting:
                break
            first = 64 * word + np.int64(trailing_zeros(waiting))  # type: ignore[call-arg]
            hole = _has(traced, first) or _has(ink, first - 1)
            tie = first if hole else -1
            while hole and _has(ink, tie - 1):
                tie -= 1
            square, back = _square(ink_bytes, width, first), RIGHT if hole else LEFT
            while square != ALONE and not (square >> PLACES[back]) & 1:
                back = (back - 1) & 7
            last = first + DOWN[back] * width + ACROSS[back]
            here, point, arrival = first, ((first // width - 1) << 16) + first % width - MARGIN, back ^ 4
            while True:
                case = np.uint64(arrival * 512 + _square(ink_bytes, width, here))
                leaving = np.int64(EXITS[case])
                _mark(traced, here, True)
                _mark(passed_on_right, here, ((leaving - 1) & 7 < arrival ^ 4) | (square == ALONE))
                trail[np.uint64(count)] = point
                count += 1
                if ((here == last) & (here + moves[case] == first)) | (square == ALONE):
                    break
                here, point, arrival = here + moves[case], point + (DOWN[leaving] << 16) + ACROSS[leaving], leaving
            starts[found + 1], ties[found] = count, tie
            found += 1
    return trail[:count], starts[: found + 1], ties[:found]


@kernel
def _outer_borders(
    trail: NDArray[np.int32], starts: NDArray[np.int32], ties: NDArray[np.int32], width: int, tied: Bits
) -> NDArray[np.int32]:
    """For each border, the outer one of its component. `tied` begins blank."""
    outer, holes, count = np.empty(len(ties), np.int32), np.empty(len(ties), np.int32), 0
    for border in range(len(ties)):
        outer[border] = border
        if ties[border] >= 0:
            _mark(tied, ties[border], True)
            holes[count] = border
            count += 1
    for border in range(len(ties)):
        for point in trail[starts[border] : starts[border + 1]]:
            pixel = ((point >> 16) + 1) * width + (point & 0xFFFF) + MARGIN
            if _has(tied, pixel):
                low, high = 0, count
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if ties[holes[middle]] < pixel else (low, middle)
                if outer[holes[low]] == holes[low]:
                    outer[holes[low]] = outer[border]
    return outer


def _perimeter(ink: Bits, words_in_row: int) -> int:
    """Sides of ink pixels that face paper, or a few more."""
    run_starts = ink & ~(ink << np.uint64(1)), ink[words_in_row:] & ~ink[:-words_in_row]
    return 2 * sum(int(np.bitwise_count(bits).sum()) for bits in run_starts)


def trace_ink(ink: NDArray[np.uint8]) -> tuple[NDArray[np.int16], NDArray[np.int32], NDArray[np.bool_]]:
    """The points, starts and holes of `Outlines`, from an image that is 0 for paper; empty past MAX_PERIMETER."""
    if max(ink.shape) > LONGEST_SIDE:
        raise ValueError(f"an image of shape {ink.shape} is too long to trace")
    rows, width = np.packbits(ink, axis=1, bitorder="little"), (ink.shape[1] + 2 * MARGIN + 63) // 64 * 64
    padded = np.zeros((len(ink) + 2, width // 8), np.uint8)
    padded[1:-1, MARGIN // 8 : MARGIN // 8 + rows.shape[1]] = rows
    bits = padded.view(np.uint64).ravel()
    room = 4 * int(np.bitwise_count(bits).sum())  # each step of an outline passes a different side of an ink pixel
    room = room if room <= MAX_PERIMETER else _perimeter(bits, width // 64)
    if room > MAX_PERIMETER:
        bits, room = bits[:0], 0
    traced, passed_on_right, tied = np.zeros((3, len(bits)), np.uint64)
    trail, starts, ties = _borders(bits, padded.ravel(), width, room, traced, passed_on_right)
    order = np.argsort(_outer_borders(trail, starts, ties, width, tied), kind="stable")
    return unpack(gather(trail, starts, order)), starts_of(np.diff(starts)[order]), ties[order] >= 0
