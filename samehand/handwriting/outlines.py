"""A page's outlines: all that is kept of a scan, and all that later steps need."""

import struct
import zlib
from dataclasses import dataclass, replace
from itertools import pairwise
from types import ModuleType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.errors import ArchiveError

# Outline length in writing sizes. A word has about 25 and a line about 200.
MIN_WRITING = 40.0
# In pixels. Nothing smaller can be read.
SMALLEST_SIZE = 5.0

_HEADER = struct.Struct("<3i8d")


@dataclass(frozen=True, eq=False)
class Outlines:
    """Closed, 8-connected, unsmoothed pixel chains in the traced frame: upright, with writing of a workable size.

    Outline i is `points[starts[i]:starts[i + 1]]`. Holes directly follow their outer outline, and together they
    make a component.
    """

    points: NDArray[np.int16]  # (n, 2): x, y
    starts: NDArray[np.int32]  # (m + 1,)
    holes: NDArray[np.bool_]  # (m,)
    size: float  # the writing size, in traced pixels
    skew: float  # of the lines, in radians, clockwise; `points` are not corrected for it
    to_page: NDArray[np.float64]  # (2, 3): from the traced frame to pixels of the page
    width: int  # of the page
    height: int

    @classmethod
    def none(cls, width: int, height: int) -> Self:
        """Those of a page without writing."""
        points, starts, holes = np.zeros((0, 2), np.int16), np.zeros(1, np.int32), np.zeros(0, bool)
        return cls(points, starts, holes, SMALLEST_SIZE, 0.0, np.eye(2, 3), width, height)

    def __len__(self) -> int:
        return len(self.holes)

    @property
    def amount(self) -> float:
        """How much writing there is: the length of all outlines, in writing sizes."""
        return len(self.points) / self.size

    @property
    def size_on_page(self) -> float:
        return float(self.size * abs(np.linalg.det(self.to_page[:, :2])) ** 0.5)

    def lengths(self) -> NDArray[np.int32]:
        return np.diff(self.starts)

    def components(self) -> NDArray[np.intp]:
        """For each outline, the index of its component's outer outline."""
        return np.maximum.accumulate(np.where(self.holes, 0, np.arange(len(self))))

    def boxes(self) -> NDArray[np.int32]:
        """(m, 4): x, y, width and height of each outline, in the traced frame."""
        return _chains().boxes(_packed(self.points), self.starts)

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """The outlines marked in `keep`. Holes go with their outer outline."""
        kept = np.flatnonzero(keep & keep[self.components()])
        points = _chains().gather(_packed(self.points), self.starts, kept)
        return replace(self, points=points, starts=starts_of(self.lengths()[kept]), holes=self.holes[kept])

    def within(self, region: tuple[int, int, int, int]) -> Self:
        """The components whose middle lies in a region of the page: x, y, width, height."""
        boxes = self.page_boxes(self.boxes())[self.components()]
        offset = boxes[:, :2] + boxes[:, 2:] / 2 - region[:2]
        return self.select(np.logical_and.reduce((offset >= 0) & (offset < region[2:]), axis=1))

    def page_boxes(self, boxes: NDArray[np.int32]) -> NDArray[np.int32]:
        """Boxes of the traced frame, in pixels of the page."""
        corner, opposite = self._on_page(boxes[:, :2] - 0.5), self._on_page(boxes[:, :2] + boxes[:, 2:] - 0.5)
        return np.hstack([np.minimum(corner, opposite) + 0.5, abs(opposite - corner)]).round().astype(np.int32)

    def extent(self) -> NDArray[np.int32]:
        """The box round all the outlines, in pixels of the page."""
        boxes = self.boxes()
        low, high = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
        return self.page_boxes(np.array([[*low, *(high - low)]], np.int32))[0]

    def polygons(self) -> list[NDArray[np.float32]]:
        """Each outline in pixels of the page. Fill them by the even-odd rule."""
        points = self._on_page(self.points)
        return [points[start:end] for start, end in pairwise(self.starts)]

    def _on_page(self, points: NDArray[np.number]) -> NDArray[np.float32]:
        return (points @ self.to_page[:, :2].T + self.to_page[:, 2]).astype(np.float32)

    def to_bytes(self) -> bytes:
        """About two bits a point: chain codes, Huffman-coded."""
        packed = _packed(self.points)
        streams, counts = _chains().to_streams(packed, self.starts)
        table = np.column_stack([2 * self.lengths() + self.holes, np.diff(packed[self.starts[:-1]], prepend=0)])
        # The table's bytes differ in kind from column to column, so each column gets a code of its own.
        columns = table.astype("<i4").view(np.uint8).T
        pairs = (stream[:count] for stream, count in zip(streams, counts, strict=True))
        header = _HEADER.pack(len(self), self.width, self.height, self.size, self.skew, *self.to_page.flat)
        return header + _deflated([counts.astype("<i4"), *columns, *pairs])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        count, width, height, size, skew, *to_page = _HEADER.unpack_from(data)
        body = zlib.decompress(data[_HEADER.size :])
        counts = np.frombuffer(body, "<i4", _chains().STREAMS)
        columns, pairs = np.split(np.frombuffer(body, np.uint8, offset=counts.nbytes), [8 * count])
        lengths, moves = columns.reshape(8, count).T.copy().view("<i4").T
        if not len(pairs) == counts.sum() == (lengths >> 2).sum():  # the compiled loop checks no bounds
            raise ArchiveError("A page's stored outlines are damaged. Ingest the scans into a new archive.")
        starts = starts_of(lengths >> 1)
        points = _chains().from_streams(pairs, counts, moves.cumsum(dtype=np.int32), starts)
        return cls(points, starts, lengths & 1 == 1, size, skew, np.reshape(to_page, (2, 3)), width, height)


def _chains() -> ModuleType:
    """Imported late, so that commands which read no outlines do not wait for the compiler's import."""
    from samehand.handwriting import chains

    return chains


def _deflated(parts: list[NDArray[np.integer]]) -> bytes:
    """One zlib stream, with a Huffman code for each part."""
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return b"".join(packer.compress(part.tobytes()) + packer.flush(zlib.Z_BLOCK) for part in parts) + packer.flush()


def _packed(points: NDArray[np.int16]) -> NDArray[np.int32]:
    return np.ascontiguousarray(points, np.int16).view(np.int32).ravel()


def starts_of(lengths: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
