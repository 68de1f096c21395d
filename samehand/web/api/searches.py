"""Search, identify and verify, with their evidence and reports."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Query, Response, UploadFile

from samehand.errors import InputError
from samehand.records import IdentifyRecord, SearchRecord, VerifyRecord
from samehand.reports import html
from samehand.reports.evidence import explained
from samehand.reports.exhibits import Exhibit
from samehand.search.comparing import Comparison, compare
from samehand.web.api.parameters import (
    Conditions,
    Level,
    Method,
    Offset,
    PageId,
    RegionText,
    TheSite,
    Words,
    gives,
    gives_file,
    region_of,
)
from samehand.web.site import Site

routes = APIRouter(tags=["search"])

Record = TypeVar("Record", SearchRecord, IdentifyRecord)
Leaf = Annotated[int, Query(ge=1, description="Which page of the file.")]


@dataclass
class SearchOptions:
    region: RegionText = None
    where: Conditions = None
    text: Words = None
    top: Annotated[int, Query(ge=1, le=200)] = 20
    offset: Offset = 0
    all: Annotated[bool, Query(description="Keep rejected hits. Only the first 20 then get a verdict.")] = False
    other_volumes: bool = False
    one_per: Literal["volume", "writer"] | None = None
    counts: bool = False
    verify: Annotated[bool, Query(description="False gives the ranking at once, with null verdicts.")] = True
    method: Method = "best"
    level: Level = "graphemes"


@dataclass
class PairOptions:
    region_a: RegionText = None
    region_b: RegionText = None
    method: Method = "best"
    level: Level = "graphemes"


Searching = Annotated[SearchOptions, Depends()]
Pairing = Annotated[PairOptions, Depends()]


@routes.get("/search", **gives(SearchRecord))
def search(site: TheSite, page: PageId, options: Searching) -> SearchRecord:
    """The record that `samehand search --json` prints."""
    query = site.exhibit(page, region_of(options.region)).query
    chosen = vars(options) | {"region": None, "where": options.where or ()}
    # A wait for the workers takes no core, and must not hold up the requests that need none of them.
    with nullcontext() if site.archive.broker and options.verify else site.working:
        return site.shown(_answered(site.archive.search(query, **chosen)))


@routes.post("/search", **gives(SearchRecord))
def search_file(site: TheSite, file: UploadFile, options: Searching, page: Leaf = 1) -> SearchRecord:
    """Search for an image that is not kept."""
    with _passing(site, file, page) as id_:
        return search(site, id_, options)


@routes.get("/identify", **gives(IdentifyRecord))
def identify(site: TheSite, page: PageId, region: RegionText = None) -> IdentifyRecord:
    """The record that `samehand identify --json` prints."""
    query = site.exhibit(page, region_of(region)).query
    with site.working:
        return site.shown(_answered(site.archive.identify(query)))


@routes.post("/identify", **gives(IdentifyRecord))
def identify_file(site: TheSite, file: UploadFile, region: RegionText = None, page: Leaf = 1) -> IdentifyRecord:
    with _passing(site, file, page) as id_:
        return identify(site, id_, region)


@routes.get("/verify", **gives(VerifyRecord))
def verify(site: TheSite, a: PageId, b: PageId, options: Pairing) -> VerifyRecord:
    """The record that `samehand verify --json --archive` prints."""
    return _compared(site, a, b, options)[0].record


@routes.post("/verify", **gives(VerifyRecord))
def verify_files(
    site: TheSite, a: UploadFile, b: UploadFile, options: Pairing, page_a: Leaf = 1, page_b: Leaf = 1
) -> VerifyRecord:
    with _passing(site, a, page_a) as first, _passing(site, b, page_b) as second:
        return verify(site, first, second, options)


@routes.get("/compare", **gives(VerifyRecord))
def compare_pages(site: TheSite, a: PageId, b: PageId, options: Pairing) -> dict[str, Any]:
    """`verify`, with its evidence: `shared` and `apart` shapes, a `plot`, and `findings`, `figures` and `limits`."""
    return explained(_compared(site, a, b, options)[0])


@routes.get("/reports/comparison", **gives_file("text/html"))
def comparison_report(site: TheSite, a: PageId, b: PageId, options: Pairing) -> Response:
    with site.drawing:
        return _download("comparison", html.comparison_report(*_compared(site, a, b, options)))


@routes.get("/reports/search", **gives_file("text/html"))
def search_report(site: TheSite, page: PageId, options: Searching) -> Response:
    record = search(site, page, options)
    with site.drawing:
        searched = (record, [site.exhibit(page, region_of(options.region))])
        return _download("search", html.search_report(site.archive.store, [searched], vars(options)))


def _compared(site: Site, a: str, b: str, options: PairOptions) -> tuple[Comparison, Exhibit, Exhibit]:
    first, second = site.exhibit(a, region_of(options.region_a)), site.exhibit(b, region_of(options.region_b))
    with site.working:
        comparison = compare(site.archive.store, first.query, second.query, method=options.method, level=options.level)
    return comparison, first, second


def _answered(records: list[Record]) -> Record:
    if error := records[0].get("error"):
        raise InputError(error)
    return records[0]


@contextmanager
def _passing(site: Site, file: UploadFile, page: int) -> Iterator[str]:
    upload = site.uploads.add_file(file.filename or "upload", file.file)
    try:
        yield upload.id_of(page)
    finally:
        site.uploads.discard(upload)


def _download(name: str, parts: Iterator[str]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="samehand-{name}.html"'}
    return Response("".join(parts), media_type="text/html", headers=headers)
