"""One attempt at a page's handwriting: what it assumes, and how far its result can be believed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.homographies import shift
from samehand.handwriting.ink.classifier import Sorted, handwriting_of
from samehand.handwriting.ink.condition import Condition, Repair, condition_of, repair_for, repaired
from samehand.handwriting.ink.contrast import Grey, find_ink
from samehand.handwriting.ink.frame import Frame, framed, marks_of
from samehand.handwriting.ink.sheet import Sheet
from samehand.handwriting.outlines import MIN_WRITING, Outlines

# In pixels of the scan: the writing size below which marks are the paper's grain.
LEGIBLE = 4.0
# The confidence and the levelness of writing that needs no second opinion.
PLAIN_WRITING, PLAIN_LINES = 1.5, 3.0
# Writing that makes up these shares of the marks has had some say in the first measures of the scan, and most of it.
SOME_SAY, MOST_SAY = 0.25, 0.6
# In writing sizes of outline.
FEW_LINES = 400
# The best few of any marks look a little like writing. So for these shares of the marks, its confidence and levelness
# must add up to this much. Ordinary writing has 7.
CREDIBLE = (0.1, 0.8), (4.2, 2.0)
# The edges of leaves lie in lines too, but fall short of these log odds against clutter. Ordinary writing has 3.5.
MIN_LETTERING = 1.5


@dataclass(frozen=True, eq=False)
class View:
    """What a reading assumes."""

    grey: Grey  # the sheet, with its ink dark
    mask: NDArray[np.bool_] | None
    corner: tuple[int, int]  # of the sheet on the page
    condition: Condition
    size: float | None = None  # of the writing, if it is known better than the marks would tell
    upright: NDArray[np.float64] | None = None
    corners: NDArray[np.float32] | None = None

    @classmethod
    def of(cls, grey: Grey, mask: NDArray[np.bool_] | None, sheet: Sheet) -> Self:
        left, top, right, bottom = sheet.box
        inside = np.s_[top:bottom, left:right]
        grey = 255 - grey[inside] if sheet.negative else grey[inside]
        return cls(grey, None if mask is None else mask[inside], (left, top), condition_of(grey))

    @property
    def assumed_size(self) -> float:
        return self.size or self.condition.size

    @property
    def repair(self) -> Repair | None:
        return repair_for(self.condition, self.assumed_size)

    def turned(self, angle: float) -> Self:
        """Anticlockwise, in radians."""
        cos, sin = np.cos(angle).round(12), np.sin(angle).round(12)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return replace(self, upright=turn if self.upright is None else turn @ self.upright)

    def frame(self) -> Frame:
        return framed(repaired(self.grey, self.repair), self.mask, self.assumed_size, self.upright, self.corners)

    def placed(self, outlines: Outlines, page: Grey) -> Outlines:
        """Outlines that were traced in this view's frame, as those of the whole page."""
        height, width = page.shape
        return replace(outlines, to_page=shift(*self.corner) @ outlines.to_page, width=width, height=height)


@dataclass(frozen=True, eq=False)
class Reading:
    view: View
    frame: Frame
    found: Sorted

    @classmethod
    def of(cls, view: View) -> Self:
        frame = view.frame()
        marks = marks_of(frame, find_ink(frame.dark), view.size and view.size * frame.scale)
        return cls(view, frame, handwriting_of(marks, frame.dark))

    def again(self, view: View, least: float) -> Self:
        """Another reading, at the size that this one found, if it keeps the `least` share of the evidence."""
        after = self.of(replace(view, size=self.found.writing.size_on_page))
        return after if after.evidence >= least * self.evidence and len(after.found.writing) else self

    @property
    def merit(self) -> float:
        return self.found.confidence + abs(self.found.levelness)

    @property
    def evidence(self) -> float:
        """That this is the page's writing, read aright. Its length is in pixels, which no wrong size inflates."""
        writing = self.found.writing
        if writing.amount < MIN_WRITING or writing.size_on_page < LEGIBLE:
            return 0.0
        return float((len(writing.points) / self.frame.scale) ** 0.25 * max(0.01, self.merit))

    @property
    def is_credible(self) -> bool:
        legible = self.found.writing.size_on_page >= LEGIBLE and self.found.lettering > MIN_LETTERING
        return legible and bool(self.merit > np.interp(self.found.share, *CREDIBLE))

    @property
    def is_lined(self) -> bool:
        """Then its size is near enough, though a book hand may leave the classifier in doubt."""
        found = self.found
        enough = found.writing.amount > FEW_LINES if found.confidence > PLAIN_WRITING else found.share > MOST_SAY
        return self.evidence > 0 and abs(found.levelness) > PLAIN_LINES and enough

    @property
    def is_plain(self) -> bool:
        found = self.found
        return self.evidence > 0 and found.confidence > PLAIN_WRITING and (self.is_lined or found.share > SOME_SAY)
