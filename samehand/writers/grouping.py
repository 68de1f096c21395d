"""Sort an archive's pages into candidate writers, keep the groups on the pages, and report them."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH
from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.progress import Progress
from samehand.records import GroupRecord, page_record
from samehand.sources.files import natural_order
from samehand.store.filters import INDEXED, Filter
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import calibrate, load_calibration
from samehand.writers.decisions import changing_groups, read_rules
from samehand.writers.linking import Linker
from samehand.writers.partition import Member, Partition

WRITE_BATCH = 2000


def group_archive(store: Store, *, progress: Progress | None = None) -> None:
    """Group every page afresh. Groups keep their ids, and names and people's decisions are respected."""

    def link(linker: Linker) -> None:
        linker.join_pages(linker.matching_neighbours())
        linker.join_hands(range(len(linker.shorts)))

    regroup(store, link, progress)


def regroup(store: Store, link: Callable[[Linker], None], progress: Progress | None = None) -> None:
    """Have `link` join the pages, and store the result."""
    with changing_groups(store, patience=math.inf):
        under_current_model(store, lambda model: calibrate(store, model))
        entries = sorted(
            Member(page.fingerprint or page.id, page.id, page.ink_key, page.writer, page.group, page.group_name)
            for page in store.scan((INDEXED,))
        )
        partition = Partition(entries, read_rules(store))
        shorts = under_current_model(store, lambda model: _short_signatures(store, model, partition))
        link(Linker(store, load_calibration(store), partition, shorts, progress or (lambda *_: None)))
        for batch in chunked(partition.changes(), WRITE_BATCH):
            store.update(dict(batch))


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


def _short_signatures(store: Store, model: Model, partition: Partition) -> NDArray[np.int8]:
    shorts = np.zeros((len(partition.entries), SHORT_LENGTH), np.int8)
    for ids, batch in store.short_signatures(model.id):
        rows = np.array([partition.number.get(page_id, -1) for page_id in ids], np.intp)
        shorts[rows[rows >= 0]] = batch[rows >= 0]
    return shorts
