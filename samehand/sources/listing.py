"""Find the pages in files, folders and addresses, without decoding any."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO

from samehand.addresses import is_url
from samehand.sources import files, folders, limits
from samehand.sources.documents import Document
from samehand.sources.kinds import HEAD_BYTES, NotPages, kind_of
from samehand.sources.links import Linked, Origin, Reference
from samehand.sources.markup import parse_json, parse_xml, root_name
from samehand.sources.page_source import PageSource
from samehand.sources.refusal import Refusal, Unreadable, cause_of

Listed = Iterator[PageSource | Unreadable]


class Listing:
    """One pass over a user's inputs. Whatever is reached twice is listed once.

    A file's stamp is its mark, then `:N` if it is a volume of N pages. So any stamp that the archive holds for an
    unchanged file says how many pages to list, and the file is not opened.
    """

    def __init__(self, known: Callable[[str], str | None] | None = None) -> None:
        self._known = known or (lambda source: None)
        self._seen: set[str] = set()

    def given(self, location: str, trusted: tuple[str, ...]) -> Listed:
        """The pages of something that the user named."""
        if is_url(location):
            return self._guarded(location, self._address(location, trusted, ()))
        if os.path.isdir(location):
            return self._guarded(location, self._folder(location))
        return self._guarded(location, self._file(location, folders.layout_beside(location)))

    def _guarded(self, source: str, pages: Listed, *, companion: bool = False) -> Listed:
        """Whatever goes wrong with one source is reported, and the rest go on."""
        try:
            source.encode()
            yield from pages
        except UnicodeEncodeError:
            shown = source.encode(errors="surrogateescape").decode(errors="backslashreplace")
            yield Unreadable(shown, "its name is not valid UTF-8. Rename it (convmv does whole folders).")
        except Exception as error:
            if not (companion and isinstance(error, NotPages)):
                yield Unreadable(source, cause_of(error, source))

    def _first_visit(self, location: str) -> bool:
        first = location not in self._seen
        self._seen.add(location)
        return first

    def _folder(self, folder: str) -> Listed:
        if not self._first_visit(os.path.join(os.path.realpath(folder), "")):
            return
        names, below = ([name for name in part if not folders.is_clutter(name)] for part in files.children(folder))
        layouts = folders.layouts_near(folder, names, below)
        layout_of = {name: layout for name in names if (layout := folders.layout_for(name, layouts))}
        claimed = set(layout_of.values())
        # Records first: a METS or a layout speaks for the images that it names.
        for name in sorted(names, key=lambda name: (not name.lower().endswith(".xml"), "mets" not in name.lower())):
            path = os.path.join(folder, name)
            if path not in claimed:
                pages = self._file(path, layout_of.get(name, ""))
                yield from self._guarded(path, pages, companion=folders.is_companion(name))
        self._seen |= claimed
        for name in folders.visiting_order(folder, below):
            path = os.path.join(folder, name)
            yield from self._guarded(path, self._folder(path))

    def _file(self, path: str, layout: str, depth: int = 0) -> Listed:
        if not self._first_visit(path):
            return
        stamp = files.mark(path) + (f"+{files.mark(layout)}" if layout else "")
        stored, _, count = (self._known(path) or "").partition(":")
        if stored != stamp:
            kind, count = kind_of(files.head(path)), ""
            if kind == "ZIP":
                members = self._folder(path)
                if (first := next(members, None)) is None:
                    raise NotPages("the ZIP file holds no pages.")
                yield first
                yield from members
                return
            if kind in ("XML", "JSON"):
                yield from self._record(path, kind, depth)
                return
            if kind in ("PDF", "TIFF"):
                document = Document(files.open_file(path))
                count = str(document.pages) if document.is_volume else ""
                document.close()
        if count:
            for page in range(1, int(count) + 1):
                yield PageSource(path, page, path, f"{stamp}:{count}", int(count), layout=layout)
        else:
            yield PageSource(path, 1, os.path.dirname(path), stamp, layout=layout)

    def _record(self, path: str, kind: str, depth: int) -> Listed:
        from samehand.sources.layouts import LAYOUT_ROOTS, read_layouts

        with files.open_file(path) as stream:
            if kind == "JSON" or root_name(stream) not in LAYOUT_ROOTS:
                yield from self._follow(_read_record(stream, kind, Origin.of_file(path)), (path,) * (depth + 1))
                return
            stream.seek(0)
            named = next((layout.image for layout in read_layouts(stream)), "")
        image = next(filter(files.exists, folders.images_named_by(path, named)), None)
        if image is None:
            raise Refusal(f"this layout's image ({named or 'unnamed'}) was not found. Put it beside the XML file.")
        yield from self._guarded(image, self._file(image, path))

    def _address(self, url: str, trusted: tuple[str, ...], chain: tuple[str, ...]) -> Listed:
        from samehand.sources.fetching import Rejected, fetch

        if not self._first_visit(url):
            return
        try:
            stream, final = fetch(url, trusted)
            kind = kind_of(stream.read(HEAD_BYTES))
        except (Rejected, NotPages):
            if chain or not (found := _image_service_at(url, trusted)):
                raise
            yield found
            return
        with stream:
            if kind == "ZIP":
                raise Refusal("ZIP files are read from disk only. Download it, and use the file.")
            if kind in ("XML", "JSON"):
                yield from self._follow(_read_record(stream, kind, Origin(url, final, trusted)), (*chain, url))
                return
            document = Document(stream)
            count, stamp, is_volume = document.pages, document.sha256[:32], document.is_volume
            document.close()
        volume = url if is_volume else url.partition("?")[0].rpartition("/")[0]
        for page in range(1, count + 1):
            yield PageSource(url, page, volume, stamp, count, link=url, trusted=trusted)

    def _follow(self, linked: Linked, chain: tuple[str, ...]) -> Listed:
        """A record's own pages, and those of the records that it points to."""
        while True:
            self._seen |= linked.files
            yield from linked.pages
            for member in linked.members:
                yield from self._guarded(member.location, self._member(member, chain))
            rest = linked.next
            if rest is None or not self._first_visit(rest.location):
                return
            try:
                linked = _read_continuation(rest)
            except Exception as error:
                yield Unreadable(rest.location, cause_of(error))
                return

    def _member(self, member: Reference, chain: tuple[str, ...]) -> Listed:
        if len(chain) > limits.MAX_LINK_DEPTH:
            raise Refusal(f"collections are nested past the limit of {limits.MAX_LINK_DEPTH} deep. Name this one.")
        if is_url(member.location):
            yield from self._address(member.location, member.trusted, chain)
        else:
            yield from self._file(member.location, "", len(chain))


def numbered(pages: Iterable[PageSource | Unreadable]) -> Iterator[tuple[int, PageSource | Unreadable]]:
    """The pages of the first source keep their numbers. In a folder or a collection, the others count on from those."""
    number, first_source = 0, None
    for page in pages:
        first_source = first_source or page.source
        number = page.page if page.page and page.source == first_source else number + 1
        yield number, page


def _read_record(stream: IO[bytes], kind: str, origin: Origin) -> Linked:
    from samehand.sources import iiif, mets

    stream.seek(0)
    if kind == "JSON":
        return iiif.read_iiif(parse_json(stream), origin)
    root = root_name(stream)
    if root not in ("mets", "OAI-PMH"):
        raise NotPages(f"this XML file (<{root}>) is not METS, ALTO or PAGE, and holds no pages that samehand reads.")
    return mets.read_mets(parse_xml(stream), origin)


def _image_service_at(url: str, trusted: tuple[str, ...]) -> PageSource | None:
    """An image's base address need not answer itself."""
    from samehand.sources import iiif, iiif_images

    try:
        iiif_images.read_service(url.rstrip("/"), trusted)
    except Refusal:
        return None
    return iiif.service_page(url, url.rstrip("/"), trusted)


def _read_continuation(part: Reference) -> Linked:
    if is_url(part.location):
        from samehand.sources.fetching import fetch

        stream, final = fetch(part.location, part.trusted)
        origin = Origin(part.location, final, part.trusted)
    else:
        stream, origin = files.open_file(part.location), Origin.of_file(part.location)
    with stream:
        return _read_record(stream, "JSON", origin)
