"""Comparing what was listed with what the archive holds, to find the pages that have to be read."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from more_itertools import chunked

from samehand.addresses import is_url
from samehand.ingest.moves import Moves, is_current
from samehand.ingest.page_job import Task, fail_page, failure_id
from samehand.ingest.settling import Arrival, Settling
from samehand.page import WHOLE_FILE, Page
from samehand.places import Address, Place, at_hand, file_exists, first_place, places_of, with_places
from samehand.records import IngestRecord
from samehand.sources.reading import PageSource, Unreadable, locate
from samehand.store.filters import Filter, equal, inside
from samehand.store.interface import Store
from samehand.store.places import place_term, with_terms

# Pages looked up in one request.
BATCH = 500
BLANK = vars(Page(id="", source="", page=-1))
# All that the origin of a page holds, unless a manifest, METS file or layout has a say in it.
PLAIN_ORIGIN = frozenset({"source", "page", "volume", "stamp", "pages"})


class Plain(NamedTuple):
    """A page that needs no second look-up if its stamp is unchanged."""

    id: str
    stamp: str
    skipped_because: str | None


@dataclass
class Holdings:
    """What the archive holds from some files and folders, read before they are listed."""

    stamps: dict[str, str] = field(default_factory=dict)  # by source: with these, listing opens no unchanged file
    last_pages: dict[str, int] = field(default_factory=dict)  # by source
    plain: dict[Address, Plain | None] = field(default_factory=dict)

    @classmethod
    def under(cls, store: Store, inputs: Sequence[str]) -> "Holdings":
        held, sources = cls(), [locate(given) for given in inputs if given and not is_url(given)]
        filters: list[Filter] = [(equal("source", *batch),) for batch in chunked(sources, BATCH)]
        filters += [(inside(path),) for path in sources if os.path.isdir(path) or path.lower().endswith(".zip")]
        for page in (page for where in filters for page in store.scan(where) if page.fingerprint):
            is_plain = is_current(page) and page.since and not (page.other_places or page.hands)
            plain = Plain(page.id, page.stamp, page.reason) if is_plain and page.origin.keys() <= PLAIN_ORIGIN else None
            for place in places_of(page):
                held.stamps[place.source] = place.stamp
                held.last_pages[place.source] = max(place.page, held.last_pages.get(place.source, 0))
                held.plain[place.address] = plain if held.plain.get(place.address, plain) == plain else None
        return held


@dataclass
class Plan:
    settling: Settling
    held: Holdings
    tasks: list[Task] = field(default_factory=list)

    def sort_out(self, listed: Iterable[PageSource | Unreadable]) -> Iterator[IngestRecord]:
        """Yield the pages that need no reading, with their places and entries updated; add the others to `tasks`."""
        store, seen = self.settling.store, self.settling.seen
        moves = Moves(store)
        for batch in chunked(listed, BATCH):
            places = []
            for source in batch:
                if isinstance(source, Unreadable):
                    yield seen.failed(self._unreadable(source))
                    continue
                if self.held.last_pages.get(source.source, 0) > source.pages:
                    seen.changed[source.source] = source.pages
                if record := self._plain(source):
                    yield record
                else:
                    places.append(self.place_of(source))
            claims: dict[Address, list[tuple[Page, Place]]] = defaultdict(list)
            for page in with_terms(store, (place_term(place.address) for place in places)).values():
                for place in places_of(page) if page.fingerprint else ():
                    claims[place.address].append((page, place))
            arrivals, unknown = [], []
            for place in places:
                here = claims[place.address]
                unchanged = self._unchanged(place, here)
                if here and (not unchanged or len(here) > 1 or place.source not in self.held.last_pages):
                    seen.changed[place.source] = place.origin.get("pages", 1)
                if any(old.stamp != place.stamp for _, old in here):
                    seen.rebound.add(place.source)
                if unchanged:
                    arrivals.append(unchanged)
                else:
                    unknown.append(place)
            moved = moves.recognise(unknown) if unknown else {}
            for page, place in moved.values():
                rivals = any(other.id != page.id for other, _ in claims[place.address])
                arrivals.append(Arrival(page, place, may_have_twins=self.settling.resumed or rivals or not page.since))
            self.tasks += [self._task(place) for at, place in enumerate(unknown) if at not in moved]
            yield from self.settling.settle(arrivals)

    def place_of(self, source: PageSource) -> Place:
        listed = {name: getattr(source, name) for name in ("source", "page", "label", "link", "stamp")}
        origin = source.to_json()
        if "trusted" in origin:
            origin["trusted"] = list(origin["trusted"])  # as it will be read back
        return Place(**listed, origin=origin, since=self.settling.began)

    def draft(self, place: Place) -> Page:
        blank = Page(id="", source=place.source, page=place.page, added=self.settling.began)
        return self.settling.rows.described(with_places(blank, [place]))

    def _task(self, place: Place) -> Task:
        return {name: value for name, value in vars(self.draft(place)).items() if name == "id" or value != BLANK[name]}

    def _plain(self, source: PageSource) -> IngestRecord | None:
        known = self.held.plain.pop((source.source, source.page), None)
        if self.settling.resumed or self.settling.rows.path or not known or known.stamp != source.stamp:
            return None
        if not source.to_json().keys() <= PLAIN_ORIGIN:
            return None
        self.settling.seen.pages[source.source, source.page] = known.id
        status: Literal["skipped", "unchanged"] = "skipped" if known.skipped_because else "unchanged"
        return IngestRecord(
            id=known.id, source=source.source, page=source.page, status=status, reason=known.skipped_because
        )

    def _unchanged(self, place: Place, claims: list[tuple[Page, Place]]) -> Arrival | None:
        """An outdated page is traced again from the scan that it shows, and not from each of its copies."""
        for page, old in sorted(claims, key=lambda claim: claim[1].since, reverse=True):
            if old.stamp == place.stamp and (is_current(page) or first_place(at_hand(page)).address != place.address):
                place = replace(place, sha256=old.sha256, fingerprint=old.fingerprint, pixels=old.pixels)
                return Arrival(page, place, may_have_twins=self.settling.resumed or len(claims) > 1 or not old.since)
        return None

    def _unreadable(self, source: Unreadable) -> IngestRecord:
        number = source.page or WHOLE_FILE
        if is_mistyped(source):  # it is no page of the collection, and would be counted as failed for ever
            id_ = failure_id(source.source, number)
            return IngestRecord(id=id_, source=source.source, page=source.page, status="failed", reason=source.reason)
        return fail_page(self.settling.store, {"id": "", "source": source.source, "page": number}, source.reason)


def is_mistyped(listed: PageSource | Unreadable) -> bool:
    source = listed.source
    return isinstance(listed, Unreadable) and not (is_url(source) or os.path.lexists(source) or file_exists(source))
