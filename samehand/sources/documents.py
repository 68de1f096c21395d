"""Open a file of pages, and keep the latest ones open: a long PDF is parsed and hashed once, not once a page."""

import atexit
import hashlib
import os
import threading
from collections.abc import Callable
from functools import cached_property
from typing import IO, TYPE_CHECKING

from samehand.sources.kinds import CONTAINERS, HEAD_BYTES, NOT_AN_IMAGE, NotPages, kind_of
from samehand.sources.refusal import Refusal

if TYPE_CHECKING:
    from samehand.sources.pdf import Pdf
    from samehand.sources.pixels import Decoded, View
    from samehand.sources.tiff import Tiff

KEPT_OPEN = 2

_lock = threading.RLock()  # one for all files, as PDFium requires
_kept: dict[tuple[str, str], "Document"] = {}


class Document:
    """An image, TIFF or PDF. It owns the stream."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._pdf: Pdf | None = None
        self._tiff: Tiff | None = None
        self.pages = 1
        try:
            stream.seek(0)
            self.kind = kind_of(stream.read(HEAD_BYTES))
            if self.kind in CONTAINERS:
                raise NotPages(NOT_AN_IMAGE)
            if self.kind == "PDF":
                from samehand.sources import pdf

                with _lock:
                    self._pdf = pdf.Pdf(stream)
                self.pages = self._pdf.pages
            elif self.kind == "TIFF":
                from samehand.sources import tiff

                self._tiff = tiff.Tiff(stream)
                self.pages = self._tiff.pages
        except BaseException:
            stream.close()
            raise

    @property
    def is_volume(self) -> bool:
        return self.kind == "PDF" or self.pages > 1

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        self._stream.seek(0)
        while block := self._stream.read(1 << 17):
            digest.update(block)
        return digest.hexdigest()

    def decode(self, page: int, view: "View") -> "Decoded":
        if not 1 <= page <= self.pages:
            raise Refusal(f"there is no page {page}: the file has {self.pages}.")
        if self._pdf:
            with _lock:
                return self._pdf.decode(page, view)
        if self._tiff:
            return self._tiff.decode(page, view)
        from samehand.sources.images import decode_image

        return decode_image(self._stream, view)

    def close(self) -> None:
        if self._pdf:
            with _lock:
                self._pdf.close()
        self._stream.close()


def decode_kept(
    location: str, stamp: str, opener: Callable[[], IO[bytes]], page: int, view: "View"
) -> tuple["Decoded", str]:
    """One page of a long file, and the file's hash."""
    with _lock:
        document = _kept.pop((location, stamp), None) or Document(opener())
        _kept[location, stamp] = document
        # Registered last, so that it runs before pypdfium2's own hook, which complains of open documents.
        atexit.unregister(close_kept)
        atexit.register(close_kept)
        if len(_kept) > KEPT_OPEN:
            _kept.pop(next(iter(_kept))).close()
        return document.decode(page, view), document.sha256


def close_kept(location: str | None = None) -> None:
    """Let go of one file, or of all."""
    with _lock:
        for key in [key for key in _kept if location in (None, key[0])]:
            _kept.pop(key).close()


def _forget() -> None:
    """A forked child shares its parent's positions in open files, so it opens its own."""
    global _lock
    _lock = threading.RLock()
    _kept.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
