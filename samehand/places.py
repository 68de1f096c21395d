"""Where a page's scans lie. A page is its content: it can move, and be in several places at once."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from samehand.addresses import is_url
from samehand.page import Page

# A hidden file in each folder that a server keeps uploaded scans in.
UPLOADS_MARK = ".samehand-uploads"
# And one in each folder whose scans are loose: they are no volume, and each is its own.
LOOSE_MARK = ".samehand-loose"

Address = tuple[str, int]  # a source and a page number


@dataclass(frozen=True, kw_only=True)
class Place:
    """One scan of a page. The fields are named as in Page, which has those of its first place."""

    source: str
    page: int
    label: str = ""
    link: str = ""
    origin: dict[str, Any] = field(default_factory=dict)
    stamp: str = ""
    since: str = ""  # when the ingest that found the page here began
    sha256: str = ""
    fingerprint: str = ""
    pixels: int = 0  # width times height

    @property
    def address(self) -> Address:
        return self.source, self.page

    @property
    def file_name(self) -> str:
        return re.split(r"[/\\]", self.source)[-1]

    @property
    def name(self) -> str:
        """What a move leaves as it was."""
        return f"{self.file_name}#page={self.page}"

    @property
    def volume(self) -> str:
        return str(self.origin.get("volume", self.source))

    @property
    def size(self) -> int:
        """Bytes in the file, which its stamp holds. 0 for one that is not on a disk."""
        found = re.search(r"(?:^|\+)(\d+)-", self.stamp)
        return int(found[1]) if found else 0

    @property
    def grade(self) -> tuple[bool, int, int]:
        """Higher for the better scan of a sheet: one with text regions, then a master before its derivative."""
        return "layout" in self.origin, self.pixels, self.size

    @property
    def files(self) -> set[str]:
        """Those on a disk that the page is read from."""
        locations = self.origin.get("source"), self.origin.get("image")
        return {location for location in locations if location and not is_url(location)}

    def exists(self) -> bool:
        """A server is not asked. Bytes and arrays lie nowhere."""
        return bool(self.origin) and all(map(file_exists, self.files))


PLACE_FIELDS = tuple(each.name for each in fields(Place))


def file_exists(path: str) -> bool:
    """A member of a ZIP file is taken to be there while the ZIP file is."""
    if os.path.exists(path):
        return True
    while not os.path.exists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return os.path.isfile(path)


def first_place(page: Page) -> Place:
    return Place(**{name: getattr(page, name) for name in PLACE_FIELDS})


def places_of(page: Page) -> list[Place]:
    return [first_place(page), *(Place(**place) for place in page.other_places)]


def with_places(page: Page, places: Iterable[Place]) -> Page:
    """The best scan comes first, and among equals the one that was found first."""
    earliest = sorted(places, key=lambda place: (place.since, place.address))
    return _led_by(page, sorted(earliest, key=lambda place: place.grade, reverse=True))


def at_hand(page: Page) -> Page:
    """The page as it is shown: at the first of its places that still exists."""
    if not page.other_places or first_place(page).exists():
        return page
    places = places_of(page)
    at = next((at for at, place in enumerate(places) if place.exists()), 0)
    return _led_by(page, places[at:] + places[:at]) if at else page


def _led_by(page: Page, places: list[Place]) -> Page:
    first, *others = places
    volume = page.shelfmark or first.volume
    return replace(page, **vars(first), volume=volume, other_places=[dict(vars(place)) for place in others])
