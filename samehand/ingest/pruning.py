"""After the listing: taking from pages the places that they have lost, and removing those that have none left."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from more_itertools import chunked, map_reduce

from samehand.addresses import is_url
from samehand.page import WHOLE_FILE, Page
from samehand.places import Address, Place, places_of, with_places
from samehand.records import IngestRecord, ingest_record
from samehand.sources.reading import locate
from samehand.store.filters import equal
from samehand.store.interface import Store
from samehand.store.places import with_terms
from samehand.store.removed import remove_remembering

BATCH = 200
# Bytes at the start of a cut file by which its whole copy is known. Fewer may be just what one scanner always writes.
MIN_SAME_START, MAX_SAME_START = 1 << 12, 1 << 20


@dataclass
class Seen:
    """What one ingest has learnt of its sources."""

    pages: dict[Address, str] = field(default_factory=dict)  # the id of the page that is at each place now
    changed: dict[str, int] = field(default_factory=dict)  # sources that may have lost a page, and how many they hold
    rebound: set[str] = field(default_factory=set)  # those of them in which a place has another stamp
    damaged: set[str] = field(default_factory=set)  # sources of which something could not be listed or read
    failures: set[str] = field(default_factory=set)  # the ids that were reported as failed
    moves: set[tuple[str, str]] = field(default_factory=set)  # the folder that a page has left, and its new one

    def found(self, place: Place, page_id: str) -> None:
        self.pages[place.address] = page_id

    def failed(self, record: IngestRecord) -> IngestRecord:
        self.damaged.add(record["source"])
        self.failures.add(record["id"])
        return record


def prune(store: Store, seen: Seen, began: str) -> Iterator[IngestRecord]:
    """A page is removed only from a source that was listed and read whole. A file that has gone removes nothing."""
    counts = Counter(source for source, _ in seen.pages if source in seen.changed)
    whole = {source for source, pages in seen.changed.items() if counts[source] == pages} - seen.damaged

    def is_lost(place: Place, page: Page) -> bool:
        if place.since > began:  # another ingest has seen a later version of the file
            return False
        if occupant := seen.pages.get(place.address):
            return occupant not in (page.id, *page.aliases)
        return place.source in whole

    def left(page: Page) -> list[Place]:
        return [place for place in places_of(page) if not is_lost(place, page)]

    for sources in chunked(seen.changed, BATCH):
        pages = [page for page in with_terms(store, equal("source", *sources).terms).values() if page.fingerprint]
        shorn = [page for page in pages if left(page) != places_of(page)]
        store.update({page.id: partial(_keeping, left) for page in shorn if left(page)})
        gone = [page for page in shorn if not left(page) and all(each.source in whole for each in places_of(page))]
        remove_remembering(store, gone, keep_entries=True)
        for page in gone:
            why = (
                "another sheet is in its place"
                if (page.source, page.page) in seen.pages
                else "the file has fewer pages"
            )
            yield ingest_record(replace(page, hands=[])) | {"status": "removed", "reason": why}


def _keeping(left: Callable[[Page], list[Place]], page: Page) -> Page:
    return with_places(page, left(page) or places_of(page))


def forget_failures(store: Store, earlier: Sequence[Page], seen: Seen, inputs: Sequence[str]) -> None:
    """A bad file that has been mended, moved or deleted, or a folder that now opens, is no failure any more."""
    if not earlier:
        return
    roots = {locate(given) for given in inputs if given and (is_url(given) or os.path.exists(given))}
    listed = {source for source, _ in seen.pages} | seen.damaged
    namesakes = map_reduce(listed, os.path.basename)

    def was_listed(page: Page) -> bool:
        above = [page.source, *([] if is_url(page.source) else map(str, Path(page.source).parents))]
        met = page.source in listed if page.page == WHOLE_FILE else (page.source, page.page) in seen.pages
        return met or not roots.isdisjoint(above)

    def is_replaced(old: str, new: str) -> bool:
        if not os.path.exists(old):
            return (os.path.dirname(old), os.path.dirname(new)) in seen.moves
        return new not in seen.damaged and _begins_with(new, old)

    def is_over(page: Page) -> bool:
        others = namesakes.get(os.path.basename(page.source), ())
        return was_listed(page) or any(is_replaced(page.source, new) for new in others)

    if gone := [page.id for page in earlier if page.id not in seen.failures and is_over(page)]:
        store.remove(gone)


def _begins_with(whole: str, cut: str) -> bool:
    with suppress(OSError):
        if MIN_SAME_START <= os.path.getsize(cut) < os.path.getsize(whole):
            with open(cut, "rb") as one, open(whole, "rb") as other:
                return (start := one.read(MAX_SAME_START)) == other.read(len(start))
    return False
