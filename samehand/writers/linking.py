"""Join pages into hands: each hand, pooled, is judged against its neighbours until no two are the same."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH
from samehand.handwriting.model import Model
from samehand.handwriting.vectors import quantise
from samehand.parallel import each_in_order
from samehand.progress import Progress, no_progress
from samehand.store.filters import Filter
from samehand.store.interface import Store
from samehand.verification.cohort import Cohort
from samehand.verification.samples import MAX_POOLED, Writing, pool_writings
from samehand.verification.verdicts import Finding, judge, may_be_same
from samehand.writers.neighbours import nearest_neighbours
from samehand.writers.partition import Hand, Member, Partition

# The pages that stand for each of two hands.
Sides = tuple[tuple[int, ...], tuple[int, ...]]

NEIGHBOURS = 3
MAX_ROUNDS = 24  # each can halve the number of hands
BATCH = 16


@dataclass(frozen=True)
class Link:
    """What was found of two hands, with the ids of the page of each that is most like the other."""

    a: str
    b: str
    finding: Finding


@dataclass
class Linker:
    partition: Partition
    shorts: NDArray[np.int8]  # a row for each page
    read: Callable[[Sequence[Member]], Mapping[str, Writing]]  # by id; a page that has gone is left out
    cohort: Cohort
    rivals: float
    progress: Progress = no_progress
    joins: list[Link] = field(default_factory=list)
    doubts: list[Link] = field(default_factory=list)  # a later join may have settled some

    def join_hands(self, changed: Iterable[int]) -> None:
        """Starting from the hands of the `changed` pages. The surest joins are made first."""
        partition, tried = self.partition, set[Sides]()
        for _ in range(MAX_ROUNDS):
            proposed = sorted(self._neighbours({partition.hand_of[page] for page in changed}) - tried)
            tried.update(proposed)
            changed = []
            for sides, link in sorted(self._judged(proposed), key=lambda each: (-each[1].finding.score, each[0])):
                a, b = (partition.hand_of[side[0]] for side in sides)
                # A hand that has grown meanwhile is judged as it now is, so that lookalikes cannot form a chain.
                if partition.may_join(a, b) and (now := link if sides == _sides(a, b) else self._link(_sides(a, b))):
                    if now.finding.verdict == "same":
                        changed.append(partition.join(a, b).pages[0])
                    (self.joins if now.finding.verdict == "same" else self.doubts).append(now)
            if not changed:
                return

    def _neighbours(self, asking: set[Hand]) -> set[Sides]:
        hands = self.partition.hands()
        centres = self.shorts[[hand.pages[0] for hand in hands]]
        for row, hand in enumerate(hands):
            if len(hand.pages) > 1:
                centres[row] = quantise(self.shorts[hand.pages].sum(axis=0, dtype=np.float32))
        rows = np.flatnonzero([hand in asking for hand in hands])
        return {
            _sides(hands[row], hands[other])
            for row, near in zip(rows.tolist(), nearest_neighbours(centres, NEIGHBOURS, rows).tolist(), strict=True)
            for other in near
            if other >= 0 and self.partition.may_join(hands[row], hands[other])
        }

    def _judged(self, proposed: Sequence[Sides]) -> list[tuple[Sides, Link]]:
        """Those that are the same, or doubtful."""
        found, ordered = [], [proposed[index] for index in _near_together([(a[0], b[0]) for a, b in proposed])]
        batches = each_in_order(lambda batch: [(sides, self._link(sides)) for sides in batch], chunked(ordered, BATCH))
        for done, batch in enumerate(batches, 1):
            found += [(sides, link) for sides, link in batch if link]
            self.progress("Comparing hands", min(done * BATCH, len(proposed)), len(proposed))
        return found

    def _link(self, sides: Sides) -> Link | None:
        """None unless the two are the same, or doubtful."""
        a, b = (self.read([self.partition.entries[page] for page in side]) for side in sides)
        if not (a and b):
            return None
        one, other = pool_writings(list(a.values())), pool_writings(list(b.values()))
        if not may_be_same(self.cohort, one, other):
            return None
        finding = judge(self.cohort, one, other, rivals=self.rivals)
        if finding.verdict != "same" and not finding.doubtful:
            return None
        return Link(_most_like(other, a), _most_like(one, b), finding)


def short_signatures(store: Store, model: Model, partition: Partition, where: Filter = ()) -> NDArray[np.int8]:
    """A row for each page of the partition: zeros if the archive does not hold it."""
    shorts = np.zeros((len(partition.entries), SHORT_LENGTH), np.int8)
    for ids, batch in store.short_signatures(model.id, where):
        rows = np.array([partition.number.get(page_id, -1) for page_id in ids], np.intp)
        shorts[rows[rows >= 0]] = batch[rows >= 0]
    return shorts


def typical_pages(pages: Iterable[int]) -> tuple[int, ...]:
    """The first few. Pages are numbered by a hash of their content, so those are a fair sample."""
    return tuple(heapq.nsmallest(MAX_POOLED, pages))


def _sides(a: Hand, b: Hand) -> Sides:
    one, other = sorted([typical_pages(a.pages), typical_pages(b.pages)])
    return one, other


def _most_like(writing: Writing, pages: Mapping[str, Writing]) -> str:
    return max(sorted(pages), key=lambda page_id: pages[page_id].signature @ writing.signature)


def _near_together(pairs: Sequence[tuple[int, int]]) -> list[int]:
    """An order of the pairs in which a page comes again while it is still in memory."""
    from scipy.sparse import coo_array, csgraph

    ends = np.array(pairs, np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), ends), (ends.max(initial=0) + 1,) * 2).tocsr()
    places = np.argsort(csgraph.reverse_cuthill_mckee(graph))
    return list(np.argsort(places[ends].max(axis=0), kind="stable").tolist())
