"""TIFF files: several pages, pyramids of one page, or both."""

import logging
from dataclasses import dataclass
from typing import IO, Any

import tifffile

from samehand.sources import limits
from samehand.sources.images import STREAMED_PIXELS, open_image, pixels_of
from samehand.sources.kinds import CAMERA_RAW
from samehand.sources.pixels import Decoded, View, check_memory, square_pixels, upright
from samehand.sources.refusal import TRUNCATED, Refusal
from samehand.sources.scan import shrink

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # what matters among its remarks becomes a refusal here

SENSOR_DATA = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)
MAX_SUBIFDS = 32  # of one page: the levels of a pyramid, and previews


@dataclass(frozen=True)
class Frame:
    """One directory of the file."""

    index: int
    subifd: int  # among the directories below that one; -1 for itself
    width: int
    height: int
    orientation: int
    dpi: tuple[float, float]
    reduced: bool  # a preview, or a level of a pyramid
    deep: bool  # 16-bit, of which Pillow drops half in colour and misreads min-is-white in grey
    whole: bool  # all its data was copied
    block_bytes: int  # of one strip or tile as stored, which libtiff holds whole


class Tiff:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._image: Any = None
        self._pages = _pages(stream)
        self.pages = len(self._pages)
        self.lost = {page for page, levels in enumerate(self._pages, 1) if not (levels and levels[0].whole)}

    def decode(self, page: int, view: View) -> Decoded:
        if page in self.lost:
            raise Refusal(TRUNCATED)
        full, *levels = self._pages[page - 1]
        frame, factor = full, view.reduction(full.width, full.height)
        for level in levels:
            if level.whole and factor > 1 and _halves(level, frame):
                frame, factor = level, factor // 2
        if frame.subifd < 0 and not frame.deep and frame.width * frame.height <= STREAMED_PIXELS and self._seek(frame):
            pixels = shrink(pixels_of(self._image, view), factor)  # Pillow applies a TIFF's orientation itself
            turned = full.orientation in (5, 6, 7, 8)
            decoded = Decoded(pixels, *((full.height, full.width) if turned else (full.width, full.height)))
        else:
            from samehand.sources.streaming import decode_streamed

            check_memory(frame.block_bytes, "TIFF, which is stored as a single strip,")
            strict = frame.orientation in range(1, 9)  # libtiff counts an invalid one among its errors
            pixels, _ = decode_streamed(
                self._stream, view, factor, strict=strict, page=frame.index, subifd=frame.subifd
            )
            decoded = upright(Decoded(pixels, full.width, full.height), full.orientation)
        return square_pixels(decoded, full.dpi, full.orientation)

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
    pages: list[list[Frame]] = []
    previews: list[Frame] = []
    seen: set[int] = set()
    try:
        # Microscopes' variants of TIFF would have every directory read at once.
        file: Any = tifffile.TiffFile(stream, name="scan", offset=0, is_lsm=False, is_scanimage=False, is_ndpi=False)
        for index, directory in enumerate(file.pages):
            if directory.offset in seen:  # a loop
                break
            if len(pages) > limits.MAX_PAGES or index > 16 * limits.MAX_PAGES:
                raise Refusal(f"the file has more than the limit of {limits.MAX_PAGES:,} pages. Split it.")
            seen.add(directory.offset)
            if not (frames := _frames(directory, index)):
                continue
            if frames[0].reduced:
                (pages[-1] if pages else previews).extend(frames)
            elif pages and directory.is_tiled and _halves(frames[0], pages[-1][-1]):  # a pyramid without the flag
                pages[-1] += frames
            else:
                pages.append(frames)
        else:
            if not _ends_soundly(file, stream):
                pages.append([])
    except (Refusal, OSError):
        raise
    except Exception:  # on a damaged directory, tifffile raises every type
        pages.append([])
    if not pages and not previews:
        raise Refusal("the TIFF file holds no image.")
    return pages or [sorted(previews, key=lambda frame: -frame.width)]


def _ends_soundly(file: Any, stream: IO[bytes]) -> bool:
    """tifffile stops at a broken link as at the last one, which is zero; and so is one that was never copied."""
    link, last = file.pages.next_page_offset or 0, file.pages[-1]
    stream.seek(max(0, link - file.tiff.tagsize))
    if not any(stream.read(file.tiff.tagsize)) or stream.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        return False
    # Room for another page, of which nothing has arrived.
    room = max(link, *last.dataoffsets) == link and file.filehandle.size - link > sum(last.databytecounts) / 2 + 512
    stream.seek(max(link, file.filehandle.size - 512))
    return not room or any(stream.read())


def _frames(directory: Any, index: int) -> list[Frame]:
    """A directory and those below it, largest first: the full image often lies below its own preview."""
    below = range(min(len(directory.subifds or ()), MAX_SUBIFDS))
    family = [(-1, directory), *((subifd, directory.pages[subifd]) for subifd in below)]
    if any(each.photometric in SENSOR_DATA for _, each in family):
        raise Refusal(CAMERA_RAW)
    frames = [_frame(each, index, subifd) for subifd, each in family if not each.is_mask]
    return sorted(frames, key=lambda frame: (frame.reduced, -frame.width))


def _frame(directory: Any, index: int, subifd: int) -> Frame:
    file, compressed = directory.parent.filehandle, directory.compression != tifffile.COMPRESSION.NONE
    blocks = list(zip(directory.dataoffsets, directory.databytecounts, strict=False))
    last, length = max(blocks)
    whole = last + length <= file.size
    if whole and compressed and length:  # a copy that stopped after its space was set aside ends in zeros
        file.seek(last)
        whole = any(file.read(min(length, 1024)))
    return Frame(
        index,
        subifd,
        directory.tags["ImageWidth"].value,
        directory.tags["ImageLength"].value,
        orientation=int(directory.tags.valueof("Orientation", 1)),
        dpi=(_dpi(directory, "XResolution"), _dpi(directory, "YResolution")),
        reduced=directory.is_reduced,
        deep=directory.bitspersample == 16,
        whole=whole,
        block_bytes=max(directory.databytecounts) if compressed else 0,
    )


def _dpi(directory: Any, tag: str) -> float:
    match directory.tags.valueof(tag):
        case (pixels, units) if units:
            return float(pixels / units * (2.54 if directory.resolutionunit == tifffile.RESUNIT.CENTIMETER else 1))
    return 0


def _halves(frame: Frame, before: Frame) -> bool:
    return abs(frame.width - before.width / 2) <= 1 and abs(frame.height - before.height / 2) <= 1
