"""Candidate writers, and people's decisions about them."""

from collections.abc import Generator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, StringConstraints

from samehand.progress import Progress
from samehand.records import JobRecord, WriterRecord
from samehand.reports import drawing
from samehand.reports.alphabet import typical_shapes
from samehand.store.filters import equal, parse_filter
from samehand.store.interface import Store
from samehand.web.api.pages import picture_response
from samehand.web.api.parameters import Offset, TheSite, Words, WritableSite, gives_file
from samehand.web.uploads import NotFound
from samehand.writers import decisions
from samehand.writers.grouping import group_archive

routes = APIRouter(prefix="/writers", tags=["writers"])

MAX_LISTED = 3  # collections, and catalogue names
PAGES_FOR_SHAPES = 4


class Naming(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Merging(BaseModel):
    groups: tuple[str, str]


class TakingOut(BaseModel):
    page: str


@routes.get("")
def list_writers(
    site: TheSite, text: Words = None, offset: Offset = 0, limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> dict[str, Any]:
    """`groups`, largest first. With `text`, those that have a page with these words in its name or entry."""
    store = site.archive.store
    ids = list(store.counts("group", parse_filter((), text), limit=offset + limit + 1))[offset:]
    following = offset + limit if len(ids) > limit else None
    return {"groups": [_writer(store, group) for group in ids[:limit]], "next_offset": following}


@routes.post("/regroup", status_code=202)
def regroup(site: WritableSite) -> JobRecord:
    """Start `samehand group`. Follow it at /api/job."""

    def job(progress: Progress) -> Generator[str, None, None]:
        group_archive(site.archive.store, progress=progress)
        yield from ()

    return site.jobs.submit(job)


@routes.post("/merge")
def merge(site: WritableSite, merging: Merging) -> WriterRecord:
    return _writer(site.archive.store, decisions.merge_groups(site.archive.store, *merging.groups))


@routes.post("/take-out")
def take_out(site: WritableSite, taking: TakingOut) -> dict[str, str]:
    """Take a page out of its group, and keep it out."""
    decisions.take_out(site.archive.store, site.page(taking.page).id)
    return {"page": taking.page}


@routes.post("/undo")
def undo(site: WritableSite) -> dict[str, str | None]:
    """Withdraw the latest decision. `undone` is null if there was none."""
    undone = decisions.undo(site.archive.store)
    return {"undone": undone["description"] if undone else None}


@routes.get("/{group}")
def one_writer(site: TheSite, group: str) -> WriterRecord:
    """Its pages are at /api/pages?where=group=ID."""
    return _writer(site.archive.store, group)


@routes.post("/{group}/name")
def name(site: WritableSite, group: str, naming: Naming) -> WriterRecord:
    decisions.name_group(site.archive.store, _writer(site.archive.store, group)["id"], naming.name)
    return _writer(site.archive.store, group)


@routes.get("/{group}/shapes", **gives_file("image/jpeg"))
def letter_shapes(site: TheSite, group: str, shapes: Annotated[int, Query(ge=1, le=32)] = 16) -> Response:
    """A row of the shapes that this writer makes often and others seldom."""
    store = site.archive.store
    if not (pages := store.find((equal("group", group),), limit=PAGES_FOR_SHAPES)):
        raise _gone(group)
    key = ("shapes", shapes, store.model_id(), *((page.id, page.ink_key) for page in pages))
    ids = [page.id for page in pages]
    return picture_response(site.picture(key, lambda: drawing.encode(typical_shapes(store, ids, shapes))))


def _writer(store: Store, group: str) -> WriterRecord:
    members = (equal("group", group),)
    if not (first := store.find(members, limit=1)):
        raise _gone(group)
    names = store.counts("named_writer", members, limit=MAX_LISTED)
    return WriterRecord(
        id=group,
        name=first[0].group_name,
        pages=store.count(members),
        example=first[0].id,
        catalogued_as=[name for name in names if name != first[0].group_name],
        collections=list(store.counts("collection", members, limit=MAX_LISTED)),
        decades=sorted(map(int, store.counts("decade", members))),
    )


def _gone(group: str) -> NotFound:
    return NotFound(f"The archive has no group {group}. It may have been merged into another.")
