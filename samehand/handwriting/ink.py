"""From a grey scan to the outlines of its handwriting."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.measures import line_skew, writing_size
from samehand.handwriting.outlines import Outlines, starts_of

INK_VERSION = 1


def trace_page(grey: NDArray[np.uint8], *, mask: NDArray[np.bool_] | None = None) -> Outlines:
    height, width = grey.shape
    small = cv2.resize(grey, (max(1, width // 8), max(1, height // 8)), interpolation=cv2.INTER_LINEAR)
    paper = cv2.blur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), (3, 3))
    flat = cv2.divide(grey, cv2.resize(paper, (width, height)), scale=255)
    if mask is not None:
        flat[~mask] = 255
    rows = flat[::7].astype(np.int16)
    edge = abs(np.diff(rows)).astype(np.float32) ** 3
    level = float(((rows[:, 1:] + rows[:, :-1]) * edge).sum() / (2 * edge.sum() + 1))
    found = _trace(flat, level, 1.0, width, height)
    if not 12 < found.size < 36 and flat.size * (20 / found.size) ** 2 < 4e7 and min(flat.shape) > found.size:
        scale = 20 / found.size
        found = _trace(cv2.resize(flat, None, fx=scale, fy=scale), level, scale, width, height)
    boxes = found.boxes()
    found = found.select(found.holes | ((boxes[:, 2:].max(1) > 0.4 * found.size) & (boxes[:, 3] < 12 * found.size)))
    return replace(found, skew=line_skew(found.points, found.size))


def _trace(flat: NDArray[np.uint8], level: float, scale: float, width: int, height: int) -> Outlines:
    ink = cv2.threshold(flat, level, 255, cv2.THRESH_BINARY_INV)[1]
    chains, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(chains or [np.zeros((0, 1, 2))]).reshape(-1, 2).astype(np.int16)
    starts = starts_of(np.array([len(chain) for chain in chains], np.int32))
    holes = tree[0, :, 3] >= 0 if chains else np.zeros(0, bool)
    return Outlines(points, starts, holes, writing_size(points, starts), 0.0, np.eye(2, 3) / scale, width, height)
