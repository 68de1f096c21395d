"""Join pages into hands: first page to neighbouring page, then hand to neighbouring hand, pooled."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from samehand.errors import ArchiveError
from samehand.handwriting.model import Model
from samehand.parallel import each_in_order
from samehand.progress import Progress
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.verification.distinct import is_prolific
from samehand.verification.samples import Writing, pool
from samehand.verification.stored import main_hands
from samehand.verification.verdicts import MIN_GRAPHEMES
from samehand.verification.weighing import Calibration
from samehand.writers.neighbours import nearest_neighbours
from samehand.writers.partition import Hand, Partition

# Two lots of pages, each to be pooled.
Link = tuple[tuple[int, ...], tuple[int, ...]]

NEIGHBOURS = 3
# As in `Calibration.needed`. A group is a suggestion, and so needs a little less than a verdict.
RISK = 0.03
ODDS = 0.9
# Two pages that match join their hands only if those, pooled, score this much. It stops a chain of lookalikes.
AGREEING = 0.0
# A hand that fills a good part of the archive is likely to have written any page, so less is needed to join it.
# By the number of such hands in a link: a wrong join of two would spoil many pages.
PROLIFIC = {1: 0.3, 2: 0.7}
MAX_ROUNDS = 16  # each can halve the number of hands
BATCH = 16


@dataclass(frozen=True)
class Linker:
    store: Store
    calibration: Calibration
    partition: Partition
    shorts: NDArray[np.int8]  # a row for each page
    progress: Progress

    def matching_neighbours(self) -> list[tuple[int, int]]:
        """Pages that match their nearest neighbour, or a near one that is near to them too. The surest first."""
        nearest = nearest_neighbours(self.shorts, NEIGHBOURS)
        pages = np.arange(len(nearest))[:, None]
        wanted = (nearest >= 0) & ((nearest[nearest] == pages[..., None]).any(axis=2) | (np.arange(NEIGHBOURS) == 0))
        pairs = np.unique(np.sort(np.column_stack([np.nonzero(wanted)[0], nearest[wanted]]), axis=1), axis=0)
        hand_of = self.partition.hand_of
        links = [((a,), (b,)) for a, b in pairs.tolist() if self.partition.may_join(hand_of[a], hand_of[b])]
        return [(a[0], b[0]) for a, b in self._passing(links, "Comparing pages")]

    def join_pages(self, matching: Sequence[tuple[int, int]]) -> None:
        partition = self.partition
        for done, (one, other) in enumerate(_cluster_by_cluster(matching)):
            a, b = partition.hand_of[one], partition.hand_of[other]
            if partition.may_join(a, b) and (len(a.pages) + len(b.pages) == 2 or self._agree(a, b)):
                partition.join(a, b)
            self.progress("Joining pages", done + 1, len(matching))

    def join_hands(self, changed: Iterable[int]) -> None:
        """Starting from the hands of the `changed` pages, until no two hands match."""
        partition, tried = self.partition, set[Link]()
        for _ in range(MAX_ROUNDS):
            asking = {partition.hand_of[page] for page in changed}
            near = [*self._near_hands(asking), *self._near_prolific_hands(asking)]
            near = [(a, b) for a, b in near if len(a.pages) + len(b.pages) > 2 and partition.may_join(a, b)]
            links = sorted({(min(a.typical, b.typical), max(a.typical, b.typical)) for a, b in near} - tried)
            tried.update(links)
            changed = []
            for one, other in self._passing(links, "Comparing groups"):
                a, b = partition.hand_of[one[0]], partition.hand_of[other[0]]
                if partition.may_join(a, b) and ((a.typical, b.typical) == (one, other) or self._agree(a, b)):
                    changed.append(partition.join(a, b).pages[0])
            if not changed:
                return

    def _near_hands(self, asking: set[Hand]) -> Iterator[tuple[Hand, Hand]]:
        hands = self.partition.hands()
        centres = self.shorts[[hand.pages[0] for hand in hands]]
        for row, hand in enumerate(hands):
            if len(hand.pages) > 1:
                total = self.shorts[hand.pages].sum(axis=0, dtype=np.float32)
                length = np.linalg.norm(centres[row].astype(np.float32)) / (np.linalg.norm(total) or 1)
                centres[row] = (total * length).round().clip(-127, 127)
        rows = np.flatnonzero([hand in asking for hand in hands])
        for row, near in zip(rows.tolist(), nearest_neighbours(centres, NEIGHBOURS, rows), strict=True):
            yield from ((hands[row], hands[other]) for other in near if other >= 0)

    def _near_prolific_hands(self, asking: set[Hand]) -> Iterator[tuple[Hand, Hand]]:
        """By the signatures as pooled: short ones are measured against the archive, and so hide what fills it."""
        hands = self.partition.hands()
        prolific = [hand for hand in hands if is_prolific(len(hand.pages), len(self.shorts))]
        if not prolific:
            return
        theirs = self._signatures(prolific)
        for batch in chunked(hands if asking.intersection(prolific) else asking, 100):
            for hand, products in zip(batch, self._signatures(batch) @ theirs.T, strict=True):
                tries = 1 + NEIGHBOURS if hand in prolific else 1
                yield from ((hand, prolific[other]) for other in np.argsort(-products)[:tries])

    def _signatures(self, hands: Sequence[Hand]) -> NDArray[np.float32]:
        ids = [[self.partition.entries[page].id for page in hand.typical] for hand in hands]
        found = under_current_model(self.store, lambda model: self.store.descriptions(model.id, [*chain(*ids)]))
        if missing := set(chain(*ids)) - found.keys():
            raise ArchiveError(f"{self.store.location}: {len(missing)} pages were removed meanwhile. Group it again.")
        return np.stack([pool([Writing.unread(found[page_id]) for page_id in each]).signature for each in ids])

    def _passing(self, links: Sequence[Link], stage: str) -> list[Link]:
        """Those that score as a search of the whole archive would need, the surest first."""

        def margins(batch: list[Link]) -> list[float]:
            return under_current_model(self.store, lambda model: self._margins(model, batch))

        found: list[float] = []
        links = [links[index] for index in _near_together([(a[0], b[0]) for a, b in links])]
        for batch in each_in_order(margins, chunked(links, BATCH)):
            found += batch
            self.progress(stage, len(found), len(links))
        return [link for lack, link in sorted(zip(np.negative(found), links, strict=True)) if lack <= 0]

    def _margins(self, model: Model, links: Sequence[Link]) -> list[float]:
        calibration, entries = self.calibration, self.partition.entries
        described = self.store.descriptions(model.id, list({entries[page].id for a, b in links for page in a + b}))
        unread = {id_: Writing.unread(each) for id_, each in described.items() if len(each.regions) == 1}

        def needed(link: Link, trust: float) -> float:
            prolific = sum(is_prolific(len(self.partition.hand_of[side[0]].pages), len(entries)) for side in link)
            return PROLIFIC[prolific] if prolific else calibration.needed(trust, len(entries), risk=RISK, odds=ODDS)

        def may_pass(link: Link) -> bool:
            """Most neighbours in a large archive could not, whatever their graphemes. Those need no outlines."""
            if not all(entries[page].id in unread for side in link for page in side):
                return True
            a, b = (pool([unread[entries[page].id] for page in side]) for side in link)
            if min(len(a), len(b)) < MIN_GRAPHEMES:
                return False
            trust, standing = calibration.standing(a, b)
            return calibration.score(a, b, 0.0, trust, standing) >= needed(link, trust)

        margins = dict.fromkeys(links, -np.inf)
        for link, a, b in self._writings(model, list(filter(may_pass, links))):
            weighed = calibration.weigh(a, b)
            margins[link] = weighed.score - needed(link, weighed.trust)
        return list(margins.values())

    def _agree(self, a: Hand, b: Hand) -> bool:
        found = under_current_model(self.store, lambda model: list(self._writings(model, [(a.typical, b.typical)])))
        return any(self.calibration.weigh(one, other).score >= AGREEING for _, one, other in found)

    def _writings(self, model: Model, links: Sequence[Link]) -> Iterator[tuple[Link, Writing, Writing]]:
        """For the links that have enough writing on both sides."""
        entries = self.partition.entries
        found = main_hands(self.store, model, list({entries[page] for a, b in links for page in a + b}))
        for link in links:
            a, b = ([found[entries[page].id] for page in side if entries[page].id in found] for side in link)
            if min(sum(map(len, a)), sum(map(len, b))) >= MIN_GRAPHEMES:
                yield link, pool(a), pool(b)


def _graph(pairs: Sequence[tuple[int, int]]) -> tuple[Any, NDArray[np.intp]]:
    """The pairs as a sparse matrix, and as two rows of ends."""
    from scipy.sparse import coo_array

    ends = np.array(pairs, np.intp).reshape(-1, 2).T
    return coo_array((np.ones(len(pairs)), ends), (ends.max(initial=0) + 1,) * 2).tocsr(), ends


def _near_together(pairs: Sequence[tuple[int, int]]) -> list[int]:
    """An order of the pairs in which a page comes again while it is still in memory."""
    from scipy.sparse import csgraph

    graph, ends = _graph(pairs)
    places = np.argsort(csgraph.reverse_cuthill_mckee(graph))
    return list(np.argsort(places[ends].max(axis=0), kind="stable").tolist())


def _cluster_by_cluster(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """In the same order within each connected set, whose pages then stay in memory while it is dealt with."""
    from scipy.sparse import csgraph

    graph, ends = _graph(pairs)
    sets = csgraph.connected_components(graph)[1]
    return [pairs[index] for index in np.argsort(sets[ends[0]], kind="stable")]
