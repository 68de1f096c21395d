"""Candidate writers, and people's decisions about them."""

from collections.abc import Generator
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, StringConstraints

from samehand.progress import Progress
from samehand.records import JobRecord, WriterList, WriterRecord
from samehand.reports import drawing
from samehand.web.api.pages import picture_response
from samehand.web.api.parameters import Offset, TheSite, Words, WritableSite, gives_file

routes = APIRouter(prefix="/writers", tags=["writers"])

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
) -> WriterList:
    """`groups`, largest first. With `text`, those that have a page with these words in its name or entry."""
    return site.archive.writers(text=text, offset=offset, limit=limit)


@routes.post("/regroup", status_code=202)
def regroup(site: WritableSite) -> JobRecord:
    """Start `samehand group`. Follow it at /api/job."""

    def job(progress: Progress) -> Generator[str, None, None]:
        site.archive.regroup(progress=progress)
        yield from ()

    return site.jobs.submit(job)


@routes.post("/merge")
def merge(site: WritableSite, merging: Merging) -> WriterRecord:
    site.archive.merge(*merging.groups)
    return site.archive.writer(merging.groups[0])


@routes.post("/take-out")
def take_out(site: WritableSite, taking: TakingOut) -> dict[str, str]:
    """Take a page out of its group, and keep it out."""
    site.archive.take_out(site.archive.stored_page(taking.page).id)
    return {"page": taking.page}


@routes.post("/undo")
def undo(site: WritableSite) -> dict[str, str | None]:
    """Withdraw the latest decision. `undone` is null if there was none."""
    undone = site.archive.undo()
    return {"undone": undone["description"] if undone else None}


@routes.get("/{group}")
def one_writer(site: TheSite, group: str) -> WriterRecord:
    """Its pages are at /api/pages?where=group=ID."""
    return site.archive.writer(group)


@routes.post("/{group}/name")
def name(site: WritableSite, group: str, naming: Naming) -> WriterRecord:
    site.archive.name(site.archive.writer(group)["id"], naming.name)
    return site.archive.writer(group)


@routes.get("/{group}/shapes", **gives_file("image/jpeg"))
def letter_shapes(site: TheSite, group: str, shapes: Annotated[int, Query(ge=1, le=32)] = 16) -> Response:
    """A row of the shapes that this writer makes often and others seldom."""
    archive = site.archive
    pages = archive.pages(where={"group": group}, limit=PAGES_FOR_SHAPES)["pages"]
    ids = [page["id"] for page in pages] or [archive.writer(group)["example"]]  # which raises if the group has gone
    key = ("shapes", shapes, archive.model_id, *((id_, archive.stored_page(id_).ink_key) for id_ in ids))
    return picture_response(site.picture(key, lambda: drawing.encode(archive.letter_shapes(ids, shapes))))
