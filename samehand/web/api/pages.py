"""Pages and their pictures, and queries on their way in."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from fastapi import APIRouter, Response, UploadFile

from samehand.errors import InputError
from samehand.records import PageList, PageRecord, VolumeRecord, page_record
from samehand.reports import drawing
from samehand.web.api.parameters import (
    Address,
    Conditions,
    Finding,
    Limit,
    Offset,
    RegionText,
    TheSite,
    Words,
    gives,
    gives_file,
    region_of,
)
from samehand.web.site import Site
from samehand.web.uploads import Upload

routes = APIRouter(tags=["pages"])

# Pixels. A strip is drawn for screens with more than one pixel to the point.
LONGEST, LONGEST_ZOOMED = 1600, 5000
STRIP, NARROW_STRIP = (1320, 220), (600, 240)
# Covers and flyleaves that are passed over, to find a query's first written page.
MAX_UNWRITTEN = 12


@routes.post("/queries", status_code=201)
def upload_query(site: TheSite, file: UploadFile) -> dict[str, Any]:
    """Keep an image or PDF for a short while. The `id` that comes back stands for its first written page."""
    return _accepted(site, site.uploads.add_file(file.filename or "upload", file.file))


@routes.post("/queries/address", status_code=201)
def link_query(site: TheSite, address: Address) -> dict[str, Any]:
    """The same for a manifest, canvas or image. `leaves` has an id for each canvas."""
    return _accepted(site, site.uploads.add_address(address.url, trusted=not site.access.read_only))


def _accepted(site: Site, upload: Upload) -> dict[str, Any]:
    try:
        if len(upload.leaves) == 1:
            upload.exhibit(min(upload.leaves), None)  # so that a broken file is refused now
        return {"id": upload.id_of(_first_written(upload)), "query": upload.name, "leaves": _leaves(upload)}
    except BaseException:
        site.uploads.discard(upload)
        raise


def _first_written(upload: Upload) -> int:
    for page in islice(upload.leaves, MAX_UNWRITTEN + 1):
        with suppress(InputError):
            upload.exhibit(page, None).query.require_writing()
            return page
    return next(iter(upload.leaves))


def _leaves(upload: Upload) -> list[dict[str, str]]:
    return [{"id": upload.id_of(page), "label": leaf.label or str(page)} for page, leaf in upload.leaves.items()]


@routes.get("/pages", **gives(PageList))
def list_pages(
    site: TheSite,
    where: Conditions = None,
    text: Words = None,
    find: Finding = None,
    offset: Offset = 0,
    limit: Limit = 100,
    counts: bool = False,
) -> PageList:
    """Indexed `pages` by source and page number, their `total` and, if asked, their `counts` by facet."""
    where = site.conditions(where)
    return site.shown(site.archive.pages(where=where, text=text, find=find, offset=offset, limit=limit, counts=counts))


@routes.get("/pages/{id}", **gives(PageRecord))
def one_page(site: TheSite, id: str) -> dict[str, Any]:
    """`scan` is false when the scan has moved or changed. An uploaded query has fewer keys, its `leaves`, and
    `stored`: the id of the archive's page that is this very scan.
    """
    if not (found := site.uploads.find(id)):
        return {**site.shown(page_record(site.archive.stored_page(id))), "scan": bool(_scan(site, id, LONGEST))}
    upload, page = found
    query = upload.exhibit(page, None).query
    leaf, itself = upload.leaves[page], {"fingerprint": query.fingerprint}
    return {
        "id": id,
        "source": upload.name,
        "page": page,
        "label": leaf.label,
        "link": "" if leaf.link == leaf.canvas else leaf.link,
        "width": query.outlines.width,
        "height": query.outlines.height,
        "sha256": query.sha256,
        "fields": leaf.metadata,
        "scan": True,
        "stored": next((each["id"] for each in site.archive.pages(where=itself, limit=1)["pages"]), None),
        "leaves": _leaves(upload),
    }


@routes.get("/pages/{id}/image", **gives_file("image/jpeg"))
def page_image(site: TheSite, id: str, large: bool = False) -> Response:
    """The upright page. When its scan cannot be read, it is drawn from its outlines and thumbnail."""
    longest = LONGEST_ZOOMED if large else LONGEST

    def redraw() -> bytes:
        exhibit = site.exhibit(id)
        return drawing.encode(drawing.stand_in(exhibit.query.outlines, exhibit.query.thumbnail, exhibit.size(longest)))

    return picture_response(_scan(site, id, longest) or _drawn(site, id, ("redrawn", longest), redraw))


@routes.get("/pages/{id}/ink", **gives_file("image/png"))
def page_ink(site: TheSite, id: str, region: RegionText = None) -> Response:
    """The ink that the scores are computed from, as a layer to lay over the page."""

    def draw() -> bytes:
        exhibit = site.exhibit(id, region_of(region))
        return drawing.encode(drawing.ink_layer(exhibit.query.outlines, exhibit.size(2 * LONGEST)))

    return picture_response(_drawn(site, id, ("ink", region), draw), "image/png")


@routes.get("/pages/{id}/strip", **gives_file("image/jpeg"))
def page_strip(site: TheSite, id: str, region: RegionText = None, narrow: bool = False) -> Response:
    """A few lines of the page, large enough to read."""

    def draw() -> bytes:
        return drawing.encode(site.exhibit(id, region_of(region)).strip(NARROW_STRIP if narrow else STRIP))

    return picture_response(_drawn(site, id, ("strip", region, narrow), draw))


def _scan(site: Site, id_: str, longest: int) -> bytes:
    """Empty if the scan cannot be read."""

    def draw() -> bytes:
        scan = site.exhibit(id_).scan(longest)
        return b"" if scan is None else drawing.encode(scan)

    return _drawn(site, id_, ("scan", longest), draw)


def _drawn(site: Site, id_: str, what: tuple[object, ...], draw: Callable[[], bytes]) -> bytes:
    if site.uploads.find(id_):  # never cached, or it would outlast its query
        with site.drawing:
            return draw()
    return site.picture((id_, site.archive.stored_page(id_).ink_key, *what), draw)


def picture_response(content: bytes, media_type: str = "image/jpeg") -> Response:
    return Response(content, media_type=media_type, headers={"Cache-Control": "private, max-age=300"})


@routes.get("/volumes")
def largest_volumes(site: TheSite) -> dict[str, Any]:
    """The 30 volumes with the most pages, each with the id of its `first`."""
    return {"volumes": site.shown(site.archive.volumes())}


@routes.get("/volume", **gives(VolumeRecord))
def volume_of_page(site: TheSite, page: str, offset: Offset | None = None, limit: Limit = 2000) -> VolumeRecord:
    """The volume that a page is in: all its `pages` in order, and their `runs`. By default, those round it."""
    volume = site.archive.volume(page, offset=offset, limit=limit)
    for leaf in volume["pages"] if site.access.read_only else ():
        leaf["reason"] = None  # it may name a folder
    return site.shown(volume)
