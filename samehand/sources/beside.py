"""A manifest or METS file that was saved with its images: find them, and their layouts, on the disk."""

import os
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from urllib.parse import unquote, urlsplit

from samehand.addresses import is_url
from samehand.sources import files, folders
from samehand.sources.links import Linked, Origin
from samehand.sources.markup import looks_like_iiif, root_name
from samehand.sources.page_source import PageSource


def with_files_beside(linked: Linked, record: str) -> Linked:
    """Links that are remote or broken give way to the same image beside the record, so that it is one page."""
    pages = [page for page in linked.pages if isinstance(page, PageSource)]
    copies = _copies([page for page in pages if is_url(page.location) or not files.exists(page.location)], record)
    layouts_in = cache(lambda folder: folders.layouts_near(folder, *files.children(folder)))

    def completed(page: PageSource) -> PageSource:
        if copy := copies.get(page.page):
            page = replace(page, image=copy, service="", stamp=page.stamp + Origin.mark(copy))
        if not page.layout and not is_url(page.location) and files.exists(page.image):
            folder, name = os.path.split(page.image)
            if (layout := folders.layout_for(name, layouts_in(folder))) not in ("", record):
                page = replace(page, layout=layout, stamp=page.stamp + Origin.mark(layout))
        linked.files.update((page.image, page.layout))
        return page

    return replace(linked, pages=[completed(page) if isinstance(page, PageSource) else page for page in linked.pages])


def _copies(pages: list[PageSource], record: str) -> dict[int, str]:
    """By page number. A copy has the name of the image, of its service or of the page; or all are merely numbered."""
    if not pages:
        return {}
    folder = os.path.dirname(record)
    names, below = files.children(folder)
    paths = [os.path.join(folder, name) for name in names]
    for home in (os.path.join(folder, name) for name in below if name.lower() in folders.IMAGE_FOLDERS):
        paths += [os.path.join(home, name) for name in files.children(home)[0]]
    images = [
        path for path in paths if folders.IMAGE_SUFFIX.search(path) and not folders.is_clutter(os.path.basename(path))
    ]
    if not images:
        return {}
    by_stem = {_stem(path): path for path in reversed(images)}
    # Every volume has its 0001.jpg and its 1r.jpg. Such a name is this record's only where there is no other.
    alone = not any(_is_record(path) for path in paths if path != record)
    stems = {page.page: _stems(page) if alone else _stems(page)[:2] for page in pages}
    uses = Counter(stem for _, stem in {(page.location, stem) for page in pages for stem in stems[page.page]})
    usable = {stem for stem in by_stem if uses[stem] == 1 and (alone or not re.fullmatch(r"\W*\w?\d+[rv]?", stem))}
    found = {page: by_stem[stem] for page, own in stems.items() for stem in reversed(own) if stem in usable}
    numbers = [int(number[-1]) for path in images if (number := re.findall(r"\d{1,9}", _stem(path)))]
    numbered = numbers in (list(range(pages[0].pages)), list(range(1, pages[0].pages + 1)))
    if not found and alone and numbered and len(images) == len(pages) == len(numbers) > 1:
        return {page.page: path for page, path in zip(pages, images, strict=True)}
    return found


def _stems(page: PageSource) -> list[str]:
    addresses = [unquote(urlsplit(link).path) if is_url(link) else link for link in (page.image, page.service)]
    request = r"/[^/]+/[^/]+/!?[\d.]+/(default|native|color|gray)\.\w+$"  # what the Image API adds to an identifier
    return [*(_stem(re.sub(request, "", address)) for address in addresses), page.label.casefold()]


def _stem(path: str) -> str:
    return folders.IMAGE_SUFFIX.sub("", re.split(r"[/\\]", path)[-1]).casefold()


def _is_record(path: str) -> bool:
    if not path.lower().endswith((".json", ".xml")) or not files.exists(path):
        return False
    with files.peek(path) as stream:
        return looks_like_iiif(stream) if path.lower().endswith(".json") else root_name(stream) == "mets"
