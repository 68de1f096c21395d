"""Outlines made comparable between scans: level, smooth, and measured in writing sizes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.outlines import Outlines

# Points to a writing size along a path. More keep finer turns, and more of the scanner's roughness.
POINTS_PER_SIZE = 12


@dataclass(frozen=True, eq=False)
class Paths:
    """Closed, evenly spaced paths, one for each outline. One too short to have a direction has no points."""

    points: NDArray[np.float32]  # (n, 2), in writing sizes
    starts: NDArray[np.int32]


@kernel
def _resample(
    points: NDArray[np.int16], starts: NDArray[np.int32], size: float, skew: float, reach: int, step: float
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    # No step of an outline is longer than a pixel's diagonal.
    out = np.empty((int(1.5 * len(points) / size / step) + len(starts), 2), np.float32)
    out_starts = np.zeros(len(starts), np.int32)
    smooth = np.empty((len(points) + 1, 3), np.float32)
    xs, ys = np.empty((2, len(points) + 2 * reach), np.int32)
    cos, sin = np.cos(skew) / (size * reach**2), np.sin(skew) / (size * reach**2)
    total = 0
    for outline in range(len(starts) - 1):
        start, count = starts[outline], starts[outline + 1] - starts[outline]
        if count > 2 * reach + 2:
            for i in range(count + 2 * reach):  # the outline, wrapped round at both ends
                j = i - reach + 1
                j = start + (j + count if j < 0 else j - count if j >= count else j)
                xs[i], ys[i] = points[j, 0], points[j, 1]
            for span in count + reach, count + 1:  # two running sums make a triangular window
                x = y = 0
                for i in range(reach - 1):
                    x, y = x + xs[i], y + ys[i]
                for i in range(span):
                    x, y = x + xs[i + reach - 1], y + ys[i + reach - 1]
                    xs[i], ys[i], x, y = x, y, x - xs[i], y - ys[i]
            length = 0.0
            for i in range(count + 1):
                smooth[i, 0], smooth[i, 1] = cos * xs[i] + sin * ys[i], cos * ys[i] - sin * xs[i]
                if i:
                    length += np.sqrt((smooth[i, 0] - smooth[i - 1, 0]) ** 2 + (smooth[i, 1] - smooth[i - 1, 1]) ** 2)
                smooth[i, 2] = length
            wanted = int(length / step + 0.5)
            if wanted >= 6:
                i = 0
                for k in range(wanted):
                    at = k * (length / wanted)
                    while smooth[i + 1, 2] <= at:
                        i += 1
                    share = (at - smooth[i, 2]) / (smooth[i + 1, 2] - smooth[i, 2])
                    out[total, 0] = smooth[i, 0] + share * (smooth[i + 1, 0] - smooth[i, 0])
                    out[total, 1] = smooth[i, 1] + share * (smooth[i + 1, 1] - smooth[i, 1])
                    total += 1
        out_starts[outline + 1] = total
    return out[:total], out_starts


def smooth_paths(outlines: Outlines) -> Paths:
    reach = max(2, round(outlines.size / 7))
    return Paths(*_resample(outlines.points, outlines.starts, outlines.size, outlines.skew, reach, 1 / POINTS_PER_SIZE))
