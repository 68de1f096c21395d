"""What one running server holds, and how its requests reach pages."""

import os
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any, TypeVar, cast

from cachetools import LRUCache

from samehand.archive import Archive
from samehand.errors import UsageError
from samehand.parallel import cores
from samehand.records import Region
from samehand.reports.exhibits import Exhibit
from samehand.reports.names import base_name
from samehand.search.known_hands import HandQuery
from samehand.search.queries import Query, read_queries
from samehand.web.access import Access
from samehand.web.jobs import Jobs
from samehand.web.uploads import Uploads

Record = TypeVar("Record")

PICTURE_CACHE_BYTES = 64 * 2**20
MAX_DRAWN_AT_ONCE = 8  # each may take 100 MB


@dataclass
class Site:
    archive: Archive
    access: Access
    scans: Path  # where scans that are added through the page are kept
    uploads: Uploads = field(default_factory=Uploads)
    jobs: Jobs = field(init=False)
    pictures: LRUCache[Hashable, bytes] = field(default_factory=lambda: LRUCache(PICTURE_CACHE_BYTES, len))
    pictures_lock: Lock = field(default_factory=Lock)
    drawing: Semaphore = field(default_factory=lambda: Semaphore(MAX_DRAWN_AT_ONCE))
    # More searches at once than cores would finish no sooner, and would take more memory.
    working: Semaphore = field(default_factory=lambda: Semaphore(max(2, cores())))

    def __post_init__(self) -> None:
        # Several archives may share an uploads folder, unless it is in one of them.
        location = self.archive.location
        own = "" if self.scans.parent == Path(location) else f"-{zlib.crc32(os.fsencode(location)):08x}"
        self.jobs = Jobs(self.archive, self.scans, self.scans / f".jobs{own}")

    def close(self) -> None:
        self.jobs.close()
        self.uploads.close()

    def picture(self, key: Hashable, draw: Callable[[], bytes]) -> bytes:
        """Encoded, and kept for the next visitor unless it is empty."""
        with self.pictures_lock:
            content = self.pictures.get(key)
        if content is None:
            with self.drawing:
                content = draw()
            if content:
                with self.pictures_lock:
                    self.pictures[key] = content
        return content

    def exhibit(self, id_: str, region: Region | None = None) -> Exhibit:
        """A page of the archive or of an uploaded query. No request ever names a path."""
        if found := self.uploads.find(id_):
            return found[0].exhibit(found[1], region)
        whole = self.archive.exhibit(id_).query
        whole = replace(whole, name=base_name(whole.name)) if self.access.read_only else whole
        return Exhibit(next(read_queries(None, whole, region)))

    def query(self, id_: str, region: Region | None) -> Query | HandQuery:
        """A page, or a group that stands for its pages."""
        return HandQuery(id_) if not region and self.has_group(id_) else self.exhibit(id_, region).query

    def has_group(self, id_: str) -> bool:
        return bool(id_.strip() and self.archive.pages(where={"group": id_}, limit=1)["total"])

    def conditions(self, where: list[str] | None) -> list[str]:
        """By asking how many pages pass, again and again, a visitor could spell out the server's folders."""
        if self.access.read_only and self.archive.names_a_path(where or ()):
            raise UsageError("On this server a condition cannot name a folder or a path.")
        return where or []

    def shown(self, record: Record) -> Record:
        """A public catalogue does not tell its visitors how the server's disk is laid out."""
        return cast(Record, _without_folders(record)) if self.access.read_only else record


def _without_folders(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    return base_name(value) if isinstance(value, str) and os.path.isabs(value) else value
