"""The images that visitors search with, which are kept for a short while."""

import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import gettempdir, mkdtemp
from threading import Lock
from typing import IO

from cachetools import LRUCache
from filelock import FileLock

from samehand.addresses import is_url
from samehand.errors import InputError, NotFound, UsageError
from samehand.records import Region
from samehand.reports.exhibits import Exhibit
from samehand.search.queries import Query
from samehand.sources.kinds import CONTAINERS, HEAD_BYTES, kind_of
from samehand.sources.reading import PageSource
from samehand.sources.refusal import reading
from samehand.web import decoding

KEPT_MINUTES = 30  # after its last use
MAX_KEPT = 64
MAX_KEPT_BYTES = 2 * 2**30
MAX_TRACINGS = 3  # remembered for each query: the page, and the last passages boxed on it
FOLDER_PREFIX = "samehand-queries-"
IN_USE = ".lock"  # in a server's folder of queries, and held for as long as the server lives
ID = re.compile(r"(q[0-9a-f]{24})-(\d{1,6})")


@dataclass
class Upload:
    key: str
    name: str
    leaves: dict[int, PageSource]
    file: Path | None = None
    size: int = 0
    used: float = field(default_factory=time.monotonic)
    traced: LRUCache[tuple[int, Region | None], Query] = field(default_factory=lambda: LRUCache(MAX_TRACINGS))
    tracing: Lock = field(default_factory=Lock)

    def id_of(self, page: int) -> str:
        return f"{self.key}-{page}"

    def exhibit(self, page: int, region: Region | None) -> Exhibit:
        if page not in self.leaves:
            raise NotFound(f"{self.name}: it has no page {page}.")
        with self.tracing:
            query = self.traced.get((page, region)) or decoding.trace(self.name, self.leaves[page], region)
            self.traced[page, region] = query
        return Exhibit(query)


class Uploads:
    """Queries, under ids that cannot be guessed. When there are too many, the least recently used go early."""

    def __init__(self) -> None:
        clear_abandoned()
        self._folder = Path(mkdtemp(prefix=FOLDER_PREFIX)).resolve()
        self._in_use = FileLock(self._folder / IN_USE, thread_local=False)
        self._in_use.acquire()
        self._kept: dict[str, Upload] = {}
        self._lock = Lock()

    def close(self) -> None:
        self._in_use.release()
        shutil.rmtree(self._folder, ignore_errors=True)

    def add_file(self, name: str, stream: IO[bytes]) -> Upload:
        if kind_of_upload(name, stream) in CONTAINERS:
            raise InputError(f"{name}: a query is an image or a PDF. Give a manifest by its address.")
        key = _new_key()
        file = self._folder / key
        try:
            with file.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            leaves = decoding.leaves_of(name, str(file), trusted=True)
            return self._keep(Upload(key, name, leaves, file, file.stat().st_size))
        except BaseException:
            file.unlink(missing_ok=True)
            raise

    def add_address(self, url: str, *, trusted: bool) -> Upload:
        """An address from a visitor who is not `trusted` reaches public servers only."""
        url = web_address(url)
        return self._keep(Upload(_new_key(), url, decoding.leaves_of(url, url, trusted=trusted)))

    def find(self, id_: str) -> tuple[Upload, int] | None:
        """None if the id is not that of a query."""
        if not (found := ID.fullmatch(id_)):
            return None
        self.sweep()
        with self._lock:
            if (upload := self._kept.get(found[1])) is None:
                raise NotFound(f"This query has gone: queries are kept for {KEPT_MINUTES} minutes. Send it again.")
            upload.used = time.monotonic()
        return upload, int(found[2])

    def discard(self, upload: Upload) -> None:
        with self._lock:
            self._kept.pop(upload.key, None)
        if upload.file:
            upload.file.unlink(missing_ok=True)

    def sweep(self) -> None:
        with self._lock:
            newest_first = sorted(self._kept.values(), key=lambda upload: -upload.used)
        size = 0
        for place, upload in enumerate(newest_first):
            size += upload.size
            crowded = place >= MAX_KEPT or (place > 0 and size > MAX_KEPT_BYTES)
            if crowded or time.monotonic() - upload.used > 60 * KEPT_MINUTES:
                self.discard(upload)

    def _keep(self, upload: Upload) -> Upload:
        with self._lock:
            self._kept[upload.key] = upload
        self.sweep()
        return upload


def clear_abandoned() -> None:
    """Delete the queries of servers that were killed. A lock is let go when its process dies."""
    for folder in Path(gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if not folder.is_symlink() and any(folder.glob("q*")):  # an empty one may be about to be locked
                with FileLock(folder / IN_USE, blocking=False):
                    pass
                shutil.rmtree(folder)


def web_address(url: str) -> str:
    if not is_url(url := url.strip()):
        raise UsageError(f"{url!r} is not an http or https address. Send a file as an upload.")
    return url


def kind_of_upload(name: str, stream: IO[bytes]) -> str:
    with reading(name):
        kind = kind_of(stream.read(HEAD_BYTES))
    stream.seek(0)
    return kind


def _new_key() -> str:
    return "q" + secrets.token_hex(12)
