"""What a model makes of a page."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from samehand.errors import ArchiveError
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.handwriting.vectors import pool_signatures, quantise

SHORT_LENGTH = 256
_MARK = b"shd\x03"
_HEADER = struct.Struct("<d5i")


@dataclass(frozen=True, eq=False)
class Description:
    """Row 0 of the arrays is the whole page. A page with several hands has a further row for each of them."""

    tokens: dict[str, NDArray[np.uint16]]  # by level
    regions: NDArray[np.int32]  # (rows, 4): x, y, width, height on the page
    pooled: NDArray[np.int8]  # (rows, thousands): adaptation leaves it as it is
    short: NDArray[np.int8]  # (rows, SHORT_LENGTH): finds candidates by dot product
    lengths: NDArray[np.float32]  # (rows,): of the signatures before they are made unit, which is slow to work out
    amount: float  # of writing, as in `Outlines.amount`

    def to_bytes(self) -> bytes:
        streams = [self.tokens[level].astype("<u2") for level in LEVELS]
        header = _HEADER.pack(self.amount, *self.pooled.shape, *map(len, streams))
        arrays = [self.regions.astype("<i4"), self.lengths.astype("<f4"), *streams, self.pooled, self.short]
        content = header + b"".join(array.tobytes() for array in arrays)
        return _MARK + _checksum(content) + content

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Those of archive format 2 have no mark and no checksum."""
        if data.startswith(_MARK):
            data = data[8:] if data[4:8] == _checksum(data[8:]) else b""
        amount, rows, width, *counts = _HEADER.unpack_from(data.ljust(_HEADER.size))
        offset, end = _HEADER.size, _HEADER.size + rows * (20 + width + SHORT_LENGTH) + 2 * sum(counts)
        if not (0 <= amount < np.inf and min(rows, width) > 0 and min(counts) >= 0 and end == len(data)):
            raise ArchiveError("A page's description is damaged.")

        def take(kind: str, count: int) -> NDArray[Any]:
            nonlocal offset
            array = np.frombuffer(data, kind, count, offset)
            offset += array.nbytes
            return array

        regions, lengths = take("<i4", rows * 4).reshape(rows, 4), take("<f4", rows)
        tokens = {level: take("<u2", count) for level, count in zip(LEVELS, counts, strict=True)}
        pooled = take("i1", rows * width).reshape(rows, width)
        short = take("i1", rows * SHORT_LENGTH).reshape(rows, SHORT_LENGTH)
        return cls(tokens, regions, pooled, short, lengths, amount)


def pooled_short(descriptions: Sequence[Description]) -> NDArray[np.int8]:
    """One short signature for the whole of several pages."""
    shorts, amounts = np.stack([each.short[0] for each in descriptions]), [each.amount for each in descriptions]
    return quantise(pool_signatures(shorts, amounts))


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
