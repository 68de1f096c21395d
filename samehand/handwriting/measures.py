"""The writing size and the skew, measured from the ink alone."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel


@kernel
def _runs(along: NDArray[np.int16], starts: NDArray[np.int32], slack: int) -> NDArray[np.int64]:
    """Histogram of the distances between an outline's turning points. Reversals within `slack` are roughness."""
    counts = np.zeros(1024, np.int64)
    for outline in range(len(starts) - 1):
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
    size = 10.0
    for _ in range(2):
        weights = _runs(rows, starts, max(1, round(size / 8)))[runs] * runs
        if not weights.any():
            break
        size = runs[np.searchsorted(weights.cumsum(), weights.sum() / 2)]
        for _ in range(4):
            near = weights * np.exp(-0.5 * (np.log(runs / size) / 0.9) ** 2)
            size = np.exp(near @ np.log(runs) / near.sum())
    return float(size)


def line_skew(points: NDArray[np.int16], size: float) -> float:
    """The angle, in radians, at which the row profile is sharpest."""
    if not len(points):
        return 0.0
    x, y = points[:: 1 + len(points) // 6000].T / np.float32(size / 3)
    angles = np.radians(np.arange(-8, 8.1, 0.5))
    sharpness = []
    for angle in angles:
        rows = y * np.cos(angle) - x * np.sin(angle)
        profile = np.convolve(np.bincount((rows - rows.min()).astype(np.intp)), [1, 2, 1])
        sharpness.append(profile @ profile)
    return float(angles[np.argmax(sharpness)])
