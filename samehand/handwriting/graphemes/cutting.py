"""Cut writing into graphemes, bigrams and trigrams (Bensefia, Paquet and Heutte), and describe their shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.vectors import unit

# Lengths are in writing sizes, not pixels, so that a 150 dpi and a 600 dpi scan agree.
SHORTEST_COMPONENT = 1.5  # of outline; anything shorter is a dot or a speck
LONGEST_COMPONENT = 600.0  # far more than a joined-up word
SHALLOWEST_MINIMUM = 0.15  # lower finds more ligatures, and more of the stroke's ragged edge
DEEPEST_CUT = 0.9  # a deeper cut would split a stem lengthwise
MARK_SPACING = 0.15  # trades the detail of a shape for time
MAX_WRITING = 6000.0  # about 900 graphemes: bounds the cost of a dense page

MARGIN = 0.2  # keeps a thin or small piece from being stretched to fill the grid
GRID = 5
DIRECTIONS = 8
DIMENSIONS = 64
# Directions, clockwise from rightward, by whether a step is flat, whether it goes right, and whether it goes down.
_AXES = np.array([6, 2, 6, 2, 4, 4, 0, 0], np.uint32)
_DIAGONALS = np.array([5, 3, 7, 1, 5, 3, 7, 1], np.uint32)


@dataclass(frozen=True)
class Graphemes:
    """The pieces of one level, component by component and left to right within each."""

    shapes: NDArray[np.float32]  # [k, DIMENSIONS] unit rows; their dot product is the correlation of two shapes
    boxes: NDArray[np.int32]  # [k, 4] x, y, width, height in the traced frame

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, rows: slice | NDArray[np.integer]) -> "Graphemes":
        return Graphemes(self.shapes[rows], self.boxes[rows])


def cut_graphemes(
    outlines: Outlines, levels: Sequence[str] = LEVELS, *, max_writing: float = MAX_WRITING
) -> dict[str, Graphemes]:
    """Cut each component at the minima of its upper outline, except where the cut would cross a loop.

    A page with more than `max_writing` gives components spread evenly over it.
    """
    first, last = _chosen_components(outlines, max_writing)
    marks, bounds, component = _cut(
        np.ascontiguousarray(outlines.points, np.int16),
        outlines.starts.astype(np.int64),
        first,
        last,
        max(1.5, SHALLOWEST_MINIMUM * outlines.size),
        DEEPEST_CUT * outlines.size,
        max(1, round(MARK_SPACING * outlines.size)),
    )
    cut = {}
    for level in levels:
        span = LEVELS.index(level) + 1
        opening = np.flatnonzero(component[: max(0, len(component) - span + 1)] == component[span - 1 :])
        counts, boxes = (
            np.zeros((len(opening), len(_smooth_terms())), np.float32),
            np.empty((len(opening), 4), np.int32),
        )
        _count_directions(marks, bounds[opening], bounds[opening + span], outlines.size, counts, boxes)
        cut[level] = Graphemes(unit(np.sqrt(counts, out=counts) @ _smooth_terms()), boxes)
    return cut


def _chosen_components(outlines: Outlines, max_writing: float) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each component to cut, its outer outline and the outline after its last hole."""
    first = np.flatnonzero(~outlines.holes)
    last = np.append(first[1:], len(outlines.holes))[: len(first)]
    lengths = (outlines.starts[last] - outlines.starts[first]) / outlines.size
    usable = np.flatnonzero((lengths >= SHORTEST_COMPONENT) & (lengths <= LONGEST_COMPONENT))
    # Multiples of the golden ratio: every prefix of this order covers the page evenly.
    spread = usable[np.argsort(np.arange(len(usable)) * 0.6180339887 % 1)]
    chosen = np.sort(spread[np.cumsum(lengths[spread]) - lengths[spread] < max_writing])
    return first[chosen], last[chosen]


@cache
def _smooth_terms() -> NDArray[np.float32]:
    """The lowest cosine terms of a grid of direction counts, less the constant one, so that dot products correlate."""
    across = np.cos(np.pi * np.outer(np.arange(GRID), np.arange(GRID) + 0.5) / GRID)
    turn = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
    harmonics = [(0, np.ones(DIRECTIONS))] + [(n, wave(n * turn)) for n in (1, 2, 3) for wave in (np.cos, np.sin)]
    terms = [
        (u * u + v * v + 0.01 * u + (0, 0, 0, 6)[n], np.einsum("y,x,d->yxd", across[v], across[u], wave).ravel())
        for v in range(GRID)
        for u in range(GRID)
        for n, wave in harmonics
    ]
    lowest = np.array([term for _, term in sorted(terms, key=lambda term: term[0])[1 : DIMENSIONS + 1]])
    return np.ascontiguousarray(unit(lowest).T, np.float32)


@kernel
def _cut(
    points: NDArray[np.int16],
    starts: NDArray[np.int64],
    first: NDArray[np.int64],
    last: NDArray[np.int64],
    shallowest: float,
    deepest: float,
    spacing: int,
) -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.int64]]:
    """Marks (x, y, dx, dy) along the outlines, grapheme by grapheme; each grapheme's range of marks; its component.

    An outer outline runs from its leftmost point along the underside, then back along the top. Positions on it count
    from that leftmost point. A cut joins a position on the top to the one straight below it on the underside.
    """
    room = 1
    for c in range(len(first)):
        room += starts[last[c]] - starts[first[c]]
    marks = np.empty((room, 4), np.float32)
    bounds = np.empty(room, np.int64)
    component = np.empty(room, np.int64)
    tops = np.empty(room + 1, np.int64)
    undersides = np.empty(room + 1, np.int64)
    owner = np.empty(len(starts), np.int64)
    xs = np.empty(room, np.int16)
    ys = np.empty(room, np.int16)
    bounds[0] = marked = graphemes = 0
    for c in range(len(first)):
        begin = starts[first[c]]
        length = starts[first[c] + 1] - begin
        total = starts[last[c]] - begin
        own = points[begin : begin + total]
        left = right = 0
        least = most = own[0, 0]
        for i in range(length):
            if own[i, 0] < least:
                left, least = i, own[i, 0]
            if own[i, 0] > most:
                right, most = i, own[i, 0]
        right = (right - left) % length
        for start, end, to in ((left, length, 0), (0, left, length - left), (length, total, length)):
            run, run_xs, run_ys = own[start:end], xs[to:], ys[to:]
            for i in range(len(run)):
                run_xs[i], run_ys[i] = run[i, 0], run[i, 1]

        tops[0], undersides[0], cuts = length, 0, 1
        falling, entered, leaving = False, length - 1, length - 1
        for i in range(length - 1, right, -1):
            beyond = (ys[i] - ys[entered]) * (1 if falling else -1)
            if beyond > 0:
                entered = leaving = i
            elif beyond == 0:
                leaving = i
            elif -beyond >= shallowest:
                top = (entered + leaving) // 2
                # The tip of a hook is a minimum too, but is passed from right to left.
                if falling and xs[min(entered + 1, length - 1)] < xs[leaving - 1]:
                    below, depth = -1, deepest
                    for j in range(total):
                        if xs[j] == xs[top] and j != top and 0 <= ys[j] - ys[top] < depth:
                            below, depth = j, ys[j] - ys[top]
                    if undersides[cuts - 1] < below < right:  # a hole's positions come after `right`: that is a loop
                        tops[cuts], undersides[cuts] = top, below
                        cuts += 1
                falling, entered, leaving = not falling, i, i
        tops[cuts] = undersides[cuts] = right

        for hole in range(first[c] + 1, last[c]):
            start = starts[hole] - begin
            above, height = 0, 1 << 16
            for j in range(length if cuts > 1 else 0):
                if xs[j] == xs[start] and 0 <= ys[start] - ys[j] < height:
                    above, height = j, ys[start] - ys[j]
            g = 0
            while g + 1 < cuts and undersides[g + 1] <= above < tops[g + 1]:
                g += 1
            owner[hole] = g

        for g in range(cuts):
            for part in range(first[c] - 1, last[c]):
                if part < first[c]:
                    low, high = undersides[g], undersides[g + 1]
                elif part == first[c]:
                    low, high = tops[g + 1], tops[g]
                elif owner[part] == g:
                    low, high = starts[part] - begin, starts[part + 1] - begin
                else:
                    continue
                for i in range(low, high, spacing):
                    j = min(i + spacing, high - 1)
                    marks[marked, 0], marks[marked, 1] = (xs[i] + xs[j]) / 2, (ys[i] + ys[j]) / 2
                    marks[marked, 2], marks[marked, 3] = xs[j] - xs[i], ys[j] - ys[i]
                    marked += 1
            component[graphemes] = c
            graphemes += 1
            bounds[graphemes] = marked
    return marks[:marked], bounds[: graphemes + 1], component[:graphemes]


@kernel
def _count_directions(
    marks: NDArray[np.float32],
    begins: NDArray[np.int64],
    ends: NDArray[np.int64],
    size: float,
    counts: NDArray[np.float32],
    boxes: NDArray[np.int32],
) -> None:
    """For each range of marks, the length of outline in each direction in each cell of a grid over it; its box."""
    for g in range(len(begins)):
        left = top = np.float32(1e9)
        right = bottom = np.float32(-1e9)
        for i in range(begins[g], ends[g]):
            half_x, half_y = abs(marks[i, 2]) * np.float32(0.5), abs(marks[i, 3]) * np.float32(0.5)
            left, right = min(left, marks[i, 0] - half_x), max(right, marks[i, 0] + half_x)
            top, bottom = min(top, marks[i, 1] - half_y), max(bottom, marks[i, 1] + half_y)
        boxes[g, 0], boxes[g, 1], boxes[g, 2], boxes[g, 3] = left, top, right - left + 1, bottom - top + 1
        margin = np.float32(MARGIN * size)
        per_x, per_y = np.float32(GRID - 1) / (right - left + margin), np.float32(GRID - 1) / (bottom - top + margin)
        left, top, cells = left - margin / np.float32(2), top - margin / np.float32(2), counts[g]
        for i in range(begins[g], ends[g]):
            x, y = (marks[i, 0] - left) * per_x, (marks[i, 1] - top) * per_y
            dx, dy = marks[i, 2], marks[i, 3]
            # A step is the sum of one along the nearest axis and one along the nearest diagonal. No branches: in
            # handwriting they could not be predicted.
            straight, slanted = abs(abs(dx) - abs(dy)), np.float32(1.41421) * min(abs(dx), abs(dy))
            octant = 4 * (abs(dx) > abs(dy)) + 2 * (dx > 0) + (dy > 0)
            column, row = np.uint32(x), np.uint32(y)
            x, y = x - np.float32(column), y - np.float32(row)
            corner = np.uint32((row * GRID + column) * DIRECTIONS)
            for direction, length in ((_AXES[octant], straight), (_DIAGONALS[octant], slanted)):
                lower = length * y
                upper = length - lower
                cells[corner + direction] += upper - upper * x
                cells[corner + direction + np.uint32(DIRECTIONS)] += upper * x
                cells[corner + direction + np.uint32(GRID * DIRECTIONS)] += lower - lower * x
                cells[corner + direction + np.uint32((GRID + 1) * DIRECTIONS)] += lower * x
