"""Decode through libvips, a few rows at a time: for masters too large to hold, and for 16-bit colour."""

import logging
from typing import IO, Any

import cv2
import numpy as np
import pyvips
from numpy.typing import NDArray

from samehand.sources.pixels import View, check_memory, plain
from samehand.sources.scan import shrink

pyvips.cache_set_max(0)  # no image is read twice
pyvips.concurrency_set(1)  # pages are spread over processes already
logging.getLogger("pyvips").setLevel(logging.ERROR)

BAND_ROWS = 32  # of a master, this many stay in the processor's cache
SAMPLES = {"uchar": np.uint8, "ushort": np.uint16}


def decode_streamed(
    stream: IO[bytes], view: View, factor: int, *, strict: bool = True, **directory: int
) -> tuple[NDArray[np.uint8], int]:
    """The pixels as stored, shrunk by `factor`, and the orientation tag. A TIFF takes a `page` and `subifd`."""
    source = _source(stream)
    image = pyvips.Image.new_from_source(
        source, "", access="sequential", fail_on="error" if strict else "none", **directory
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
    to_grey = image.bands == 3 and image.format in SAMPLES and not view.colour
    if to_grey and 1 < factor <= min(image.width, image.height):
        return plain(_grey_by_bands(image, factor), view), orientation
    if factor > 1:
        image = image.shrink(min(factor, image.width), min(factor, image.height))
    return plain(image[:4].numpy() if image.bands > 4 else image.numpy(), view), orientation


def _grey_by_bands(image: Any, factor: int) -> NDArray[Any]:
    """OpenCV greys and shrinks a colour master several times faster than libvips does."""
    region, step = pyvips.Region.new(image), max(BAND_ROWS, factor)
    # Filled in place: a list of bands would split the freed blocks, and the heap would grow to the whole master.
    grey = np.empty((image.height // factor, image.width // factor), SAMPLES[image.format])
    for top in range(0, image.height - factor + 1, step):
        rows = region.fetch(0, top, image.width, min(step, image.height - top))
        colour = np.frombuffer(rows, grey.dtype).reshape(-1, image.width, 3)
        grey[top // factor :][: step // factor] = shrink(np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)), factor)
    return grey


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
