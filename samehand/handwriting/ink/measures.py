"""The writing size and the skew, measured from the ink alone."""

from dataclasses import replace

import cv2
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
    points: NDArray[np.int16],
    starts: NDArray[np.int32],
    stride: int,
    rows: NDArray[np.int16],
    bounds: NDArray[np.int64],
) -> None:
    """For every `stride`th outline, the rows at which it starts, reverses and ends; and where each outline's begin."""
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


@kernel
def _runs(rows: NDArray[np.int16], bounds: NDArray[np.int64], slack: int, counts: NDArray[np.int64]) -> None:
    """Histogram of the distances between an outline's turning points. Reversals within `slack` are roughness."""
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


def writing_size(points: NDArray[np.int16], starts: NDArray[np.int32]) -> float:
    """A robust mean, in pixels, of the vertical runs between the outlines' turning points."""
    stride, rows = 1 + len(starts) // MAX_OUTLINES, np.empty(len(points) + len(starts), np.int16)
    _reversals(points, starts, stride, rows, bounds := np.zeros(len(starts[:-1:stride]) + 1, np.int64))
    runs = np.arange(4, 1023)
    logs = np.log(runs)
    size = SMALLEST_SIZE
    for _ in range(2):
        _runs(rows, bounds, max(1, round(size / 8)), histogram := np.zeros(1024, np.int64))
        counts = histogram[runs]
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
def _add_profiles(
    x: NDArray[np.float64], y: NDArray[np.float64], slopes: NDArray[np.float64], profiles: NDArray[np.float64]
) -> None:
    for i in range(len(x)):
        for k in range(len(slopes)):  # innermost, so that no sum waits for the one before
            place = y[i] - x[i] * slopes[k]
            row = np.uint32(np.int32(place))
            profiles[k, row] += 1 - place + row
            profiles[k, row + np.uint32(1)] += place - row


def line_skew(x: NDArray[np.integer], y: NDArray[np.integer], row_height: float) -> float:
    """The angle, in radians and up to about 8 degrees, at which the profile of rows this high is sharpest."""
    if not len(x):
        return 0.0
    stride = 1 + len(x) // 4000
    across, down = x[::stride] / row_height, y[::stride] / row_height
    best, margin = 0.0, across.max() * 0.2 + 2
    for step, count in (0.5, 16), (0.1, 4):
        angles = best + np.radians(step) * np.arange(-count, count + 1)
        profiles = np.zeros((len(angles), int(down.max() + 2 * margin) + 2))
        _add_profiles(across, down + margin, np.tan(angles), profiles)
        best = angles[((profiles[:, 1:] + profiles[:, :-1]) ** 2).sum(axis=1).argmax()]
    return float(best)


@kernel
def _count_rows(
    x: NDArray[np.float32], y: NDArray[np.float32], normals: NDArray[np.float32], counts: NDArray[np.int32]
) -> None:
    """The points' profile along each normal, about the middle of its row of `counts`."""
    rows, middle = np.empty(len(x), np.int32), np.float32(counts.shape[1] // 2)
    for k in range(len(normals)):
        sine, cosine = normals[k, 0], normals[k, 1]
        for i in range(len(x)):
            rows[i] = np.int32(y[i] * cosine - x[i] * sine + middle)
        for i in range(len(x)):
            counts[k, np.uint32(rows[i])] += 1


def _banding(x: NDArray[np.float32], y: NDArray[np.float32], angles: NDArray[np.float64]) -> NDArray[np.float32]:
    """For each angle, how sharply the points fall into bands a few units apart, whatever the shape of their block."""
    counts = np.zeros((len(angles), 2 * (int(np.hypot(x, y).max()) + 12)), np.int32)
    _count_rows(x, y, np.column_stack([np.sin(angles), np.cos(angles)]).astype(np.float32), counts)
    # Two rows, less their share of the twelve around them.
    bands = cv2.filter2D(counts.astype(np.float32), -1, np.pad(np.ones((1, 2)), ((0, 0), (5, 5))) - 1 / 6)[:, 9:-7]
    return np.asarray(np.einsum("ij,ij->i", bands, bands))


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
