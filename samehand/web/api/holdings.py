"""The archive as a whole: its state, what is added to it, and signing in."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response, UploadFile
from pydantic import BaseModel

from samehand.errors import ArchiveError, InputError
from samehand.progress import Progress
from samehand.records import FailureList, JobRecord, StatusRecord
from samehand.web.api.parameters import Address, Limit, Offset, TheSite, WritableSite, gives
from samehand.web.site import Site
from samehand.web.uploads import check_scan, keep_scan, web_address

routes = APIRouter(tags=["archive"])


class SigningIn(BaseModel):
    token: str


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
def status(site: TheSite) -> StatusRecord:
    """The record that `samehand status --json` prints. A read-only server leaves out the location and failures."""
    if site.access.read_only:
        return {**site.archive.status(failures=0), "archive": ""}
    return site.archive.status()


@routes.get("/failures", **gives(FailureList))
def failures(site: WritableSite, offset: Offset = 0, limit: Limit = 100) -> FailureList:
    """The `pages` that failed or were skipped, as ingest reported them."""
    return site.archive.failures(offset=offset, limit=limit)


@routes.post("/ingest", status_code=202)
def ingest_files(site: WritableSite, files: list[UploadFile]) -> dict[str, Any]:
    """Keep the files on the server and start to ingest them: see /api/job. `refused` says which were not kept."""
    kept, refused = [], []
    for file in files:
        name = file.filename or "scan"
        try:
            check_scan(name, file.file)
            kept.append(keep_scan(site.scans, name, file.file))
        except InputError as error:
            refused.append(str(error))
        except OSError as error:
            refused.append(f"{name}: it cannot be saved in {site.scans} ({error.strerror}). See --uploads.")
    if not kept:
        raise InputError(" ".join(refused))
    return {**_ingest(site, kept), "refused": refused}


@routes.post("/ingest/address", status_code=202)
def ingest_address(site: WritableSite, address: Address) -> JobRecord:
    """Start to ingest a IIIF manifest or collection, or a METS file."""
    return _ingest(site, [web_address(address.url)])


@routes.get("/job")
def job(site: WritableSite) -> JobRecord:
    """The progress of the ingest or grouping that this server is running, or the outcome of the last."""
    return site.jobs.record()


def _ingest(site: Site, sources: Sequence[str | os.PathLike[str]]) -> JobRecord:
    def work(progress: Progress) -> Generator[str, None, None]:
        grouped = bool(site.archive.writers(limit=1)["groups"])  # then the new pages join their groups
        records: Any = site.archive.ingesting(sources, match=grouped or None, progress=progress)
        with closing(records):
            yield from (record["status"] for record in records)

    return site.jobs.submit(work)
