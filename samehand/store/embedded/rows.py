"""Flat files of short signatures and tokens, which a search maps into memory and scans without loading.

They only grow. The database says how many rows are committed, and a writer overwrites anything past that.
A page has one row for each of its regions, and its tokens belong to the first.
"""

import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from samehand.errors import ArchiveError
from samehand.handwriting.description import SHORT_LENGTH, Description
from samehand.handwriting.graphemes.tokens import LEVELS

# `ends` is where the row's tokens end in each level's file.
ROW = np.dtype([("page", "<i8"), ("ends", "<i8", len(LEVELS))])


def file_of(folder: Path, generation: int, part: str) -> Path:
    return folder / f"model-{generation}.{part}"


@dataclass(frozen=True)
class Rows:
    pages: NDArray[np.int64]  # (n,): keys
    ends: NDArray[np.int64]  # (n, levels)
    short: NDArray[np.int8]  # (n, 256)
    tokens: dict[str, NDArray[np.uint16]]

    @classmethod
    def open(cls, folder: Path, generation: int, count: int) -> Self:
        rows = _mapped(file_of(folder, generation, "rows"), ROW, count)
        short = _mapped(file_of(folder, generation, "short"), np.int8, count * SHORT_LENGTH)
        totals = rows["ends"][-1].tolist() if count else [0] * len(LEVELS)
        tokens = {
            level: _mapped(file_of(folder, generation, level), "<u2", total)
            for level, total in zip(LEVELS, totals, strict=True)
        }
        return cls(rows["page"], rows["ends"], short.reshape(count, SHORT_LENGTH), tokens)

    def firsts(self) -> NDArray[np.bool_]:
        """Marks each page's first row."""
        return np.diff(self.pages, prepend=-1) != 0

    def tokens_of(self, row: int) -> dict[str, NDArray[np.uint16]]:
        starts, ends = self.ends[row - 1].tolist() if row else [0] * len(LEVELS), self.ends[row].tolist()
        return {level: self.tokens[level][starts[at] : ends[at]].copy() for at, level in enumerate(LEVELS)}


def _mapped(path: Path, dtype: DTypeLike, count: int) -> NDArray[Any]:
    if not count:
        return np.frombuffer(b"", dtype)
    with path.open("rb") as file:
        size = count * np.dtype(dtype).itemsize
        if os.fstat(file.fileno()).st_size < size:
            raise ArchiveError(f"{path}: the file is cut short. Restore the archive from a whole copy.")
        return np.frombuffer(mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ), dtype)


def append_rows(folder: Path, generation: int, count: int, pages: Sequence[tuple[int, Description]]) -> list[int]:
    """Write after the first `count` rows. Returns each page's first row, and then the new count."""
    path = file_of(folder, generation, "rows")
    before = np.fromfile(path, ROW, 1, offset=(count - 1) * ROW.itemsize) if count else np.zeros(1, ROW)
    starts = before["ends"][0]
    regions = [len(description.short) for _, description in pages]
    lengths = [[len(description.tokens[level]) for level in LEVELS] for _, description in pages]
    rows = np.empty(sum(regions), ROW)
    rows["page"] = np.repeat([key for key, _ in pages], regions)
    rows["ends"] = np.repeat(starts + np.cumsum(lengths, axis=0), regions, axis=0)
    _write(path, count * ROW.itemsize, rows)
    _write(file_of(folder, generation, "short"), count * SHORT_LENGTH, np.concatenate([d.short for _, d in pages]))
    for level, start in zip(LEVELS, starts.tolist(), strict=True):
        stream = np.concatenate([description.tokens[level] for _, description in pages]).astype("<u2")
        _write(file_of(folder, generation, level), 2 * start, stream)
    return np.cumsum([count, *regions]).tolist()


def _write(path: Path, offset: int, values: NDArray[Any]) -> None:
    with path.open("r+b" if offset else "wb") as file:
        file.seek(offset)
        file.write(values.tobytes())
        file.flush()
        # On disk before the commit that points to it, or a power cut could leave pages without their rows.
        os.fsync(file.fileno())


def delete_rows(folder: Path, generation: int) -> None:
    for path in folder.glob(f"model-{generation}.*"):
        with suppress(PermissionError):  # Windows, while a reader has it mapped
            path.unlink(missing_ok=True)
