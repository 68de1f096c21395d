"""Join pages into hands: each hand, pooled, is judged against its neighbours until no two are the same."""

import math
from bisect import insort
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH
from samehand.handwriting.vectors import pool_signatures
from samehand.verification.bounds import Bounds, bounds
from samehand.verification.samples import MAX_POOLED
from samehand.verification.sketches import Side, Sketches
from samehand.verification.verdicts import Finding, judge
from samehand.writers.rules import Ties

NEIGHBOURS = 3


@dataclass(eq=False)
class Hand:
    pages: list[str]  # their ids, in order
    ties: Ties

    @property
    def side(self) -> Side:
        """The pages that stand for it, as `typical_pages`."""
        return tuple(self.pages[:MAX_POOLED])

    @property
    def stage(self) -> int:
        """It rises as the pool fills, and then when the hand doubles. A pair is judged once at each stage: a new
        sample for every new page would give a lookalike ever more chances."""
        return len(self.side) + (len(self.pages) // MAX_POOLED).bit_length()

    def take(self, other: "Hand") -> None:
        self.ties |= other.ties
        for page in other.pages:
            insort(self.pages, page)


# Two hands, each with its stage.
Pair = frozenset[tuple[Hand, int]]


class Link(NamedTuple):
    """What was found of two hands, with the ids of the page of each that is most like the other."""

    a: str
    b: str
    finding: Finding  # without `information` if the signatures alone decided: the score is then the least it can be


@dataclass
class Linker:
    """It holds its hands in memory, so it is given a few hundred."""

    sketches: Sketches
    rivals: float
    hand_of: dict[str, Hand] = field(default_factory=dict)
    joins: list[Link] = field(default_factory=list)
    doubts: list[Link] = field(default_factory=list)  # a later join may have settled some
    _bounds: dict[Pair, Bounds | None] = field(default_factory=dict)  # None once a pair is settled
    _failed: dict[tuple[Hand, int], float] = field(default_factory=dict)  # the best least score of a failed test
    _centres: dict[Side, NDArray[np.float32]] = field(default_factory=dict)

    def add(self, hand: Hand) -> None:
        self.hand_of |= dict.fromkeys(hand.pages, hand)

    def hands(self, pages: Iterable[str]) -> list[Hand]:
        return list(dict.fromkeys(self.hand_of[page] for page in pages))

    def join(self, one: str, other: str) -> None:
        """The hands of two pages."""
        small, large = sorted((self.hand_of[other], self.hand_of[one]), key=lambda hand: len(hand.pages))
        if small is not large:
            large.take(small)
            self.hand_of |= dict.fromkeys(small.pages, large)

    def may_join(self, one: str, other: str) -> bool:
        a, b = self.hand_of[one], self.hand_of[other]
        return a is not b and a.ties.allow(b.ties)

    def link(self, pairs: Collection[tuple[str, str]], asking: Collection[str], *, test_all: bool = False) -> None:
        """Judge the hands of these pairs of pages, and the hands of the `asking` pages against their neighbours.

        The joins that the signatures decide are made first, the most alike first, since each spares tests. A hand
        that has grown is judged as it now is, so that lookalikes cannot form a chain. `test_all` has every join tested.
        """
        while pairs or asking:
            pairs = self._by_likeness([*pairs, *self._neighbours(asking)])
            asking = [a for a, b in pairs if self._settle(a, b, test=False, test_all=test_all)]
            if not asking:
                open_ = {pair: found for pair in pairs if (found := self._bounds.get(self._pair(*pair)))}
                pairs = sorted(open_, key=lambda pair: -open_[pair].least.score)
                if not (asking := [a for a, b in pairs if self._settle(a, b, test=True, test_all=test_all)]):
                    return

    def centres(self, sides: Sequence[Side]) -> NDArray[np.float32]:
        """(sides, SHORT_LENGTH) of unit length; zeros for a hand whose pages have gone."""
        if new := [side for side in dict.fromkeys(sides) if side not in self._centres]:
            self.sketches.of([page for side in new for page in side])  # in a few reads
        for side in new:
            found = self.sketches.of(side).values()
            shorts = np.array([each.short for each in found]).reshape(-1, SHORT_LENGTH)
            self._centres[side] = pool_signatures(shorts, [each.writing.amount for each in found])
        return np.array([self._centres[side] for side in sides]).reshape(-1, SHORT_LENGTH)

    def likeness(self, one: str, other: str) -> float:
        """Of two pages."""
        a, b = self.centres([(one,), (other,)])
        return float(a @ b)

    def bounds(self, a: Side, b: Side) -> Bounds | None:
        one, other = self.sketches.pooled(a), self.sketches.pooled(b)
        return bounds(self.sketches.cohort, one, other, rivals=self.rivals) if one and other else None

    def link_between(self, a: Side, b: Side, finding: Finding) -> Link:
        return Link(self._most_like(a, b), self._most_like(b, a), finding)

    def _neighbours(self, asking: Collection[str]) -> list[tuple[str, str]]:
        if not asking:
            return []
        hands, pairs = self.hands(self.hand_of), []
        own = self.hands(asking)
        own_centres, centres = (self.centres([hand.side for hand in some]) for some in (own, hands))
        for hand, scores in zip(own, own_centres @ centres.T, strict=True):
            nearest = [hands[row] for row in np.argsort(-scores, kind="stable")[: NEIGHBOURS + 1]]
            pairs += [(hand.pages[0], other.pages[0]) for other in nearest if other is not hand][:NEIGHBOURS]
        return pairs

    def _by_likeness(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        firsts = (sorted(self.hand_of[page].pages[0] for page in pair) for pair in pairs if self.may_join(*pair))
        distinct = sorted({(a, b) for a, b in firsts})
        ends = self.centres([self.hand_of[page].side for pair in distinct for page in pair])
        return [distinct[at] for at in np.argsort(-(ends[::2] * ends[1::2]).sum(axis=1), kind="stable")]

    def _pair(self, one: str, other: str) -> Pair:
        return frozenset((hand, hand.stage) for hand in self.hands([one, other]))

    def _settle(self, one: str, other: str, *, test: bool, test_all: bool) -> bool:
        """Whether it joined the hands of these two pages. Without `test`, a pair that needs one is left open."""
        if not self.may_join(one, other):
            return False
        pair = self._pair(one, other)
        a, b = sorted(hand.side for hand, _ in pair)
        if pair not in self._bounds:
            self._bounds[pair] = self.bounds(a, b)
        if not (found := self._bounds[pair]) or (found.undecided and not test):
            return False
        self._bounds[pair], finding = None, found.least
        # Two hands that have each failed with a likelier one are not worth a test.
        hopeful = found.undecided and any(self._failed.get(each, -math.inf) < finding.score for each in pair)
        if hopeful or (test_all and finding.verdict == "same"):
            finding = self._tested(a, b) or finding
            for each in pair if finding.verdict != "same" else ():
                self._failed[each] = max(found.least.score, self._failed.get(each, -math.inf))
        if finding.verdict == "same":
            self.joins.append(self.link_between(a, b, finding))
            self.join(one, other)
        elif finding.doubtful:
            self.doubts.append(self.link_between(a, b, finding))
        return finding.verdict == "same"

    def _tested(self, a: Side, b: Side) -> Finding | None:
        one, other, information = self.sketches.pooled(a), self.sketches.pooled(b), self.sketches.information(a, b)
        if not (one and other and information):
            return None
        finding = judge(self.sketches.cohort, one, other, rivals=self.rivals, information=information)
        # The clusterings are large, and only a report shows them.
        return replace(finding, information=replace(information, clusterings=[]))

    def _most_like(self, side: Side, other: Side) -> str:
        if len(side) == 1 or not (writing := self.sketches.pooled(other)):
            return side[0]
        pages = self.sketches.of(side)
        return max(pages, key=lambda page: pages[page].writing.signature @ writing.signature, default=side[0])
