"""The writing of stored pages, kept in memory for the comparisons that follow."""

import heapq
from collections.abc import Iterable, Sequence
from threading import Lock

from cachetools import LRUCache
from more_itertools import chunked

from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.store.interface import Store
from samehand.verification.samples import MAX_POOLED, Sample, Writing

# Hands, of up to 200 KB each.
MAX_KEPT = 256
# Pages whose outlines are in memory at once.
BATCH = 32

# A key names the outlines, so nothing here is ever stale.
cache = LRUCache[tuple[str, ...], list[Writing]](MAX_KEPT, len)
_cache_lock = Lock()


def typical_pages(pages: Iterable[Page], count: int = MAX_POOLED) -> list[Page]:
    """Those that stand for a hand: the first by id. That is a hash, so they are a fair sample."""
    return heapq.nsmallest(count, pages, key=lambda page: page.id)


def stored_parts(
    store: Store, model: Model, pages: Sequence[Page], level: str = "graphemes"
) -> dict[str, list[Writing]]:
    """`Sample.parts` by page id. A page that has been removed meanwhile is left out."""
    keys = {page.id: (store.location, page.id, page.ink_key, level) for page in pages}
    with _cache_lock:
        found = {page_id: cache[key] for page_id, key in keys.items() if key in cache}

    def read(ids: list[str]) -> dict[str, list[Writing]]:
        outlines, descriptions = store.outlines(ids), store.descriptions(model.id, ids)
        return {id_: Sample(outlines[id_], descriptions[id_]).parts(level) for id_ in descriptions if id_ in outlines}

    for batch in each_in_order(read, chunked([page_id for page_id in keys if page_id not in found], BATCH)):
        found |= batch
        with _cache_lock:
            cache.update({keys[page_id]: parts for page_id, parts in batch.items()})
    return found


def main_hands(store: Store, model: Model, pages: Sequence[Page]) -> dict[str, Writing]:
    return {page_id: parts[0] for page_id, parts in stored_parts(store, model, pages).items()}
