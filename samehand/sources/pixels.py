"""What every decoder is asked for and gives back, and the arithmetic that makes them all agree."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.sources import limits
from samehand.sources.refusal import Refusal
from samehand.sources.scan import shrink

# A fax's pixels are about twice as tall as wide. Resolutions that differ by much more are a mistake in the tag.
MAX_PIXEL_ASPECT = 3
MIN_PIXEL_ASPECT = 1.02


@dataclass(frozen=True)
class View:
    """Grey at working size, for tracing; or colour at about `longest` pixels, for showing."""

    colour: bool = False
    longest: int | None = None

    def reduction(self, width: int, height: int) -> int:
        """The power of two by which a page of this size is shrunk."""
        check_size(width, height)
        factor = 1
        while width * height > limits.WORKING_PIXELS * factor**2:
            factor *= 2
        while self.longest and max(width, height) >= 2 * factor * self.longest and min(width, height) >= 2 * factor:
            factor *= 2
        return factor


@dataclass(frozen=True)
class Decoded:
    pixels: NDArray[np.uint8]  # upright; [H,W] grey, or [H,W,3] RGB if colour was asked for and the page has any
    width: int  # of the upright page at full size
    height: int
    text: str = ""
    dpi: float = 0  # as its tag claims; 0 if there is none


def check_size(width: int, height: int) -> None:
    if width * height > limits.MAX_PIXELS:
        raise Refusal(
            f"the image is {width}×{height} pixels, past the limit of {limits.MAX_PIXELS // 10**6} megapixels. "
            "Save a smaller copy."
        )


def check_memory(needed: float, what: str) -> None:
    if needed > limits.MAX_DECODING_BYTES:
        raise Refusal(
            f"decoding this {what} would take {needed / limits.GB:.1f} GB of memory, past the limit of "
            f"{limits.MAX_DECODING_BYTES / limits.GB:.1f} GB. Save it as a tiled TIFF or a baseline JPEG."
        )


def eight_bits(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the bits in use, not those stored: scanners put 10, 12 or 14 bits in 16 without saying so."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "f":
        samples = np.nan_to_num(samples, nan=0, posinf=0, neginf=0)
    top = samples.max()
    if samples.dtype.kind in "fb" and top <= 1:
        return (np.clip(samples, 0, 1) * 255 + 0.5).astype(np.uint8)
    whole = samples if samples.dtype.kind == "u" else np.maximum(samples, 0).astype(np.uint32)
    return (whole >> max(0, int(top).bit_length() - 8)).astype(np.uint8)


def plain(samples: NDArray[Any], view: View) -> NDArray[np.uint8]:
    """Grey, grey and alpha, RGB or RGBA samples of any depth, as opaque 8-bit pixels."""
    if samples.ndim == 2:
        return eight_bits(samples)
    bands = samples.shape[2]
    pixels = eight_bits(samples[..., 0] if bands < 3 else samples[..., :3])
    if pixels.ndim == 3 and not view.colour:
        pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    return on_paper(pixels, eight_bits(samples[..., -1])) if bands in (2, 4) else pixels


def on_paper(pixels: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Lay a partly transparent image on white, or on black if all that it shows is white ink."""
    if alpha.min() == 255:
        return pixels
    shown = pixels[::3, ::3][alpha[::3, ::3] > 127]
    white_ink = shown.size > 0 and shown.min() > 200 and alpha[::3, ::3].mean() < 96
    cover = alpha if pixels.ndim == 2 else cv2.merge([alpha] * 3)
    if white_ink:
        return np.asarray(cv2.multiply(pixels, cover, scale=1 / 255))
    return ~np.asarray(cv2.multiply(~pixels, cover, scale=1 / 255), np.uint8)


def upright(page: Decoded, orientation: object) -> Decoded:
    """Apply an EXIF orientation. Values outside 2 to 8, such as the 0 that some scanners write, mean none."""
    if orientation not in range(2, 9):
        return page
    pixels, width, height = page.pixels, page.width, page.height
    if orientation in (5, 6, 7, 8):
        pixels, width, height = np.asarray(cv2.transpose(pixels)), height, width
    if orientation != 5:
        axis = 1 if orientation in (2, 6) else 0 if orientation in (4, 8) else -1
        pixels = np.asarray(cv2.flip(pixels, axis))
    return replace(page, pixels=pixels, width=width, height=height)


def square_pixels(page: Decoded, dpi: tuple[float, float], orientation: object) -> Decoded:
    """Stretch an upright page along its coarser axis. `dpi` is across and down the page as it was stored."""
    across, down = dpi[::-1] if orientation in (5, 6, 7, 8) else dpi
    finer = max(across, down)
    if not (across > 0 and down > 0 and (aspect := finer / min(across, down)) <= MAX_PIXEL_ASPECT):
        return page
    if aspect < MIN_PIXEL_ASPECT:
        return replace(page, dpi=finer)
    pixels = np.asarray(cv2.resize(page.pixels, None, fx=finer / across, fy=finer / down), np.uint8)
    pixels = shrink(pixels, 2 if pixels.shape[0] * pixels.shape[1] > limits.WORKING_PIXELS else 1)
    return Decoded(pixels, round(page.width * finer / across), round(page.height * finer / down), dpi=finer)
