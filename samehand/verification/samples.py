"""What is compared: the writing of a page, of one hand on a page, or of several pages pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import Description
from samehand.handwriting.graphemes.cutting import Graphemes, cut_graphemes
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.vectors import unit
from samehand.verification.cohort import Cohort, Placed

# About a paragraph. More would make a dense page slow to compare, and adds little to a verdict.
MAX_SHAPES = 450
MAX_WRITING = 2400.0  # in writing sizes: what gives that many
# Enough components to tell capitals from small letters.
MAX_MEASURED = 400


@dataclass(frozen=True, eq=False)
class Writing:
    graphemes: Graphemes  # at most MAX_SHAPES
    # As pooled, of unit length. An adapted model measures pages against the archive's mean, and so, in an archive
    # that is nearly all in one hand, would erase that hand.
    signature: NDArray[np.float32]
    evenness: float  # the share of the writing that is of one height: near 1 for capitals
    _placed: dict[Cohort, Placed] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.graphemes)

    @classmethod
    def of(cls, outlines: Outlines, signature: NDArray[np.float32], level: str = "graphemes") -> Self:
        graphemes = cut_graphemes(outlines, [level], max_writing=MAX_WRITING)[level]
        return cls(_thinned(graphemes), signature, _evenness(outlines))

    @classmethod
    def unread(cls, description: Description) -> Self:
        """Without the outlines: the whole page's signature and number of graphemes, but not their shapes."""
        count = min(len(description.tokens["graphemes"]), MAX_SHAPES)
        graphemes = Graphemes(np.zeros((count, 0), np.float32), np.zeros((count, 0), np.int32))
        return cls(graphemes, _signatures(description)[0], 0.0)

    def among(self, cohort: Cohort) -> Placed:
        placed = self._placed.get(cohort)
        if placed is None:
            self._placed.clear()
            placed = self._placed[cohort] = cohort.place(self.signature)
        return placed


@dataclass(frozen=True, eq=False)
class Sample:
    """A page, or the region of one that was asked about."""

    outlines: Outlines
    description: Description

    @cached_property
    def signatures(self) -> NDArray[np.float32]:
        return _signatures(self.description)

    def parts(self, level: str = "graphemes") -> list[Writing]:
        """Each hand on the page, the one with most writing first. Nearly always that is just the whole page."""
        regions = self.description.regions
        if len(regions) == 1:
            return [Writing.of(self.outlines, self.signatures[0], level)]
        hands = [(self.outlines.within(tuple(regions[row])), self.signatures[row]) for row in range(1, len(regions))]
        return [Writing.of(*hand, level) for hand in sorted(hands, key=lambda hand: -hand[0].amount)]


def pool(writings: Sequence[Writing]) -> Writing:
    """Several samples of one hand, as one."""
    if len(writings) == 1:
        return writings[0]
    writings = sorted(writings, key=lambda writing: writing.graphemes.shapes[:1].tobytes())  # any order, one answer
    shapes = np.concatenate([writing.graphemes.shapes for writing in writings])
    boxes = np.concatenate([writing.graphemes.boxes for writing in writings])
    # A signature steadies as the root of its amount of writing.
    weights = np.sqrt([len(writing) + 1 for writing in writings], dtype=np.float32)
    signature = weights @ np.stack([writing.signature for writing in writings])
    evenness = float(np.average([writing.evenness for writing in writings], weights=weights))
    return Writing(_thinned(Graphemes(shapes, boxes)), unit(signature), evenness)


def closest_parts(a: Sequence[Writing], b: Sequence[Writing]) -> tuple[Writing, Writing]:
    """Of the hands on two pages, the two that are most alike."""
    if len(a) == len(b) == 1:
        return a[0], b[0]
    return max(((one, other) for one in a for other in b), key=lambda pair: pair[0].signature @ pair[1].signature)


def evenly_spaced(count: int) -> NDArray[np.intp]:
    """Which of `count` shapes are compared."""
    kept = min(count, MAX_SHAPES)
    return np.arange(kept) * count // max(kept, 1)


def _signatures(description: Description) -> NDArray[np.float32]:
    return unit(description.pooled.astype(np.float32))


def _thinned(graphemes: Graphemes) -> Graphemes:
    return graphemes[evenly_spaced(len(graphemes))]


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
    usual = np.quantile(heights, 0.5, weights=lengths, method="inverted_cdf")
    return float(lengths[abs(np.log(heights / usual)) < 0.2].sum() / lengths.sum())
