"""Where the scans and catalogues that people add are kept: in the uploads folder, under their own names."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from samehand.errors import InputError
from samehand.places import LOOSE_MARK, UPLOADS_MARK
from samehand.sources.folders import PAGES_SUFFIX, is_clutter, is_named_as_image
from samehand.web import decoding
from samehand.web.uploads import kind_of_upload

LONGEST_NAME = 200  # bytes; file systems take 255
MAX_DEPTH = 8  # of the folders that a scan is sent in
# Names that Windows takes for devices, with any ending.
DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)


def is_named_as_scan(name: str) -> bool:
    """Catalogues, checksums and notes travel in folders of scans."""
    name = _parts(name)[-1]
    return not is_clutter(name) and bool(is_named_as_image(name) or PAGES_SUFFIX.search(name))


def check_scan(name: str, stream: IO[bytes]) -> None:
    """An uploaded manifest, METS or ALTO file could name any file on the server, so none is taken."""
    if kind_of_upload(name, stream) in ("XML", "JSON"):
        raise InputError(f"{name}: give a manifest or METS file by its address, or in a ZIP file with its images.")


def keep_scan(
    uploads: Path,
    name: str,
    stream: IO[bytes],
    *,
    volume: str = "",
    folders: bool = False,
    is_unread: Callable[[Path], bool] = lambda _: False,
) -> Path:
    """A repeat is saved once. No file is replaced, but one that the archive could read nothing of.

    With `folders`, those in the name are kept, since a catalogue may give them. Without a `volume` the scan is loose.
    """
    *above, file = map(safe_name, _parts(name)[-MAX_DEPTH if folders else -1 :])
    folder = uploads.joinpath(*(["volumes", safe_name(volume)] if volume else ["loose"] if above else []), *above)
    with _received(uploads, stream) as partial:
        decoding.try_listing(name, str(partial))
        digest = _digest(partial)
        for path in [folder / file] if volume else [folder / file, uploads / "loose" / digest[:12] / file]:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not volume:
                (path.parent / LOOSE_MARK).touch()
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                if path.is_file() and _digest(path) == digest:
                    return path
                if not is_unread(path):
                    continue
            return partial.replace(path)
    raise InputError(f"{name}: {volume or folder} has another scan of this name. Rename the one or the other.")


def keep_catalogue(uploads: Path, name: str, stream: IO[bytes]) -> Path:
    """Two files of one name are two catalogues. As one, the second would clear the entries that the first gave."""
    with _received(uploads, stream) as partial:
        (folder := uploads / ".catalogues" / _digest(partial)[:12]).mkdir(parents=True, exist_ok=True)
        return partial.replace(folder / safe_name(name))


@contextmanager
def _received(uploads: Path, stream: IO[bytes]) -> Iterator[Path]:
    uploads.mkdir(parents=True, exist_ok=True)
    if not (mark := uploads / UPLOADS_MARK).exists():
        mark.write_bytes(os.fsencode(uploads))
    handle, partial = mkstemp(dir=uploads.resolve(), prefix="._")
    try:
        with open(handle, "wb") as copy:
            shutil.copyfileobj(stream, copy)
        os.chmod(partial, 0o644)  # workers may run as another user
        yield Path(partial)
    finally:
        Path(partial).unlink(missing_ok=True)


def safe_name(name: str) -> str:
    """One that every system takes, and that is not hidden."""
    plain = re.sub(r'[\x00-\x1f<>:"|?*/\\]', "_", name)
    plain = plain.encode(errors="replace")[-LONGEST_NAME:].decode(errors="ignore").strip(". ") or "scan"
    return f"_{plain}" if DEVICE.match(plain) else plain


def _parts(name: str) -> list[str]:
    return re.split(r"[/\\]", name)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
