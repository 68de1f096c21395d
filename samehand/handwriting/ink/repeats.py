"""Finding shapes that repeat exactly. No hand writes two words alike: they are type, a watermark or ornament."""

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.outlines import Outlines

# In points of outline. Smaller shapes are alike by chance.
MIN_LENGTH = 48
# Copies' moments, which are in pixels, differ by less than this, and this share of their radius.
TOLERANCE, RELATIVE_TOLERANCE = 0.1, 0.008
MAX_COPIES, MAX_TRIED = 6, 60
# Shapes are copies when this many pairs of them are also the same step apart, to within a cell of this many pixels.
MIN_PAIRS, CELL = 4, 3
# In writing sizes of outline. If more than this repeats, it is a passage of writing that is shown twice.
MAX_MOTIF = 500.0
# The commonest steps then find the copies that something touches: this share of their outline is found again.
MAX_STEPS, MIN_OVERLAP = 8, 0.85


@kernel
def _moments(points: NDArray[np.int16], starts: NDArray[np.int32], chosen: NDArray[np.intp]) -> NDArray[np.float64]:
    """For the area in each chosen outline: its centroid, radius, and second and third moments, all in pixels."""
    found = np.empty((len(chosen), 9))
    for n in range(len(chosen)):
        own = points[starts[chosen[n]] : starts[chosen[n] + 1]]
        area = x = y = xx = yy = xy = xxx = yyy = u0 = v0 = 0.0
        for i in range(2, len(own) + 2, 2):  # Green's theorem, on the polygon of every second point
            j = i if i < len(own) else 0
            u, v = float(own[j, 0] - own[0, 0]), float(own[j, 1] - own[0, 1])
            cross, us, vs = u0 * v - u * v0, u0 + u, v0 + v
            area, x, y = area + cross / 2, x + cross * us / 6, y + cross * vs / 6
            xx, yy = xx + cross * (us * us - u0 * u) / 12, yy + cross * (vs * vs - v0 * v) / 12
            xy += cross * (us * vs + u0 * v0 + u * v) / 24
            xxx, yyy = xxx + cross * us * (u0 * u0 + u * u) / 20, yyy + cross * vs * (v0 * v0 + v * v) / 20
            u0, v0 = u, v
        x, y = x / area, y / area
        xx, yy, xy = xx / area - x * x, yy / area - y * y, xy / area - x * y
        xxx, yyy, radius = xxx / area - 3 * x * xx - x**3, yyy / area - 3 * y * yy - y**3, np.sqrt(xx + yy)
        found[n, 0], found[n, 1], found[n, 2] = x + own[0, 0], y + own[0, 1], radius
        found[n, 3], found[n, 4], found[n, 5] = np.sqrt(xx), np.sqrt(yy), xy / radius
        found[n, 6], found[n, 7], found[n, 8] = xxx / radius**2, yyy / radius**2, np.sqrt(abs(area)) / 3
    return found


@kernel
def _alike(shapes: NDArray[np.float64]) -> NDArray[np.int64]:
    """(n, 2): pairs of rows that agree. They are sorted by their first column, the radius."""
    pairs, count = np.empty((MAX_COPIES * len(shapes), 2), np.int64), 0
    for a in range(len(shapes)):
        tolerance, most = TOLERANCE + RELATIVE_TOLERANCE * shapes[a, 0], count + MAX_COPIES
        for b in range(a + 1, min(len(shapes), a + MAX_TRIED)):
            if count == most or shapes[b, 0] - shapes[a, 0] > tolerance:
                break
            gap = 0.0
            for k in range(1, shapes.shape[1]):
                gap = max(gap, abs(shapes[a, k] - shapes[b, k]))
            pairs[count, 0], pairs[count, 1] = a, b
            count += gap < tolerance
    return pairs[:count]


def repeated(marks: Outlines) -> NDArray[np.bool_]:
    """Which outer outlines are copies of others."""
    copies = np.zeros(len(marks), bool)
    chosen = np.flatnonzero(~marks.holes & (marks.lengths() >= MIN_LENGTH))
    moments = _moments(marks.points, marks.starts, chosen)
    order = np.argsort(moments[:, 2])[: np.isfinite(moments[:, 2]).sum()]
    chosen, moments = chosen[order], moments[order]
    pairs = _alike(moments[:, 2:].copy())
    if len(pairs) < MIN_PAIRS:
        return copies
    steps = moments[pairs[:, 1], :2] - moments[pairs[:, 0], :2]
    steps *= np.sign(steps @ [1, np.pi])[:, None]
    _, cells, counts = np.unique((steps / CELL).round() @ [1, 2**16], return_inverse=True, return_counts=True)
    sure = np.isin(pairs, pairs[counts[cells] >= MIN_PAIRS]).any(axis=1)
    motif = marks.lengths()[chosen[np.setdiff1d(pairs[sure, 0], pairs[sure, 1])]].sum()
    if not 0 < motif < MAX_MOTIF * marks.size:
        return copies
    copies[chosen[pairs[sure]]] = True
    usual = [cell for cell in np.argsort(-counts)[:MAX_STEPS] if counts[cell] >= MIN_PAIRS]
    return copies | _found_again(marks, np.array([steps[cells == cell].mean(axis=0) for cell in usual]))


def _found_again(marks: Outlines, steps: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which outer outlines lie almost wholly on others, one of these steps away. Either may be joined to other ink."""
    points, last = marks.points.astype(np.intp), marks.points.max(axis=0) + 3
    edges = np.zeros(last[::-1] + 1, np.uint8)
    edges[points[:, 1], points[:, 0]] = 1
    edges = np.pad(cv2.dilate(edges, np.ones((3, 3), np.uint8))[1:, 1:], ((1, 0), (1, 0)))
    most = np.zeros(len(marks), np.intp)
    for step in np.vstack([steps, -steps]).round().astype(np.intp):
        x, y = (points + step).clip(0, last).T
        most = np.maximum(most, np.add.reduceat(edges[y, x], marks.starts[:-1], dtype=np.intp))
    return ~marks.holes & (marks.lengths() >= MIN_LENGTH) & (most > MIN_OVERLAP * marks.lengths())
