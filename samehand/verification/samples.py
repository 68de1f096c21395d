"""What is compared: the writing of a page, of one hand on a page, or of several pages pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import Description
from samehand.handwriting.graphemes.cutting import Graphemes, cut_graphemes
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.vectors import pool_signatures
from samehand.verification.cohort import Cohort, Regression

# About a paragraph. More would make a dense page slow to compare, and adds little to a verdict.
MAX_SHAPES = 450
MAX_WRITING = 2400.0  # in writing sizes: what gives that many
# The pages that stand for a hand of many.
MAX_POOLED = 8
# Enough components to tell capitals from small letters.
MAX_MEASURED = 400


@dataclass(frozen=True, eq=False)
class Writing:
    graphemes: Graphemes  # at most MAX_SHAPES
    signature: NDArray[np.float32]  # as `signatures_of` gives it
    amount: int  # the graphemes of its pages, before pooling thinned them
    evenness: float  # the share of the writing that is of one height: near 1 for capitals
    quality: float  # as in Outlines
    flaw: str | None
    samples: int = 1  # that were pooled
    regressions: dict[Cohort, Regression] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.graphemes)

    @classmethod
    def of(cls, outlines: Outlines, signature: NDArray[np.float32], level: str = "graphemes") -> Self:
        graphemes = compared_graphemes(outlines, level)
        return cls(graphemes, signature, len(graphemes), _evenness(outlines), outlines.quality, outlines.flaw)

    def regressed_on(self, cohort: Cohort) -> Regression:
        if (regression := self.regressions.get(cohort)) is None:
            self.regressions.clear()
            regression = self.regressions[cohort] = cohort.regress(self.signature)
        return regression


@dataclass(frozen=True, eq=False)
class Sample:
    """A page, or the region of one that was asked about."""

    outlines: Outlines
    description: Description

    def parts(self, level: str = "graphemes") -> list[Writing]:
        """Each hand on the page, the one with most writing first. Nearly always that is just the whole page."""
        regions, signatures = self.description.regions, signatures_of(self.description)
        if len(regions) == 1:
            return [Writing.of(self.outlines, signatures[0], level)]
        hands = [(self.outlines.within(tuple(regions[row])), signatures[row]) for row in range(1, len(regions))]
        return [Writing.of(*hand, level) for hand in sorted(hands, key=lambda hand: -hand[0].amount)]


def signatures_of(description: Description) -> NDArray[np.float32]:
    """Under the starter model. An archive's own is fitted to bring its probable hands together, rightly or not."""
    return Model.starter().signatures(description.pooled)


def pool_writings(writings: Sequence[Writing]) -> Writing:
    """Several samples of one hand, as one."""
    if len(writings) == 1:
        return writings[0]
    writings = sorted(writings, key=lambda writing: _content(writing.graphemes))
    amounts = [writing.amount for writing in writings]
    signature = pool_signatures(np.stack([writing.signature for writing in writings]), amounts)
    evenness, quality = np.average([(each.evenness, each.quality) for each in writings], 0, np.add(amounts, 1))
    typical = min(writings, key=lambda writing: abs(writing.quality - quality))
    graphemes, samples = pool_graphemes([each.graphemes for each in writings]), sum(each.samples for each in writings)
    return Writing(graphemes, signature, sum(amounts), evenness, typical.quality, typical.flaw, samples)


def pool_graphemes(samples: Sequence[Graphemes]) -> Graphemes:
    samples = sorted(samples, key=_content)
    shapes, boxes = [each.shapes for each in samples], [each.boxes for each in samples]
    return _thinned(Graphemes(np.concatenate(shapes), np.concatenate(boxes)))


def compared_graphemes(outlines: Outlines, level: str = "graphemes") -> Graphemes:
    return _thinned(cut_graphemes(outlines, [level], max_writing=MAX_WRITING)[level])


def closest_parts(a: Sequence[Writing], b: Sequence[Writing]) -> tuple[Writing, Writing]:
    """Of the hands on two pages, the two that are most alike."""
    if len(a) == len(b) == 1:
        return a[0], b[0]
    return max(((one, other) for one in a for other in b), key=lambda pair: pair[0].signature @ pair[1].signature)


def evenly_spaced(count: int) -> NDArray[np.intp]:
    """Which of `count` shapes are compared."""
    kept = min(count, MAX_SHAPES)
    return np.arange(kept) * count // max(kept, 1)


def _content(graphemes: Graphemes) -> bytes:
    """Samples are pooled in this order, so that any order gives one answer."""
    return graphemes.shapes[:1].tobytes()


def _thinned(graphemes: Graphemes) -> Graphemes:
    return graphemes if len(graphemes) <= MAX_SHAPES else graphemes[evenly_spaced(len(graphemes))]


def _evenness(outlines: Outlines) -> float:
    first = max(0, (len(outlines) - MAX_MEASURED) // 2)
    starts = outlines.starts[first : first + MAX_MEASURED + 1]
    lengths = np.diff(starts)
    letters = ~outlines.holes[first : first + MAX_MEASURED] & (lengths > 2 * outlines.size)
    if not letters.any():
        return 0.0
    ys, bounds = np.ascontiguousarray(outlines.points[starts[0] : starts[-1], 1]), starts[:-1] - starts[0]
    heights = (np.maximum.reduceat(ys, bounds) - np.minimum.reduceat(ys, bounds) + 1)[letters]
    lengths = lengths[letters]
    order = np.argsort(heights)
    usual = heights[order[np.searchsorted(lengths[order].cumsum(), lengths.sum() / 2)]]  # the weighted median
    return float(lengths[abs(np.log(heights / usual)) < 0.2].sum() / lengths.sum())
