"""Giving each listed place to its page. One process does this, in one order, so no result depends on the workers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from samehand.ingest import joining
from samehand.ingest.cataloguing import UPDATED, Rows
from samehand.ingest.pruning import Seen
from samehand.page import CATALOGUE_FIELDS, Page
from samehand.places import Address, Place, places_of, with_places
from samehand.records import IngestRecord, ingest_record
from samehand.store.interface import Store
from samehand.store.places import pages_known_as
from samehand.store.removed import Tombstone, read_tombstones


class Arrival(NamedTuple):
    """A page that has been found at a place."""

    page: Page
    place: Place
    traced: bool = False
    may_have_twins: bool = False


class Move:
    """How one page's places have changed. Worked out once, since a blank or a placeholder may lie at thousands."""

    def __init__(self, before: Page, after: Page) -> None:
        earlier, now = places_of(before), {place.address for place in places_of(after)}
        self.addresses: set[Address] = {place.address for place in earlier}
        self.sources = {place.source for place in earlier}
        self.left = {place.file_name: place.source for place in earlier if place.address not in now}

    def source_of(self, place: Place) -> str | None:
        """Where the page was before it came to this place, if it has moved."""
        if place.address in self.addresses:
            return None
        if place.source in self.sources:
            return place.source
        return self.left.get(place.file_name) or next(iter(self.left.values()), None)


@dataclass
class Settling:
    store: Store
    began: str
    rows: Rows
    seen: Seen
    resumed: bool = False  # after a stop, which may have left pages stored but not yet compared with the others
    indexed: set[str] = field(default_factory=set)  # the ids that have been reported so
    vanished: dict[str, set[str]] = field(default_factory=dict)  # sources, by file name

    def settle(self, arrivals: Sequence[Arrival]) -> Iterator[IngestRecord]:
        """A first ingest writes nothing here: a worker stores a new page with its place."""
        places: dict[str, list[Place]] = {}
        for arrival in arrivals:
            places.setdefault(arrival.page.id, []).append(arrival.place)
        before = {arrival.page.id: arrival.page for arrival in arrivals}
        pages = {id_: self._placed(page, places[id_]) for id_, page in before.items()}
        moves = {id_: Move(before[id_], page) for id_, page in pages.items()}
        if updates := {id_: partial(self._placed, found=places[id_]) for id_ in pages if pages[id_] != before[id_]}:
            self.store.update(updates)
        doubtful = [arrival for arrival in arrivals if arrival.may_have_twins]
        asked = [(pages[arrival.page.id], arrival.place) for arrival in doubtful]
        twins = iter(joining.possible_twins(self.store, asked) if asked else ())
        stale = False
        for arrival in arrivals:
            page = pages[arrival.page.id]
            if stale:
                page = pages_known_as(self.store, [page.id]).get(page.id, page)
            if arrival.may_have_twins:
                earlier, page = page, self._revived(self._joined(page, arrival, next(twins)), arrival.place)
                stale |= page is not earlier
            self.seen.found(arrival.place, page.id)
            yield self._record(arrival, page, moves[arrival.page.id])

    def _placed(self, page: Page, found: Sequence[Place]) -> Page:
        """Places that no longer exist are dropped, now that the page is known to be somewhere."""
        old = {place.address: place for place in places_of(page)}
        new = {
            place.address: replace(place, since=old[place.address].since or page.added)
            if place.address in old and old[place.address].fingerprint == place.fingerprint
            else place
            for place in found
        }
        others = [place for address, place in old.items() if address not in new and place.exists()]
        listed = [place for place in new.values() if place.origin]
        placed = with_places(page, [*others, *listed] or new.values())
        had_metadata = any("metadata" in old[address].origin for address in new.keys() & old.keys())
        return self.rows.described(placed, had_metadata=had_metadata)

    def _joined(self, page: Page, arrival: Arrival, twins: set[str]) -> Page:
        is_new = page.status == "indexed" and (page.added == self.began or self.resumed)
        if is_new and (versions := self._earlier_versions(arrival.place)):
            twins |= joining.nearest_leaves(self.store, page, versions)
        if not twins:
            return page
        place = next((each for each in places_of(page) if each.address == arrival.place.address), arrival.place)
        for id_ in sorted(twins):
            other = pages_known_as(self.store, [id_]).get(id_)
            if other and other.id != page.id and joining.are_one_sheet(self.store, page, place, other):
                page = self._changed(joining.join(self.store, page, place, other), found=place)
        return page

    def _earlier_versions(self, place: Place) -> set[str]:
        """The sources under which the archive may have the leaves that this file held before it was bound again."""
        if place.source in self.seen.rebound:
            return {place.source}
        if place.origin.get("pages", 1) > 1 and place.file_name not in self.vanished:
            self.vanished[place.file_name] = joining.vanished_namesakes(self.store, place.file_name)
        return self.vanished.get(place.file_name, set())

    def _changed(self, page: Page, found: Place) -> Page:
        if (placed := self._placed(page, [found])) != page:
            self.store.update({page.id: partial(self._placed, found=[found])})
        return placed

    @cached_property
    def _tombstones(self) -> dict[str, Tombstone]:
        return read_tombstones(self.store)

    def _revived(self, page: Page, place: Place) -> Page:
        """A page that was once removed has its id again and, if nobody asked for the removal, its catalogue entry."""
        tombstone = next(
            filter(None, map(self._tombstones.get, [page.id, place.fingerprint, page.traced, page.picture])), None
        )
        if tombstone is None:
            return page
        own = {page.id, *page.aliases}
        lost = [id_ for id_ in tombstone.ids if id_ not in own]
        if pages_known_as(self.store, lost):
            return page
        is_new = page.added == self.began
        if is_new and tombstone.ids[0] != page.id:
            page = joining.renamed(self.store, page, tombstone.ids)

        def revived(now: Page) -> Page:
            entry = tombstone.entry if is_new and not now.catalogue and tombstone.entry.get("catalogue") else {}
            now = replace(now, **entry, aliases=sorted({*now.aliases, *lost} - {now.id}))
            return with_places(now, places_of(now))

        if revived(page) == page:
            return page
        self.store.update({page.id: revived})
        return revived(page)

    def _record(self, arrival: Arrival, page: Page, move: Move) -> IngestRecord:
        before, place = arrival.page, arrival.place
        is_new = page.added == self.began or (arrival.traced and page.ink_key == before.ink_key)
        unchanged = not is_new or page.id in self.indexed
        if is_new:
            self.indexed.add(page.id)
        record = ingest_record(replace(page, source=place.source, page=place.page), unchanged=unchanged)
        if unchanged and not is_new and any(getattr(page, name) != getattr(before, name) for name in CATALOGUE_FIELDS):
            record["reason"] = page.reason or (UPDATED if page.id == before.id else None)
        if source := move.source_of(place):
            record["moved_from"] = source
            self.seen.moves.add((os.path.dirname(source), os.path.dirname(place.source)))
        sources = chain([page.source], (other["source"] for other in page.other_places))
        if unchanged and (source := next((each for each in sources if each != place.source), None)):
            record["also_at"] = source
        return record
