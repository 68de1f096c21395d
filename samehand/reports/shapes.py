"""The letter shapes that two samples share, and those that set them apart.

The verdict's own clusters propose the shapes. It may have seen only a part of a dense page, so each shape is then
counted afresh, over all the writing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.vectors import unit
from samehand.search.comparing import Comparison, Side
from samehand.verification.information import JOINING, whitened
from samehand.verification.samples import Writing, signatures_of

MAX_SHARED, MAX_APART = 6, 6
# In writing sizes. A smaller piece is a minim or a link, and shows nothing to the eye.
SMALLEST_LETTER = (0.8, 1.1)
# Taken off a correlation for the squared log ratio of two pieces' widths and heights, which their shapes ignore.
SIZE_PENALTY = 0.5
# The ratio of a shape's rates on the two sides, under which it is shared, and over which it sets them apart.
EVEN, UNEVEN = 2, 4
MIN_SHARED, MIN_APART = 2, 4  # on each side; on the side that has it


@dataclass(frozen=True, eq=False)
class Members:
    """A shape on one side of a comparison, which may be several samples."""

    count: int  # on them all
    sample: int  # that has the most typical one: 0 for A, and from 1 for the known samples
    boxes: NDArray[np.int32]  # (k, 4) on that sample, in its traced frame, the most typical first
    nearest: NDArray[np.int32]  # (4,): the box of the most typical, or of the least unlike if there is none


@dataclass(frozen=True)
class Shapes:
    shared: list[tuple[Members, Members]]
    apart: list[tuple[Members, Members]]
    totals: list[int]  # of the pieces on each side


def shape_evidence(comparison: Comparison) -> Shapes:
    if (information := comparison.finding.information) is None or comparison.finding.duplicate:
        return Shapes([], [], [0, 0])
    joint, level = information.clusterings[0], comparison.level
    left_out = {number for number, known in enumerate(comparison.record.get("known", ()), 1) if not known["used"]}
    pages = {number: ink for number, ink in enumerate(ink_compared(comparison)) if number not in left_out}
    cut = [cut_graphemes(page, [level], max_writing=np.inf)[level] for page in pages.values()]
    sample, boxes = np.repeat(list(pages), list(map(len, cut))), np.concatenate([each.boxes for each in cut])
    sizes = np.concatenate([each.boxes[:, 2:] / page.size for each, page in zip(cut, pages.values(), strict=True)])
    weighed = [writing.graphemes for writing in comparison.writings]
    shapes, seen = np.split(whitened(np.concatenate([each.shapes for each in (*cut, *weighed)])), [len(boxes)])

    centres = np.zeros((len(joint.counts), shapes.shape[1]), np.float32)
    np.add.at(centres, np.concatenate([joint.a, joint.b]), seen)
    likeness = (centres := unit(centres)) @ shapes.T
    typical = sizes[likeness.argmax(axis=1)]
    for own, usual in zip(np.log(sizes.T, dtype=np.float32), np.log(typical.T, dtype=np.float32), strict=True):
        likeness -= SIZE_PENALTY * (own - usual[:, None]) ** 2
    held, sides = likeness >= JOINING[level], [np.flatnonzero(sample == 0), np.flatnonzero(sample > 0)]

    def members(shape: int, side: NDArray[np.intp]) -> Members:
        order = side[np.argsort(-likeness[shape, side], kind="stable")]
        found, first = order[held[shape, order]], order[0]
        return Members(len(found), int(sample[first]), boxes[found[sample[found] == sample[first]]], boxes[first])

    def best(wanted: NDArray[np.bool_], merit: NDArray[np.floating], count: int) -> list[tuple[Members, Members]]:
        shown: list[int] = []
        for shape in np.argsort(-merit, kind="stable"):
            if wanted[shape] and len(shown) < count and not held[shown, likeness[shape].argmax()].any():
                shown.append(shape)
        return [(members(shape, sides[0]), members(shape, sides[1])) for shape in shown]

    counts, totals = np.array([held[:, side].sum(axis=1) for side in sides]), list(map(len, sides))
    rates = counts / np.array(totals)[:, None]
    low, high, letters = rates.min(axis=0), rates.max(axis=0), (typical >= SMALLEST_LETTER).all(axis=1)
    # The G-test's statistic, which grows with the counts as well as with their imbalance.
    expected = np.outer(totals, counts.sum(axis=0)) / sum(totals)
    surprise = (counts * np.log(counts.clip(1) / expected.clip(1e-9))).sum(axis=0)
    frequent = np.choose(rates.argmax(axis=0), counts) >= MIN_APART
    even = (high < EVEN * low) & (counts.min(axis=0) >= MIN_SHARED)
    # A large shape that is shared says more than a small one, which any hand has.
    shared = best(letters & even, low * typical.prod(axis=1), MAX_SHARED)
    return Shapes(shared, best(letters & frequent & (high > UNEVEN * low), surprise, MAX_APART), totals)


def ink_compared(comparison: Comparison) -> list[Outlines]:
    """Of A and of each known sample. On a page with several hands it is that of one."""
    a, b = zip(comparison.sides, comparison.writings, strict=True)
    known = [(single.sides[1], single.sides[1].parts[0]) for single in comparison.known]
    return [_hand(*each) for each in (a, *(known or [b]))]


def _hand(side: Side, writing: Writing) -> Outlines:
    outlines, description = side.query.outlines, side.sample.description
    if len(description.regions) == 1:
        return outlines
    return outlines.within(
        tuple(description.regions[1 + (signatures_of(description)[1:] @ writing.signature).argmax()])
    )
