"""The page's lists as spreadsheets. Pages, groups and hits have the exports."""

import sys
from collections.abc import Iterable, Mapping
from io import StringIO
from typing import Any, Literal

from fastapi import APIRouter, Response

from samehand.reports.export import write_csv
from samehand.web.api.pages import volume_of_page
from samehand.web.api.parameters import PageId, TheSite, WritableSite, gives_file

routes = APIRouter(prefix="/lists", tags=["lists"])

ALL = sys.maxsize


@routes.get("/failures", **gives_file("text/csv"))
def failures(site: WritableSite, status: Literal["failed", "skipped"] | None = None) -> Response:
    return _table("failures", site.archive.failures(status=status, limit=ALL)["pages"])


@routes.get("/decisions", **gives_file("text/csv"))
def decisions(site: WritableSite, group: str | None = None) -> Response:
    return _table("decisions", site.archive.decisions(group=group))


@routes.get("/suggestions", **gives_file("text/csv"))
def suggestions(site: TheSite) -> Response:
    def row(suggestion: Mapping[str, Any]) -> dict[str, Any]:
        sides = {f"{side} {key}": suggestion[side][key] for side in "ab" for key in ("id", "source", "group", "writer")}
        return sides | {key: suggestion[key] for key in ("log10_lr", "strength", "reason")}

    return _table("suggestions", map(row, site.shown(site.archive.suggestions())))


@routes.get("/volume", **gives_file("text/csv"))
def volume(site: TheSite, page: PageId) -> Response:
    """Every leaf of the volume that a page is in."""
    return _table("volume", volume_of_page(site, page, offset=0, limit=ALL)["pages"])


@routes.get("/job", **gives_file("text/csv"))
def job_files(site: WritableSite, job: str) -> Response:
    return _table("files", site.jobs.get(job).files())


def _table(name: str, rows: Iterable[Mapping[str, Any]]) -> Response:
    write_csv(map(dict, rows), table := StringIO(newline=""))
    content = table.getvalue().encode("utf-8-sig", errors="backslashreplace")  # Excel needs the byte order mark
    headers = {"Content-Disposition": f'attachment; filename="samehand-{name}.csv"'}
    return Response(content, media_type="text/csv", headers=headers)
