"""A decoded page."""

import hashlib
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

# About 10 KB a page: enough to recognise a page by, and stored with every one.
THUMBNAIL_PIXELS = 110_000
THUMBNAIL_LONGEST = 800
THUMBNAIL_QUALITY = 45


@dataclass(frozen=True)
class Scan:
    grey: NDArray[np.uint8]  # upright; smaller than the page when that is a very large master
    width: int  # of the upright page at its full size: regions are in these pixels
    height: int
    sha256: str  # of the file that holds the page
    part: int = 1  # the page's number within that file
    mask: NDArray[np.bool_] | None = None  # the text regions, of the shape of `grey`
    text: str = ""  # the transcription

    @property
    def scale(self) -> float:
        """Pixels of `grey` for each pixel of the page."""
        return self.grey.shape[1] / self.width

    @property
    def fingerprint(self) -> str:
        """Equal for two scans exactly when they are the same page of the same bytes."""
        return fingerprint(self.sha256, self.part)

    def thumbnail(self) -> bytes:
        """A small grey JPEG of the page."""
        longest = min(round(max(self.grey.shape) * math.sqrt(THUMBNAIL_PIXELS / self.grey.size)), THUMBNAIL_LONGEST)
        factor = max(1.0, max(self.grey.shape) / longest)
        width, height = (max(1, round(side / factor)) for side in self.grey.shape[::-1])
        # By way of twice the size, so that strokes are averaged and not sampled: copies of a scan then look alike.
        double = cv2.resize(shrink(self.grey, 1 << max(0, int(math.log2(factor)) - 1)), (2 * width, 2 * height))
        small = cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA)
        options = [cv2.IMWRITE_JPEG_QUALITY, THUMBNAIL_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        return cv2.imencode(".jpg", small, options)[1].tobytes()


def fingerprint(sha256: str, part: int) -> str:
    return sha256 if part == 1 else hashlib.sha256(f"{sha256}#{part}".encode()).hexdigest()


def fit(pixels: NDArray[np.uint8], longest: int) -> NDArray[np.uint8]:
    """Shrink to no more than `longest` pixels a side."""
    factor = max(1.0, max(pixels.shape[:2]) / longest)
    size = max(1, round(pixels.shape[1] / factor)), max(1, round(pixels.shape[0] / factor))
    return np.asarray(cv2.resize(shrink(pixels, 1 << int(math.log2(factor))), size, interpolation=cv2.INTER_LINEAR))


def shrink(pixels: NDArray[np.uint8], factor: int) -> NDArray[np.uint8]:
    """Average over squares of a power of two. OpenCV halves several times faster than it shrinks by any other ratio."""
    while factor > 1 and min(pixels.shape[:2]) > 1:
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        pixels = np.asarray(
            cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        )
        factor //= 2
    return pixels
