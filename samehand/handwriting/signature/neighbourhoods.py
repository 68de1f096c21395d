"""What the writing looks like around a point of its outline: a fragment and two patches."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.signature.paths import POINTS_PER_SIZE, Paths

# In points along the path. A fragment is the directions of the legs between them.
FRAGMENT_OFFSETS = np.array([-16, -9, -4, -2, 0, 2, 4, 9, 16])
# In writing sizes. A patch is 4×4 cells: the narrow one sees a stroke, the wide one a few letters.
CELL_WIDTHS = (0.25, 0.7)
DIRECTIONS = 8
# Along a path. More would only cost time.
POINTS_PER_CELL = 2.5
# Makes a patch's numbers about as large as a fragment's.
PATCH_GAIN = 32.0

FRAGMENT_LENGTH = 2 * (len(FRAGMENT_OFFSETS) - 1)
PATCH_LENGTH = 16 * DIRECTIONS
LENGTH = FRAGMENT_LENGTH + len(CELL_WIDTHS) * PATCH_LENGTH


@kernel
def _fragments(
    points: NDArray[np.float32], starts: NDArray[np.int32], chosen: NDArray[np.int64], offsets: NDArray[np.int64]
) -> NDArray[np.float32]:
    out = np.empty((len(chosen), 2 * len(offsets) - 2), np.float32)
    path = 0
    for row in range(len(chosen)):
        while starts[path + 1] <= chosen[row]:
            path += 1
        start, count = starts[path], starts[path + 1] - starts[path]
        a = start + (chosen[row] - start + offsets[0]) % count
        for leg in range(len(offsets) - 1):
            b = start + (chosen[row] - start + offsets[leg + 1]) % count
            dx, dy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
            length = np.sqrt(dx * dx + dy * dy) + 1e-6
            out[row, 2 * leg], out[row, 2 * leg + 1] = dx / length, dy / length
            a = b
    return out


@kernel
def _steps(points: NDArray[np.float32], starts: NDArray[np.int32], stride: int) -> NDArray[np.float32]:
    """Rows of x, y and direction, in eighths of a turn, of the middle of every `stride`th step of the paths."""
    steps = np.empty((4, -(-len(points) // stride)), np.float32)
    xs, ys, next_xs, next_ys = steps[0], steps[1], steps[2], steps[3]
    for n in range(len(xs)):
        i = np.uint64(n * stride)
        j = np.uint64(min(n * stride + 1, len(points) - 1))
        xs[n], ys[n], next_xs[n], next_ys[n] = points[i, 0], points[i, 1], points[j, 0], points[j, 1]
    for path in range(len(starts) - 1):
        first, last = starts[path], starts[path + 1] - 1
        if first <= last and last % stride == 0:
            next_xs[last // stride], next_ys[last // stride] = points[first, 0], points[first, 1]
    for n in range(len(xs)):
        dx, dy = next_xs[n] - xs[n], next_ys[n] - ys[n]
        angle = np.float32(2) * abs(dy) / (abs(dx) + abs(dy) + np.float32(1e-9))  # nearly the angle
        angle = np.float32(4) - angle if dx < 0 else angle
        angle = np.float32(8) - angle if dy < 0 else angle
        xs[n], ys[n], next_xs[n] = xs[n] + np.float32(0.5) * dx, ys[n] + np.float32(0.5) * dy, angle
    return steps[:3]


@kernel
def _spread(steps: NDArray[np.float32], grid: NDArray[np.float32]) -> None:
    """Share each step between its four nearest grid nodes and its two nearest directions."""
    flat, width = grid.reshape(-1), grid.shape[1]
    for n in range(steps.shape[1]):
        x, y, angle = steps[0, n], steps[1, n], steps[2, n]
        column, row, direction = int(x), int(y), int(angle)
        right, down, further = x - np.float32(column), y - np.float32(row), angle - np.float32(direction)
        for side, share in (direction & 7, np.float32(1) - further), ((direction + 1) & 7, further):
            above = np.uint64((row * width + column) * DIRECTIONS + side)
            below, beside = above + np.uint64(width * DIRECTIONS), np.uint64(DIRECTIONS)
            lower = share * down
            flat[above] += (share - lower) - (share - lower) * right
            flat[above + beside] += (share - lower) * right
            flat[below] += lower - lower * right
            flat[below + beside] += lower * right


@kernel
def _read(grid: NDArray[np.float32], places: NDArray[np.float32], out: NDArray[np.float32], first: int) -> None:
    """The square roots of the shares of the 4×4 cells around each place, into the columns from `first`."""
    patch = np.empty(PATCH_LENGTH, np.float32)
    for n in range(len(places)):
        x, y = places[n, 0] - np.float32(1.5), places[n, 1] - np.float32(1.5)
        column, row = int(x), int(y)
        right, down = np.float32(x - column), np.float32(y - row)
        for r in range(4):
            above, below, cells = grid[row + r, column * 8 :], grid[row + r + 1, column * 8 :], patch[r * 32 :]
            for k in range(32):
                top = above[k] + right * (above[k + 8] - above[k])
                cells[k] = top + down * (below[k] + right * (below[k + 8] - below[k]) - top)
        total = np.float32(1e-6)
        for k in range(32):
            total += (patch[k] + patch[k + 32]) + (patch[k + 64] + patch[k + 96])
        target = out[n, first:]
        for k in range(PATCH_LENGTH):
            target[k] = np.sqrt(abs(patch[k]) * (np.float32(PATCH_GAIN) / total))


def evenly(paths: Paths, most: int) -> NDArray[np.int64]:
    """Up to `most` points, spread evenly along the paths."""
    return np.linspace(0, len(paths.points) - 1, min(most, len(paths.points))).astype(np.int64)


def neighbourhoods(paths: Paths, chosen: NDArray[np.int64]) -> NDArray[np.float32]:
    """(len(chosen), LENGTH): the fragment and the patches at each chosen point. `chosen` ascends."""
    found = np.empty((len(chosen), LENGTH), np.float32)
    if not len(chosen):
        return found
    found[:, :FRAGMENT_LENGTH] = _fragments(paths.points, paths.starts, chosen, FRAGMENT_OFFSETS)
    (left, right), (top, bottom) = ((axis.min(), axis.max()) for axis in paths.points.T.copy())
    for n, width in enumerate(CELL_WIDTHS):
        corner = np.complex64(complex(left - 3 * width, top - 3 * width))
        places = ((paths.points.view(np.complex64) - corner).view(np.float32)) * np.float32(1 / width)
        grid = np.zeros((int((bottom - top) / width) + 9, int((right - left) / width) + 9, DIRECTIONS), np.float32)
        _spread(_steps(places, paths.starts, max(1, int(width * POINTS_PER_SIZE / POINTS_PER_CELL))), grid)
        _read(grid.reshape(len(grid), -1), places[chosen], found, FRAGMENT_LENGTH + n * PATCH_LENGTH)
    return found
