"""From a grey scan to the outlines of its handwriting.

A sound page is read once. Each repair costs another reading, so it is made only where a reading shows the need.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.classifier import Sorted, handwriting_of
from samehand.handwriting.ink.condition import USUAL_DEPTH, Condition, condition_of, restored
from samehand.handwriting.ink.contrast import Grey, find_ink
from samehand.handwriting.ink.frame import Frame, framed, marks_of, scale_for, shift
from samehand.handwriting.ink.layers import upper_layer
from samehand.handwriting.ink.measures import line_angle
from samehand.handwriting.ink.quality import assessed
from samehand.handwriting.ink.sheet import Sheet, find_sheet, rectifying
from samehand.handwriting.outlines import MIN_WRITING, Outlines

INK_VERSION = 4

# A page whose handwriting asks for a scale this many times off the one it was read at is read again.
MISJUDGED = 1.4
# In pixels of the scan: the longer side of an icon, and the writing size below which marks are the paper's grain.
SMALLEST_PAGE = 200
LEGIBLE = 4.0
# The confidence of writing that needs no second opinion, if it makes up this share of the marks, or
# is a few lines with this levelness.
PLAIN_WRITING = 1.5
PLAIN_SHARE, PLAIN_LINES = 0.25, 3.0
# Writing that makes up less than this share of the marks has had too little say in the scan's condition.
CROWDED = 0.6
# The best few of any marks look a little like writing. So for these shares of the marks, its confidence and levelness
# must add up to this much. Ordinary writing has 7.
CREDIBLE = (0.1, 0.8), (4.2, 2.0)
# Log odds of being mirrored that no hand reaches, whatever its script or slant.
FROM_BEHIND = 2.0
# In pixels: the sizes at which writing is looked for when other marks hide its own. The classifier bridges the gaps.
TRIAL_SIZES = (28, 14, 56, 112)
# Of a reading's evidence: what the next must keep if it tries a guess, and if it follows the classifier.
NO_WORSE, NOT_LOST = 0.97, 0.7


@dataclass(frozen=True, eq=False)
class _View:
    """What a reading assumes."""

    grey: Grey  # the sheet, with its ink dark
    mask: NDArray[np.bool_] | None
    corner: tuple[int, int]  # of the sheet on the page
    condition: Condition
    size: float | None = None  # of the writing, if it is known better than the marks would tell
    upright: NDArray[np.float64] | None = None
    corners: NDArray[np.float32] | None = None

    def turned(self, angle: float) -> Self:
        """Anticlockwise, in radians."""
        cos, sin = np.cos(angle).round(12), np.sin(angle).round(12)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return replace(self, upright=turn if self.upright is None else turn @ self.upright)

    def frame(self) -> Frame:
        size = self.size or self.condition.size
        return framed(restored(self.grey, self.condition, size), self.mask, size, self.upright, self.corners)


@dataclass(frozen=True, eq=False)
class _Reading:
    view: _View
    frame: Frame
    found: Sorted

    @property
    def evidence(self) -> float:
        """That this is the page's writing, read aright. Its length is in pixels, which no wrong size inflates."""
        found = self.found
        if found.writing.amount < MIN_WRITING or found.writing.size_on_page < LEGIBLE:
            return 0.0
        length = len(found.writing.points) / self.frame.scale
        return float(length**0.25 * max(0.01, found.confidence + abs(found.levelness)))

    @property
    def is_credible(self) -> bool:
        found = self.found
        return bool(found.confidence + abs(found.levelness) > np.interp(found.votes.kept.mean(), *CREDIBLE))

    @property
    def is_plain(self) -> bool:
        found = self.found
        lined = abs(found.levelness) > PLAIN_LINES and found.writing.amount > 10 * MIN_WRITING
        return (
            self.evidence > 0 and found.confidence > PLAIN_WRITING and (lined or found.votes.kept.mean() > PLAIN_SHARE)
        )


def trace_page(grey: Grey, *, mask: NDArray[np.bool_] | None = None) -> Outlines:
    """The handwriting of a scan at any resolution and any way up, within `mask` if there is one."""
    height, width = grey.shape
    if max(grey.shape) < SMALLEST_PAGE:
        return Outlines.none(width, height)
    sheet = find_sheet(grey)
    best = _read(_view(grey, mask, sheet))
    if not best.is_plain:
        best = _searched(best, grey, mask, sheet)
    if not len(best.found.writing) or _shows_through(best):
        return Outlines.none(width, height)
    best = _set_upright(_judged_by_writing(best), sheet)
    lifted = _lifted(best)
    writing = lifted.found.writing
    if writing.size_on_page < LEGIBLE or not best.is_credible:
        return Outlines.none(width, height)
    writing = replace(writing, to_page=shift(*best.view.corner) @ writing.to_page, width=width, height=height)
    return assessed(writing, best.view.condition, overlaid=lifted is not best)


def trace_marks(grey: Grey) -> Outlines:
    """Whatever could be writing, by hand or not, as it lies."""
    view = _view(grey, None, find_sheet(grey))
    frame = view.frame()
    marks = marks_of(frame, find_ink(frame.dark))
    return replace(marks, to_page=shift(*view.corner) @ marks.to_page, width=grey.shape[1], height=grey.shape[0])


def _view(grey: Grey, mask: NDArray[np.bool_] | None, sheet: Sheet) -> _View:
    left, top, right, bottom = sheet.box
    inside = np.s_[top:bottom, left:right]
    grey = 255 - grey[inside] if sheet.negative else grey[inside]
    return _View(grey, None if mask is None else mask[inside], (left, top), condition_of(grey))


def _read(view: _View) -> _Reading:
    frame = view.frame()
    marks = marks_of(frame, find_ink(frame.dark), view.size and view.size * frame.scale)
    return _Reading(view, frame, handwriting_of(marks, frame.dark))


def _searched(first: _Reading, grey: Grey, mask: NDArray[np.bool_] | None, sheet: Sheet) -> _Reading:
    """The best of the readings at each size, and failing those, with the ink and the ground changing places."""
    best = first
    for size in TRIAL_SIZES:
        if 4 * size < max(grey.shape) and not (best.is_plain and abs(best.found.levelness) > PLAIN_LINES):
            best = max(best, _read(replace(first.view, size=size)), key=lambda reading: reading.evidence)
    if best.found.confidence < PLAIN_WRITING:
        whole = Sheet(not sheet.negative, (0, 0, grey.shape[1], grey.shape[0]), None)
        if (other := _read(_view(grey, mask, whole))).is_plain:
            return other
    return best


def _shows_through(best: _Reading) -> bool:
    """Whether all there is lies on the back of the leaf: it is faint, and in a mirror it is plain and upright."""
    view = best.view
    if best.found.mirrored < FROM_BEHIND or view.condition.depth > USUAL_DEPTH:
        return False
    mask = None if view.mask is None else view.mask[:, ::-1]
    front = _read(replace(view, grey=view.grey[:, ::-1].copy(), mask=mask)).found
    return not front.turns and front.levelness > PLAIN_WRITING and front.mirrored < 0


def _lifted(best: _Reading) -> _Reading:
    """Without a fainter layer that touches the writing, if there is one and the writing is no less plain for it."""
    if (layer := upper_layer(best.frame.dark, best.found)) is None:
        return best
    found = handwriting_of(marks_of(best.frame, find_ink(best.frame.dark) & layer), best.frame.dark)
    return replace(best, found=found) if len(found.writing) and found.confidence > best.found.confidence - 0.1 else best


def _judged_by_writing(best: _Reading) -> _Reading:
    """A picture's screen or a rough surround passes for a scan's grain. It is the writing's condition that counts."""
    view, writing = best.view, best.found.writing
    if best.found.votes.kept.mean() > CROWDED or not (view.condition.grain or view.condition.smoothing):
        return best
    boxes = writing.page_boxes(writing.boxes()).repeat(writing.lengths() // 16 + 1, axis=0).clip(0)
    (left, top), (right, bottom) = np.quantile(boxes[:, :2] + boxes[:, 2:] / 2, [0.1, 0.9], axis=0).astype(int)
    if min((block := view.grey[top:bottom, left:right]).shape) < 3 * writing.size_on_page:
        return best
    if (condition := condition_of(block)).grain or condition.smoothing:
        return best
    return _reread(best, replace(view, condition=condition), NOT_LOST)


def _set_upright(best: _Reading, sheet: Sheet) -> _Reading:
    """Read again as the writing asks: in a rectangle, with level lines, the right way up and at its own scale."""
    if sheet.corners is not None:
        corners = (sheet.corners - best.view.corner).astype(np.float32)
        best = _reread(best, replace(best.view, upright=rectifying(corners), corners=corners), NO_WORSE)
    if angle := line_angle(best.found.writing):
        best = _reread(best, best.view.turned((angle + np.pi / 4) % (np.pi / 2) - np.pi / 4), NOT_LOST)
    if best.found.turns:
        return _reread(best, best.view.turned(best.found.turns * np.pi / 2), NOT_LOST)
    size, assumed = best.found.writing.size_on_page, best.view.size or best.view.condition.size
    if abs(np.log(scale_for(size) / scale_for(assumed))) > np.log(MISJUDGED) or (
        best.view.size and abs(np.log(size / assumed)) > 0.2
    ):
        return _reread(best, best.view, NOT_LOST)
    return best


def _reread(before: _Reading, view: _View, least: float) -> _Reading:
    """At the size that was found before. It is taken if it keeps the `least` share of the evidence."""
    after = _read(replace(view, size=before.found.writing.size_on_page))
    return after if after.evidence >= least * before.evidence and len(after.found.writing) else before
