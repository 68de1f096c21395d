"""The Python API. The command line and the web server call this, and it calls the parts that do the work."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, TextIO

from samehand.addresses import is_url
from samehand.errors import UsageError
from samehand.ingest.runner import Runner
from samehand.progress import Progress, no_progress
from samehand.store.interface import Store
from samehand.store.opening import open_store

if TYPE_CHECKING:
    from samehand.handwriting.model import Model
    from samehand.records import (
        AdaptRecord,
        CopyRecord,
        GroupRecord,
        IdentifyRecord,
        Image,
        IngestRecord,
        RemovedRecord,
        SearchRecord,
        StatusRecord,
        VerifyRecord,
    )
    from samehand.search.queries import QueryInput
    from samehand.search.searching import Judge
    from samehand.store.filters import Where

Location = str | os.PathLike[str]


class Archive:
    """An archive in a folder, or at `http(s)://host:port/name` on OpenSearch. The first ingest creates it.

    With `broker`, pages are read and hits verified by the workers behind that Redis URL. One Archive may be used
    from several threads.
    """

    def __init__(self, location: Location, *, broker: str | None = None) -> None:
        self._location = os.fspath(location)
        if not self._location:
            raise UsageError("The archive's location is empty. Give a folder or http(s)://host:port/name.")
        if not is_url(self._location):
            self._location = os.path.abspath(os.path.expanduser(self._location))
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
            self._store = self._store or open_store(self._location, create=create)
            return self._store

    @property
    def store(self) -> Store:
        return self.open()

    @property
    def model(self) -> Model:
        from samehand.store.models import load_model

        return load_model(self.store)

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
        adapt: bool = True,
        match: bool | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[IngestRecord]:
        """Yield each page's record once it is stored. The refit, if one is due, follows the last.

        `metadata` is a catalogue; without sources it is applied to the pages already in the archive. `match` has
        the new pages' neighbours verified and the groups updated, which is the default with a broker.
        """
        from samehand.catalogue.entries import read_catalogue
        from samehand.ingest import run

        inputs, progress = several(sources), progress or no_progress
        if metadata is None and (writer_column or columns):
            raise UsageError("Columns are named, but no catalogue is given. Add --metadata FILE.")
        if metadata is None and not inputs:
            raise UsageError("Give files, folders or addresses to ingest, or a catalogue to apply.")
        catalogue, path = None, "" if metadata is None else os.path.realpath(metadata)
        if metadata is not None:
            catalogue = read_catalogue(metadata, writer_column=writer_column, columns=columns)
        store = self.open(create=bool(inputs))
        with closing(self._runner(workers)) as runner:
            yield from run.ingest(store, runner, inputs, catalogue=catalogue, catalogue_path=path, progress=progress)
            run.finish(
                store, runner, adapt=adapt, match=bool(self.broker) if match is None else match, progress=progress
            )

    def search(self, queries: QueryInput | Iterable[QueryInput], **options: Any) -> list[SearchRecord]:
        """One record for each query page, with its `hits` or an `error`. Options are those of `searching`."""
        return list(self.searching(queries, **options))

    def searching(
        self,
        queries: QueryInput | Iterable[QueryInput],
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
    ) -> Iterator[SearchRecord]:
        """Rank `top` pages from `offset` on, verify them, and leave out the rejected ones unless `all` is set."""
        from samehand.search.queries import check_region
        from samehand.search.searching import Search
        from samehand.store.selection import archive_filter

        search = Search(
            store=self.store,
            judge=self._judge() if verify else None,
            where=archive_filter(self.store, where, text),
            top=top,
            offset=offset,
            all=all,
            method=method,
            level=level,
            other_volumes=other_volumes,
            one_per=one_per,
            counts=counts,
        )
        return (search.pooled if pool else search.each)(several(queries), check_region(region))

    def identify(self, queries: QueryInput | Iterable[QueryInput], **options: Any) -> list[IdentifyRecord]:
        """For each query page, or for all with `pool=True`: the `writer`, None if unknown, and the `candidates`."""
        from samehand.search.identify import identify

        return list(identify(self.store, several(queries), **options))

    def verify(self, a: QueryInput, b: QueryInput, **options: Any) -> VerifyRecord:
        """`samehand.verify`, with this archive's model and its pages as the reference population."""
        from samehand.search.comparing import verify

        return verify(a, b, store=self.store, **options)

    def group(self, *, progress: Progress | None = None) -> list[GroupRecord]:
        """Sort the pages into candidate writers, store the groups, and return each page's."""
        from samehand.writers.grouping import group_archive, group_records

        group_archive(self.store, progress=progress)
        return list(group_records(self.store))

    def status(self, *, failures: int = 20) -> StatusRecord:
        from samehand.ingest.status import archive_status

        status = archive_status(self.store, failures=failures)
        if self.broker:
            from samehand.queues.board import queue_status

            status["queued"] = queue_status(self.broker)
        return status

    def remove(
        self, sources: Location | Iterable[Location] = (), *, where: Where = (), text: str | None = None
    ) -> list[RemovedRecord]:
        """Take out files, folders, addresses, `FILE#page=N` or page ids; with a filter, only the pages that pass."""
        from samehand.ingest.removing import remove_pages
        from samehand.ingest.run import recalibrate
        from samehand.store.selection import archive_filter

        removed = remove_pages(self.store, several(sources), archive_filter(self.store, where, text))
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

    def export(
        self,
        what: str | Iterable[SearchRecord],
        output: Location | TextIO,
        *,
        format: str | None = None,
        where: Where = (),
        text: str | None = None,
        base_url: str | None = None,
    ) -> int:
        """Write "pages", "groups", or the hits of some search records, as csv, jsonl or iiif. Returns the count."""
        from samehand.reports import export
        from samehand.store.selection import archive_filter

        if not isinstance(what, str):
            rows, what = export.hit_rows(what), "hits"
        elif what in ("pages", "groups"):
            chosen = archive_filter(self.store, where, text)
            rows = (export.page_rows if what == "pages" else export.group_rows)(self.store, chosen)
        else:
            raise UsageError(f"{what!r} cannot be exported. Give 'pages', 'groups', or the records of a search.")
        title = f"{os.path.basename(self.store.location)}: {what}"
        return export.export(self.store, rows, output, format=format, title=title, base_url=base_url)

    def copy_to(self, destination: Location, *, progress: Progress | None = None) -> CopyRecord:
        """Copy the archive to a new one, in either store. The scans are not needed."""
        from samehand.store.copying import copy_archive

        return copy_archive(self.store, os.fspath(destination), progress or no_progress)

    def _runner(self, workers: int | None) -> Runner:
        if self.broker:
            from samehand.ingest.broker_runner import BrokerRunner

            return BrokerRunner(self.store, self.broker)
        from samehand.ingest.local_runner import LocalRunner

        return LocalRunner(self.store, self._location, workers)

    def _judge(self) -> Judge:
        if self.broker:
            from samehand.verify_worker.remote import judge_remotely

            return partial(judge_remotely, self.broker)
        from samehand.verification.hits import judge_hits

        return judge_hits


def several(given: Any) -> list[Any]:
    """One input or many, as a list. Text, bytes and arrays can be iterated, but each is one input."""
    one = isinstance(given, str | bytes | bytearray | memoryview) or hasattr(given, "__array_interface__")
    return [given] if one or not isinstance(given, Iterable) else list(given)
