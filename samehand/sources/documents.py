"""Open a file of pages, and keep the latest ones open: a long PDF is parsed and hashed once, not once a page."""

import atexit
import hashlib
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import IO, TYPE_CHECKING

from cachetools import LRUCache, cached

from samehand.sources.kinds import CONTAINERS, HEAD_BYTES, NOT_AN_IMAGE, NotPages, kind_of
from samehand.sources.refusal import Refusal
from samehand.sources.zips import open_zip

if TYPE_CHECKING:
    from samehand.sources.pdf import Pdf
    from samehand.sources.pixels import Decoded, View
    from samehand.sources.tiff import Tiff

KEPT_OPEN = 2

_kept: "LRUCache[tuple[str, str, int], Document]" = LRUCache(KEPT_OPEN)
_kept_lock = threading.Condition()  # never held while a file is opened or downloaded


class Document:
    """An image, TIFF or PDF. It owns the stream, and closes it at the latest when its last reader lets go."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._lock = threading.Lock()
        self._sha256 = ""
        self._book: Pdf | Tiff | None = None
        self.lost: set[int] = set()  # the pages of a TIFF that was cut short
        with ExitStack() as resources:
            resources.enter_context(stream).seek(0)
            self.kind = kind_of(stream.read(HEAD_BYTES))
            if self.kind in CONTAINERS:
                raise NotPages(NOT_AN_IMAGE)
            if self.kind == "PDF":
                from samehand.sources import pdf

                self._book = resources.enter_context(closing(pdf.Pdf(stream)))
            elif self.kind == "TIFF":
                from samehand.sources import tiff

                self._book = book = tiff.Tiff(stream)
                self.lost = book.lost
            self._release = weakref.finalize(self, resources.pop_all().close)
        self.pages = self._book.pages if self._book else 1

    @property
    def is_volume(self) -> bool:
        return self.kind == "PDF" or self.pages > 1

    @property
    def sha256(self) -> str:
        with self._lock:
            if not self._sha256:
                digest = hashlib.sha256()
                self._stream.seek(0)
                while block := self._stream.read(1 << 17):
                    digest.update(block)
                self._sha256 = digest.hexdigest()
        return self._sha256

    def decode(self, page: int, view: "View") -> "Decoded":
        from samehand.sources.images import decode_image

        if not 1 <= page <= self.pages:
            raise Refusal(f"there is no page {page}: the file has {self.pages}.")
        with self._lock:
            return self._book.decode(page, view) if self._book else decode_image(self._stream, view)

    def close(self) -> None:
        with self._lock:
            self._release()


# Keyed by process too: a forked child would share its parent's position in the file.
@cached(_kept, key=lambda location, stamp, opener: (location, stamp, os.getpid()), condition=_kept_lock)
def open_kept(location: str, stamp: str, opener: Callable[[], IO[bytes]]) -> Document:
    """A long file, which the caller leaves open. Only the threads that want this same file wait for it."""
    document = Document(opener())
    # Registered last, so that it runs before pypdfium2's own hook, which complains of open documents.
    atexit.unregister(close_kept)
    atexit.register(close_kept)
    return document


def close_kept(location: str | None = None) -> None:
    """Let go of one file, or of all: Windows deletes no file that is open."""
    with _kept_lock:
        documents = [_kept.pop(key) for key in list(_kept) if location in (None, key[0])]
    for document in documents:
        document.close()
    open_zip.cache_clear()
