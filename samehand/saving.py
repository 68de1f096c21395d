"""Writing the files that people ask for: exports, reports and the like."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from samehand.errors import SamehandError, UsageError
from samehand.records import Output


def check_report_path(output: Output | None) -> None:
    """Before the work is done. `--report scan.jpg`, with the report's name forgotten, must not destroy the scan."""
    if not isinstance(output, str | os.PathLike):
        return
    path = Path(output)
    if not path.parent.is_dir() or path.is_dir():
        raise UsageError(f"{path}: a report cannot be written there. Name a file in a folder that exists.")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: this file exists and is not HTML. Give the report a name that ends in .html.")


@contextmanager
def whole_file(path: Output, encoding: str = "utf-8") -> Iterator[TextIO]:
    """An earlier file stays as it was until the new one is whole. A link, device or pipe is written through."""
    if not isinstance(path, str | os.PathLike):
        yield path
        return
    in_place = os.path.exists(path) and not os.path.isfile(path)
    target = Path(path if in_place else os.path.realpath(path))
    partial = target if in_place else Path(f"{target}.{os.getpid()}.part")
    try:
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            if not in_place and target.exists():
                shutil.copymode(target, partial)
            yield file
        if not in_place:
            partial.replace(target)
    except OSError as error:
        raise SamehandError(f"{path}: it cannot be written ({error.strerror}).") from error
    finally:
        if not in_place and os.path.exists(partial):
            partial.unlink()
