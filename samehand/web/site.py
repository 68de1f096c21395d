"""What one running server holds, and how its requests reach pages."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any, TypeVar, cast

from samehand.archive import Archive
from samehand.cores import cores
from samehand.records import Region
from samehand.search.pages import Page
from samehand.search.queries import StoredQuery, read_queries
from samehand.web.access import Access
from samehand.web.exhibits import Exhibit, base_name
from samehand.web.jobs import Jobs
from samehand.web.uploads import NotFound, Uploads

Record = TypeVar("Record")

PICTURE_CACHE_BYTES = 64 * 2**20
MOST_DRAWN_AT_ONCE = 8  # each may take 100 MB
# The keys under which records give a place on the server's disk.
PLACES = frozenset({"source", "volume", "archive"})


class Pictures:
    """Encoded pictures, most recently used last."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, bytes] = OrderedDict()
        self._bytes, self._lock = 0, Lock()
        self.drawing = Semaphore(MOST_DRAWN_AT_ONCE)

    def get(self, key: Hashable, draw: Callable[[], bytes]) -> bytes:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        with self.drawing:
            content = draw()
        with self._lock:
            if content and key not in self._kept:
                self._kept[key] = content
                self._bytes += len(content)
            while self._bytes > PICTURE_CACHE_BYTES:
                self._bytes -= len(self._kept.popitem(last=False)[1])
        return content


@dataclass
class Site:
    archive: Archive
    access: Access
    scans: Path  # where scans that are added through the page are kept
    uploads: Uploads = field(default_factory=Uploads)
    jobs: Jobs = field(default_factory=Jobs)
    pictures: Pictures = field(default_factory=Pictures)
    # More searches at once than cores would finish no sooner, and would take more memory.
    working: Semaphore = field(default_factory=lambda: Semaphore(max(2, cores())))

    def close(self) -> None:
        self.jobs.close()
        self.uploads.close()

    def page(self, id_: str) -> Page:
        page = self.archive.store.pages([id_]).get(id_)
        if page is None or page.status != "indexed":
            raise NotFound("The archive has no such page. It may have been removed.")
        return page

    def exhibit(self, id_: str, region: Region | None = None) -> Exhibit:
        """A page of the archive or of an uploaded query. No request ever names a path."""
        if found := self.uploads.find(id_):
            return found[0].exhibit(found[1], region)
        page = self.page(id_)
        whole = next(read_queries(self.archive.store, StoredQuery(page.id)))
        whole = replace(whole, name=base_name(page.source)) if self.access.read_only else whole
        return Exhibit.of(next(read_queries(self.archive.store, whole, region)))

    def shown(self, record: Record) -> Record:
        """A public catalogue does not tell its visitors how the server's disk is laid out."""
        return cast(Record, _without_folders(record)) if self.access.read_only else record


def _without_folders(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: base_name(item)
        if key in PLACES and isinstance(item, str) and Path(item).is_absolute()
        else _without_folders(item)
        for key, item in value.items()
    }
