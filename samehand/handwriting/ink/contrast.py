"""Telling ink from paper, whatever the light, the ink and the paper."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.outlines import Outlines

# Bytes, but OpenCV's own annotations say no more than this.
Grey = NDArray[Any]

# Slowly changing things are measured once in a cell of this many pixels.
CELL = 8
WIDEST_STROKE = 5  # in cells
# Film, cloth and a scanner's open lid have less than this share of the paper's light. Shadows have more.
SURROUND = 0.3
# A stroke ends at this share of its own darkness. Lower mends grainy pencil, and fattens blurred writing.
STROKE_EDGE = 0.45
# Ink is darker than the paper's grain by this many grey levels, and has these shares of the darkest ink's depth.
FAINTEST = 10
FAINTEST_NEARBY = 0.3
FAINTEST_ON_PAGE = 0.15
# Ink that shows through from the back has softer edges than this share of the page's usual edge.
SOFTEST_EDGE = 0.4


def square(side: int) -> Grey:
    return np.ones((side, side), np.uint8)


def _cells(image: Grey) -> Grey:
    height, width = image.shape
    return cv2.resize(image, (-(-width // CELL), -(-height // CELL)))


def quantiles(levels: Grey, *shares: float) -> list[float]:
    """Of bytes, by counting them: several times quicker than sorting."""
    below = cv2.calcHist([levels], [0], None, [256], [0, 256]).cumsum()
    return [float(np.searchsorted(below, share * below[-1])) for share in shares]


def _is_bilevel(levels: Grey) -> bool:
    return bool((levels + np.uint8(1)).max() <= 1)  # 255 wraps round to 0


def darkness(grey: Grey) -> Grey:
    """How much darker each pixel is than the paper around it. Wide dark areas hold no ink."""
    paper = cv2.erode(cv2.morphologyEx(_cells(grey), cv2.MORPH_CLOSE, square(WIDEST_STROKE)), square(3))
    some = np.sort(paper[::8, ::8], axis=None)
    paper[paper < int(SURROUND * some[3 * len(some) // 4])] = 0
    if grey.dtype == np.uint8 and paper.min() == 255:
        return cv2.bitwise_not(grey)
    return cv2.subtract(cv2.resize(paper, grey.shape[::-1]), grey, dtype=cv2.CV_8U)


def find_ink(dark: Grey) -> Grey:
    """255 where there is ink. Each stroke is cut at its own depth, so hairlines and pencil survive beside print."""
    if _is_bilevel(dark[::64]) and _is_bilevel(dark):  # as from a fax or a G4 TIFF: every stroke has one depth
        return dark.copy()
    peaks = cv2.dilate(dark, square(5))
    cells = _cells(peaks)
    nearby = cv2.blur(cv2.dilate(cells, square(9)), (7, 7))
    grain, darkest = quantiles(cells, 0.3, 0.998)
    floor = min(254, max(2 * grain + FAINTEST, FAINTEST_ON_PAGE * darkest))
    faintest = np.maximum(cv2.convertScaleAbs(nearby, alpha=FAINTEST_NEARBY), np.uint8(floor))
    level = cv2.convertScaleAbs(peaks, peaks, alpha=STROKE_EDGE)
    cv2.max(level, cv2.resize(faintest, dark.shape[::-1]), level)
    return cv2.compare(dark, level, cv2.CMP_GT, level)


def sharp_edged(marks: Outlines, dark: Grey) -> NDArray[np.bool_]:
    """For each outer outline, whether its component's edges are as crisp as ink on this side of the leaf."""
    if not len(marks):
        return np.zeros(0, bool)
    stride, width = 11, dark.shape[1]
    places = marks.points[::stride] @ np.array([1, width])
    around = dark.take(np.array([[0], [1], [-1], [width], [-width]]) + places, mode="clip")
    owners = np.repeat(marks.components(), np.diff(-(-marks.starts // stride)))
    edges = np.bincount(owners, np.ptp(around, axis=0), len(marks)) / np.bincount(owners, minlength=len(marks)).clip(1)
    return np.asarray(edges >= SOFTEST_EDGE * np.sort(edges[owners[::8]])[int(0.6 * len(owners) / 8)])
