"""Outlines made comparable between scans: level, smooth, and measured in writing sizes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel, subroutine
from samehand.handwriting.outlines import Outlines

# Points to a writing size along a path. More keep finer turns, and more of the scanner's roughness.
POINTS_PER_SIZE = 12


@dataclass(frozen=True, eq=False)
class Paths:
    """Closed, evenly spaced paths, one for each outline. One too short to have a direction has no points."""

    points: NDArray[np.float32]  # (n, 2), in writing sizes
    starts: NDArray[np.int32]


@subroutine
def _smooth(outline: NDArray[np.int16], reach: int, sums: NDArray[np.int64], smooth: NDArray[np.int64]) -> None:
    """Sum the points in a triangular window, as x + 2³² y. The first comes again at the end."""
    count, once, twice = len(outline), np.int64(0), np.int64(0)
    for i in range(count + 2 * reach - 1):  # the outline, wrapped round at both ends
        j = i - reach + 1
        at = np.uint64(j + count if j < 0 else j - count if j >= count else j)
        once += np.int64(outline[at, 0]) + (np.int64(outline[at, 1]) << 32)
        twice += once
        sums[np.uint64(i + 2)] = twice
    middle, end = sums[reach:], sums[2 * reach :]
    for i in range(count + 1):
        smooth[i] = end[i] - 2 * middle[i] + sums[i]


@kernel
def _resample(
    points: NDArray[np.int16], starts: NDArray[np.int32], size: float, skew: float, reach: int, step: float
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Each step has a loop of its own, without branches, so that most of them are done eight points at a time."""
    longest = 1
    for outline in range(len(starts) - 1):
        longest = max(longest, starts[outline + 1] - starts[outline] + 1)
    per_point = 1.5 / size / step  # no step of an outline is longer than a pixel's diagonal
    out = np.empty((int(per_point * len(points)) + len(starts), 2), np.float32)
    out_starts = np.empty(len(starts), np.int32)
    sums, smooth = np.empty(longest + 2 * reach, np.int64), np.empty(longest, np.int64)
    xs, ys, along = np.empty(longest, np.float32), np.empty(longest, np.float32), np.empty(longest, np.float32)
    out_starts[0] = sums[0] = sums[1] = along[0] = 0
    passed = np.empty(int(per_point * longest) + 3, np.uint32)
    cos, sin = np.cos(skew) / (size * reach**2), np.sin(skew) / (size * reach**2)
    total, one = 0, np.uint32(1)
    for outline in range(len(starts) - 1):
        count = starts[outline + 1] - starts[outline]
        if count > 2 * reach + 2:
            _smooth(points[starts[outline] : starts[outline + 1]], reach, sums, smooth)
            for i in range(count + 1):
                x, y = np.int32(smooth[i]), np.int32(smooth[i] >> 32)
                xs[i], ys[i] = cos * x + sin * y, cos * y - sin * x
            length = 0.0
            for i in range(count):
                length += np.sqrt((xs[i + 1] - xs[i]) ** 2 + (ys[i + 1] - ys[i]) ** 2)
                along[i + 1] = length
            wanted = int(length / step + 0.5)
            if wanted >= 6:
                # For each new point, the last old one before it.
                spacing, per_length, target, before = length / wanted, wanted / length, out[total:], np.uint32(0)
                passed[: wanted + 2] = 0
                for i in range(count):
                    passed[np.uint32(np.ceil(along[i] * per_length))] = i
                for k in range(wanted):
                    before = max(before, passed[k])
                    share = (k * spacing - along[before]) / (along[before + one] - along[before])
                    target[k, 0] = xs[before] + share * (xs[before + one] - xs[before])
                    target[k, 1] = ys[before] + share * (ys[before + one] - ys[before])
                total += wanted
        out_starts[outline + 1] = total
    return out[:total], out_starts


def smooth_paths(outlines: Outlines) -> Paths:
    reach = max(2, round(outlines.size / 7))
    return Paths(*_resample(outlines.points, outlines.starts, outlines.size, outlines.skew, reach, 1 / POINTS_PER_SIZE))
