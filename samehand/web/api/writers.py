"""Candidate writers, and people's decisions about them."""

from collections.abc import Generator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, StringConstraints

from samehand.progress import Progress
from samehand.records import DecidedWriter, DecisionList, DecisionRecord, JobRecord, WriterList, WriterRecord
from samehand.reports import drawing
from samehand.web.api.pages import picture_response
from samehand.web.api.parameters import Limit, Offset, TheSite, Words, WritableSite, gives_file
from samehand.web.site import Site

routes = APIRouter(prefix="/writers", tags=["writers"])

PAGES_FOR_SHAPES = 4


class Deciding(BaseModel):
    note: str = ""


class Naming(Deciding):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None  # null clears it


class NamingPage(Naming):
    page: str


class Merging(Deciding):
    groups: tuple[str, str]


class Choosing(Deciding):
    """One page, or several."""

    page: str | None = None
    pages: list[str] = []

    def ids(self, site: Site) -> list[str]:
        """Checked, since the archive would take a file's name too."""
        return [site.archive.stored_page(id_).id for id_ in [*filter(None, [self.page]), *self.pages]]


class Undoing(BaseModel):
    decision: int | None = None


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
def merge(site: WritableSite, merging: Merging) -> DecidedWriter:
    return _decided(site, site.archive.merge(*merging.groups, note=merging.note))


@routes.post("/take-out")
def take_out(site: WritableSite, choosing: Choosing) -> dict[str, Any]:
    """Take pages out of their group, and keep them out. Several become a group of their own."""
    decision = site.archive.take_out(choosing.ids(site), note=choosing.note)
    return {"page": decision["pages"][0], "decision": decision["id"]}


@routes.post("/name-page")
def name_page(site: WritableSite, naming: NamingPage) -> dict[str, Any]:
    """Name the writer of a page that is in no group."""
    decision = site.archive.name(site.archive.stored_page(naming.page).id, naming.name, note=naming.note)
    return {"page": decision["pages"][0], "decision": decision["id"]}


@routes.get("/decisions")
def decisions(site: WritableSite, page: str | None = None, offset: Offset = 0, limit: Limit = 100) -> DecisionList:
    """All of them, or those about one page: the latest first, and the withdrawn ones too."""
    found = site.archive.decisions(page=page and site.archive.stored_page(page).id)
    following = offset + limit if offset + limit < len(found) else None
    return DecisionList(decisions=found[offset:][:limit], total=len(found), next_offset=following)


@routes.post("/undo")
def undo(site: WritableSite, undoing: Undoing | None = None) -> dict[str, str | None]:
    """Withdraw the `decision` with this id, or else the latest. `undone` is null if there was none."""
    undone = site.archive.undo(undoing.decision if undoing else None)
    return {"undone": f"Undone: {undone['description']}." if undone else None}


@routes.get("/{group}")
def one_writer(site: TheSite, group: str) -> WriterRecord:
    """Its pages are at /api/pages?where=group=ID."""
    return site.archive.writer(group)


@routes.post("/{group}/name")
def name(site: WritableSite, group: str, naming: Naming) -> DecidedWriter:
    return _decided(site, site.archive.name(site.archive.writer(group)["id"], naming.name, note=naming.note))


@routes.post("/{group}/assign")
def assign(site: WritableSite, group: str, choosing: Choosing) -> DecidedWriter:
    """Say that this writer wrote the pages. For a page that is in the group already, it confirms an inferred name."""
    return _decided(site, site.archive.assign(group, choosing.ids(site), note=choosing.note))


@routes.get("/{group}/shapes", **gives_file("image/jpeg"))
def letter_shapes(site: TheSite, group: str, shapes: Annotated[int, Query(ge=1, le=32)] = 16) -> Response:
    """A row of the shapes that this writer makes often and others seldom."""
    archive = site.archive
    pages = archive.pages(where={"group": group}, limit=PAGES_FOR_SHAPES)["pages"]
    ids = [page["id"] for page in pages] or [archive.writer(group)["example"]]  # which raises if the group has gone
    key = ("shapes", shapes, archive.model_id, *((id_, archive.stored_page(id_).ink_key) for id_ in ids))
    return picture_response(site.picture(key, lambda: drawing.encode(archive.letter_shapes(ids, shapes))))


def _decided(site: Site, decision: DecisionRecord) -> DecidedWriter:
    return DecidedWriter(**site.archive.writer(str(decision["group"])), decision=decision["id"])
