"""Taking pages, or some of their places, out of an archive."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from samehand.addresses import is_url
from samehand.errors import UsageError
from samehand.page import Page
from samehand.places import Address, Place, at_hand, places_of, with_places
from samehand.records import RemovedRecord
from samehand.sources.reading import locate
from samehand.store.filters import Filter, equal, inside
from samehand.store.interface import Store
from samehand.store.removed import remove_remembering

Found = list[tuple[Page, Place]]


def remove_pages(
    store: Store, sources: Sequence[str | os.PathLike[str]], where: Filter, *, dry_run: bool = False
) -> list[RemovedRecord]:
    """A path takes away places, and a page goes with its last. An id or a filter alone takes whole pages.

    The scans themselves are not touched, and need not exist any more.
    """
    if not sources and not where:
        raise UsageError("Say what to remove: files, folders, addresses or page ids, or a condition.")
    found, missing = [] if sources else _whole(store, where), []
    for given in (os.fspath(source) for source in sources):
        if not given.strip():
            raise UsageError("An empty path names nothing to remove.")
        if not (named := _named(store, given, where)):
            missing.append(RemovedRecord(source=given, page=None, status="missing"))
        found += named
    pages, taken = {page.id: page for page, _ in found}, defaultdict[str, dict[Address, Place]](dict)
    for page, place in found:
        taken[page.id][place.address] = place
    kept = {id_: rest for id_, page in pages.items() if (rest := _without(page, taken[id_])) is not page}
    records = []
    for id_ in pages:
        place = next(iter(taken[id_].values()))
        records.append(RemovedRecord(source=place.source, page=place.page or None, status="removed", id=id_))
        if id_ in kept:
            records[-1] |= {"status": "kept", "also_at": at_hand(kept[id_]).source}
    if not dry_run:
        store.update({id_: partial(_without, taken=taken[id_]) for id_ in kept})
        remove_remembering(store, [page for id_, page in pages.items() if id_ not in kept], keep_entries=False)
    return records + missing


def _without(page: Page, taken: dict[Address, Place]) -> Page:
    """The page itself if that would leave it nowhere, or take its only scan that still exists."""
    rest = [place for place in places_of(page) if place.address not in taken]
    stays = rest and (any(place.exists() for place in rest) or not any(place.exists() for place in taken.values()))
    return with_places(page, rest) if stays else page


def _whole(store: Store, where: Filter) -> Found:
    return [(page, place) for page in store.scan(where) for place in places_of(at_hand(page))]


def _named(store: Store, given: str, where: Filter) -> Found:
    """Of the spellings that the archive knows, only the one that is closest to what was typed counts."""
    if by_id := _whole(store, (equal("id", given), *where)):
        return by_id
    leaf = None if os.path.exists(given) else re.fullmatch(r"(.+)#page=(\d+)", given)
    path, number = (leaf[1], int(leaf[2])) if leaf else (given, None)

    def places(pages: Iterator[Page]) -> Iterator[tuple[Page, Place]]:
        return ((page, place) for page in pages for place in places_of(page) if number in (None, place.page))

    for spelling in _spellings(path):
        choices = (equal("source", spelling), inside(spelling))
        if known := [choice for choice in choices if store.find((choice,), limit=1)]:
            pages = (page for choice in known for page in store.scan((choice, *where)))
            return [(page, place) for page, place in places(pages) if _is_under(place.source, spelling)]
    if is_url(path):
        return []
    # It may have been ingested through a link, or its accents stored apart from their letters, as on a Mac.
    wanted, canonical = _canonical(locate(path)), cache(_canonical)
    return [(page, place) for page, place in places(store.scan(where)) if _is_under(canonical(place.source), wanted)]


def _spellings(path: str) -> list[str]:
    """As typed, then with more and more of it resolved: listing keeps the name of a link below what it was given."""
    if is_url(path) or path.startswith(("sha256:", "file://")):
        return [path, locate(path)]
    typed = Path(os.path.expanduser(path)).absolute()
    heads = [head for head in reversed(typed.parents) if ".." not in typed.relative_to(head).parts]
    resolved = (os.path.join(os.path.realpath(head), typed.relative_to(head)) for head in heads)
    return list(dict.fromkeys([*resolved, os.path.realpath(typed)]))


def _canonical(source: str) -> str:
    return source if is_url(source) else unicodedata.normalize("NFC", os.path.realpath(source))


def _is_under(source: str, root: str) -> bool:
    separator = "/" if is_url(root) else os.sep
    return source == root or source.startswith(root.rstrip(separator) + separator)
