"""Writing the files that people ask for: exports, reports and the like."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from samehand.errors import SamehandError, UsageError
from samehand.records import Output

HEAD_BYTES = 1000


class FileKind(NamedTuple):
    name: str
    start: bytes  # a pattern for how ours begin, which tells them under any name
    suffixes: tuple[str, ...] = ()  # other files of the kind have one of these
    foreign: bytes = rb"\0"  # and nothing like this
    encoding: str = "utf-8"

    def fits(self, path: Path, head: bytes) -> bool:
        named = path.suffix.lower() in self.suffixes
        return bool(re.match(self.start, head, re.DOTALL) or (named and not re.search(self.foreign, head)))


# A table with other columns may be a catalogue.
CSV = FileKind(
    "a CSV export",
    rb"(\xef\xbb\xbf)?(query,query_page|source,page|volume,hand)[,\r\n]",
    (".csv",),
    rb"[,;|\t\0]",
    "utf-8-sig",
)
JSON_LINES = FileKind("a JSON Lines export", rb'\{"(id|query|volume)": ', (".jsonl", ".ndjson"))
MANIFEST = FileKind("an exported manifest", rb'\{"@context": "http://iiif.io/api/presentation/3/context.json", "id": ')
REPORT = FileKind("an HTML report", rb"<!doctype html>.*default-src 'none'; img-src data:;", (".html", ".htm"))
TEI = FileKind("exported TEI", rb"<\?xml .*<!-- Hands exported by samehand -->")
DASHBOARD = FileKind("a dashboard", rb'\{"id": "samehand-', (".ndjson",))


def check_output(output: Output | None, kind: FileKind) -> None:
    """Only an earlier file of the same kind is replaced: `--report scan.jpg` is a report with its name forgotten."""
    if not isinstance(output, str | os.PathLike):
        return
    path = Path(output)
    with _writing(path):
        if not path.parent.is_dir() or path.is_dir():
            raise UsageError(f"{path}: {kind.name} cannot be written there. Name a file in a folder that exists.")
        if not path.is_file():
            return
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    if head and not kind.fits(path, head):
        raise UsageError(f"{path}: this file exists, and is not {kind.name}. Give another name.")


@contextmanager
def whole_file(output: Output, kind: FileKind) -> Iterator[TextIO]:
    """An earlier file stays as it was until the new one is whole. A link, device or pipe is written through."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    check_output(output, kind)
    in_place = os.path.exists(output) and not os.path.isfile(output)
    target = Path(output if in_place else os.path.realpath(output))
    partial = target if in_place else Path(f"{target}.{os.getpid()}.part")
    try:
        with _writing(output):
            with partial.open("w", encoding=kind.encoding, errors="backslashreplace", newline="") as file:
                if not in_place and target.exists():
                    shutil.copymode(target, partial)
                yield file
            if not in_place:
                partial.replace(target)
    finally:
        if not in_place and os.path.exists(partial):
            partial.unlink()


@contextmanager
def _writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SamehandError(f"{path}: it cannot be written ({error.strerror}).") from error
