"""Files and folders by path, on disk or inside ZIP files: `/scans/box.zip/letters/1.jpg` is a path like any other."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from urllib.parse import unquote

from samehand.addresses import is_url
from samehand.sources.kinds import HEAD_BYTES
from samehand.sources.refusal import Refusal
from samehand.sources.zips import Zip, open_zip


def locate(given: str | os.PathLike[str]) -> str:
    """The one spelling of a path or URL under which its pages are stored. A link to a file keeps its own name."""
    location = os.fspath(given)
    if is_url(location):
        return location.strip()
    if location.lower().startswith("file://"):
        location = unquote(path_in_url(location))
    location = os.path.expanduser(location)
    if os.path.isdir(location):
        return os.path.realpath(location)
    folder, name = os.path.split(location)
    return os.path.join(os.path.realpath(folder), name)


def path_in_url(url: str) -> str:
    """The path in a `file:` URL, still quoted: `C:/a` in `file:///C:/a`, and `//server/a` in `file://server/a`."""
    path = url[len("file:") :].replace("\\", "/")
    return re.sub(r"(?i)^(?://localhost(?=/)|//(?=/))?(?:/*(?=[a-z]:/))?", "", path)


def mark(path: str) -> str:
    """Changes when the file does, and costs no reading of it."""
    try:
        status = os.stat(path)
    except (NotADirectoryError, FileNotFoundError):
        packed, name = enclosing_zip(path)
        return packed.mark(name)
    if not stat.S_ISREG(status.st_mode):
        raise Refusal("not a regular file.")
    return f"{status.st_size}-{status.st_mtime_ns}"


def exists(path: str) -> bool:
    try:
        mark(path)
    except (OSError, ValueError, Refusal):
        return False
    return True


def open_file(path: str) -> IO[bytes]:
    """A stream that can seek. The caller closes it."""
    if os.path.isfile(path):
        return open(path, "rb")
    packed, name = enclosing_zip(path)
    return packed.unpack(name)


@contextmanager
def peek(path: str) -> Iterator[IO[bytes]]:
    """A stream for reading from the start, which in a ZIP unpacks no more than is read."""
    if os.path.isfile(path):
        stream: IO[bytes] = open(path, "rb", buffering=0)  # noqa: SIM115
    else:
        packed, name = enclosing_zip(path)
        stream = packed.open(name)
    with stream:
        yield stream


def head(path: str) -> bytes:
    with peek(path) as stream:
        return stream.read(HEAD_BYTES)


def children(folder: str) -> tuple[list[str], list[str]]:
    """The names of a folder's files and of its folders, in natural order."""
    if os.path.isdir(folder):
        files: list[str] = []
        folders: list[str] = []
        with os.scandir(folder) as entries:
            for entry in entries:
                is_folder = os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()
                (folders if is_folder else files).append(entry.name)
    else:
        packed, name = enclosing_zip(os.path.join(folder, ""))
        files, folders = packed.children(name)
    return sorted(files, key=natural_order), sorted(folders, key=natural_order)


def natural_order(name: str) -> tuple[str, str]:
    """Page 2 comes before page 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def enclosing_zip(path: str) -> tuple[Zip, str]:
    """The innermost ZIP that a path leads into, and the name within it."""
    outer = os.path.dirname(path)
    while not os.path.exists(outer) and outer != os.path.dirname(outer):
        outer = os.path.dirname(outer)
    if not os.path.isfile(outer):
        raise FileNotFoundError(path)
    return open_zip(outer, mark(outer), os.getpid()).descend(path[len(outer) + 1 :].replace(os.sep, "/"))
