"""A page's outlines: all that is kept of a scan, and all that later steps need."""

import struct
import zlib
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

# Outline length in writing sizes. A word has about 25 and a line about 200.
LEAST_WRITING = 40.0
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
        from samehand.handwriting import chains

        return chains.boxes(_packed(self.points), self.starts)

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """The outlines marked in `keep`. Holes go with their outer outline."""
        from samehand.handwriting import chains

        kept = np.flatnonzero(keep & keep[self.components()])
        points = chains.gather(_packed(self.points), self.starts, kept)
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
        from samehand.handwriting.chains import to_turns

        lengths = np.where(self.holes, -self.lengths(), self.lengths()).astype("<i4")
        packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
        return b"".join(
            [
                _HEADER.pack(len(self), self.width, self.height, self.size, self.skew, *self.to_page.flat),
                packer.compress(lengths.tobytes() + self.points[self.starts[:-1]].astype("<i2").tobytes()),
                packer.flush(zlib.Z_BLOCK),
                packer.compress(to_turns(_packed(self.points)).tobytes()),
                packer.flush(),
            ]
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        # Here, so that commands which read no outlines do not wait for the compiler's import.
        from samehand.handwriting.chains import from_turns

        count, width, height, size, skew, *to_page = _HEADER.unpack_from(data)
        body = zlib.decompress(data[_HEADER.size :])
        lengths = np.frombuffer(body, "<i4", count)
        starts, pairs = starts_of(np.absolute(lengths)), np.frombuffer(body, np.uint8, offset=8 * count)
        points = from_turns(pairs, np.frombuffer(body, "<i4", count, 4 * count), starts).view(np.int16).reshape(-1, 2)
        return cls(points, starts, lengths < 0, size, skew, np.reshape(to_page, (2, 3)), width, height)


def _packed(points: NDArray[np.int16]) -> NDArray[np.int32]:
    return np.ascontiguousarray(points, np.int16).view(np.int32).ravel()


def starts_of(lengths: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
