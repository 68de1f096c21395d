"""Comparing what was listed with what the archive holds, to find the pages that have to be read."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from more_itertools import chunked

from samehand.addresses import is_url
from samehand.catalogue.entries import Catalogue, Entry, entry_from
from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.ingest.page_job import Task, fail_page
from samehand.page import CATALOGUE_FIELDS, LISTED_FIELDS, WHOLE_FILE, Page, page_id
from samehand.records import IngestRecord, ingest_record
from samehand.sources.reading import PageSource, Unreadable, locate
from samehand.store.filters import Filter, equal, inside
from samehand.store.interface import Store

log = logging.getLogger(__name__)

# Pages looked up in one request.
BATCH = 1000
# Of each kind of catalogue problem. The rest are only counted.
MAX_SHOWN = 20
BLANK = vars(Page(id="", source="", page=-1))


def match_catalogue(catalogue: Catalogue, pages: Sequence[PageSource]) -> dict[str, Entry]:
    """By page id. Rows that found no page, or several, are reported."""
    matching = catalogue.match(pages)
    for problems in (matching.unmatched, matching.ambiguous, matching.doubts):
        for problem in problems[:MAX_SHOWN]:
            log.warning("%s", problem)
        if len(problems) > MAX_SHOWN:
            log.warning("... and %d more like these.", len(problems) - MAX_SHOWN)
    return {
        page_id(page.source, page.page): entry for page, entry in zip(pages, matching.entries, strict=True) if entry
    }


def task_of(draft: Page) -> Task:
    return {name: value for name, value in vars(draft).items() if value != BLANK[name]}


class Settled(NamedTuple):
    stamp: str
    label: str
    skipped_because: str | None


@dataclass
class Plan:
    store: Store
    catalogue: str = ""  # the path of the file that `entries` came from
    entries: dict[str, Entry] = field(default_factory=dict)
    tasks: list[Task] = field(default_factory=list)
    stamps: dict[str, str] = field(default_factory=dict)  # by source: with these, listing opens no unchanged file
    plain: dict[str, Settled] = field(default_factory=dict)  # by id: pages that need no second look-up if unchanged
    unmet_failures: dict[str, str] = field(default_factory=dict)  # by id: the source of failed pages not yet listed

    def recall(self, inputs: Sequence[str]) -> None:
        """Before listing: read what the archive holds from these files and folders."""
        self.unmet_failures = {page.id: page.source for page in self.store.scan((equal("status", "failed"),))}
        sources = [locate(given) for given in inputs if given and not is_url(given)]
        filters: list[Filter] = [(equal("source", *batch),) for batch in chunked(sources, BATCH)]
        filters += [(inside(path),) for path in sources if os.path.isdir(path) or path.lower().endswith(".zip")]
        for page in (page for where in filters for page in self.store.scan(where)):
            self.stamps[page.source] = page.stamp
            if is_current(page, page.stamp) and not (self.catalogue or page.hands or "metadata" in page.origin):
                self.plain[page.id] = Settled(page.stamp, page.label, page.reason)

    def settle(self, listed: Iterable[PageSource | Unreadable], *, read: bool = True) -> Iterator[IngestRecord]:
        """Yield the pages that need no reading, with their catalogue entries updated; add the others to `tasks`."""
        for batch in chunked(listed, BATCH):
            ids = [page_id(each.source, each.page or WHOLE_FILE) for each in batch]
            quick = {id_: record for id_, each in zip(ids, batch, strict=True) if (record := self._quick(id_, each))}
            stored = self.store.pages([id_ for id_ in ids if id_ not in quick])
            records, changes, changed_sources, recovered = [], {}, {}, []
            for id_, source in zip(ids, batch, strict=True):
                earlier = stored.get(id_)
                if self.unmet_failures:
                    self.unmet_failures.pop(id_, None)
                    if self.unmet_failures.pop(whole_file := page_id(source.source, WHOLE_FILE), None):
                        recovered.append(whole_file)
                if id_ in quick:
                    records.append(quick[id_])
                elif isinstance(source, Unreadable):
                    records.append(self._unreadable(source, earlier))
                elif earlier and (not read or is_current(earlier, source.stamp)):
                    records.append(ingest_record(earlier, unchanged=True))
                    if change := self._change(earlier, source):
                        changes[id_] = change
                        records[-1]["reason"] = earlier.reason or "its catalogue entry was updated"
                elif read:
                    self.tasks.append(task_of(self._draft(id_, source, earlier)))
                    changed_sources[source.source] = source.pages
            if changes:
                self.store.update(changes)
            if gone := recovered + self._past_the_end(changed_sources):
                self.store.remove(gone)
            yield from records

    def forget_failures(self, inputs: Sequence[str]) -> None:
        """After the whole listing: a bad file that has been deleted, or a folder that now opens, is no failure."""
        places = {locate(given) for given in inputs if given and (is_url(given) or os.path.exists(given))}
        if gone := [id_ for id_, source in self.unmet_failures.items() if places.intersection(with_parents(source))]:
            self.store.remove(gone)

    def _quick(self, id_: str, source: PageSource | Unreadable) -> IngestRecord | None:
        known = self.plain.pop(id_, None)
        if not known or isinstance(source, Unreadable) or source.metadata or known[:2] != (source.stamp, source.label):
            return None
        status: Literal["skipped", "unchanged"] = "skipped" if known.skipped_because else "unchanged"
        return IngestRecord(id=id_, source=source.source, page=source.page, status=status, reason=known.skipped_because)

    def _change(self, earlier: Page, source: PageSource) -> dict[str, Any]:
        if not (self.catalogue or source.metadata or "metadata" in earlier.origin or source.label != earlier.label):
            return {}
        draft = self._draft(earlier.id, source, earlier)
        return {
            name: getattr(draft, name)
            for name in LISTED_FIELDS
            if name != "origin" and getattr(draft, name) != getattr(earlier, name)
        }

    def _draft(self, id_: str, source: PageSource, earlier: Page | None) -> Page:
        page = earlier or Page(id=id_, source=source.source, page=source.page)
        entry = self.entries.get(id_)
        if entry is None and page.catalogue not in ("", self.catalogue):
            # Another catalogue described it, and this one is silent. A row deleted from the same file does count.
            described = {name: getattr(page, name) for name in CATALOGUE_FIELDS}
        else:
            described = catalogue_fields(entry, source.metadata) | {"catalogue": self.catalogue if entry else ""}
        return replace(
            page,
            **described,
            volume=described["shelfmark"] or source.volume,
            label=source.label,
            link=source.link,
            origin=source.to_json() if source.stamp else {},
            stamp=source.stamp,
        )

    def _unreadable(self, source: Unreadable, earlier: Page | None) -> IngestRecord:
        number = source.page or WHOLE_FILE
        draft = earlier or Page(id=page_id(source.source, number), source=source.source, page=number)
        if not (is_url(source.source) or os.path.lexists(source.source) or os.path.lexists(archive_of(source.source))):
            # A mistyped path is not a page of the collection, and would be counted as failed for ever.
            return ingest_record(replace(draft, status="failed", reason=source.reason))
        return fail_page(self.store, task_of(draft), source.reason)

    def _past_the_end(self, pages_in: dict[str, int]) -> list[str]:
        """The last pages of files that have grown shorter."""
        probes = self.store.pages([page_id(source, pages + 1) for source, pages in pages_in.items()])
        shorter = (page for probe in probes.values() for page in self.store.scan((equal("source", probe.source),)))
        return [page.id for page in shorter if page.page > pages_in[page.source]]


def with_parents(source: str) -> list[str]:
    return [source] if is_url(source) else [source, *map(str, Path(source).parents)]


def is_current(page: Page, stamp: str) -> bool:
    return page.stamp == stamp and page.ink_version == INK_VERSION and page.status != "failed"


def archive_of(source: str) -> str:
    """The ZIP file that holds a source, or the source itself."""
    return source[: at + 4] if (at := source.lower().find(".zip" + os.sep)) >= 0 else source


def catalogue_fields(entry: Entry | None, metadata: dict[str, str]) -> dict[str, Any]:
    """The catalogue's row, over what the manifest or METS file says."""
    own = entry_from(metadata)
    entry = entry.over(own) if entry else own
    return {
        "fields": entry.fields,
        "writer": entry.writer,
        "collection": entry.collection,
        "shelfmark": entry.shelfmark,
        "date_from": entry.date_from and entry.date_from.isoformat(),
        "date_to": entry.date_to and entry.date_to.isoformat(),
    }
