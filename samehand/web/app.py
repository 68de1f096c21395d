"""The web application: the API's routes and the page's files, behind the guard."""

import asyncio
import logging
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from samehand.errors import InputError, NotFound, SamehandError, UsageError, is_disk_full
from samehand.records import ErrorRecord
from samehand.web.access import Guard
from samehand.web.api import adding, comparisons, forms, holdings, lists, pages, reports, searches, writers
from samehand.web.site import Site

log = logging.getLogger(__name__)

STATIC = Path(__file__).parent / "static"
SWEEP_SECONDS = 60
STATUSES = {NotFound: 404, UsageError: 400, InputError: 422}
# The system's own table cannot be trusted: a Windows registry may call a script text/plain, and browsers refuse that.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(site: Site) -> FastAPI:
    """The application closes the site when it stops. The archive stays the caller's to close."""

    async def sweep() -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            site.uploads.sweep()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if not site.access.read_only:
            site.jobs.recover()
        sweeping = asyncio.create_task(sweep())
        try:
            yield
        finally:
            sweeping.cancel()
            site.close()

    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(title="samehand", version=version("samehand"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.site = site
    for part in (searches, comparisons, pages, writers, holdings, adding, lists, forms, reports):
        app.include_router(part.routes, prefix="/api", responses={"4XX": {"model": ErrorRecord}})
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Guard, access=site.access)
    for kind in (SamehandError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _error_response)
    return app


async def _error_response(request: Request, error: Exception) -> JSONResponse:
    """Every failure is `{"error": sentence}`, as in the command line's records."""
    status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), None)
    if is_disk_full(error) or is_disk_full(error.__cause__):  # FastAPI wraps what fails while an upload arrives
        return JSONResponse({"error": "The server's disk is full."}, 507)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        status, message = 400, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
    elif status:
        message = str(error)
    elif isinstance(error, SamehandError):
        log.warning("%s", error)
        status, message = 503, "The archive does not answer." if request.app.state.site.access.read_only else str(error)
    else:
        status, message = 500, "The server failed. Its log has the cause."
    return JSONResponse({"error": message}, status)
