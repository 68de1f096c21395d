"""Search, identify and verify, with their evidence and reports."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from io import StringIO
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Depends, Query, Response, UploadFile

from samehand.errors import InputError
from samehand.records import IdentifyRecord, SearchRecord, VerifyRecord
from samehand.search.queries import Query as Traced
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
    chosen = vars(options) | {"region": None, "where": site.conditions(options.where)}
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
    pair = _pair(site, a, b, options)
    with site.working:
        return site.archive.verify(*pair, method=options.method, level=options.level)


@routes.post("/verify", **gives(VerifyRecord))
def verify_files(
    site: TheSite, a: UploadFile, b: UploadFile, options: Pairing, page_a: Leaf = 1, page_b: Leaf = 1
) -> VerifyRecord:
    with _passing(site, a, page_a) as first, _passing(site, b, page_b) as second:
        return verify(site, first, second, options)


@routes.get("/compare", **gives(VerifyRecord))
def compare_pages(site: TheSite, a: PageId, b: PageId, options: Pairing) -> dict[str, Any]:
    """`verify`, with its evidence: `shared` and `apart` shapes, a `plot`, and `findings`, `figures` and `limits`."""
    pair = _pair(site, a, b, options)
    with site.working:
        return site.archive.compare(*pair, method=options.method, level=options.level)


@routes.get("/reports/comparison", **gives_file("text/html"))
def comparison_report(site: TheSite, a: PageId, b: PageId, options: Pairing) -> Response:
    pair, report = _pair(site, a, b, options), StringIO()
    with site.working:
        site.archive.verify(*pair, method=options.method, level=options.level, report=report)
    return _download("comparison", report)


def _pair(site: Site, a: str, b: str, options: PairOptions) -> tuple[Traced, Traced]:
    return site.exhibit(a, region_of(options.region_a)).query, site.exhibit(b, region_of(options.region_b)).query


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


def _download(name: str, report: StringIO) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="samehand-{name}.html"'}
    return Response(report.getvalue(), media_type="text/html", headers=headers)
