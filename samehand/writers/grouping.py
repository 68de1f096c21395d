"""Sort an archive's pages into candidate writers, keep the groups on the pages, and report them."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from more_itertools import chunked

from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.progress import Progress, no_progress
from samehand.records import GroupRecord, RegroupRecord, page_record
from samehand.sources.files import natural_order
from samehand.store.filters import INDEXED, Filter
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import calibrate, load_cohort
from samehand.verification.stored import main_hands
from samehand.writers.applying import changing_groups
from samehand.writers.decisions import read_rules
from samehand.writers.doubts import keep_doubts
from samehand.writers.linking import Linker, short_signatures
from samehand.writers.partition import Member, Partition

WRITE_BATCH = 2000


def group_archive(store: Store, *, progress: Progress | None = None) -> RegroupRecord:
    """Group every page afresh. Groups keep their ids, and names and people's decisions are respected."""
    return regroup(store, lambda partition: range(len(partition.entries)), progress or no_progress, afresh=True)


def regroup(
    store: Store, start: Callable[[Partition], Iterable[int]], progress: Progress = no_progress, *, afresh: bool = False
) -> RegroupRecord:
    """`start` may join pages, and gives those from which to look for more joins. The result is stored."""

    def link(model: Model) -> Linker:
        calibrate(store, model)
        partition = Partition(sorted(map(Member.of, store.scan((INDEXED,)))), read_rules(store))
        cohort, read = load_cohort(store), partial(main_hands, store, model)
        rivals = cohort.hands_among(len(partition.entries) - 1)
        linker = Linker(partition, short_signatures(store, model, partition), read, cohort, rivals, progress)
        linker.join_hands(start(partition))
        return linker

    with changing_groups(store, math.inf):
        linker = under_current_model(store, link)
        changes = dict(linker.partition.changes())
        for batch in chunked(changes.items(), WRITE_BATCH):
            store.update(dict(batch))
        keep_doubts(store, linker, afresh=afresh)
    moves = [(entry.group, changes[entry.id]["group"]) for entry in linker.partition.entries if entry.id in changes]
    sizes = [len(hand.pages) for hand in linker.partition.hands()]
    return RegroupRecord(
        groups=len(sizes) - sizes.count(1),
        alone=sizes.count(1),
        joined=sum(bool(after and not before) for before, after in moves),
        left=sum(bool(before and not after) for before, after in moves),
        moved=sum(bool(before and after and before != after) for before, after in moves),
    )


def group_records(store: Store, where: Filter = ()) -> Iterator[GroupRecord]:
    changing = hand_changes(store.scan((INDEXED, *where)))
    for page in store.scan((INDEXED, *where)):
        yield GroupRecord(**page_record(page), hand_changes=page.id in changing)


def hand_changes(pages: Iterable[Page]) -> set[str]:
    """The ids of the pages at which a volume passes to another group. A page in no group changes nothing."""
    order = sorted(
        (page.volume, natural_order(page.source), page.page, page.id, page.group) for page in pages if page.group
    )
    return {
        page_id
        for (volume, *_, page_id, group), (earlier_volume, *_, earlier_group) in zip(order[1:], order, strict=False)
        if volume == earlier_volume and group != earlier_group
    }
