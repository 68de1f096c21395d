"""Find the pages in files, folders and addresses, without decoding any."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import IO, Any

from samehand.addresses import is_url
from samehand.sources import files, folders, limits
from samehand.sources.beside import Beside
from samehand.sources.documents import Document
from samehand.sources.kinds import HEAD_BYTES, NotPages, kind_of
from samehand.sources.links import Linked, Origin, Reference
from samehand.sources.markup import parse_json, parse_xml, root_name
from samehand.sources.page_source import PageSource
from samehand.sources.refusal import TRUNCATED, OverBudget, Refusal, Unreadable, cause_of

Listed = Iterator[PageSource | Unreadable]


class Listing:
    """One pass over a user's inputs. Whatever is reached twice is listed once.

    A file's stamp is its mark, then `:N` if it is a volume of N pages. So any stamp that the archive holds for an
    unchanged file says how many pages to list, and the file is not opened.

    A source that could be listed only in part gives its whole pages, and then an `Unreadable` with no page number.
    """

    def __init__(self, known: Callable[[str], str | None] | None = None) -> None:
        self._known = known or (lambda source: None)
        self._seen: set[str] = set()
        self._beside = Beside()
        self._collections = 0  # reached from the present input

    def given(self, location: str, trusted: tuple[str, ...]) -> Listed:
        """The pages of something that the user named."""
        self._collections = 0
        if is_url(location):
            return self._guarded(location, self._address(location, trusted, ()))
        if os.path.isdir(location):
            return self._guarded(location, self._folder(location))
        return self._guarded(location, self._file(location, folders.layout_beside(location)))

    def _guarded(self, source: str, pages: Listed, *, in_folder: bool = False) -> Listed:
        """Whatever goes wrong with one source is reported, and the rest go on."""
        try:
            source.encode()
            yield from pages
        except UnicodeEncodeError:
            shown = source.encode(errors="surrogateescape").decode(errors="backslashreplace")
            yield Unreadable(shown, "its name is not valid UTF-8. Rename it (convmv does whole folders).")
        except Exception as error:
            if isinstance(error, OverBudget) and not os.path.exists(source):
                raise
            if (
                not (in_folder and isinstance(error, NotPages))
                or self._known(source)
                or folders.is_meant_as_pages(source)
            ):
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
        # Records first: a METS file, manifest or layout speaks for the images that it names.
        for name in sorted(names, key=_precedence):
            path = os.path.join(folder, name)
            if path not in claimed:
                pages = self._file(path, layout_of.get(name, ""))
                yield from self._guarded(path, pages, in_folder=True)
        self._seen |= claimed
        for name in folders.visiting_order(folder, below):
            path = os.path.join(folder, name)
            yield from self._guarded(path, self._folder(path))

    def _file(self, path: str, layout: str, depth: int = 0) -> Listed:
        if not self._first_visit(path):
            return
        stamp = files.mark(path) + (f"+{files.mark(layout)}" if layout else "")
        stored, _, count = (self._known(path) or "").partition(":")
        lost: set[int] = set()
        if stored != stamp:
            kind, count = kind_of(files.head(path)), ""
            if kind == "ZIP":
                members = self._folder(path)
                if (first := next(members, None)) is not None:
                    yield first
                elif os.path.exists(path):  # inside another, it is as an empty folder is
                    raise NotPages("the ZIP file holds no pages.")
                yield from members
                return
            if kind in ("XML", "JSON"):
                yield from self._record(path, kind, depth)
                return
            if kind in ("PDF", "TIFF"):
                with closing(Document(files.open_file(path))) as document:
                    count, lost = str(document.pages) if document.is_volume else "", document.lost
                stamp += "+cut" if lost else ""  # never the file's mark, so that every listing looks again
        if count:
            for page in range(1, int(count) + 1):
                if page not in lost:
                    yield PageSource(path, page, path, f"{stamp}:{count}", int(count), layout=layout)
        elif not lost:
            yield PageSource(path, 1, os.path.dirname(path), stamp, layout=layout)
        _report_loss(lost)

    def _record(self, path: str, kind: str, depth: int) -> Listed:
        from samehand.sources.layouts import LAYOUT_ROOTS, read_layouts

        with files.open_file(path) as stream:
            if kind == "JSON" or root_name(stream) not in LAYOUT_ROOTS:
                linked = self._beside.complete(_read_record(stream, kind, Origin.of_file(path)), path)
                yield from self._follow(linked, (path,) * (depth + 1))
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
            with closing(Document(stream)) as document:
                stamp = document.sha256[:32]
        volume = url if document.is_volume else url.partition("?")[0].rpartition("/")[0]
        for page in range(1, document.pages + 1):
            if page not in document.lost:
                yield PageSource(url, page, volume, stamp, document.pages, link=url, trusted=trusted)
        _report_loss(document.lost)

    def _follow(self, linked: Linked, chain: tuple[str, ...]) -> Listed:
        """A record's own pages, and those of the records that it points to."""
        members: set[Reference] = set()
        idle = 0
        while True:
            self._collections += bool(linked.members or linked.next)
            if self._collections > limits.MAX_COLLECTIONS:
                raise Refusal(
                    f"it leads past the limit of {limits.MAX_COLLECTIONS:,} collections and parts of them. "
                    "Name smaller ones."
                )
            self._seen |= linked.files
            yield from linked.pages
            for member in linked.members:
                yield from self._guarded(member.location, self._member(member, chain))
            rest = linked.next
            if rest is None or not self._first_visit(rest.location):
                return
            idle = 0 if linked.files or not members.issuperset(linked.members) else idle + 1
            members.update(linked.members)
            if idle > limits.MAX_IDLE_PARTS:
                raise Refusal(f"it goes on past the limit of {limits.MAX_IDLE_PARTS} parts that hold nothing new.")
            try:
                stream, final = open_location(rest.location, rest.trusted)
                with stream:
                    origin = Origin(rest.location, final, rest.trusted) if is_url(final) else Origin.of_file(final)
                    linked = _read_record(stream, kind_of(stream.read(HEAD_BYTES)), origin)
            except Exception as error:
                raise Refusal(f"it breaks off at {rest.location}: {cause_of(error)}") from error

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


def open_location(location: str, trusted: tuple[str, ...]) -> tuple[IO[bytes], str]:
    """A file or download, which the caller closes, and where it came from after any redirections."""
    if is_url(location):
        from samehand.sources.fetching import fetch

        return fetch(location, trusted)
    return files.open_file(location), location


def _precedence(name: str) -> int:
    suffix = os.path.splitext(name.lower())[1]
    return 0 if suffix == ".xml" and "mets" in name.lower() else {".json": 1, ".xml": 2}.get(suffix, 3)


def _report_loss(lost: set[int]) -> None:
    if lost:
        raise Refusal(
            TRUNCATED if 1 in lost else f"the file is truncated at page {min(lost)}. Copy or download it again."
        )


def _read_record(stream: IO[bytes], kind: str, origin: Origin) -> Linked:
    from samehand.sources import iiif, mets

    def load(location: str) -> dict[str, Any]:
        with open_location(location, origin.trusted)[0] as linked:
            return parse_json(linked)

    stream.seek(0)
    if kind == "JSON":
        return iiif.read_iiif(parse_json(stream), origin, load)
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
