"""From a grey scan to the outlines of its handwriting.

A sound page is read once. Each repair costs another reading, so it is made only where a reading shows the need.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.classifier import handwriting_of
from samehand.handwriting.ink.condition import USUAL_DEPTH, Repair, condition_of
from samehand.handwriting.ink.contrast import Grey, find_ink
from samehand.handwriting.ink.frame import marks_of, scale_for
from samehand.handwriting.ink.layers import upper_layer
from samehand.handwriting.ink.measures import line_angle
from samehand.handwriting.ink.quality import assessed
from samehand.handwriting.ink.reading import MOST_SAY, PLAIN_WRITING, SOME_SAY, Reading, View
from samehand.handwriting.ink.sheet import Sheet, find_sheet, rectifying
from samehand.handwriting.outlines import Outlines

INK_VERSION = 4

# In pixels: the longer side of an icon.
SMALLEST_PAGE = 200
# In pixels: the sizes at which writing is looked for when other marks hide its own. The classifier bridges the gaps.
TRIAL_SIZES = (28, 14, 56, 112)
# A page is read again if its writing asks for a scale this many times off, or is this many times a size that was tried.
MISJUDGED_SCALE, MISJUDGED_SIZE = 1.4, 1.22
# Of a reading's evidence: what the next must keep if it tries a guess, and if it follows the writing.
NO_WORSE, NOT_LOST = 0.97, 0.7
# Log odds of being mirrored that only a steep backhand reaches, and the blur, in pixels, of ink seen through a leaf.
FROM_BEHIND, DIFFUSED = 2.0, 1.05
# A scan that seems of less quality is measured again, where the writing is.
SPOTLESS = 0.95
# Writing that covers less of the sheet may have been missed by the first measures.
MIN_COVER = 0.12
# Writing may lose this much confidence in being lifted off another layer, which nicks its strokes.
LIFTING_COST = 0.1
# Two readings of the same writing differ in merit by about this much.
MERIT_NOISE = 0.3


def trace_page(grey: Grey, *, mask: NDArray[np.bool_] | None = None) -> Outlines:
    """The handwriting of a scan at any resolution and any way up, within `mask` if there is one."""
    nothing = Outlines.none(*grey.shape[::-1])
    if max(grey.shape) < SMALLEST_PAGE:
        return nothing
    sheet = find_sheet(grey)
    best = Reading.of(View.of(grey, mask, sheet))
    if not best.is_plain:
        best = _searched(best, grey, mask, sheet)
    if not len(best.found.writing) or _shows_through(best):
        return nothing
    best = _set_upright(_judged_by_writing(best), sheet)
    if not best.is_credible:  # but if the page is full of marks, its flaw may be what hides the writing
        flaw = assessed(best.found.writing, best.view.condition, overlaid=False).flaw
        return replace(nothing, flaw=flaw if best.found.share > SOME_SAY else None)
    lifted = _lifted(best)
    return assessed(best.view.placed(lifted or best.found.writing, grey), best.view.condition, overlaid=bool(lifted))


def trace_marks(grey: Grey) -> Outlines:
    """Whatever could be writing, by hand or not, as it lies."""
    view = View.of(grey, None, find_sheet(grey))
    frame = view.frame()
    return view.placed(marks_of(frame, find_ink(frame.dark)), grey)


def _searched(first: Reading, grey: Grey, mask: NDArray[np.bool_] | None, sheet: Sheet) -> Reading:
    """The best of the readings at each size, and failing those, with the ink and the ground changing places."""
    best = first
    for size in TRIAL_SIZES:
        if 4 * size < max(grey.shape) and not best.is_lined:
            best = max(best, Reading.of(replace(first.view, size=size)), key=lambda reading: reading.evidence)
    if best.found.confidence < PLAIN_WRITING:
        whole = Sheet(not sheet.negative, (0, 0, grey.shape[1], grey.shape[0]), None)
        if (other := Reading.of(View.of(grey, mask, whole))).is_plain:
            return other
    return best


def _shows_through(best: Reading) -> bool:
    """Whether all there is lies on the back of the leaf: it is faint and soft, and upright in a mirror."""
    view = best.view
    if best.found.mirrored < FROM_BEHIND or view.condition.depth > USUAL_DEPTH or view.condition.blur < DIFFUSED:
        return False
    mask = None if view.mask is None else view.mask[:, ::-1]
    front = Reading.of(replace(view, grey=view.grey[:, ::-1].copy(), mask=mask)).found
    return not front.turns and front.levelness > PLAIN_WRITING and front.mirrored < 0


def _judged_by_writing(best: Reading) -> Reading:
    """A screen passes for grain, an edge for shake and a stain for faint ink. The writing's own condition counts."""
    view, writing = best.view, best.found.writing
    if view.repair is None and assessed(writing, view.condition, overlaid=False).quality > SPOTLESS:
        return best
    boxes = writing.page_boxes(writing.boxes()).repeat(writing.lengths() // 16 + 1, axis=0)
    middles, margin = boxes[:, :2] + boxes[:, 2:] / 2, 2 * writing.size_on_page * np.array([[-1], [1]])
    (left, top), (right, bottom) = (np.quantile(middles, [0.1, 0.9], axis=0) + margin).astype(int).clip(0)
    if not (block := view.grey[top:bottom, left:right]).size:
        return best
    own = replace(view, condition=view.condition.confirmed_by(condition_of(block)))
    outvoted = best.found.share < MOST_SAY or block.size < MIN_COVER * view.grey.size
    if not (outvoted and _differ(own.repair, view.repair)):
        return replace(best, view=replace(own, condition=replace(own.condition, grain=view.condition.grain)))
    after = best.again(own, NOT_LOST)
    return after if after.merit > best.merit - MERIT_NOISE else best


def _differ(a: Repair | None, b: Repair | None) -> bool:
    """By enough to be worth another reading."""
    return not np.allclose(a or Repair(), b or Repair(), rtol=0.3, atol=0.6)


def _set_upright(best: Reading, sheet: Sheet) -> Reading:
    """Read again as the writing asks: in a rectangle, with level lines, the right way up and at its own scale."""
    if sheet.corners is not None:
        corners = (sheet.corners - best.view.corner).astype(np.float32)
        best = best.again(replace(best.view, upright=rectifying(corners), corners=corners), NO_WORSE)
    if angle := line_angle(best.found.writing):
        best = best.again(best.view.turned((angle + np.pi / 4) % (np.pi / 2) - np.pi / 4), NOT_LOST)
    if best.found.turns:
        return best.again(best.view.turned(best.found.turns * np.pi / 2), NOT_LOST)
    size, view = best.found.writing.size_on_page, best.view
    rescaled = _ratio(scale_for(size), scale_for(view.assumed_size)) > MISJUDGED_SCALE
    return best.again(view, NOT_LOST) if rescaled or _ratio(size, view.size or size) > MISJUDGED_SIZE else best


def _ratio(a: float, b: float) -> float:
    return max(a / b, b / a)


def _lifted(best: Reading) -> Outlines | None:
    """The writing without a fainter layer that touches it, if there is one and the writing is no less plain for it."""
    frame = best.frame
    if (layer := upper_layer(frame.dark, best.found)) is None:
        return None
    found = handwriting_of(marks_of(frame, find_ink(frame.dark) & layer), frame.dark)
    return found.writing if found.confidence > best.found.confidence - LIFTING_COST else None
