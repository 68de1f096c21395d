"""The archive as a whole: its state, what is taken out of it, and signing in."""

from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel

from samehand.errors import ArchiveError
from samehand.records import CheckRecord, FailureList, RemovedList, StatusRecord
from samehand.web.api.parameters import Limit, Offset, TheSite, WritableSite, gives

routes = APIRouter(tags=["archive"])


class SigningIn(BaseModel):
    token: str


class Clearing(BaseModel):
    pages: list[str] | None = None


class Checking(BaseModel):
    repair: bool = False


class Removing(BaseModel):
    pages: list[str] = []
    where: list[str] = []
    text: str | None = None
    dry_run: bool = False


@routes.get("/health")
def health(site: TheSite) -> dict[str, str]:
    """200 while the archive answers, and 503 when it does not. Needs no token."""
    try:
        _ = site.archive.model_id
    except ArchiveError as error:
        raise HTTPException(503, "The archive does not answer.") from error
    return {"status": "ok"}


@routes.get("/session")
def session(site: TheSite) -> dict[str, Any]:
    """What this server allows."""
    pages = site.archive.pages(limit=1)["total"]
    return {"read_only": site.access.read_only, "largest_upload": site.access.largest_upload, "pages": pages}


@routes.post("/session")
def sign_in(site: TheSite, signing: SigningIn, request: Request, response: Response) -> dict[str, str]:
    """Exchange the token for a cookie, which browsers need for pictures."""
    if not site.access.is_token(signing.token):
        raise HTTPException(401, "That is not this server's token.")
    over_tls = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(*site.access.cookie(), httponly=True, samesite="strict", secure=over_tls)
    return {"status": "ok"}


@routes.get("/status", **gives(StatusRecord))
def status(site: TheSite, scans: bool = True) -> StatusRecord:
    """The record that `samehand status --json` prints. A read-only server leaves out the location and failures.

    Without `scans`, they are not looked for, which takes long in a large archive, and `missing` is left out.
    """
    if site.access.read_only:
        return {**site.archive.status(failures=0, scans=False), "archive": ""}
    return site.archive.status(scans=scans)


@routes.get("/failures", **gives(FailureList))
def failures(
    site: WritableSite, status: Literal["failed", "skipped"] | None = None, offset: Offset = 0, limit: Limit = 100
) -> FailureList:
    """The `pages` that failed or were skipped, as ingest reported them."""
    return site.archive.failures(status=status, offset=offset, limit=limit)


@routes.post("/failures/clear", **gives(RemovedList))
def clear_failures(site: WritableSite, clearing: Clearing | None = None) -> RemovedList:
    """Forget these `pages` that failed or were skipped, or else all that failed."""
    return RemovedList(pages=site.archive.clear_failures(clearing.pages if clearing else None))


@routes.post("/check", **gives(CheckRecord))
def check(site: WritableSite, checking: Checking | None = None) -> CheckRecord:
    """The record that `samehand check --json` prints. It answers only when all that is stored has been read."""
    return site.archive.check(repair=bool(checking and checking.repair))


@routes.post("/remove", **gives(RemovedList))
def remove(site: WritableSite, removing: Removing) -> RemovedList:
    """Take pages out of the archive: those with these ids that meet these conditions. No scan is deleted."""
    where = [*removing.where, *(f"id={site.archive.stored_page(id_).id}" for id_ in removing.pages)]
    return RemovedList(pages=site.archive.remove(where=where, text=removing.text, dry_run=removing.dry_run))
