"""The writing of stored pages, kept in memory for the comparisons that follow."""

from collections import OrderedDict
from collections.abc import Sequence
from threading import Lock
from typing import Protocol

from samehand.cores import each_in_order, in_batches
from samehand.handwriting.model import Model
from samehand.search.store import Store
from samehand.verify_worker.samples import Sample, Writing

# Up to 200 KB each.
MOST_KEPT = 640
# Pages whose outlines are in memory at once.
BATCH = 32

# A key names the outlines, so nothing here is ever stale.
recent: OrderedDict[tuple[str, ...], list[Writing]] = OrderedDict()
changing = Lock()


class Stored(Protocol):
    """As in Page."""

    @property
    def id(self) -> str: ...

    @property
    def ink_key(self) -> str: ...


def stored_parts(
    store: Store, model: Model, pages: Sequence[Stored], level: str = "graphemes"
) -> dict[str, list[Writing]]:
    """`Sample.parts` by page id. A page that has been removed meanwhile is left out."""
    keys = {page.id: (store.location, page.id, page.ink_key, level) for page in pages}
    with changing:
        found = {page_id: recent[key] for page_id, key in keys.items() if key in recent}

    def read(ids: list[str]) -> dict[str, list[Writing]]:
        outlines, descriptions = store.outlines(ids), store.descriptions(model.id, ids)
        return {id_: Sample(outlines[id_], descriptions[id_]).parts(level) for id_ in descriptions if id_ in outlines}

    for batch in each_in_order(read, in_batches([page_id for page_id in keys if page_id not in found], BATCH)):
        found |= batch
    with changing:
        for page_id, parts in found.items():
            recent[keys[page_id]] = parts
            recent.move_to_end(keys[page_id])
        while len(recent) > MOST_KEPT:
            recent.popitem(last=False)
    return found


def main_hands(store: Store, model: Model, pages: Sequence[Stored]) -> dict[str, Writing]:
    return {page_id: parts[0] for page_id, parts in stored_parts(store, model, pages).items()}
