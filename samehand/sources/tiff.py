"""TIFF files: several pages, pyramids of one page, or both."""

import io
from dataclasses import dataclass
from typing import IO, Any

from PIL import TiffImagePlugin as tags

from samehand.sources import limits
from samehand.sources.images import STREAMED_PIXELS, open_image, pixels_of
from samehand.sources.pixels import Decoded, View, check_memory, upright
from samehand.sources.refusal import TRUNCATED, Refusal
from samehand.sources.scan import shrink

SUBFILE_TYPE, ORIENTATION = 254, 274
REDUCED, TRANSPARENCY_MASK = 1, 4  # bits of SUBFILE_TYPE


@dataclass(frozen=True)
class Frame:
    """One directory of the file."""

    index: int
    width: int
    height: int
    orientation: int
    deep: bool  # 16-bit, of which Pillow drops half in colour and misreads min-is-white in grey
    whole: bool  # all its data lies inside the file
    block_bytes: int  # of one strip or tile as stored, which libtiff holds whole


class Tiff:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._image: Any = None
        self._pages = _pages(stream)
        self.pages = len(self._pages)

    def decode(self, page: int, view: View) -> Decoded:
        levels = self._pages[page - 1]
        if not levels or not levels[0].whole:
            raise Refusal(TRUNCATED)
        full = levels[0]
        factor = view.reduction(full.width, full.height)
        frame = full
        for level in levels[1:]:
            if level.whole and factor > 1 and abs(level.width - frame.width / 2) <= 1:
                frame, factor = level, factor // 2
        if not frame.deep and frame.width * frame.height <= STREAMED_PIXELS and self._seek(frame):
            pixels = shrink(pixels_of(self._image, view), factor)  # Pillow applies a TIFF's orientation itself
            turned = full.orientation in (5, 6, 7, 8)
            return Decoded(pixels, *((full.height, full.width) if turned else (full.width, full.height)))
        from samehand.sources.streaming import decode_streamed

        check_memory(frame.block_bytes, "TIFF, which is stored as a single strip,")
        strict = frame.orientation in range(1, 9)  # libtiff counts an invalid one among its errors
        pixels, _ = decode_streamed(self._stream, view, factor, frame=frame.index, strict=strict)
        return upright(Decoded(pixels, full.width, full.height), full.orientation)

    def _seek(self, frame: Frame) -> bool:
        """False if Pillow does not know this layout of samples; libvips knows more."""
        try:
            if self._image is None or self._image.tell() == frame.index:  # a frame loads only once
                self._image = open_image(self._stream)
            self._image.seek(frame.index)
        except (Refusal, SyntaxError, KeyError):
            self._image = None
        return self._image is not None


def _pages(stream: IO[bytes]) -> list[list[Frame]]:
    """Each page's frames, largest first. A page whose directory was cut off has none, so that it is reported."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    header = stream.read(16)
    # Pillow knows BigTIFF by its little-endian signature only, but reads directories in either byte order.
    big = b"+" in header[2:4]
    directory = tags.ImageFileDirectory_v2(b"II+\0" + header[4:] if big else header[:8], prefix=header[:2])
    pages: list[list[Frame]] = []
    previews: list[Frame] = []
    seen: set[int] = set()
    while (offset := directory.next) and offset not in seen:
        if len(pages) > limits.MAX_PAGES or len(seen) > 16 * limits.MAX_PAGES:
            raise Refusal(f"the file has more than the limit of {limits.MAX_PAGES:,} pages. Split it.")
        stream.seek(min(offset, size))
        directory.load(stream)
        if directory.next == offset and (not directory or tags.IMAGEWIDTH not in directory or stream.tell() >= size):
            if not pages:
                raise Refusal(TRUNCATED)
            return [*pages, []]
        frame, flags = _frame(directory, len(seen), size), directory.get(SUBFILE_TYPE, 0)
        seen.add(offset)
        if flags & TRANSPARENCY_MASK:
            continue
        if flags & REDUCED:
            (pages[-1] if pages else previews).append(frame)
        elif pages and tags.TILEWIDTH in directory and _halves(frame, pages[-1][-1]):  # a pyramid without the flag
            pages[-1].append(frame)
        else:
            pages.append([frame])
    if not pages and not previews:
        raise Refusal("the TIFF file holds no image.")
    return pages or [previews]


def _frame(directory: Any, index: int, size: int) -> Frame:
    offsets = directory.get(tags.STRIPOFFSETS) or directory.get(tags.TILEOFFSETS) or (size + 1,)
    lengths = directory.get(tags.STRIPBYTECOUNTS) or directory.get(tags.TILEBYTECOUNTS) or (0,)
    compressed = directory.get(tags.COMPRESSION, 1) != 1
    return Frame(
        index,
        directory[tags.IMAGEWIDTH],
        directory[tags.IMAGELENGTH],
        orientation=directory.get(ORIENTATION, 1),
        deep=directory.get(tags.BITSPERSAMPLE, (1,))[0] == 16,
        whole=all(start + length <= size for start, length in zip(offsets, lengths, strict=False)),
        block_bytes=max(lengths) if compressed else 0,
    )


def _halves(frame: Frame, before: Frame) -> bool:
    return abs(frame.width - before.width / 2) <= 1 and abs(frame.height - before.height / 2) <= 1
