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

_STEPS = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)], np.int16)
_CODES = np.zeros(16, np.uint8)
_CODES[(_STEPS[:, 0] & 3) * 4 + (_STEPS[:, 1] & 3)] = range(8)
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

    def __len__(self) -> int:
        return len(self.holes)

    @property
    def amount(self) -> float:
        """How much writing there is: the length of all outlines, in writing sizes."""
        return len(self.points) / self.size

    def lengths(self) -> NDArray[np.int32]:
        return np.diff(self.starts)

    def components(self) -> NDArray[np.intp]:
        """For each outline, the index of its component's outer outline."""
        return np.maximum.accumulate(np.where(self.holes, 0, np.arange(len(self))))

    def boxes(self) -> NDArray[np.int32]:
        """(m, 4): x, y, width and height of each outline, in the traced frame."""
        if not len(self):
            return np.zeros((0, 4), np.int32)
        first = self.starts[:-1]
        low = np.stack([np.minimum.reduceat(axis, first) for axis in self.points.T], axis=1)
        high = np.stack([np.maximum.reduceat(axis, first) for axis in self.points.T], axis=1)
        return np.hstack([low, high - low + 1]).astype(np.int32)

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """The outlines marked in `keep`. Holes go with their outer outline."""
        keep = keep & keep[self.components()]
        lengths = self.lengths()
        points = np.compress(np.repeat(keep, lengths), self.points, axis=0)
        return replace(self, points=points, starts=starts_of(lengths[keep]), holes=self.holes[keep])

    def within(self, region: tuple[int, int, int, int]) -> Self:
        """The components whose middle lies in a region of the page: x, y, width, height."""
        boxes = self.page_boxes(self.boxes())[self.components()]
        offset = boxes[:, :2] + boxes[:, 2:] / 2 - region[:2]
        return self.select(((offset >= 0) & (offset < region[2:])).all(axis=1))

    def page_boxes(self, boxes: NDArray[np.int32]) -> NDArray[np.int32]:
        """Boxes of the traced frame, in pixels of the page."""
        corner, opposite = self._on_page(boxes[:, :2] - 0.5), self._on_page(boxes[:, :2] + boxes[:, 2:] - 0.5)
        return np.hstack([np.minimum(corner, opposite) + 0.5, abs(opposite - corner)]).round().astype(np.int32)

    def extent(self) -> NDArray[np.int32]:
        """The box round all the outlines, in pixels of the page."""
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        return self.page_boxes(np.array([[*low, *(high - low + 1)]], np.int32))[0]

    def polygons(self) -> list[NDArray[np.float32]]:
        """Each outline in pixels of the page. Fill them by the even-odd rule."""
        points = self._on_page(self.points)
        return [points[start:end] for start, end in pairwise(self.starts)]

    def _on_page(self, points: NDArray[np.number]) -> NDArray[np.float32]:
        return (points @ self.to_page[:, :2].T + self.to_page[:, 2]).astype(np.float32)

    def to_bytes(self) -> bytes:
        """About two bits a point: the turn at each step, two to a byte, Huffman-coded."""
        steps = np.diff(self.points, axis=0, prepend=np.zeros((1, 2), np.int16)).astype(np.uint8) & 3
        turns = np.diff(_CODES.take(steps[:, 0] * 4 + steps[:, 1]), prepend=np.uint8(0)) & 7
        turns = np.append(turns, np.zeros(len(turns) % 2, np.uint8))
        lengths = np.where(self.holes, -self.lengths(), self.lengths()).astype("<i4")
        packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
        return b"".join(
            [
                _HEADER.pack(len(self), self.width, self.height, self.size, self.skew, *self.to_page.flat),
                packer.compress(lengths.tobytes() + self.points[self.starts[:-1]].astype("<i2").tobytes()),
                packer.flush(zlib.Z_BLOCK),
                packer.compress((turns[::2] * 8 + turns[1::2]).tobytes()),
                packer.flush(),
            ]
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        count, width, height, size, skew, *to_page = _HEADER.unpack_from(data)
        body = zlib.decompress(data[_HEADER.size :])
        lengths = np.frombuffer(body, "<i4", count)
        firsts = np.frombuffer(body, "<i2", 2 * count, 4 * count).reshape(-1, 2)
        pairs = np.frombuffer(body, np.uint8, offset=8 * count)
        starts = starts_of(abs(lengths))
        turns = np.stack([pairs >> 3, pairs & 7], axis=1).ravel()[: starts[-1]]
        walk = _STEPS.take(np.cumsum(turns, dtype=np.uint8) & 7, axis=0).cumsum(axis=0, dtype=np.int16)
        points = walk + np.repeat(firsts - walk[starts[:-1]], abs(lengths), axis=0)
        return cls(points, starts, lengths < 0, size, skew, np.reshape(to_page, (2, 3)), width, height)


def starts_of(lengths: NDArray[np.integer]) -> NDArray[np.int32]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
