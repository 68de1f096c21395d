"""Candidate writers, and people's decisions about them."""

import math
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, StringConstraints

from samehand.records import (
    DecidedWriter,
    DecisionList,
    DecisionRecord,
    JobRecord,
    ReviewList,
    SuggestionList,
    WriterList,
    WriterProfile,
)
from samehand.reports import drawing
from samehand.web.api.pages import picture_response
from samehand.web.api.parameters import Finding, Limit, Offset, TheSite, WritableSite, gives, gives_file, stretch
from samehand.web.jobs import Job
from samehand.web.site import Site

routes = APIRouter(prefix="/writers", tags=["writers"])

PAGES_FOR_SHAPES = 4
TYPICAL_PAGES = 6


class Deciding(BaseModel):
    note: str = ""


class Naming(Deciding):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None  # null clears it


class NamingPage(Naming):
    page: str


class Merging(Deciding):
    groups: tuple[str, str]


class Parting(Deciding):
    pages: tuple[str, str]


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
    site: TheSite, text: Finding = None, offset: Offset = 0, limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> WriterList:
    """`groups`, largest first. With `text`, those that have a page which it finds."""
    return site.archive.writers(text=text, offset=offset, limit=limit)


@routes.get("/suggestions", **gives(SuggestionList))
def suggestions(site: TheSite, group: str | None = None, offset: Offset = 0, limit: Limit = 100) -> SuggestionList:
    """The joins that grouping found too doubtful to make, the strongest first: all, or those of one group."""
    found, place = stretch(site.archive.suggestions(group), offset, limit)
    return SuggestionList(suggestions=site.shown(found), **place)


@routes.post("/regroup", status_code=202)
def regroup(site: WritableSite) -> JobRecord:
    """Start `samehand group`. Follow it at /api/job."""
    return site.jobs.submit(Job("group", "Grouping"))


@routes.post("/merge", **gives(DecidedWriter))
def merge(site: WritableSite, merging: Merging) -> DecidedWriter:
    return _decided(site, site.archive.merge(*merging.groups, note=merging.note))


@routes.post("/take-out")
def take_out(site: WritableSite, choosing: Choosing) -> dict[str, Any]:
    """Take pages out of their group, and keep them out. Several become a group of their own."""
    return _about_pages(site.archive.take_out(choosing.ids(site), note=choosing.note))


@routes.post("/keep-apart")
def keep_apart(site: WritableSite, parting: Parting) -> dict[str, Any]:
    """Say that two writers wrote these two pages."""
    one, other = (site.archive.stored_page(id_).id for id_ in parting.pages)
    return _about_pages(site.archive.keep_apart(one, other, note=parting.note))


@routes.post("/not-handwriting")
def not_handwriting(site: WritableSite, choosing: Choosing) -> dict[str, Any]:
    """The pages become `skipped`, and leave all searches and groups."""
    return _about_pages(site.archive.not_handwriting(choosing.ids(site), note=choosing.note))


@routes.post("/name-page")
def name_page(site: WritableSite, naming: NamingPage) -> dict[str, Any]:
    """Name the writer of a page that is in no group."""
    return _about_pages(site.archive.name(site.archive.stored_page(naming.page).id, naming.name, note=naming.note))


@routes.get("/decisions")
def decisions(
    site: WritableSite, page: str | None = None, group: str | None = None, offset: Offset = 0, limit: Limit = 100
) -> DecisionList:
    """All of them, or those about one page or group: the latest first, and the withdrawn ones too."""
    found, place = stretch(
        site.archive.decisions(page=page and site.archive.stored_page(page).id, group=group), offset, limit
    )
    return DecisionList(decisions=found, **place)


@routes.post("/undo")
def undo(site: WritableSite, undoing: Undoing | None = None) -> dict[str, str | None]:
    """Withdraw the `decision` with this id, or else the latest. `undone` is null if there was none."""
    undone = site.archive.undo(undoing.decision if undoing else None)
    return {"undone": f"Undone: {undone['description']}." if undone else None}


@routes.get("/{group}", **gives(WriterProfile))
def one_writer(site: TheSite, group: str) -> WriterProfile:
    """Its pages are at /api/pages?where=group=ID."""
    profile = site.archive.writer(group)
    for name in profile["names"] if site.access.read_only else ():
        name.pop("note", None)
    return site.shown(profile)


@routes.get("/{group}/review", **gives(ReviewList))
def review(site: WritableSite, group: str, offset: Offset = 0, limit: Limit = 100) -> ReviewList:
    """Its `pages`: those that have joined since people last looked, then the most doubtful."""
    with site.working:
        pages = site.archive.review(group)
    # Only the least alike pages of a large group are weighed, so those without a ratio fit best.
    fitting = sorted(pages, key=lambda page: math.inf if page["log10_lr"] is None else page["log10_lr"])[::-1]
    typical = [page["id"] for page in fitting if page["checked"] != "new"] or [page["id"] for page in fitting]
    found, place = stretch(pages, offset, limit)
    return ReviewList(pages=found, typical=typical[:TYPICAL_PAGES], **place)


@routes.post("/{group}/name", **gives(DecidedWriter))
def name(site: WritableSite, group: str, naming: Naming) -> DecidedWriter:
    return _decided(site, site.archive.name(_group(site, group), naming.name, note=naming.note))


@routes.post("/{group}/assign", **gives(DecidedWriter))
def assign(site: WritableSite, group: str, choosing: Choosing) -> DecidedWriter:
    """Say that this writer wrote the pages. A page in no group may stand for it. Pages in the group are confirmed."""
    subject = group if site.archive.pages(where={"id": group}, limit=1)["total"] else _group(site, group)
    return _decided(site, site.archive.assign(subject, choosing.ids(site), note=choosing.note))


@routes.get("/{group}/shapes", **gives_file("image/jpeg"))
def letter_shapes(site: TheSite, group: str, shapes: Annotated[int, Query(ge=1, le=32)] = 16) -> Response:
    """A row of the shapes that this writer makes often and others seldom."""
    archive = site.archive
    pages = archive.pages(where={"group": group}, limit=PAGES_FOR_SHAPES)["pages"]
    ids = [page["id"] for page in pages] or [archive.writer(group)["example"]]  # which raises if the group has gone
    key = ("shapes", shapes, archive.model_id, *((id_, archive.stored_page(id_).ink_key) for id_ in ids))
    return picture_response(site.picture(key, lambda: drawing.encode(archive.letter_shapes(ids, shapes))))


def _group(site: Site, group: str) -> str:
    """Checked, since the archive would take a file's name too."""
    return group if site.has_group(group) else site.archive.writer(group)["id"]  # which raises


def _about_pages(decision: DecisionRecord) -> dict[str, Any]:
    return {"page": decision["pages"][0], "decision": decision["id"]}


def _decided(site: Site, decision: DecisionRecord) -> DecidedWriter:
    return DecidedWriter(**site.archive.writer(str(decision["group"])), decision=decision["id"])
