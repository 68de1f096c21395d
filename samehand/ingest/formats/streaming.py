"""Decode through libvips, a few rows at a time: for masters too large to hold, and for 16-bit colour."""

import logging
from typing import IO, Any

import numpy as np
import pyvips
from numpy.typing import NDArray

from samehand.ingest.formats.pixels import View, check_memory, plain

pyvips.cache_set_max(0)  # no image is read twice
pyvips.concurrency_set(1)  # pages are spread over processes already
logging.getLogger("pyvips").setLevel(logging.ERROR)

LUMA = [[0.299, 0.587, 0.114]]  # as JPEG, Pillow and OpenCV weigh the colours


def decode_streamed(
    stream: IO[bytes], view: View, factor: int, *, frame: int = 0, strict: bool = True
) -> tuple[NDArray[np.uint8], int]:
    """The pixels as stored, shrunk by `factor`, and the orientation tag."""
    source = _source(stream)
    image = pyvips.Image.new_from_source(
        source, "", access="sequential", fail_on="error" if strict else "none", **({"page": frame} if frame else {})
    )
    if image.get("vips-loader").startswith("webp"):  # it holds the whole frame, but can decode it smaller
        source = _source(stream)
        image, factor = pyvips.Image.new_from_source(source, "", fail_on="error", scale=1 / factor), 1
    if image.get_typeof("interlaced"):  # its rows are complete only at the end
        check_memory(
            image.width * image.height * image.bands * (2 if image.format == "ushort" else 1), "interlaced PNG"
        )
    orientation = image.get("orientation") if image.get_typeof("orientation") else 1
    if image.interpretation == "cmyk":  # without a colour profile, as Pillow does it
        white = 65535 if image.format == "ushort" else 255
        image = (image[:3].invert() * image[3].invert() / white).cast(image.format)
    elif image.interpretation in ("lab", "labs", "labq"):
        image = image.colourspace("srgb")
    if factor > 1:
        if image.bands == 3 and not view.colour:
            image = (image.recomb(LUMA) + (0 if image.format == "float" else 0.5)).cast(image.format)
        image = image.shrink(min(factor, image.width), min(factor, image.height))
    return plain(image[:4].numpy() if image.bands > 4 else image.numpy(), view), orientation


def jpeg_ends_early(stream: IO[bytes]) -> bool:
    source = _source(stream)
    try:
        pyvips.Image.jpegload_source(source, access="sequential", shrink=8, fail_on="warning").avg()
    except pyvips.Error as error:
        return "premature end" in str(error).lower()
    return False


def _source(stream: IO[bytes]) -> Any:
    """The caller keeps the result alive for as long as libvips reads from it."""
    stream.seek(0)
    source = pyvips.SourceCustom()
    source.on_read(stream.read)
    source.on_seek(stream.seek)
    return source
