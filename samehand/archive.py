"""The Python API. The command line and the web server call this, and it calls the parts that do the work."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from samehand.errors import NoArchive, NotFound, UsageError
from samehand.ingest.runner import Runner
from samehand.progress import Progress, no_progress
from samehand.records import Location, Output, page_record, several
from samehand.store.interface import Store
from samehand.store.migration import UNFINISHED_UPGRADE
from samehand.store.opening import archive_location, open_store
from samehand.writers.applying import apply_decisions, catch_up

if TYPE_CHECKING:
    from samehand.handwriting.model import Model
    from samehand.page import Page
    from samehand.records import (
        AdaptRecord,
        CatalogueRecord,
        CheckRecord,
        Citation,
        CopyRecord,
        DecisionRecord,
        FailedPair,
        FailureList,
        Form,
        FormsRecord,
        GroupRecord,
        IdentifyRecord,
        Image,
        IngestRecord,
        PageList,
        PageRecord,
        RegroupRecord,
        RemovedRecord,
        ReviewedPage,
        SearchRecord,
        StatusRecord,
        Suggestion,
        VerifyRecord,
        VolumeRecord,
        VolumeSummary,
        WriterList,
        WriterProfile,
    )
    from samehand.reports.drawing import Pixels
    from samehand.reports.exhibits import Exhibit
    from samehand.search.known_hands import SearchInput
    from samehand.search.known_samples import Known
    from samehand.search.queries import QueryInput
    from samehand.store.filters import Filter, Where


class Archive:
    """An archive in a folder, or at `http(s)://host:port/name` on OpenSearch. The first ingest creates it.

    With `broker`, the workers behind that Redis URL read pages, verify hits and judge the hands for a grouping.
    One Archive may be used from several threads.
    """

    def __init__(self, location: Location, *, broker: str | None = None) -> None:
        self._location = archive_location(os.fspath(location))
        self.broker = broker
        self._store: Store | None = None
        self._opening = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._opening:
            if self._store:
                self._store.close()
            self._store = None

    def open(self, *, create: bool = False) -> Store:
        with self._opening:
            if not self._store:
                self._store = open_store(self._location, create=create)
                catch_up(self._store)
                if self._store.state(UNFINISHED_UPGRADE) is not None:
                    from samehand.ingest.upkeep import finish_upgrade

                    finish_upgrade(self._store, self._location)
            return self._store

    @property
    def store(self) -> Store:
        return self.open()

    @property
    def location(self) -> str:
        """The absolute folder or the URL, without credentials."""
        return self.store.location

    @property
    def model_id(self) -> str:
        return self.store.model_id()

    @property
    def model(self) -> Model:
        from samehand.store.models import load_model

        return load_model(self.store)

    # Adding and removing pages

    def ingest(self, sources: Image | Iterable[Image] = (), **options: Any) -> list[IngestRecord]:
        """Add pages, and return a record for each. Options are those of `ingesting`."""
        return list(self.ingesting(sources, **options))

    def ingesting(
        self,
        sources: Image | Iterable[Image] = (),
        *,
        metadata: Location | None = None,
        writer_column: str | None = None,
        columns: Mapping[str, str] | None = None,
        loose: bool = False,
        adapt: bool = True,
        match: bool | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[IngestRecord]:
        """Yield each page's record once it is stored. The refit, if one is due, follows the last.

        `metadata` is a catalogue; without sources it is applied to the pages already in the archive. `loose` says
        that the images of a folder are no volume. `match` has the new pages' neighbours verified and the groups
        updated, which is the default with a broker, and once the archive has groups.
        """
        from samehand.catalogue.entries import read_catalogue
        from samehand.ingest import run
        from samehand.store.filters import present

        inputs, progress = several(sources), progress or no_progress
        if metadata is None and (writer_column or columns):
            raise UsageError("Columns are named, but no catalogue is given. Add --metadata FILE.")
        if metadata is None and not inputs:
            raise UsageError("Give files, folders or addresses to ingest, or a catalogue to apply.")
        catalogue, path = None, "" if metadata is None else os.path.realpath(metadata)
        if metadata is not None:
            catalogue = read_catalogue(metadata, writer_column=writer_column, columns=columns)
        try:
            store = self.open()
        except NoArchive:
            if not inputs:
                raise
            run.require_pages(inputs)
            store = self.open(create=True)
        with closing(self._runner(workers)) as runner:
            yield from run.ingest(
                store, runner, inputs, catalogue=catalogue, catalogue_path=path, progress=progress, loose=loose
            )
            apply_decisions(store)
            backlog = bool(match or self.broker)
            if match is None:
                match = backlog or bool(store.find((present("group"),), limit=1))
            run.finish(store, runner, adapt=adapt, match=match, backlog=backlog, progress=progress)

    def preview_catalogue(
        self, metadata: Location, sources: Location | Iterable[Location] = (), **columns: Any
    ) -> CatalogueRecord:
        """What `ingest` would make of it, with these sources or else the archive's pages. Nothing is changed.

        It takes `writer_column` and `columns` as `ingest` does.
        """
        from samehand.catalogue.entries import read_catalogue
        from samehand.ingest.cataloguing import held_sources, preview_catalogue
        from samehand.sources.reading import PageSource, list_pages

        catalogue = read_catalogue(metadata, need_files=False, **columns)
        listed = list_pages(several(sources)) if sources else held_sources(self.store)
        return preview_catalogue(catalogue, [page for page in listed if isinstance(page, PageSource)])

    def remove(
        self,
        sources: Location | Iterable[Location] = (),
        *,
        where: Where = (),
        text: str | None = None,
        dry_run: bool = False,
    ) -> list[RemovedRecord]:
        """Take out files, folders, addresses, `FILE#page=N` or page ids; with a filter, only the pages that pass."""
        from samehand.ingest.removing import remove_pages
        from samehand.ingest.run import recalibrate
        from samehand.store.selection import removal_filter

        removed = remove_pages(self.store, several(sources), removal_filter(self.store, where, text), dry_run=dry_run)
        if not dry_run:
            recalibrate(self.store)
        return removed

    def adapt(self, *, workers: int | None = None, progress: Progress | None = None) -> AdaptRecord:
        """Refit the model to the archive's pages now. Ingest does so by itself each time the archive doubles."""
        from samehand.ingest.adapt import adapt
        from samehand.ingest.run import recalibrate

        with closing(self._runner(workers)) as runner:
            record = adapt(self.store, runner, progress or no_progress)
        recalibrate(self.store)
        return record

    # Searching and verifying

    def search(self, queries: SearchInput | Iterable[SearchInput], **options: Any) -> list[SearchRecord]:
        """One record for each query page, with its `hits` or an `error`. Options are those of `searching`."""
        return list(self.searching(queries, **options))

    def searching(
        self,
        queries: SearchInput | Iterable[SearchInput],
        *,
        top: int = 20,
        offset: int = 0,
        all: bool = False,
        region: Sequence[int] | None = None,
        where: Where = (),
        text: str | None = None,
        pool: bool = False,
        method: str = "best",
        level: str = "graphemes",
        other_volumes: bool = False,
        one_per: str | None = None,
        counts: bool = False,
        verify: bool = True,
        whole_hand: bool = False,
    ) -> Iterator[SearchRecord]:
        """Rank `top` pages from `offset` on, verify them, and leave out the rejected ones unless `all` is set.

        With `whole_hand`, give every page in the hand instead. A query may also be a page's id, a group or a name.
        """
        from samehand.reports.dating import with_dating
        from samehand.search.queries import check_region
        from samehand.search.searching import Search
        from samehand.verify_worker.judges import judges

        search = Search(
            store=self.store,
            judges=judges(self.broker) if verify else None,
            where=self._filter(where, text),
            top=top,
            offset=offset,
            all=all,
            method=method,
            level=level,
            other_volumes=other_volumes,
            one_per=one_per,
            counts=counts,
            whole_hand=whole_hand,
        )
        records = (search.pooled if pool else search.each)(several(queries), check_region(region))
        return map(with_dating, records) if whole_hand and not (search.where or one_per) else records

    def search_report(
        self,
        records: Iterable[SearchRecord],
        queries: SearchInput | Iterable[SearchInput],
        output: Output,
        **options: Any,
    ) -> None:
        """Write the records of a search as a printable HTML file. `queries` and `options` are those of the search."""
        from samehand.reports.html import write_search_report

        write_search_report(output, self.store, records, several(queries), options)

    def identify(self, queries: QueryInput | Iterable[QueryInput], **options: Any) -> list[IdentifyRecord]:
        """For each query page, or for all with `pool=True`: the `writer`, None if unknown, and the `candidates`."""
        return list(self.identifying(queries, **options))

    def identifying(self, queries: QueryInput | Iterable[QueryInput], **options: Any) -> Iterator[IdentifyRecord]:
        from samehand.search.identify import identify

        return identify(self.store, several(queries), **options)

    def verify(self, a: QueryInput, b: QueryInput, **options: Any) -> VerifyRecord:
        """`samehand.verify`, with this archive's model and its pages as the reference population."""
        from samehand.verifying import verify

        return verify(a, b, store=self.store, **options)

    def verify_known(
        self, questioned: QueryInput, known: QueryInput | Iterable[QueryInput], **options: Any
    ) -> VerifyRecord:
        from samehand.verifying import verify_known

        return verify_known(questioned, known, store=self.store, **options)

    def verify_pairs(
        self, pairs: Location | Iterable[tuple[Any, ...]], **options: Any
    ) -> Iterator[VerifyRecord | FailedPair]:
        from samehand.verifying import verify_pairs

        return verify_pairs(pairs, store=self.store, **options)

    def compare(self, a: QueryInput, b: QueryInput, **options: Any) -> dict[str, Any]:
        """The record of `verify` with its evidence: `shared` and `apart` shapes, a `plot`, and findings in words."""
        from samehand.reports.evidence import explained
        from samehand.search.comparing import compare

        return explained(compare(self.store, a, b, **options))

    def compare_known(self, questioned: QueryInput, known: Known | Iterable[Known], **options: Any) -> dict[str, Any]:
        """The same for `verify_known`."""
        from samehand.reports.evidence import explained
        from samehand.search.known_samples import compare_known

        return explained(compare_known(self.store, questioned, several(known), **options))

    def nearest_forms(self, sample: QueryInput, at: Sequence[int], **options: Any) -> FormsRecord:
        """`samehand.nearest_forms`, with rows for the writer's other pages and for rival hands."""
        from samehand.reports.forms import nearest_forms

        return nearest_forms(sample, at, store=self.store, **options)

    def cite(self, what: Location | Mapping[str, Any]) -> Citation:
        """Of a group, a page, or the record of a search, a comparison or nearest forms."""
        from samehand.reports.citation import cite, cite_stored

        return cite(what) if isinstance(what, Mapping) else cite_stored(self.store, os.fspath(what))

    # Writers

    def group(self, *, workers: int | None = None, progress: Progress | None = None) -> list[GroupRecord]:
        """Sort the pages into candidate writers, store the groups, and return each page's."""
        self.regroup(workers=workers, progress=progress)
        return list(self.groups())

    def regroup(self, *, workers: int | None = None, progress: Progress | None = None) -> RegroupRecord:
        """Group the pages afresh, and say what that changed."""
        from samehand.writers.grouping import group_archive

        with closing(self._runner(workers)) as runner:
            record = group_archive(self.store, runner.group, progress or no_progress)
        apply_decisions(self.store)
        return record

    def suggestions(self, group: str | None = None) -> list[Suggestion]:
        """The joins that grouping found too doubtful to make, the strongest first: all, or those of one group."""
        from samehand.writers.doubts import suggestions

        return suggestions(self.store, group)

    def review(self, group: str) -> list[ReviewedPage]:
        """The group's pages: those that have joined since people last looked, then the most doubtful."""
        from samehand.writers.decisions import in_order_of_review
        from samehand.writers.doubts import review

        return in_order_of_review(self.store, review(self.store, group))

    def groups(self, *, volume: Location | None = None) -> Iterator[GroupRecord]:
        """Each page's group, as it stands. The pages of one `volume` come in the order of its leaves."""
        from samehand.sources.files import natural_order
        from samehand.store.filters import equal
        from samehand.writers.listing import group_records

        where = (equal("volume", os.fspath(volume), os.path.abspath(volume)),) if volume else ()
        records = group_records(self.store, where)
        return iter(sorted(records, key=lambda each: natural_order(each["source"]))) if volume else records

    def writers(self, *, text: str | None = None, offset: int = 0, limit: int = 20) -> WriterList:
        """The groups, largest first. `text` is an id, a file, part of a name, or words of a page's entry."""
        from samehand.reports.writers import list_writers
        from samehand.store.filters import present
        from samehand.store.selection import found_by

        return list_writers(self.store, found_by(self.store, text, (present("group"),)), offset=offset, limit=limit)

    def writer(self, group: str) -> WriterProfile:
        """With its timeline, collections and volumes, and where each of its names came from."""
        from samehand.reports.writers import writer_profile

        return writer_profile(self.store, group)

    def letter_shapes(self, pages: Sequence[str], count: int = 16) -> Pixels:
        """A picture of a row of the shapes that are common on the pages with these ids, and rare on others."""
        from samehand.reports.alphabet import typical_shapes

        return typical_shapes(self.store, pages, count)

    def typical_forms(self, group: str, *, count: int = 16, scans: bool = True) -> list[Form]:
        """The letter forms that a group's writer makes often and others seldom, each with its page and box."""
        from samehand.reports.alphabet import typical_forms

        return typical_forms(self.store, group, count, scans=scans)

    # People's decisions

    def name(self, group: Location, name: str | None, *, note: str = "") -> DecisionRecord:
        """Name the writer of a group, or of a page that is in none. None clears the name."""
        from samehand.writers.decisions import name_writer

        return name_writer(self.store, os.fspath(group), name, note)

    def merge(self, group: str, other: str, *, note: str = "") -> DecisionRecord:
        """Move the pages of `other` to `group`. It keeps its name, or else takes that of `other`."""
        from samehand.writers.decisions import merge_groups

        return merge_groups(self.store, group, other, note)

    def assign(self, group: Location, pages: Location | Iterable[Location], *, note: str = "") -> DecisionRecord:
        """Say that the writer of a group, or of a page that is in none, wrote these. Those in it are confirmed."""
        from samehand.writers.decisions import assign_pages

        return assign_pages(self.store, list(map(os.fspath, several(pages))), os.fspath(group), note)

    def take_out(self, pages: Location | Iterable[Location], *, note: str = "") -> DecisionRecord:
        """Take pages out of their group for good. Several become a group of their own."""
        from samehand.writers.decisions import take_out

        return take_out(self.store, list(map(os.fspath, several(pages))), note)

    def keep_apart(self, page: Location, other: Location, *, note: str = "") -> DecisionRecord:
        """Say that two writers wrote these pages, so that their groups are never joined."""
        from samehand.writers.decisions import keep_apart

        return keep_apart(self.store, os.fspath(page), os.fspath(other), note)

    def not_handwriting(self, pages: Location | Iterable[Location], *, note: str = "") -> DecisionRecord:
        """The pages become `skipped`, and so leave all searches and groups, until this is undone."""
        from samehand.writers.decisions import set_aside

        return set_aside(self.store, list(map(os.fspath, several(pages))), note)

    def undo(self, decision: int | None = None) -> DecisionRecord | None:
        """Withdraw the decision with this id, or else the latest that stands. None if none stands."""
        from samehand.writers.decisions import withdraw

        return withdraw(self.store, decision)

    def decisions(self, *, page: Location | None = None, group: str | None = None) -> list[DecisionRecord]:
        """All of them, or those about one page or group: the latest first, and the withdrawn ones too."""
        from samehand.writers.decisions import history

        return history(self.store, None if page is None else self.page(page)["id"], group)

    # What the archive holds

    def pages(
        self,
        *,
        where: Where = (),
        text: str | None = None,
        find: str | None = None,
        offset: int = 0,
        limit: int = 100,
        counts: bool = False,
    ) -> PageList:
        """Indexed `pages` by source and page number, their `total` and, if asked, their `counts` by facet.

        `find` is looser than `text`: it is an id, a file, part of a name, or the beginnings of words.
        """
        from samehand.reports.listings import list_pages

        return list_pages(self.store, self._filter(where, text, find), offset=offset, limit=limit, counts=counts)

    @staticmethod
    def names_a_path(where: Where) -> bool:
        """Whether the answers to these conditions would tell a visitor of a public server about its folders."""
        from samehand.store.filters import names_a_path, parse_filter

        return names_a_path(parse_filter(where))

    def page(self, page: Location) -> PageRecord:
        """By its id, its file, or `FILE#page=N`."""
        from samehand.store.selection import one_page

        return page_record(one_page(self.store, os.fspath(page)))

    def stored_page(self, id: str) -> Page:
        """All that is kept about an indexed page. It takes only an id, so a server may pass on what it is sent."""
        from samehand.store.places import pages_known_as

        page = pages_known_as(self.store, [id]).get(id)
        if page is None or page.status != "indexed":
            raise NotFound("The archive has no such page. It may have been removed.")
        return page

    def exhibit(self, id: str) -> Exhibit:
        """An indexed page, ready to be drawn."""
        from samehand.reports.exhibits import Exhibit
        from samehand.search.queries import StoredQuery, read_queries

        return Exhibit(next(read_queries(self.store, StoredQuery(self.stored_page(id).id))))

    def failures(self, *, status: str | None = None, offset: int = 0, limit: int = 100) -> FailureList:
        """The `pages` that failed or were skipped, or only those with this `status`, as ingest reported them."""
        from samehand.reports.listings import list_failures

        return list_failures(self.store, status, offset=offset, limit=limit)

    def clear_failures(self, ids: str | Iterable[str] | None = None) -> list[RemovedRecord]:
        """Forget these `failures`, or else all that failed. The id of an indexed page is ignored."""
        from samehand.ingest.removing import remove_pages
        from samehand.store.filters import INDEXED, equal

        chosen = (equal("status", "failed"),) if ids is None else (~INDEXED, equal("id", *several(ids)))
        return remove_pages(self.store, (), chosen)

    def volumes(self, *, limit: int = 30) -> list[VolumeSummary]:
        """Those with the most pages."""
        from samehand.reports.listings import largest_volumes

        return largest_volumes(self.store, limit)

    def volume(self, page: str, *, offset: int | None = None, limit: int = 2000) -> VolumeRecord:
        """The volume of the page with this id: all its `pages` in order, and the `runs` of one hand among them."""
        from samehand.reports.listings import volume_of

        return volume_of(self.store, self.stored_page(page), offset=offset, limit=limit)

    def status(self, *, failures: int = 20, scans: bool = True) -> StatusRecord:
        """`scans` has each scan looked for, which takes time in a large archive, to count the `missing`."""
        from samehand.ingest.status import archive_status, count_missing

        status = archive_status(self.store, failures=failures)
        if scans:
            status["missing"] = count_missing(self.store)
        if self.broker:
            from samehand.queues.board import queue_status

            status["queued"] = queue_status(self.broker)
        return status

    def export(
        self,
        what: str | Iterable[SearchRecord],
        output: Output,
        *,
        where: Where = (),
        text: str | None = None,
        find: str | None = None,
        **options: Any,
    ) -> int:
        """Write "pages", "groups", "hands", or the hits of some search records. Returns the count.

        Options are `format` (csv, jsonl, iiif or tei), `verdicts`, `volume_of`, `base_url`, `image_url` and `edit`.
        """
        from samehand.reports.export import export_chosen

        return export_chosen(self.store, what, output, self._filter(where, text, find), **options)

    def copy_to(self, destination: Location, *, progress: Progress | None = None) -> CopyRecord:
        """Copy the archive to a new one, in either store. The scans are not needed."""
        from samehand.store.copying import copy_archive

        target = archive_location(os.fspath(destination))
        record = copy_archive(self._location, target, progress or no_progress)
        with Archive(target) as copy:  # which finishes its upgrade, if the source has the earlier format
            apply_decisions(copy.store)  # one that was made meanwhile is in the log, which is copied after the pages
            return record | {"model": copy.model_id}

    def check(
        self, *, repair: bool = False, workers: int | None = None, progress: Progress | None = None
    ) -> CheckRecord:
        """Read all that is stored and list the `damage`. With `repair`, make again whatever can be."""
        from samehand.ingest.upkeep import check

        with closing(self._runner(workers)) as runner:
            return check(self.store, runner, progress or no_progress, repair=repair)

    def _filter(self, where: Where, text: str | None, find: str | None = None) -> Filter:
        from samehand.store.selection import archive_filter, found_by

        chosen = archive_filter(self.store, where, text)
        return chosen + found_by(self.store, find, chosen)

    def _runner(self, workers: int | None) -> Runner:
        if self.broker:
            from samehand.ingest.broker_runner import BrokerRunner

            return BrokerRunner(self.store, self.broker)
        from samehand.ingest.local_runner import LocalRunner

        return LocalRunner(self.store, self._location, workers)
