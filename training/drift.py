"""A page's writing as it might have been in another year, or in a script that the model has never seen."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.borders import trace_ink
from samehand.handwriting.outlines import Outlines

# Standard deviations: of the slant, and of the logarithms of the letters' width and of the measured writing size.
SLANT, WIDTH, SIZE = 0.12, 0.08, 0.1
# Every writer mirrored and widened: what they then share is as strange to the model as a new script.
FOREIGN = np.array([[-1.15, 0], [0, 0.87]])


def drifted(outlines: Outlines, rng: np.random.Generator) -> Outlines:
    """With another slant, width and pen."""
    wide = np.exp(rng.normal(0, WIDTH))
    warp = np.array([[wide, rng.normal(0, SLANT)], [0, 1 / wide]])
    moved = redrawn(outlines, warp, blur=rng.uniform(0.03, 0.07), level=rng.uniform(0.22, 0.5))
    return replace(moved, size=moved.size * np.exp(rng.normal(0, SIZE)))


def redrawn(outlines: Outlines, warp: NDArray[np.float64], *, blur: float = 0.03, level: float = 0.45) -> Outlines:
    """Levelled, under a 2×2 map that keeps areas, blurred by so many writing sizes and cut at this level of ink."""
    points = (outlines.points - outlines.points.min(axis=0)).astype(np.int32)
    ink = np.zeros(points.max(axis=0)[::-1] + 1, np.uint8)
    cv2.fillPoly(ink, np.split(points, outlines.starts[1:-1]), (255,))
    cos, sin = np.cos(outlines.skew), np.sin(outlines.skew)
    warp = warp @ [[cos, sin], [-sin, cos]]
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * ink.shape[::-1] @ warp.T
    width, height = np.ptp(corners, axis=0).astype(int) + 16
    ink = cv2.warpAffine(ink, np.column_stack([warp, 8 - corners.min(axis=0)]), (width, height))
    points, starts, holes = trace_ink(
        (cv2.GaussianBlur(ink, (0, 0), blur * outlines.size) > 255 * level).view(np.uint8)
    )
    return replace(outlines, points=points, starts=starts, holes=holes, skew=0.0)


def passage(outlines: Outlines, start: float, amount: float) -> Outlines:
    """So many writing sizes of outline, from this share of the way down the page."""
    along = outlines.starts[outlines.components()] / outlines.size - start * outlines.amount
    return outlines.select((along >= 0) & (along < amount))
