"""What visitors send: query images, which are kept for a short while, and scans to add to the archive."""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from threading import Lock
from typing import IO

from cachetools import LRUCache

from samehand.addresses import is_url
from samehand.errors import InputError, NotFound, UsageError
from samehand.records import Region
from samehand.reports.exhibits import Exhibit
from samehand.search.queries import Query, trace_listed, turn_to_read
from samehand.sources.documents import close_kept
from samehand.sources.kinds import CONTAINERS, HEAD_BYTES, kind_of
from samehand.sources.reading import PageSource, Unreadable, list_pages
from samehand.sources.refusal import reading

KEPT_MINUTES = 30  # after its last use
MAX_KEPT = 64
MAX_KEPT_BYTES = 2 * 2**30
MAX_TRACINGS = 3  # remembered for each query: the page, and the last passages boxed on it
MAX_LEAVES = 10_000
LONGEST_NAME = 200  # bytes; file systems take 255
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
            query = self.traced.get((page, region)) or self._trace(self.leaves[page], region)
            self.traced[page, region] = query
        return Exhibit(query)

    def _trace(self, leaf: PageSource, region: Region | None) -> Query:
        try:
            return trace_listed(self.name, leaf.page, leaf, region)
        except InputError as error:  # it must not tell where the server keeps its files
            raise InputError(str(error).replace(leaf.source, self.name)) from error


class Uploads:
    """Queries, under ids that cannot be guessed. When there are too many, the least recently used go early."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="samehand-queries-")
        self._kept: dict[str, Upload] = {}
        self._lock = Lock()

    def close(self) -> None:
        self._folder.cleanup()

    def add_file(self, name: str, stream: IO[bytes]) -> Upload:
        if _kind(name, stream) in CONTAINERS:
            raise InputError(f"{name}: a query is an image or a PDF. Give a manifest by its address.")
        key = _new_key()
        file = Path(self._folder.name, key)
        try:
            with file.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            return self._keep(Upload(key, name, _leaves(name, list_pages([file])), file, file.stat().st_size))
        except BaseException:
            file.unlink(missing_ok=True)
            raise

    def add_address(self, url: str, *, trusted: bool) -> Upload:
        """An address from a visitor who is not `trusted` reaches public servers only."""
        with turn_to_read(url := web_address(url)):
            return self._keep(Upload(_new_key(), url, _leaves(url, list_pages([url], named=trusted))))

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
        for source in {leaf.source for leaf in upload.leaves.values()}:
            close_kept(source)  # or its bytes would stay on the disk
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


def web_address(url: str) -> str:
    if not is_url(url := url.strip()):
        raise UsageError(f"{url!r} is not an http or https address. Send a file as an upload.")
    return url


def check_scan(name: str, stream: IO[bytes]) -> None:
    """An uploaded manifest, METS or ALTO file could name any file on the server, so none is taken."""
    if _kind(name, stream) in ("XML", "JSON"):
        raise InputError(f"{name}: give a manifest or METS file by its address, or in a ZIP file with its images.")


def keep_scan(folder: Path, name: str, stream: IO[bytes]) -> Path:
    """Save an upload under its own name, or nearly. No other file is ever replaced, and a repeat is saved once."""
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    stream.seek(0)
    plain = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1]).lstrip(". ") or "scan"
    path = folder / plain.encode(errors="replace")[-LONGEST_NAME:].decode(errors="ignore")
    with NamedTemporaryFile(dir=folder, prefix="._") as partial:
        shutil.copyfileobj(stream, partial)
        partial.flush()
        for choice in (path, path.with_stem(f"{path.stem}-{digest[:12]}")):
            try:
                os.link(partial.name, choice)  # fails rather than replace
                choice.chmod(0o644)  # workers may run as another user
                break
            except FileExistsError:
                with choice.open("rb") as other:
                    if hashlib.file_digest(other, "sha256").hexdigest() == digest:
                        break
    return choice


def _kind(name: str, stream: IO[bytes]) -> str:
    with reading(name):
        kind = kind_of(stream.read(HEAD_BYTES))
    stream.seek(0)
    return kind


def _new_key() -> str:
    return "q" + secrets.token_hex(12)


def _leaves(name: str, listed: Iterable[PageSource | Unreadable]) -> dict[int, PageSource]:
    leaves: dict[int, PageSource] = {}
    reason, first = "it holds no pages.", None
    for page in islice(listed, MAX_LEAVES + 1):
        if page.source != (first := first or page.source):
            raise InputError(f"{name}: this is a collection. Give the address of one of its manifests.")
        if isinstance(page, Unreadable):
            reason = page.reason
        else:
            leaves[page.page] = page
    if len(leaves) > MAX_LEAVES:
        raise InputError(f"{name}: it has more than {MAX_LEAVES:,} pages. Send only the page to search for.")
    if not leaves:
        raise InputError(f"{name}: {reason}")
    return leaves
