"""Writing the files that people ask for: exports, reports and the like."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from samehand.errors import SamehandError


@contextmanager
def whole_file(path: str | os.PathLike[str], encoding: str = "utf-8") -> Iterator[TextIO]:
    """An earlier file stays as it was until the new one is whole. A link, device or pipe is written through."""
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
