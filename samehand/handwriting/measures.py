"""The writing size and the skew, measured from the ink alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.outlines import Outlines

# In pixels. Nothing smaller can be read.
SMALLEST_SIZE = 5.0
FEW_RUNS = 60
MOST_OUTLINES = 1500
# Of the natural logarithm of the runs that count towards the size. Wider is steadier, until clutter counts too.
SIZE_SPREAD = 0.9


@kernel
def _runs(along: NDArray[np.int16], starts: NDArray[np.int32], slack: int, stride: int) -> NDArray[np.int64]:
    """Histogram of the distances between an outline's turning points. Reversals within `slack` are roughness."""
    counts = np.zeros(1024, np.int64)
    for outline in range(0, len(starts) - 1, stride):
        start, end = starts[outline], starts[outline + 1]
        lowest = start
        for i in range(start, end):
            if along[i] < along[lowest]:
                lowest = i
        turn = reach = int(along[lowest])
        sign = 1
        for step in range(1, end - start + 1):
            i = lowest + step
            here = int(along[i if i < end else i - end + start])
            if sign * (here - reach) > 0:
                reach = here
            elif sign * (reach - here) > slack:
                counts[min(abs(reach - turn), 1023)] += 1
                turn, reach, sign = reach, here, -sign
        counts[min(abs(reach - turn), 1023)] += 1
    return counts


def writing_size(points: NDArray[np.int16], starts: NDArray[np.int32]) -> float:
    """A robust mean, in pixels, of the vertical runs between the outlines' turning points."""
    rows = np.ascontiguousarray(points[:, 1])
    runs = np.arange(4, 1023)
    logs = np.log(runs)
    size = SMALLEST_SIZE
    for _ in range(2):
        counts = _runs(rows, starts, max(1, round(size / 8)), 1 + len(starts) // MOST_OUTLINES)[runs]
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
    sharpness = np.zeros(len(angles))
    margin = width * 0.2 + 2
    for k in range(len(angles)):
        profile = np.zeros(int(height + 2 * margin) + 2)
        slope = np.tan(angles[k])
        for i in range(len(x)):
            row = y[i] - x[i] * slope + margin
            profile[int(row)] += 1 - row + int(row)
            profile[int(row) + 1] += row - int(row)
        for row in range(1, len(profile)):
            sharpness[k] += (profile[row] + profile[row - 1]) ** 2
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


def measured(outlines: Outlines) -> Outlines:
    size = writing_size(outlines.points, outlines.starts)
    return replace(outlines, size=size, skew=line_skew(outlines.points[:, 0], outlines.points[:, 1], size / 4))
