"""The frame in which a picture is traced, and the marks in it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.homographies import scaling, shift
from samehand.handwriting.ink.borders import trace_ink
from samehand.handwriting.ink.contrast import Grey, darkness, sharp_edged
from samehand.handwriting.ink.measures import measured, writing_size
from samehand.handwriting.ink.rules import erase_rules
from samehand.handwriting.ink.strokes import erase_strokes
from samehand.handwriting.outlines import LONGEST_SIDE, MAX_PIXELS, Outlines

# Writing sizes, in pixels, that are traced as they are. Smaller writing is enlarged and larger reduced.
SMALLEST_SIZE, LARGEST_SIZE = 16, 36
MIN_ENLARGEMENT, MAX_ENLARGEMENT = 1.2, 3.0
# In writing sizes. Smaller components are specks and dots.
SMALLEST_COMPONENT = 0.3
# A longer one, whose outline is less than this many times its span, is a bare line: hatching, a fold or an edge.
LONGEST_DASH, PLAIN_OUTLINE = 5.0, 2.25


@dataclass(frozen=True, eq=False)
class Frame:
    """A picture as it is traced: upright, with writing of a workable size."""

    dark: Grey
    to_picture: NDArray[np.float64]  # (3, 3)
    scale: float


def scale_for(size: float) -> float:
    scale = min(float(np.clip(size, SMALLEST_SIZE, LARGEST_SIZE)) / size, MAX_ENLARGEMENT)
    return 1.0 if 1 < scale < MIN_ENLARGEMENT else scale


def framed(
    grey: Grey,
    mask: NDArray[np.bool_] | None,
    size: float,
    upright: NDArray[np.float64] | None = None,
    corners: NDArray[np.float32] | None = None,
) -> Frame:
    """`upright` is a homography that keeps areas, roughly. Only what lies within `corners` need be in the frame."""
    height, width = grey.shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32) if corners is None else corners
    spanned = corners - 0.5 if upright is None else cv2.perspectiveTransform(corners[None] - 0.5, upright)[0]
    span = np.maximum(np.ptp(spanned, axis=0), 1 if upright is None else 2).astype(float)
    most = min((MAX_PIXELS / max(grey.size, span.prod())) ** 0.5, LONGEST_SIDE / max(*grey.shape, *span))
    scale = min(scale_for(size), most)
    dark = darkness(_resized(grey, scale))
    if mask is not None:
        dark *= cv2.resize(mask.astype(np.uint8), dark.shape[::-1], interpolation=cv2.INTER_NEAREST)
    to_picture = scaling(width / dark.shape[1], height / dark.shape[0])
    if upright is not None:
        turned = np.linalg.inv(upright) @ shift(*spanned.min(axis=0) + 0.5) @ scaling(1 / scale, 1 / scale)
        flags, shape = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, (span * scale).round().clip(1).astype(int).tolist()
        dark, to_picture = cv2.warpPerspective(dark, np.linalg.inv(to_picture) @ turned, shape, flags=flags), turned
    return Frame(dark, to_picture, scale)


def _resized(grey: Grey, scale: float) -> Grey:
    wanted = [max(1, round(side * scale)) for side in grey.shape[::-1]]
    while grey.shape[1] > 2 * wanted[0]:
        grey = cv2.pyrDown(grey)
    return (
        grey
        if scale == 1
        else cv2.resize(grey, wanted, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR)
    )


def marks_of(frame: Frame, ink: Grey, size: float | None = None) -> Outlines:
    """What could be writing, once rules and long strokes are erased from `ink`. `size` spares measuring it."""
    marks = Outlines(*trace_ink(ink), 0.0, 0.0, frame.to_picture, *ink.shape[::-1])
    marks = replace(marks, size=size or writing_size(marks.points, marks.starts))

    def traced_again() -> Outlines:
        points, starts, holes = trace_ink(ink)
        return replace(marks, points=points, starts=starts, holes=holes)

    if erase_rules(ink, marks):
        marks = traced_again()
    if erase_strokes(ink, marks):
        marks = traced_again()
    spans = marks.boxes()[:, 2:].max(axis=1)
    lines = (spans > LONGEST_DASH * marks.size) & (marks.lengths() < PLAIN_OUTLINE * spans)
    marks = marks.select(marks.holes | ((spans > SMALLEST_COMPONENT * marks.size) & ~lines))
    marks = marks.select(marks.holes | sharp_edged(marks, frame.dark))
    return replace(measured(marks), size=size) if size else measured(marks)
