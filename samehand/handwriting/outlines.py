"""A page's outlines: all that is kept of a scan, and all that later steps need."""

import struct
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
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
LARGEST_SIZE = 1500.0
# Of the traced frame. Coordinates have 16 bits, and the area is a bound on memory.
LONGEST_SIDE = 30_000
MAX_PIXELS = 40e6

# Read as the count that begins the header of ink version 3, this is negative.
_MARK = b"ink\xff"
_HEADER, _HEADER_3 = struct.Struct("<3i12dH"), struct.Struct("<3i8d")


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
    to_page: NDArray[np.float64]  # (3, 3): the homography from the traced frame to pixels of the page
    width: int  # of the page
    height: int
    quality: float = 1.0  # of the scan, from 0 (useless) to 1 (clean): how little it has disturbed the signature
    flaw: str | None = None  # of a poor scan, its cause and remedy: "out of focus; scan at 300 dpi"

    @classmethod
    def none(cls, width: int, height: int) -> Self:
        """Those of a page without writing."""
        points, starts, holes = np.zeros((0, 2), np.int16), np.zeros(1, np.int32), np.zeros(0, bool)
        return cls(points, starts, holes, SMALLEST_SIZE, 0.0, np.eye(3), width, height)

    def __len__(self) -> int:
        return len(self.holes)

    @property
    def amount(self) -> float:
        """How much writing there is: the length of all outlines, in writing sizes."""
        return len(self.points) / self.size

    @property
    def size_on_page(self) -> float:
        return self.size * self.scale_on_page

    @cached_property
    def scale_on_page(self) -> float:
        """Pixels of the page for each traced pixel, amid the writing."""
        middle = self.points[self.starts[:-1]].mean(axis=0) if len(self) else (0, 0)
        return float(abs(np.linalg.det(self.to_page) / (self.to_page[2] @ (*middle, 1)) ** 3) ** 0.5)

    def lengths(self) -> NDArray[np.int32]:
        return np.diff(self.starts)

    def components(self) -> NDArray[np.intp]:
        """For each outline, the index of its component's outer outline."""
        return np.maximum.accumulate(np.where(self.holes, 0, np.arange(len(self))))

    def boxes(self) -> NDArray[np.int32]:
        """(m, 4): x, y, width and height of each outline, in the traced frame."""
        return _chains().boxes(_chains().pack(self.points), self.starts)

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """The outlines marked in `keep`. Holes go with their outer outline."""
        chains, kept = _chains(), np.flatnonzero(keep & keep[self.components()])
        points = chains.unpack(chains.gather(chains.pack(self.points), self.starts, kept))
        return replace(self, points=points, starts=starts_of(self.lengths()[kept]), holes=self.holes[kept])

    def within(self, region: tuple[int, int, int, int]) -> Self:
        """The components whose middle lies in a region of the page: x, y, width, height."""
        boxes = self.page_boxes(self.boxes())[self.components()]
        offset = boxes[:, :2] + boxes[:, 2:] / 2 - region[:2]
        return self.select(np.logical_and.reduce((offset >= 0) & (offset < region[2:]), axis=1))

    def page_boxes(self, boxes: NDArray[np.int32]) -> NDArray[np.int32]:
        """Boxes of the traced frame, in pixels of the page."""
        corners = self._on_page(boxes[:, :2] - 0.5 + boxes[:, 2:] * np.array([[[0, 0]], [[0, 1]], [[1, 0]], [[1, 1]]]))
        return np.hstack([corners.min(axis=0) + 0.5, np.ptp(corners, axis=0)]).round().astype(np.int32)

    def extent(self) -> NDArray[np.int32]:
        """The box round all the outlines, in pixels of the page."""
        boxes = self.page_boxes(self.boxes())
        low = boxes[:, :2].min(axis=0).clip(0)
        high = np.minimum((boxes[:, :2] + boxes[:, 2:]).max(axis=0), (self.width, self.height))
        return np.array([*low, *(high - low)], np.int32)

    def polygons(self) -> list[NDArray[np.float32]]:
        """Each outline in pixels of the page. Fill them by the even-odd rule."""
        points = self._on_page(self.points)
        return [points[start:end] for start, end in pairwise(self.starts)]

    def _on_page(self, points: NDArray[np.number]) -> NDArray[np.float32]:
        mapped = points @ self.to_page[:, :2].T + self.to_page[:, 2]
        return (mapped[..., :2] / mapped[..., 2:]).astype(np.float32)

    def to_bytes(self) -> bytes:
        """About two bits a point: chain codes, Huffman-coded."""
        packed = _chains().pack(self.points)
        streams = _chains().to_streams(packed, self.starts)
        table = np.column_stack([2 * self.lengths() + self.holes, np.diff(packed[self.starts[:-1]], prepend=0)])
        # The table's bytes differ in kind from column to column, so each column gets a code of its own.
        columns = table.astype("<i4").view(np.uint8).T
        flaw, numbers = (self.flaw or "").encode(), (self.size, self.skew, *self.to_page.flat, self.quality)
        header = _HEADER.pack(len(self), self.width, self.height, *numbers, len(flaw))
        content = header + flaw + _deflated([np.array(list(map(len, streams)), "<i4"), *columns, *streams])
        return _MARK + _checksum(content) + content

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Those stored by ink version 3 have no checksum and no quality, and count as sound scans."""
        try:
            if data.startswith(_MARK):
                checksum, content = data[4:8], data[8:]
                _require(checksum == _checksum(content))
                count, width, height, size, skew, *to_page, quality, letters = _HEADER.unpack_from(content)
                flaw, body = content[_HEADER.size :][:letters].decode(), content[_HEADER.size + letters :]
            else:
                count, width, height, size, skew, *affine = _HEADER_3.unpack_from(data)
                to_page, quality, flaw, body = [*affine, 0.0, 0.0, 1.0], 1.0, "", data[_HEADER_3.size :]
            chains = _inflated(body, count)
            outlines = cls(*chains, size, skew, np.reshape(to_page, (3, 3)), width, height, quality, flaw or None)
            outlines._check()
        except (ValueError, struct.error, zlib.error) as error:
            raise ArchiveError("A page's stored outlines are damaged. Remove the page and ingest it again.") from error
        return outlines

    def _check(self) -> None:
        """All that the compiled loops take for granted: they check no bounds."""
        _require(SMALLEST_SIZE <= self.size <= LARGEST_SIZE and abs(self.skew) <= np.pi and 0 <= self.quality <= 1)
        _require(min(self.width, self.height) > 0 and not self.holes[:1].any())
        _require(bool((abs(self.to_page) < 1e9).all()) and 1e-9 < abs(np.linalg.det(self.to_page)) < 1e9)
        if len(self):
            boxes, gaps = self.boxes(), self.points[self.starts[:-1]] - self.points[self.starts[1:] - 1]
            right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).tolist()
            _require(boxes.min() >= 0 and max(right, bottom) <= LONGEST_SIDE and right * bottom <= 1.1 * MAX_PIXELS)
            _require(
                abs(gaps).max() <= 1 and (np.array([[0, right], [0, bottom], [1, 1]]).T @ self.to_page[2] > 0).all()
            )


class Quality(float):
    """`Outlines.quality`, read from their stored form in a twentieth of the time that all of them take."""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if data.startswith(_MARK) and len(data) >= 8 + _HEADER.size and data[4:8] == _checksum(data[8:]):
            return cls(_HEADER.unpack_from(data, 8)[-2])
        return cls(Outlines.from_bytes(data).quality if data.startswith(_MARK) else 1.0)


def _require(holds: bool | np.bool_) -> None:
    if not holds:
        raise ValueError


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _inflated(data: bytes, count: int) -> tuple[NDArray[np.int16], NDArray[np.int32], NDArray[np.bool_]]:
    """The points, starts and holes of `count` outlines."""
    unpacker = zlib.decompressobj()
    body = unpacker.decompress(data, 8 * len(data) + 1)  # a Huffman code spends at least a bit on each byte
    _require(unpacker.eof and not unpacker.unused_data and count >= 0)
    counts = np.frombuffer(body, "<i4", _chains().STREAMS)
    columns, pairs = np.split(np.frombuffer(body, np.uint8, offset=counts.nbytes), [8 * count])
    lengths, moves = columns.reshape(8, count).T.copy().view("<i4").T
    _require((counts >= 0).all() and (lengths >= 2).all() and len(pairs) == counts.sum() == (lengths >> 2).sum())
    _require(len(body) < 2**30)  # so that the points can be counted in 32 bits
    starts = starts_of(lengths >> 1)
    points = _chains().from_streams(pairs, counts, moves.cumsum(dtype=np.int32), starts)
    _require(len(points) == starts[-1])
    return points, starts, lengths & 1 == 1


def _chains() -> ModuleType:
    """Imported late, so that commands which read no outlines do not wait for the compiler's import."""
    from samehand.handwriting import chains

    return chains


def _deflated(parts: list[NDArray[np.integer]]) -> bytes:
    """One zlib stream, with a Huffman code for each part."""
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return b"".join(packer.compress(part.tobytes()) + packer.flush(zlib.Z_BLOCK) for part in parts) + packer.flush()


def starts_of(lengths: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
