"""Search and identify."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from fastapi import APIRouter, Depends, Query, UploadFile

from samehand.errors import InputError
from samehand.records import IdentifyRecord, SearchRecord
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
    whole_hand: Annotated[bool, Query(description="Every page in the hand, however many. `top` is ignored.")] = False
    counts: bool = False
    verify: Annotated[bool, Query(description="False gives the ranking at once, with null verdicts.")] = True
    method: Method = "best"
    level: Level = "graphemes"


Searching = Annotated[SearchOptions, Depends()]


@routes.get("/search", **gives(SearchRecord))
def search(site: TheSite, page: PageId, options: Searching) -> SearchRecord:
    """The record that `samehand search --json` prints. `page` may also be a group's id."""
    query = site.query(page, region_of(options.region))
    chosen = vars(options) | {"region": None, "where": site.conditions(options.where)}
    # A wait for the workers takes no core, and must not hold up the requests that need none of them.
    with nullcontext() if site.archive.broker and options.verify else site.working:
        return site.shown(_answered(site.archive.search(query, **chosen)))


@routes.post("/search", **gives(SearchRecord))
def search_file(site: TheSite, file: UploadFile, options: Searching, page: Leaf = 1) -> SearchRecord:
    """Search for an image that is not kept."""
    with passing(site, file, page) as id_:
        return search(site, id_, options)


@routes.get("/identify", **gives(IdentifyRecord))
def identify(site: TheSite, page: PageId, region: RegionText = None) -> IdentifyRecord:
    """The record that `samehand identify --json` prints."""
    query = site.exhibit(page, region_of(region)).query
    with site.working:
        return site.shown(_answered(site.archive.identify(query)))


@routes.post("/identify", **gives(IdentifyRecord))
def identify_file(site: TheSite, file: UploadFile, region: RegionText = None, page: Leaf = 1) -> IdentifyRecord:
    with passing(site, file, page) as id_:
        return identify(site, id_, region)


def _answered(records: list[Record]) -> Record:
    if error := records[0].get("error"):
        raise InputError(error)
    return records[0]


@contextmanager
def passing(site: Site, file: UploadFile, page: int) -> Iterator[str]:
    upload = site.uploads.add_file(file.filename or "upload", file.file)
    try:
        yield upload.id_of(page)
    finally:
        site.uploads.discard(upload)
