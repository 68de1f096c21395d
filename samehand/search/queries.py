"""What can be asked about: an image in any form, or a page of the archive."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from samehand.cores import each_in_order
from samehand.errors import InputError
from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.ingest.sources import Scan, cause_of, locate, open_query
from samehand.ingest.tracing import lack_of_writing, on_page, trace_scan
from samehand.records import Image, Region
from samehand.search.filters import Clause, term
from samehand.search.pages import Page, page_id
from samehand.search.store import Store

Result = TypeVar("Result")


@dataclass(frozen=True)
class StoredQuery:
    """A page of the archive, by its id. Its scan is not needed."""

    id: str


@dataclass(frozen=True)
class Query:
    name: str  # as typed
    page: int
    outlines: Outlines
    sha256: str = ""  # of the file
    stored: Page | None = None
    thumbnail: bytes | None = None
    fingerprint: str = ""  # as in Page
    source: str = ""  # as ingest would spell it
    region: Region | None = None  # that `outlines` were cut to

    def describe(self, store: Store | None, model: Model) -> Description:
        if store and self.stored and self.region is None:
            found = store.descriptions(model.id, [self.stored.id])
            return found.get(self.stored.id) or model.describe(self.outlines)
        return model.describe(self.outlines)

    def require_writing(self) -> None:
        if reason := lack_of_writing(self.outlines):
            raise InputError(f"{self.name}: {reason}{' in that region' if self.region else ''}.")


QueryInput: TypeAlias = "Image | StoredQuery | Query"


@dataclass(frozen=True)
class Opened:
    """A page that is decoded but not yet traced, or the failure to decode it."""

    name: str
    page: int | None
    trace: Callable[[], Query]


def own_pages(queries: Sequence[Query]) -> Clause:
    """The archive's pages that are these very pages: those with their bytes, and those at their paths."""
    by_bytes = [term("fingerprint", query.fingerprint) for query in queries]
    return Clause(terms=(*by_bytes, *(term("id", page_id(query.source, query.page)) for query in queries)))


def name_of(given: QueryInput) -> str:
    match given:
        case str() | os.PathLike():
            return os.fspath(given)
        case StoredQuery():
            return given.id
        case Query():
            return given.name
    return "<bytes>" if isinstance(given, bytes | bytearray | memoryview) else "<array>"


def read_queries(
    store: Store | None, given: QueryInput, region: Region | None = None, *, named: bool = True
) -> Iterator[Query]:
    """Each page of the input, traced. Raises InputError. `named` is as for `open_query`."""
    return (opened.trace() for opened in open_pages(store, given, region, named=named))


def answer_each(
    store: Store | None, inputs: Iterable[QueryInput], answer: Callable[[Query], Result], region: Region | None = None
) -> Iterator[Result | dict[str, Any]]:
    """Answer every page of every input, in order and on all cores. One that cannot be read gives an `error`."""

    def work(opened: Opened) -> Result | dict[str, Any]:
        try:
            return answer(opened.trace())
        except InputError as error:
            return {"query": opened.name, "page": opened.page, "error": str(error)}

    return each_in_order(work, (opened for given in inputs for opened in open_pages(store, given, region)))


def open_pages(
    store: Store | None, given: QueryInput, region: Region | None, *, named: bool = True
) -> Iterator[Opened]:
    name = name_of(given)
    try:
        if isinstance(given, StoredQuery | Query):
            query = given if isinstance(given, Query) else _stored(store, given.id)
            yield Opened(query.name, query.page, partial(_cut, query, region))
            return
        source = locate(given) if isinstance(given, str | os.PathLike) else ""
        for page, scan in open_query(given, named=named):
            yield Opened(name, page, partial(_traced, name, source, page, scan, region))
    except InputError as error:
        yield Opened(name, None, partial(_raise, error))


def _raise(error: InputError) -> Query:
    raise error


def _traced(name: str, source: str, page: int, scan: Scan, region: Region | None) -> Query:
    try:
        outlines = trace_scan(scan, region)
    except InputError as error:
        raise InputError(f"{name}: {cause_of(error)}") from error
    return Query(name, page, outlines, scan.sha256, None, scan.thumbnail(), scan.fingerprint, source, region)


def _stored(store: Store | None, id_: str) -> Query:
    page, outlines = (store.pages([id_]).get(id_), store.outlines([id_]).get(id_)) if store else (None, None)
    if store is None or page is None:
        raise InputError(f"{id_}: the archive has no page with this id.")
    if outlines is None:
        raise InputError(f"{page.source}: {page.reason}")
    thumbnail = store.thumbnails([id_]).get(id_)
    return Query(page.source, page.page, outlines, page.sha256, page, thumbnail, page.fingerprint, page.source)


def _cut(query: Query, region: Region | None) -> Query:
    if region is None:
        return query
    try:
        region = on_page(region, query.outlines.width, query.outlines.height)
    except InputError as error:
        raise InputError(f"{query.name}: {error}") from error
    return replace(query, outlines=query.outlines.within(region), region=region)
