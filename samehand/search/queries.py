"""What can be asked about: an image in any form, or a page of the archive."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Semaphore
from typing import Any, TypeAlias, TypeVar

from samehand.addresses import is_url
from samehand.errors import InputError, UsageError
from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.page import Page
from samehand.parallel import cores, each_in_order, release_freed_memory
from samehand.places import at_hand
from samehand.records import Image, Region
from samehand.sources.listing import numbered
from samehand.sources.reading import PageSource, Scan, Unreadable, cause_of, list_pages, locate, open_query, read_page
from samehand.sources.tracing import lack_of_writing, on_page, trace_scan
from samehand.store.filters import Clause, term
from samehand.store.interface import Store
from samehand.store.places import at_places, pages_known_as

Result = TypeVar("Result")

# A decoded master fills a gigabyte, so few are read at once. A slow library must not hold up the files at hand.
_DECODING, _FETCHING = Semaphore(max(2, cores())), Semaphore(4)
LOST = "its stored outlines are lost. Run `samehand check`."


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
    origin: PageSource | None = None  # None for a page that was given as bytes or as an array
    region: Region | None = None  # that `outlines` were cut to

    @property
    def source(self) -> str:
        """As ingest would spell it."""
        place = self.stored or self.origin
        return place.source if place else ""

    def describe(self, store: Store | None, model: Model) -> Description:
        if store and self.stored and self.region is None:
            found = store.descriptions(model.id, [self.stored.id])
            return found.get(self.stored.id) or model.describe(self.outlines)
        return model.describe(self.outlines)

    def citation(self) -> dict[str, Any]:
        return {"query": self.name, "page": self.page, "sha256": self.sha256}

    def require_writing(self) -> None:
        if reason := lack_of_writing(self.outlines):
            raise InputError(f"{self.name}: {reason}{' in that region' if self.region else ''}.")


QueryInput: TypeAlias = "Image | StoredQuery | Query"


@dataclass(frozen=True)
class Opened:
    """A page that is found but not yet traced, or the failure to find it."""

    name: str
    page: int | None
    trace: Callable[[], Query]
    file: str = ""  # where `name` is a folder, ZIP or collection: the page, as it could be typed


def check_region(region: Sequence[int] | None) -> Region | None:
    if region is None:
        return None
    if len(region) != 4 or min(region[2:]) <= 0:
        raise UsageError(f"{region}: a region is x, y, width and height in pixels, and is not empty.")
    x, y, width, height = map(round, region)
    return x, y, width, height


def own_pages(queries: Sequence[Query]) -> Clause:
    """The archive's pages that are these very pages: those with their bytes, and those at their paths."""
    by_bytes = [term("fingerprint", query.fingerprint) for query in queries]
    by_id = [term("id", query.stored.id) for query in queries if query.stored]
    places = [(query.origin.source, query.origin.page) for query in queries if query.origin and not query.stored]
    return Clause(terms=(*by_bytes, *by_id, *at_places(places).terms))


def name_of(given: QueryInput) -> str:
    match given:
        case str() | os.PathLike():
            return os.fspath(given)
        case StoredQuery():
            return given.id
        case Query():
            return given.name
    return "<bytes>" if isinstance(given, bytes | bytearray | memoryview) else "<array>"


def read_queries(store: Store | None, given: QueryInput, region: Region | None = None) -> Iterator[Query]:
    """Each page of the input, traced. Raises InputError."""
    return (opened.trace() for opened in open_pages(store, given, region))


def answer_each(
    store: Store | None, inputs: Iterable[QueryInput], answer: Callable[[Query], Result], region: Region | None = None
) -> Iterator[Result | dict[str, Any]]:
    """Answer every page of every input, in order and on all cores. One that cannot be read gives an `error`."""

    def work(opened: Opened) -> Result | dict[str, Any]:
        try:
            result: Result | dict[str, Any] = answer(opened.trace())
        except InputError as error:
            result = {"query": opened.name, "page": opened.page, "error": str(error)}
        release_freed_memory()  # or the holes that each page leaves add up to 150 MB over a volume
        return result | {"file": opened.file} if opened.file and isinstance(result, dict) else result

    return each_in_order(work, (opened for given in inputs for opened in open_pages(store, given, region)))


def answer_pooled(
    store: Store | None,
    inputs: Iterable[QueryInput],
    answer: Callable[[Sequence[Query]], Mapping[str, Any]],
    region: Region | None = None,
    accept: Callable[[Query], Query] = lambda query: query,
) -> Iterator[dict[str, Any]]:
    """An `error` for each page that cannot be read or accepted, then one answer for all the others together."""
    queries: dict[object, Query] = {}
    for read in answer_each(store, inputs, accept, region):
        if isinstance(read, Query):
            queries.setdefault((read.fingerprint or len(queries), read.region), read)  # twice is no more evidence
        else:
            yield read
    if pooled := list(queries.values()):
        yield {**answer(pooled), "queries": [query.citation() for query in pooled]}


def open_pages(store: Store | None, given: QueryInput, region: Region | None) -> Iterator[Opened]:
    """A file's pages are only listed here. Each is decoded when it is traced, which several cores can do at once."""
    name = name_of(given)
    try:
        if isinstance(given, StoredQuery | Query):
            query = given if isinstance(given, Query) else _stored(store, given.id)
            yield Opened(query.name, query.page, partial(_cut, query, region))
        elif isinstance(given, str | os.PathLike):
            number, whole = 0, locate(given)
            for number, page in numbered(list_pages([given])):
                trace = partial(trace_listed, name, number, page, region)
                yield Opened(name, page.page and number, trace, _file_within(whole, page))
            if not number:
                raise InputError(f"{name}: it holds no pages.")
        else:
            for number, scan in open_query(given):
                yield Opened(name, number, partial(_trace_decoded, name, number, scan, region))
    except InputError as error:
        yield Opened(name, None, partial(_raise, error))


def _file_within(whole: str, page: PageSource | Unreadable) -> str:
    if whole.partition("#")[0] == page.source.partition("#")[0]:
        return ""
    return f"{page.source}#page={page.page}" if isinstance(page, PageSource) and page.pages > 1 else page.source


def turn_to_read(location: str) -> Semaphore:
    return _FETCHING if is_url(location) else _DECODING


def trace_listed(name: str, number: int, page: PageSource | Unreadable, region: Region | None) -> Query:
    """An error names the page's own source, which `name` may only hold."""
    if isinstance(page, Unreadable):
        raise InputError(f"{page.source}{f', page {page.page}' if page.page else ''}: {page.reason or LOST}")
    try:
        with turn_to_read(page.location):
            scan = read_page(page)
            outlines = trace_scan(scan, region)
    except InputError as error:
        leaf = f", page {page.page}" if page.pages > 1 else ""
        raise InputError(f"{page.source}{leaf}: {cause_of(error, page.source)}") from error
    return Query(name, number, outlines, scan.sha256, fingerprint=scan.fingerprint, origin=page, region=region)


def _trace_decoded(name: str, number: int, scan: Scan, region: Region | None) -> Query:
    try:
        outlines = trace_scan(scan, region)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    return Query(name, number, outlines, scan.sha256, None, scan.thumbnail(), scan.fingerprint, region=region)


def _raise(error: InputError) -> Query:
    raise error


def _stored(store: Store | None, id_: str) -> Query:
    if store is None or not (known := pages_known_as(store, [id_])):
        raise InputError(f"{id_}: the archive has no page with this id.")
    page = at_hand(known[id_])
    if (outlines := store.outlines([id_ := page.id]).get(id_)) is None:
        raise InputError(f"{page.source}: {page.reason or LOST}")
    thumbnail, origin = store.thumbnails([id_]).get(id_), PageSource.from_json(page.origin) if page.origin else None
    return Query(page.source, page.page, outlines, page.sha256, page, thumbnail, page.fingerprint, origin)


def _cut(query: Query, region: Region | None) -> Query:
    if region is None:
        return query
    try:
        region = on_page(region, query.outlines.width, query.outlines.height)
    except InputError as error:
        raise InputError(f"{query.name}: {error}") from error
    return replace(query, outlines=query.outlines.within(region), region=region)
