"""From a grey scan to the outlines of its handwriting."""

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.borders import trace_ink
from samehand.handwriting.ink.classifier import handwriting_of
from samehand.handwriting.ink.contrast import Grey, darkness, find_ink, is_negative, sharp_edged
from samehand.handwriting.ink.measures import measured, writing_size
from samehand.handwriting.ink.quality import assessed
from samehand.handwriting.ink.rules import erase_rules
from samehand.handwriting.outlines import LONGEST_SIDE, MAX_PIXELS, Outlines

INK_VERSION = 4

# Writing sizes, in pixels, that are traced as they are. Smaller writing is enlarged and larger reduced.
SMALLEST_SIZE, LARGEST_SIZE = 16, 36
MAX_ENLARGEMENT = 3.0
# The first look, which only estimates the writing size, reads upright strips that hold about this many pixels.
GLANCE_PIXELS = 7e5
STRIP = 128
# In writing sizes. Smaller components are specks and dots.
SMALLEST_COMPONENT = 0.3
# A page whose handwriting asks for a scale this many times off the first look's is traced again.
MISJUDGED = 1.4
# In pixels of the scan: the longer side of an icon, and the writing size below which marks are the paper's grain.
SMALLEST_PAGE = 200
LEGIBLE = 4.0


def trace_page(grey: Grey, *, mask: NDArray[np.bool_] | None = None) -> Outlines:
    """The handwriting of a scan at any resolution and any way up, within `mask` if there is one."""
    if max(grey.shape) < SMALLEST_PAGE:
        return Outlines.none(*grey.shape[::-1])
    grey, scale = _first_look(grey)
    writing, turns, *_ = handwriting_of(_trace(grey, mask, scale, 0))
    better = _scale_for(writing.size / scale, grey)
    if len(writing) and (turns or max(better / scale, scale / better) > MISJUDGED):
        writing = handwriting_of(_trace(grey, mask, better, turns)).writing
    return assessed(writing) if writing.size_on_page >= LEGIBLE else Outlines.none(*grey.shape[::-1])


def trace_marks(grey: Grey) -> Outlines:
    """Whatever could be writing, by hand or not, as it lies."""
    grey, scale = _first_look(grey)
    return _trace(grey, None, scale, 0)


def _first_look(grey: Grey) -> tuple[Grey, float]:
    """The page with its ink dark, and the scale at which to trace it."""
    grey, width = 255 - grey if is_negative(grey) else grey, grey.shape[1]
    step = STRIP * max(1, round(grey.size / GLANCE_PIXELS))
    strips = np.hstack([grey[:, left : left + STRIP] for left in range(min(step, width) // 3, width, step)])
    points, starts, _ = trace_ink(find_ink(darkness(strips[:LONGEST_SIDE, :LONGEST_SIDE])))
    return grey, _scale_for(writing_size(points, starts), grey)


def _scale_for(size: float, grey: Grey) -> float:
    wanted = np.clip(size, SMALLEST_SIZE, LARGEST_SIZE) / size
    return float(min(wanted, MAX_ENLARGEMENT, (MAX_PIXELS / grey.size) ** 0.5, LONGEST_SIDE / max(grey.shape)))


def _resized(grey: Grey, scale: float) -> Grey:
    wanted = [max(1, round(side * scale)) for side in grey.shape[::-1]]
    while grey.shape[1] > 2 * wanted[0]:
        grey = cv2.pyrDown(grey)
    return (
        grey
        if scale == 1
        else cv2.resize(grey, wanted, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_LINEAR)
    )


def _trace(grey: Grey, mask: NDArray[np.bool_] | None, scale: float, turns: int) -> Outlines:
    dark = darkness(_resized(grey, scale))
    if mask is not None:
        dark *= cv2.resize(mask.astype(np.uint8), dark.shape[::-1], interpolation=cv2.INTER_NEAREST)
    across, down = grey.shape[1] / dark.shape[1], grey.shape[0] / dark.shape[0]
    to_page = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    for _ in range(turns):
        to_page = to_page @ [[0, -1, dark.shape[1] - 1], [1, 0, 0], [0, 0, 1]]
        dark = cv2.rotate(dark, cv2.ROTATE_90_COUNTERCLOCKWISE)

    ink = find_ink(dark)
    points, starts, holes = trace_ink(ink)
    size = writing_size(points, starts)
    if erase_rules(ink, points, size):
        points, starts, holes = trace_ink(ink)
    marks = Outlines(points, starts, holes, size, 0.0, to_page, grey.shape[1], grey.shape[0])
    marks = marks.select(holes | (marks.boxes()[:, 2:].max(axis=1) > SMALLEST_COMPONENT * size))
    return measured(marks.select(marks.holes | sharp_edged(marks, dark)))
