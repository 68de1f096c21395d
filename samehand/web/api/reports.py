"""What is taken away: reports, citations and exports."""

from collections.abc import Iterable, Iterator
from io import StringIO, TextIOWrapper
from tempfile import TemporaryFile
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from samehand.records import Citation, SearchRecord
from samehand.web.api.parameters import Conditions, Finding, PageId, TheSite, Words, gives_file, region_of
from samehand.web.api.searches import Searching, search
from samehand.web.site import Site

routes = APIRouter(tags=["reports"])

Format = Literal["csv", "jsonl", "iiif", "tei"]
Verdict = Literal["same", "inconclusive", "different", "duplicate"]
# The ending, the media type and the encoding of each. Excel needs the byte order mark.
FILES = {
    "csv": ("csv", "text/csv", "utf-8-sig"),
    "jsonl": ("jsonl", "application/jsonl", "utf-8"),
    "iiif": ("json", "application/json", "utf-8"),
    "tei": ("xml", "application/tei+xml", "utf-8"),
}
CHUNK = 2**16


@routes.get("/reports/search", **gives_file("text/html"))
def search_report(site: TheSite, page: PageId, options: Searching) -> Response:
    record, report = search(site, page, options), StringIO()
    with site.drawing:
        query = site.query(page, region_of(options.region))
        site.archive.search_report([record], query, report, **vars(options) | {"region": None})
    return report_file("search", report)


@routes.get("/citations/search")
def cite_search(site: TheSite, page: PageId, options: Searching) -> Citation:
    return site.archive.cite(search(site, page, options))


@routes.get("/citations/writers/{group}")
def cite_writer(site: TheSite, group: str) -> Citation:
    return site.archive.cite(site.archive.writer(group)["id"])


@routes.get("/citations/pages/{id}")
def cite_page(site: TheSite, id: str) -> Citation:
    return site.archive.cite(site.archive.stored_page(id).id)


@routes.get("/exports/hits", **gives_file("text/csv"))
def export_hits(
    site: TheSite,
    request: Request,
    page: PageId,
    options: Searching,
    format: Format = "csv",
    verdict: Annotated[list[Verdict] | None, Query(description="Only hits with this verdict; may be repeated.")] = None,
) -> Response:
    """The hits of a search, each with the hashes, model, version and date that cite it."""
    options.all |= "different" in (verdict or ())
    return _exported(site, request, [search(site, page, options)], format, verdicts=verdict or ())


@routes.get("/exports/{what}", **gives_file("text/csv"))
def export_pages(
    site: TheSite,
    request: Request,
    what: Literal["pages", "groups", "hands"],
    format: Format = "csv",
    where: Conditions = None,
    text: Words = None,
    find: Finding = None,
    volume_of: Annotated[str | None, Query(description="The id of a page: only its volume.")] = None,
) -> Response:
    """What `samehand export` writes. A manifest's images are this server's, or the holding library's."""
    page = volume_of and site.archive.stored_page(volume_of).id
    return _exported(site, request, what, format, where=site.conditions(where), text=text, find=find, volume_of=page)


def _exported(site: Site, request: Request, what: str | Iterable[SearchRecord], format: str, **how: Any) -> Response:
    """Written whole before it is sent, so that a failure is an error and never half a file."""
    ending, media_type, encoding = FILES[format]
    file = TextIOWrapper(TemporaryFile(), encoding, errors="backslashreplace", newline="")  # noqa: SIM115
    try:
        image_url = f"{request.base_url}api/pages/{{id}}/image"
        site.archive.export(what, file, format=format, image_url=image_url, edit=site.shown, **how)
        file.seek(0)
    except BaseException:
        file.close()
        raise

    def chunks() -> Iterator[bytes]:
        with file:
            yield from iter(lambda: file.buffer.read(CHUNK), b"")

    name = what if isinstance(what, str) else "hits"
    return StreamingResponse(chunks(), media_type=media_type, headers=_attachment(f"{name}.{ending}"))


def report_file(name: str, report: StringIO) -> Response:
    content = report.getvalue().encode(errors="backslashreplace")
    return Response(content, media_type="text/html", headers=_attachment(f"{name}.html"))


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="samehand-{name}"'}
