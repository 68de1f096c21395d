"""The part of an image that a IIIF canvas shows. It is cut and turned here, since not every server can."""

import cv2
import numpy as np

from samehand.sources.pixels import Decoded, upright
from samehand.sources.refusal import Refusal


def box_of(region: str, width: int, height: int) -> tuple[int, int, int, int]:
    """The x, y, width and height of an Image API region, within an image of this size."""
    if region == "square":
        side = min(width, height)
        return (width - side) // 2, (height - side) // 2, side, side
    units = (width / 100, height / 100) * 2 if region.startswith("pct:") else (1,) * 4
    numbers = (region or f"0,0,{width},{height}").removeprefix("pct:").split(",")
    try:
        x, y, across, down = (round(float(number) * unit) for number, unit in zip(numbers, units, strict=True))
    except (ValueError, OverflowError):
        raise Refusal(f"its region ({region}) is not one that IIIF defines.") from None
    if not (0 <= x < width and 0 <= y < height and across > 0 and down > 0):
        raise Refusal(f"its region ({region}) lies outside the image, which is {width} × {height} pixels.")
    return x, y, min(across, width - x), min(down, height - y)


def selected(image: Decoded, region: str, rotation: str) -> Decoded:
    """Cut, mirror if the rotation starts with `!`, and turn clockwise by the nearest quarter: the rest is skew."""
    x, y, width, height = box_of(region, image.width, image.height)
    scale = image.pixels.shape[1] / image.width
    top, left = int(y * scale), int(x * scale)
    pixels = image.pixels[top : top + max(1, round(height * scale)), left : left + max(1, round(width * scale))]
    pixels = np.asarray(cv2.flip(pixels, 1)) if rotation.startswith("!") else pixels.copy()
    quarters = round(float(rotation.removeprefix("!") or 0) / 90) % 4
    return upright(Decoded(pixels, width, height, dpi=image.dpi), (1, 6, 3, 8)[quarters])
