"""What one running server holds, and how its requests reach pages."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Semaphore
from typing import Any, TypeVar, cast

from samehand.archive import Archive
from samehand.cores import cores
from samehand.recent import Recent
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


@dataclass
class Site:
    archive: Archive
    access: Access
    scans: Path  # where scans that are added through the page are kept
    uploads: Uploads = field(default_factory=Uploads)
    jobs: Jobs = field(default_factory=Jobs)
    pictures: Recent[bytes] = field(default_factory=lambda: Recent(PICTURE_CACHE_BYTES, len))
    drawing: Semaphore = field(default_factory=lambda: Semaphore(MOST_DRAWN_AT_ONCE))
    # More searches at once than cores would finish no sooner, and would take more memory.
    working: Semaphore = field(default_factory=lambda: Semaphore(max(2, cores())))

    def close(self) -> None:
        self.jobs.close()
        self.uploads.close()

    def picture(self, key: Hashable, draw: Callable[[], bytes]) -> bytes:
        """Encoded, and kept for the next visitor unless it is empty."""
        if (content := self.pictures.get(key)) is None:
            with self.drawing:
                content = draw()
            if content:
                self.pictures.add(key, content)
        return content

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
        return Exhibit(next(read_queries(self.archive.store, whole, region)))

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
