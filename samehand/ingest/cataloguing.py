"""Giving pages their catalogue entries: a catalogue's row for any of their places, over what a manifest says."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Self

from more_itertools import chunked

from samehand.catalogue.entries import Catalogue, Entry, Matching, entry_from
from samehand.errors import InputError
from samehand.page import Page
from samehand.places import Address, Place, at_hand, places_of
from samehand.records import CatalogueRecord, IngestRecord, ingest_record
from samehand.sources.reading import PageSource
from samehand.store.filters import present
from samehand.store.interface import Store

log = logging.getLogger(__name__)

# Of each kind of catalogue problem. The rest are only counted.
MAX_SHOWN = 20
BATCH = 1000
WAS_READ = (present("fingerprint"),)
UPDATED = "its catalogue entry was updated"


@dataclass(frozen=True)
class Rows:
    """What a catalogue says of the places that it was matched against. By default there is no catalogue."""

    path: str = ""
    entries: dict[Address, Entry] = field(default_factory=dict)
    stamps: dict[Address, str] = field(default_factory=dict)  # of every place, with a row or not

    @classmethod
    def matching(cls, catalogue: Catalogue, path: str, listed: Sequence[PageSource]) -> Self:
        """Rows that found no page, or several, are reported."""
        matching = catalogue.match(listed)
        for problems in (matching.unmatched, matching.ambiguous, matching.doubts):
            for problem in problems[:MAX_SHOWN]:
                log.warning("%s", problem)
            if len(problems) > MAX_SHOWN:
                log.warning("... and %d more like these.", len(problems) - MAX_SHOWN)
        pairs = zip(listed, matching.entries, strict=True)
        entries = {(each.source, each.page): entry for each, entry in pairs if entry}
        log.info("The catalogue has a row for %s of %s pages.", f"{len(entries):,}", f"{len(listed):,}")
        return cls(path, entries, {(each.source, each.page): each.stamp for each in listed})

    def saw(self, place: Place) -> bool:
        """Not so for a place that the page has lost to another sheet."""
        return self.stamps.get(place.address) == place.stamp

    def described(self, page: Page, *, had_metadata: bool = False) -> Page:
        """An entry stays until a row replaces it, or its own row is deleted from its own catalogue."""
        places = places_of(page)
        with_rows = [place for place in places if self.saw(place) and place.address in self.entries]
        metadata = [entry_from(place.origin["metadata"]) for place in places if "metadata" in place.origin]
        if not with_rows and not (self._has_deleted(page, places) if page.catalogue else metadata or had_metadata):
            return page
        entry = reduce(Entry.over, [*(self.entries[place.address] for place in with_rows), *metadata], Entry())
        path, name = (self.path, with_rows[0].name) if with_rows else ("", "")
        volume = entry.shelfmark or places[0].volume
        return replace(page, **_fields(entry), catalogue=path, catalogued_as=name, volume=volume)

    def _has_deleted(self, page: Page, places: list[Place]) -> bool:
        """A row that finds no page because the scan was renamed, or is not in this ingest, has not been deleted."""
        named = [place for place in places if place.name == page.catalogued_as]
        return page.catalogue == self.path and bool(named) and all(map(self.saw, named))


def _fields(entry: Entry) -> dict[str, Any]:
    return {
        "fields": entry.fields,
        "writer": entry.writer,
        "collection": entry.collection,
        "shelfmark": entry.shelfmark,
        "date_from": entry.date_from and entry.date_from.isoformat(),
        "date_to": entry.date_to and entry.date_to.isoformat(),
    }


def apply_catalogue(store: Store, catalogue: Catalogue, path: str) -> Iterator[IngestRecord]:
    """To the pages that the archive holds. No scan is looked for."""
    rows = Rows.matching(catalogue, path, held_sources(store))
    if not rows.entries:
        raise InputError(f"{path}: no row matches a page of the archive, so nothing was changed.")
    for pages in chunked(store.scan(WAS_READ), BATCH):
        changes = {page.id: rows.described for page in pages if rows.described(page) != page}
        store.update(changes)
        for page in pages:
            record = ingest_record(at_hand(page), unchanged=True)
            yield record | {"reason": page.reason or UPDATED} if page.id in changes else record


def preview_catalogue(catalogue: Catalogue, listed: Sequence[PageSource]) -> CatalogueRecord:
    """How its columns are read, and which of these pages its rows find."""
    matching = catalogue.match(listed) if catalogue.roles["file"] else Matching([], [], [], [])
    table, roles = catalogue.table, {role: next(iter(keys), None) for role, keys in catalogue.roles.items()}
    return CatalogueRecord(
        catalogue=catalogue.path,
        columns=table.columns,
        roles=roles | {"file": matching.file_column or None},
        examples={key: next(filter(None, (row.cells[key] for row in table.rows)), "") for key in table.columns},
        rows=len(table.rows),
        pages=len(listed),
        matched=sum(entry is not None for entry in matching.entries),
        unmatched=matching.unmatched,
        ambiguous=matching.ambiguous,
        doubts=matching.doubts,
    )


def held_sources(store: Store) -> list[PageSource]:
    places = sorted((place for page in store.scan(WAS_READ) for place in places_of(page)), key=lambda each: each.since)
    listed = {place.address: _source_of(place) for place in places}
    return [listed[address] for address in sorted(listed)]


def _source_of(place: Place) -> PageSource:
    return PageSource.from_json(place.origin) if place.origin else PageSource(*place.address, place.source, "")
