"""Recognising scans that the archive has under another path, for the cost of hashing them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from samehand.errors import InputError
from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.places import Place, places_of
from samehand.sources.files import open_file
from samehand.sources.reading import PageSource
from samehand.sources.refusal import reading
from samehand.sources.scan import fingerprint
from samehand.store.filters import Clause, equal
from samehand.store.interface import Store
from samehand.store.places import hint_term, with_terms

# What makes the same file give another page.
CUTTING = ("region", "rotation")


def is_current(page: Page) -> bool:
    return page.ink_version == INK_VERSION and page.status != "failed"


@dataclass
class Moves:
    """Whatever is not recognised here is read by a worker, which looks for its content before it traces."""

    store: Store
    # Uncompressed masters all have one size. Hashing more of them would only have each file read twice.
    fruitless: set[str] = field(default_factory=set)

    def recognise(self, places: Sequence[Place]) -> dict[int, tuple[Page, Place]]:
        """By their positions, the places whose scans are known: each with its page, and with its digests filled in."""
        hints = self._held({hint_term(place) for place in places} - self.fruitless)
        likely = {at: place for at, place in enumerate(places) if hint_term(place) in hints}
        on_disk = {at: PageSource.from_json(place.origin) for at, place in likely.items() if place.size}
        files = list(dict.fromkeys(source.location for source in on_disk.values()))
        sha256 = dict(zip(files, each_in_order(_sha256, files), strict=True))
        keys = {at: fingerprint(sha256[source.location], source.part) for at, source in on_disk.items()}
        # The address of a remote image stands for its bytes, as it does when nothing has moved.
        remote = {at: hint_term(place) for at, place in likely.items() if not place.size}
        known = defaultdict(list)
        pages = with_terms(self.store, [*equal("fingerprint", *keys.values()).terms, *remote.values()]).values()
        for page in sorted(filter(is_current, pages), key=lambda page: (page.added, page.id)):
            for place in places_of(page):
                known[place.fingerprint].append((page, place))
                if not place.size:
                    known[hint_term(place)].append((page, place))
        found = {}
        for at, key in (keys | remote).items():
            for page, old in known[key]:
                if _is_read_alike(old, new := places[at]):
                    found[at] = page, replace(new, sha256=old.sha256, fingerprint=old.fingerprint, pixels=old.pixels)
                    break
        self.fruitless |= hints - {hint_term(places[at]) for at in found}
        return found

    def _held(self, hints: set[str]) -> set[str]:
        """Those that some page has, without reading all the pages that share one."""
        held: set[str] = set()
        while wanted := hints - held:
            pages = self.store.find((Clause(terms=tuple(wanted)),), limit=(limit := 2 * len(hints)))
            found = wanted.intersection(_hints(pages))
            held |= found
            if len(pages) < limit or not found:
                break
        return held


def _hints(pages: Iterable[Page]) -> set[str]:
    return {hint_term(place) for page in pages for place in places_of(page)}


def _sha256(path: str) -> str:
    try:
        with reading(path), open_file(path) as stream:
            return str(hashlib.file_digest(stream, "sha256").hexdigest())  # type: ignore[call-overload]
    except InputError:  # the worker will say why
        return ""


def _is_read_alike(old: Place, new: Place) -> bool:
    """Text regions are taken to be the same if their file has kept its size and time."""

    def manner(place: Place) -> list[object]:
        layout = "layout" in place.origin and (re.findall(r"\+(\d+-\w+)$", place.stamp) or place.stamp)
        return [layout, *map(place.origin.get, CUTTING)]

    same_part = bool(new.size) or PageSource.from_json(old.origin).part == PageSource.from_json(new.origin).part
    return same_part and manner(old) == manner(new)
