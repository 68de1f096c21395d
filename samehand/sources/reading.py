"""Pages, wherever they are: list them, read them, and open a query. Every interface opens its images here."""

from __future__ import annotations

import hashlib
import io
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import numpy as np
from numpy.typing import NDArray

from samehand.addresses import is_url
from samehand.errors import InputError
from samehand.sources.documents import Document, close_kept, open_kept
from samehand.sources.files import locate
from samehand.sources.kinds import HEAD_BYTES, kind_of
from samehand.sources.layouts import Layout, read_layouts
from samehand.sources.links import server_of
from samehand.sources.listing import Listing, numbered, open_location
from samehand.sources.page_source import PageSource
from samehand.sources.pixels import Decoded, View, plain
from samehand.sources.refusal import Refusal, Unreadable, cause_of, reading
from samehand.sources.scan import Scan, fingerprint, fit, shrink
from samehand.sources.selectors import selected

if TYPE_CHECKING:
    from PIL import Image

__all__ = [
    "PageSource",
    "Scan",
    "Unreadable",
    "cause_of",
    "list_pages",
    "locate",
    "open_query",
    "picture",
    "read_page",
]

Location = str | os.PathLike[str]


def list_pages(
    inputs: Iterable[Location], *, known: Callable[[str], str | None] | None = None, named: bool = True
) -> Iterator[PageSource | Unreadable]:
    """Every page in some files, folders and addresses, lazily, in order and once each.

    `known(source)` gives a stamp that the archive holds for any page of that source; with it, an unchanged file is
    not opened. `named=False` is for an address from someone other than the operator: it reaches public servers only.
    """
    listing = Listing(known)
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        location, wanted = _split_page(os.fspath(given))
        if not location or not (named or is_url(location)):
            yield Unreadable(location, "not a path." if named else "not an http or https address.")
            continue
        if (bare := re.sub(r"(?i)^(https?://)[^/?#]*@", r"\1", location)) != location:
            yield Unreadable(bare, "a password in an address would be stored with its pages. Download the files first.")
            continue
        trusted: tuple[str, ...] = ()
        if named and is_url(location):
            with suppress(ValueError):  # a malformed address is reported when it is fetched
                trusted = (server_of(location),)
        pages = (Listing(known) if wanted else listing).given(locate(location), trusted)
        yield from _only(pages, wanted, location) if wanted else pages


def read_page(page: PageSource) -> Scan:
    """Decode a page to grey, with its text regions and transcription if it has any. Raises `InputError`."""
    with reading(page.source):
        decoded, sha256 = _decode(page, View())
        size, layout = (decoded.width, decoded.height), _layout(page)
        mask = layout.mask(decoded.pixels.shape, size, decoded.dpi) if layout else None
    return Scan(decoded.pixels, *size, sha256, page.part, mask, layout.text if layout else decoded.text)


def picture(page: PageSource, longest: int, *, sha256: str | None = None) -> Image.Image:
    """The upright page in colour, no more than `longest` pixels a side. Raises `InputError`.

    Given the scan's `sha256` or fingerprint, it refuses a file that has been replaced since.
    """
    from PIL import Image

    with reading(page.source):
        decoded, found = _decode(page, View(colour=True, longest=longest))
        if sha256 and not page.service and sha256 not in (found, fingerprint(found, page.part)):
            raise Refusal("the file has changed since it was ingested. Ingest it again.")
    return Image.fromarray(fit(decoded.pixels, longest)).convert("RGB")


def open_query(query: Location | bytes | NDArray[Any], *, named: bool = True) -> Iterator[tuple[int, Scan]]:
    """The pages of a query, numbered from 1, read exactly as ingest would read them. Raises `InputError`.

    An array is [H,W] grey or [H,W,3 or 4] RGB(A): integers of any depth, booleans, or floats from 0 to 1.
    """
    if isinstance(query, str | os.PathLike):
        yield from _scans(list_pages([query], named=named), os.fspath(query))
    elif isinstance(query, bytes | bytearray | memoryview):
        with reading("the image given as bytes"):
            yield from _scans_of_bytes(bytes(query))
    else:
        with reading("the image given as an array"):
            yield 1, _scan_of_array(np.asarray(query))


def _split_page(given: str) -> tuple[str, str]:
    """`book.pdf#page=3` and `MANIFEST#canvas=ID` name one page. So do the links that IIIF viewers hand out."""
    if is_url(given) and re.search(r"[?&#](manifest|iiif-content)=http", given):
        manifest = re.search(r"[?&#](?:manifest|iiif-content)=([^&#]+)", given)
        canvas = re.search(r"[?&#]canvas(?:Id)?=([^&#]+)", given)
        if manifest:
            return unquote(manifest[1]), unquote(canvas[1]) if canvas else ""
    found = re.fullmatch(r"(.+?)#(?:page=(\d+)|canvas=(.+))", given)
    return (found[1], found[2] or found[3]) if found and not os.path.exists(given) else (given, "")


def _only(pages: Iterable[PageSource | Unreadable], wanted: str, location: str) -> Iterator[PageSource | Unreadable]:
    for page in pages:
        if page.page is None or wanted in (str(page.page), getattr(page, "canvas", "")):
            yield page
            return
    yield Unreadable(location, f"it has no {'page' if wanted.isdigit() else 'canvas'} {wanted}.")


def _scans(pages: Iterable[PageSource | Unreadable], name: str) -> Iterator[tuple[int, Scan]]:
    """A page that fails does not hide the pages after it: the error comes last."""
    failure: InputError | None = None
    number = 0
    for number, page in numbered(pages):
        try:
            if isinstance(page, Unreadable):
                raise InputError(f"{page.source}: {page.reason}")
            scan = read_page(page)
        except InputError as error:
            failure = failure or error
        else:
            yield number, scan
    if failure or not number:
        raise failure or InputError(f"{name}: it holds no pages.")


def _scans_of_bytes(data: bytes) -> Iterator[tuple[int, Scan]]:
    """Bytes come from uploads, so they are never taken for a manifest whose links would be followed."""
    if kind_of(data[:HEAD_BYTES]) == "ZIP":
        with tempfile.TemporaryDirectory() as folder:
            path = locate(os.path.join(folder, "upload.zip"))
            with open(path, "wb") as file:
                file.write(data)
            pages = list(list_pages([path]))
            try:
                yield from _scans(pages, path)
            except InputError as error:
                raise Refusal(str(error).replace(path, "").lstrip("\\/: ")) from None
            finally:
                for listed in pages:
                    close_kept(listed.source)
        return
    with closing(Document(io.BytesIO(data))) as document:
        for page in range(1, document.pages + 1):
            decoded = document.decode(page, View())
            yield page, Scan(decoded.pixels, decoded.width, decoded.height, document.sha256, page, text=decoded.text)


def _scan_of_array(samples: NDArray[Any]) -> Scan:
    bands = samples.shape[2] if samples.ndim == 3 else 1
    if samples.ndim not in (2, 3) or bands > 4 or not samples.size or samples.dtype.kind not in "buif":
        raise Refusal(f"expected numbers of shape [H,W], [H,W,3] or [H,W,4], not {samples.dtype} {samples.shape}.")
    height, width = samples.shape[:2]
    factor = View().reduction(width, height)
    grey = np.ascontiguousarray(shrink(plain(samples, View()), factor))
    return Scan(grey, width, height, hashlib.sha256(grey.data).hexdigest())


def _decode(page: PageSource, view: View) -> tuple[Decoded, str]:
    """The page and its hash. The halves of one image are two pages, so each has its own."""
    decoded, sha256 = _decode_image(page, view)
    if not (page.region or page.rotation):
        return decoded, sha256
    selection = f"{sha256}/{page.region}/{page.rotation}"
    return selected(decoded, page.region, page.rotation), hashlib.sha256(selection.encode()).hexdigest()


def _decode_image(page: PageSource, view: View) -> tuple[Decoded, str]:
    if page.service:
        from samehand.sources.iiif_images import decode_from_service

        return decode_from_service(page, view)
    try:
        if page.pages > 1 and not page.image:
            book = open_kept(page.source, page.stamp, lambda: open_location(page.source, page.trusted)[0])
            return book.decode(page.part, view), book.sha256
        with closing(Document(open_location(page.location, page.trusted)[0])) as document:
            return document.decode(1, view), document.sha256
    except Exception as error:
        if page.image:
            raise Refusal(f"its image {page.image}: {cause_of(error)}") from error
        raise


def _layout(page: PageSource) -> Layout | None:
    if not page.layout or page.region or page.rotation:
        return None
    try:
        with open_location(page.layout, page.trusted)[0] as stream:
            layouts = read_layouts(stream)
    except Exception as error:
        name = urlsplit(page.layout).path if is_url(page.layout) else page.layout
        raise Refusal(f"its layout {os.path.basename(name)}: {cause_of(error)}") from error
    pages_in_file = 1 if page.image or page.service else page.pages
    return layouts[page.part - 1] if len(layouts) == pages_in_file else None
