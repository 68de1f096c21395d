"""Flat files of short signatures, their inverted index and tokens, which a search maps into memory.

They only grow. The database has the committed length and the checksum of each, and a writer overwrites anything past
that. A page has one row for each of its regions, and its tokens belong to the first.
"""

import mmap
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from samehand.handwriting.description import SHORT_LENGTH, Description
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.store.embedded.postings import BLOCK, BLOCK_ROWS, inverted
from samehand.store.interface import Damaged

# `ends` is where the row's tokens end in each level's file.
ROW = np.dtype([("page", "<i8"), ("ends", "<i8", len(LEVELS))])
PARTS = ("rows", "short", *LEVELS, "postings")


class Extent(NamedTuple):
    length: int = 0  # in bytes
    checksum: int | None = 0  # None in the earlier format


Extents = dict[str, Extent]  # by part


def file_of(folder: Path, generation: int, part: str) -> Path:
    return folder / f"model-{generation}.{part}"


@dataclass(frozen=True)
class Rows:
    """Unchecked: `Checked.require` must pass before a compiled loop reads a part."""

    pages: NDArray[np.int64]  # (n,): keys
    ends: NDArray[np.int64]  # (n, levels)
    short: NDArray[np.int8]  # (n, 256)
    tokens: dict[str, NDArray[np.uint16]]
    blocks: NDArray[np.void]  # of `postings.BLOCK`

    @classmethod
    def open(cls, folder: Path, generation: int, extents: Extents) -> Self:
        def part(name: str, dtype: DTypeLike) -> NDArray[Any]:
            return np.frombuffer(mapped(file_of(folder, generation, name), extents[name].length), dtype)

        rows, tokens = part("rows", ROW), {level: part(level, "<u2") for level in LEVELS}
        short = part("short", np.int8).reshape(-1, SHORT_LENGTH)
        return cls(rows["page"], rows["ends"], short, tokens, part("postings", BLOCK))

    def firsts(self) -> NDArray[np.bool_]:
        """Marks each page's first row."""
        return np.diff(self.pages, prepend=-1) != 0

    def tokens_of(self, row: int) -> dict[str, NDArray[np.uint16]]:
        starts, ends = self.ends[row - 1].tolist() if row else [0] * len(LEVELS), self.ends[row].tolist()
        return {level: self.tokens[level][starts[at] : ends[at]].copy() for at, level in enumerate(LEVELS)}


class Checked:
    """What one process has found sound, so that it reads each byte for its checksum once."""

    def __init__(self) -> None:
        self._sound: dict[Path, tuple[Extent, os.stat_result]] = {}

    def require(self, path: Path, extent: Extent) -> None:
        if not extent.length:
            return
        status = require_length(path, extent.length)
        known, then = self._sound.get(path, (Extent(), status))
        overwritten = then.st_size == status.st_size and then.st_mtime_ns != status.st_mtime_ns
        if overwritten or known.length > extent.length:
            known = Extent()
        if known != extent:
            if zlib.crc32(mapped(path, extent.length)[known.length :], known.checksum or 0) != extent.checksum:
                raise Damaged(path.parent, path.name)
            self._sound[path] = extent, status


def require_length(path: Path, length: int) -> os.stat_result:
    """Reading a mapped file past its end would kill the process."""
    try:
        status = path.stat()
    except FileNotFoundError:
        raise Damaged(path.parent, path.name, "is missing") from None
    if status.st_size < length:
        raise Damaged(path.parent, path.name, "is cut short")
    return status


def mapped(path: Path, length: int) -> memoryview:
    if not length:
        return memoryview(b"")
    require_length(path, length)
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ))


def earlier_extents(folder: Path, generation: int, count: int) -> Extents:
    """The earlier format kept only the number of rows."""
    rows = np.frombuffer(mapped(file_of(folder, generation, "rows"), count * ROW.itemsize), ROW)
    ends = rows["ends"][-1].clip(0).tolist() if count else [0] * len(LEVELS)
    lengths = count * ROW.itemsize, count * SHORT_LENGTH, *(2 * end for end in ends), 0
    return {part: Extent(length, None) for part, length in zip(PARTS, lengths, strict=True)}


def append_rows(folder: Path, generation: int, extents: Extents, pages: Sequence[tuple[int, Description]]) -> list[int]:
    """Write after the extents, and extend them. Returns each page's first row, and then the new count."""
    count, starts = extents["rows"].length // ROW.itemsize, [extents[level].length // 2 for level in LEVELS]
    regions = [len(description.short) for _, description in pages]
    lengths = [[len(description.tokens[level]) for level in LEVELS] for _, description in pages]
    rows = np.empty(sum(regions), ROW)
    rows["page"] = np.repeat([key for key, _ in pages], regions)
    rows["ends"] = np.repeat(starts + np.cumsum(lengths, axis=0), regions, axis=0)
    streams = (np.concatenate([each.tokens[level] for _, each in pages]).astype("<u2") for level in LEVELS)
    short = np.concatenate([each.short for _, each in pages])
    for part, values in zip(PARTS[:-1], [rows, short, *streams], strict=True):
        extents[part] = _append(file_of(folder, generation, part), extents[part], values.tobytes())
    append_postings(folder, generation, extents)
    return np.cumsum([count, *regions]).tolist()


def append_postings(folder: Path, generation: int, extents: Extents) -> None:
    """For each full block of rows that has none."""
    size, path = BLOCK_ROWS * SHORT_LENGTH, file_of(folder, generation, "postings")
    for block in range(extents["postings"].length // BLOCK.itemsize, extents["short"].length // size):
        short = np.frombuffer(mapped(file_of(folder, generation, "short"), (block + 1) * size)[-size:], np.int8)
        extents["postings"] = _append(path, extents["postings"], inverted(short.reshape(BLOCK_ROWS, -1)))


def _append(path: Path, extent: Extent, data: bytes) -> Extent:
    if extent.length:
        require_length(path, extent.length)
    with path.open("r+b" if extent.length else "wb") as file:
        file.seek(extent.length)
        file.write(data)
        file.flush()
        # On disk before the commit that points to it, or a power cut could leave pages without their rows.
        os.fsync(file.fileno())
    return Extent(extent.length + len(data), zlib.crc32(data, extent.checksum or 0))


def delete_rows(folder: Path, generation: int) -> None:
    for path in folder.glob(f"model-{generation}.*"):
        with suppress(PermissionError):  # Windows, while a reader has it mapped
            path.unlink(missing_ok=True)
