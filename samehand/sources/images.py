"""Decode one raster image, whatever its format, depth and size."""

import io
import warnings
from contextlib import suppress
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, Jpeg2KImagePlugin, UnidentifiedImageError

from samehand.sources import limits
from samehand.sources.kinds import HEAD_BYTES, kind_of
from samehand.sources.pixels import Decoded, View, check_memory, plain, square_pixels, upright
from samehand.sources.refusal import TRUNCATED, Refusal
from samehand.sources.scan import shrink

# Pillow's own ceiling is below a large master; `View.reduction` applies ours before anything is decoded.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.MAX_PIXELS)
# Its remarks on odd tags name no file, and what matters among them becomes a refusal here.
warnings.filterwarnings("ignore", module=r"PIL\.")

STREAMED_PIXELS = 32_000_000  # above this, Pillow's four bytes a pixel are too many to hold
MAX_DEEP_PIXELS = 64_000_000  # of a JPEG 2000 image that is decoded whole, for the sake of its low bits
BYTES_A_PIXEL = {"GIF": 2, "BMP": 4, "WEBP": 16, "HEIF": 7, "AVIF": 10}  # measured peaks of decoders that cannot stream


def open_image(stream: IO[bytes]) -> Image.Image:
    """Read the header only. The format is told from the bytes, never from a name."""
    stream.seek(0)
    kind = kind_of(stream.read(HEAD_BYTES))
    stream.seek(0)
    if kind == "HEIF":
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, decode_threads=1)
    try:
        return Image.open(stream, formats=[kind])
    except Image.DecompressionBombError:
        raise Refusal(
            f"the image is past the limit of {limits.MAX_PIXELS // 10**6} megapixels. Save a smaller copy."
        ) from None
    except UnidentifiedImageError:
        raise Refusal(f"the {kind} file is damaged or truncated: its header cannot be read.") from None


def decode_image(stream: IO[bytes], view: View, *, tagged: bool = True) -> Decoded:
    """`tagged=False` ignores the orientation and resolution tags, as PDF viewers do."""
    image = open_image(stream)
    width, height = image.size
    factor = view.reduction(width, height)
    large = width * height > STREAMED_PIXELS
    orientation = None
    if image.format in ("JPEG", "MPO"):
        pixels = _jpeg(image, stream, view, factor)
    elif image.format == "JPEG2000":
        pixels = _jpeg_2000(image, stream, view, factor)
    elif _deep_png(image) or (large and image.format in ("PNG", "WEBP")):
        from samehand.sources.streaming import decode_streamed

        pixels, orientation = decode_streamed(stream, view, factor)
    else:
        check_memory(width * height * BYTES_A_PIXEL.get(image.format or "", 6), f"{image.format} image")
        if large and image.format in ("GIF", "BMP"):  # converting it whole would make several copies
            rows = range(0, max(1, height - factor + 1), step := 256 * factor)
            bands = (image.crop((0, top, width, min(top + step, height))) for top in rows)
            pixels = np.vstack([shrink(pixels_of(band, view), factor) for band in bands])
        else:
            pixels = shrink(pixels_of(image, view), factor)
    if not tagged:
        return Decoded(pixels, width, height)
    orientation = orientation or _orientation(image)
    return square_pixels(upright(Decoded(pixels, width, height), orientation), _dpi(image), orientation)


def pixels_of(image: Image.Image, view: View) -> NDArray[np.uint8]:
    """Load an image in any of Pillow's modes."""
    if image.has_transparency_data and not image.mode.startswith("I"):
        return plain(np.asarray(image.convert("RGBA" if view.colour else "LA")), view)
    if image.mode in ("L", "1"):
        return _pasted_into_array(image)
    if image.mode.startswith("I") or image.mode == "F":
        return plain(np.asarray(image), view)
    if image.mode == "LAB":
        return np.asarray(image.getchannel("L"))
    return np.asarray(image.convert("RGB" if view.colour else "L"))


def _pasted_into_array(image: Image.Image) -> NDArray[np.uint8]:
    """`np.asarray` copies an image three times, which takes as long as decoding it."""
    image.load()
    pixels = np.empty((image.height, image.width), np.uint8)
    shared = Image.frombuffer("L", image.size, pixels, "raw", "L", 0, 1)
    shared.readonly = 0
    shared.paste(image)
    return pixels


def _orientation(image: Image.Image) -> Any:
    if "exif" in image.info or "xmp" in image.info:
        with suppress(Exception):  # broken tags are no reason to lose a page that decodes
            return Image.Image.getexif(image).get(ExifTags.Base.Orientation)  # PNG's override decodes the image again
    return None


def _dpi(image: Image.Image) -> tuple[float, float]:
    with suppress(TypeError, ValueError, ZeroDivisionError):
        across, down = image.info.get("dpi", (0, 0))
        return float(across), float(down)
    return 0, 0


def _deep_png(image: Any) -> bool:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 16 tones of a 12-bit scan."""
    return bool(image.format == "PNG" and image.mode != "I;16" and ";16" in image.tile[0].args)


def _jpeg(image: Any, stream: IO[bytes], view: View, factor: int) -> NDArray[np.uint8]:
    width, height = image.size
    if _ends_in_zeros(stream):
        raise Refusal(TRUNCATED)
    if image.info.get("progressive"):  # these hold every coefficient until the end, whatever size is asked for
        samples = [across * down for _, across, down, _ in image.layer]
        check_memory(2 * width * height * sum(samples) / max(samples), "progressive JPEG")
    image.draft("RGB" if view.colour else "L", (max(1, width // factor), max(1, height // factor)))
    pixels = pixels_of(image, view)
    # When data stops short of the end marker, libjpeg paints the rest mid-grey and Pillow says nothing.
    if image.mode == "CMYK" or (pixels[-1, -8:] == 128).all():
        from samehand.sources.streaming import jpeg_ends_early

        if jpeg_ends_early(stream):
            raise Refusal(TRUNCATED)
    return shrink(pixels, factor // round(width / image.width))


def _ends_in_zeros(stream: IO[bytes]) -> bool:
    """A copy that stopped after its space was set aside has no end marker, and libjpeg decodes the zeros as stripes."""
    after_header = stream.tell()
    stream.seek(-2, io.SEEK_END)
    if stream.read(2) != b"\0\0":
        return False
    stream.seek(after_header)
    return b"\xff\xd9" not in stream.read()


class ReducedJpeg2000(Jpeg2KImagePlugin.Jpeg2KImageFile):
    """Pillow rounds a reduced size to the nearest pixel, and then rejects OpenJPEG's, which is rounded up."""

    factor = 1
    full: tuple[int, int] | None = None

    def __init__(self, stream: IO[bytes], factor: int) -> None:
        stream.seek(0)
        super().__init__(stream)
        self.full, self.factor, self.reduce = self.size, factor, factor.bit_length() - 1

    @property
    def size(self) -> tuple[int, int]:
        width, height = self.full or super().size
        return -(-width // self.factor), -(-height // self.factor)


def _jpeg_2000(image: Image.Image, stream: IO[bytes], view: View, factor: int) -> NDArray[np.uint8]:
    """Decode only the wavelet levels that are wanted; a file with fewer levels than that is decoded larger."""
    width, height = image.size
    decoded = factor
    while True:
        check_memory(width * height / decoded**2 * (5 * len(image.getbands()) + 4), "JPEG 2000 image")
        image = ReducedJpeg2000(stream, decoded)
        try:
            image.load()
            break
        except OSError:
            if decoded == 1:
                raise
            decoded //= 2
    pixels = pixels_of(image, view)
    if image.mode == "RGB" and pixels.max() < 64 and width * height <= MAX_DEEP_PIXELS:
        # So dark that it may be 12 bits in 16, of which Pillow kept four.
        stream.seek(0)
        deep = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if deep is not None:
            return shrink(plain(deep[..., ::-1], view), factor)
    return shrink(pixels, factor // decoded)
