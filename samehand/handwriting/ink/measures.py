"""The writing size and the skew, measured from the ink alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.outlines import SMALLEST_SIZE, Outlines

FEW_RUNS = 60
MAX_OUTLINES = 1500
# Of the natural logarithm of the runs that count towards the size. Wider is steadier, until clutter counts too.
SIZE_SPREAD = 0.9
# In square writing sizes, which the memory of later steps follows. Writing that is traced at a workable size has less.
MAX_AREA = 200_000
# In degrees: lines this near level or upright are traced as they lie. Others must band this many times as sharply.
MAX_SKEW = 6
PLAINLY_ASKEW = 1.15


@kernel
def _reversals(
    points: NDArray[np.int16], starts: NDArray[np.int32], stride: int
) -> tuple[NDArray[np.int16], NDArray[np.int64]]:
    """For every `stride`th outline, the rows at which it starts, reverses and ends; and where each outline's begin."""
    rows, bounds = (
        np.empty(len(points) + len(starts), np.int16),
        np.zeros(-(-(len(starts) - 1) // stride) + 1, np.int64),
    )
    count = np.uint64(0)
    for n in range(len(bounds) - 1):
        own = points[starts[n * stride] : starts[n * stride + 1]]
        rows[count], heading = own[0, 1], 0
        for i in range(1, len(own)):
            step = own[i, 1] - own[i - 1, 1]
            count += np.uint64((step != 0) & (step != heading))
            heading = step + (heading & ((step & 1) - 1))  # kept by a level step, without a branch to mispredict
            rows[count] = own[i, 1]
        count += np.uint64(1)
        bounds[n + 1] = count
    return rows[:count], bounds


@kernel
def _runs(rows: NDArray[np.int16], bounds: NDArray[np.int64], slack: int) -> NDArray[np.int64]:
    """Histogram of the distances between an outline's turning points. Reversals within `slack` are roughness."""
    counts = np.zeros(1024, np.int64)
    for outline in range(len(bounds) - 1):
        start, end = bounds[outline], bounds[outline + 1]
        lowest = start
        for i in range(start, end):
            if rows[i] < rows[lowest]:
                lowest = i
        turn = reach = int(rows[lowest])
        sign = 1
        for step in range(1, end - start + 1):
            i = lowest + step
            here = int(rows[i if i < end else i - end + start])
            if sign * (here - reach) > 0:
                reach = here
            elif sign * (reach - here) > slack:
                counts[min(abs(reach - turn), 1023)] += 1
                turn, reach, sign = reach, here, -sign
        counts[min(abs(reach - turn), 1023)] += 1
    return counts


def writing_size(points: NDArray[np.int16], starts: NDArray[np.int32]) -> float:
    """A robust mean, in pixels, of the vertical runs between the outlines' turning points."""
    rows, bounds = _reversals(points, starts, 1 + len(starts) // MAX_OUTLINES)
    runs = np.arange(4, 1023)
    logs = np.log(runs)
    size = SMALLEST_SIZE
    for _ in range(2):
        counts = _runs(rows, bounds, max(1, round(size / 8)))[runs]
        if not counts.any():
            break
        # A few very long runs are page edges, however much outline they hold.
        longer = counts[::-1].cumsum()[::-1]
        weights = counts * runs
        usual = (weights * (longer > min(FEW_RUNS, longer[0] / 10))).cumsum()
        size = runs[np.searchsorted(usual, usual[-1] / 2)]
        for _ in range(4):
            near = weights * np.exp(-0.5 * ((logs - np.log(size)) / SIZE_SPREAD) ** 2)
            size = np.exp(near @ logs / near.sum())
    return max(SMALLEST_SIZE, float(size))


@kernel
def _sharpness(
    x: NDArray[np.float64], y: NDArray[np.float64], width: float, height: float, angles: NDArray[np.float64]
) -> NDArray[np.float64]:
    margin, slopes = width * 0.2 + 2, np.tan(angles)
    profiles = np.zeros((len(angles), int(height + 2 * margin) + 2))
    for i in range(len(x)):
        for k in range(len(angles)):  # innermost, so that no sum waits for the one before
            place = y[i] - x[i] * slopes[k] + margin
            row = np.uint32(np.int32(place))
            profiles[k, row] += 1 - place + row
            profiles[k, row + np.uint32(1)] += place - row
    sharpness = np.zeros(len(angles))
    for i in range(1, profiles.shape[1]):
        for k in range(len(angles)):
            sharpness[k] += (profiles[k, i] + profiles[k, i - 1]) ** 2
    return sharpness


def line_skew(x: NDArray[np.integer], y: NDArray[np.integer], row_height: float) -> float:
    """The angle, in radians and up to about 8 degrees, at which the profile of rows this high is sharpest."""
    if not len(x):
        return 0.0
    stride = 1 + len(x) // 4000
    across, down = x[::stride] / row_height, y[::stride] / row_height
    best = 0.0
    for step, count in (0.5, 16), (0.1, 4):
        angles = best + np.radians(step) * np.arange(-count, count + 1)
        best = angles[_sharpness(across, down, across.max(), down.max(), angles).argmax()]
    return float(best)


@kernel
def _banding(x: NDArray[np.float32], y: NDArray[np.float32], angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each angle, how sharply the points fall into bands a few units apart, whatever the shape of their block."""
    reach = int(np.sqrt((x * x + y * y).max())) + 12
    sines, cosines = np.sin(angles).astype(np.float32), np.cos(angles).astype(np.float32)
    rows, banding = np.empty(len(x), np.int32), np.zeros(len(angles))
    for k in range(len(angles)):
        above = np.zeros(2 * reach, np.int32)
        for i in range(len(x)):
            rows[i] = np.int32(y[i] * cosines[k] - x[i] * sines[k] + np.float32(reach))
        for i in range(len(x)):
            above[np.uint32(rows[i])] += 1
        above = above.cumsum().astype(np.int32)
        for row in range(8, 2 * reach - 8):
            banding[k] += (above[row + 1] - above[row - 1] - (above[row + 6] - above[row - 6]) / 6) ** 2
    return banding


def line_angle(outlines: Outlines) -> float:
    """The angle of the lines, clockwise in radians, if they plainly lie further askew than `line_skew` reaches."""
    if not len(outlines):
        return 0.0
    points = outlines.points[:: 1 + len(outlines.points) // 1500].astype(np.float32)
    x, y = np.ascontiguousarray((points - points.mean(axis=0)).T * np.float32(2 / outlines.size))
    degrees = np.arange(-90, 90)
    banding, square = _banding(x, y, np.radians(degrees)), abs((degrees + 45) % 90 - 45) <= MAX_SKEW
    return (
        float(np.radians(degrees[banding.argmax()])) if banding.max() > PLAINLY_ASKEW * banding[square].max() else 0.0
    )


def inner_box(marks: Outlines, outer: float) -> NDArray[np.int16]:
    """(2, 2): the corners that leave this share of the outlines, by length, beyond each side."""
    places = np.sort(marks.points[:: 1 + len(marks.points) // 500], axis=0)
    return places[[int(outer * len(places)), -1 - int(outer * len(places))]]


def is_within(places: NDArray[np.integer], box: NDArray[np.int16]) -> NDArray[np.bool_]:
    (x, y), ((left, top), (right, bottom)) = places.T, box
    return np.asarray((left <= x) & (x <= right) & (top <= y) & (y <= bottom))


def measured(outlines: Outlines) -> Outlines:
    area = np.prod(np.ptp(outlines.points[outlines.starts[:-1]], axis=0), dtype=float) if len(outlines) else 0.0
    size = max(writing_size(outlines.points, outlines.starts), float(area / MAX_AREA) ** 0.5)
    return replace(outlines, size=size, skew=line_skew(outlines.points[:, 0], outlines.points[:, 1], size / 4))
