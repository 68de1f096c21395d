"""A manifest or METS file that was saved with its images: find them, and their layouts, on the disk."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from urllib.parse import unquote, urlsplit

from cachetools.func import lru_cache

from samehand.addresses import is_url
from samehand.sources import files, folders
from samehand.sources.links import Linked, Origin
from samehand.sources.markup import looks_like_iiif, root_name
from samehand.sources.page_source import PageSource
from samehand.sources.refusal import Refusal

KEPT_FOLDERS = 8


@dataclass(frozen=True)
class Images:
    """Those in a folder, and in its folders of images."""

    paths: list[str]
    by_stem: dict[str, str]
    contested: bool  # several records lie there, and every volume has its 0001.jpg and its 1r.jpg


class Beside:
    """For one listing. A folder is looked through once, however many records it holds."""

    def __init__(self) -> None:
        self._images = lru_cache(KEPT_FOLDERS)(_images_in)
        self._layouts = lru_cache(KEPT_FOLDERS)(lambda folder: folders.layouts_near(folder, *files.children(folder)))

    def complete(self, linked: Linked, record: str) -> Linked:
        """Links that are remote or broken give way to the same image beside the record, so that it is one page."""
        pages = [page for page in linked.pages if isinstance(page, PageSource)]
        absent = [page for page in pages if not _on_disk(page.image)]
        copies = _copies(absent, self._images(os.path.dirname(record))) if absent else {}
        done = {page.page: self._page(page, copies.get(page.page, "")) for page in pages}
        linked.files.update(path for page in done.values() for path in (page.image, page.layout))
        return replace(linked, pages=[done.get(page.page or 0, page) for page in linked.pages])

    def _page(self, page: PageSource, copy: str) -> PageSource:
        if copy:
            page = replace(page, image=copy, service="", stamp=page.stamp + Origin.mark(copy))
        if not page.layout and _on_disk(page.image):
            folder, name = os.path.split(page.image)
            if (layout := folders.layout_for(name, self._layouts(folder))) not in ("", page.source):
                page = replace(page, layout=layout, stamp=page.stamp + Origin.mark(layout))
        return page


def _on_disk(image: str) -> bool:
    return bool(Origin.mark(image))


def _images_in(folder: str) -> Images:
    names, below = files.children(folder)
    paths = [os.path.join(folder, name) for name in names if not folders.is_clutter(name)]
    records = list(islice(filter(_is_record, paths), 2))
    for home in (os.path.join(folder, name) for name in below if name.lower() in folders.IMAGE_FOLDERS):
        paths += [os.path.join(home, name) for name in files.children(home)[0] if not folders.is_clutter(name)]
    images = list(filter(folders.IMAGE_SUFFIX.search, paths))
    return Images(images, {_stem(path): path for path in reversed(images)}, contested=len(records) > 1)


def _copies(pages: list[PageSource], images: Images) -> dict[int, str]:
    """By page number. A copy has the name of the image, of its service or of the page; or all are merely numbered."""
    stems = {page.page: _stems(page)[: 2 if images.contested else 3] for page in pages}
    uses = Counter(stem for _, stem in {(page.location, stem) for page in pages for stem in stems[page.page]})
    usable = {stem for stem, count in uses.items() if count == 1 and stem in images.by_stem}
    if images.contested:
        usable = {stem for stem in usable if not re.fullmatch(r"\D{0,6}\d{1,4}[rv]?", stem)}
    found = {page: images.by_stem[stem] for page, own in stems.items() for stem in reversed(own) if stem in usable}
    if found or images.contested or not len(images.paths) == len(pages) == pages[0].pages > 1:
        return found
    numbers = [int(digits) for path in images.paths for digits in re.findall(r"\d{1,9}", _stem(path))[-1:]]
    numbered = numbers in (list(range(len(pages))), list(range(1, len(pages) + 1)))
    return {page.page: path for page, path in zip(pages, images.paths, strict=True)} if numbered else {}


def _stems(page: PageSource) -> list[str]:
    addresses = [unquote(urlsplit(link).path) if is_url(link) else link for link in (page.image, page.service)]
    request = r"/[^/]+/[^/]+/!?[\d.]+/(default|native|color|gray)\.\w+$"  # what the Image API adds to an identifier
    return [*(_stem(re.sub(request, "", address)) for address in addresses), page.label.casefold()]


def _stem(path: str) -> str:
    return folders.IMAGE_SUFFIX.sub("", re.split(r"[/\\]", path)[-1]).casefold()


def _is_record(path: str) -> bool:
    with suppress(OSError, Refusal):  # it is reported when its own turn comes
        if path.lower().endswith((".json", ".xml")):
            with files.peek(path) as stream:
                return looks_like_iiif(stream) if path.lower().endswith(".json") else root_name(stream) == "mets"
    return False
