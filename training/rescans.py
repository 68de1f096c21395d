"""A page as another pen, scanner and archive would have left it."""

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]


def rescan(grey: Grey, size: float, rng: np.random.Generator) -> Grey:
    """`size` is the page's writing size in pixels, so that the result stays legible."""
    scale = float(np.clip(np.exp(rng.uniform(np.log(0.45), np.log(1.3))), min(1, 7 / size), 45 / size))
    page = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    height, width = page.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-4, 4), 1)
    page = cv2.warpAffine(
        page, turn, (width, height), flags=cv2.INTER_CUBIC, borderValue=float(np.median(page[::9, ::9]))
    )
    if size * scale > 18 and rng.random() < 0.4:  # a broader pen
        page = cv2.erode(page, np.ones((2, 2) if size * scale < 28 or rng.random() < 0.5 else (3, 3), np.uint8))
    elif size * scale > 14 and rng.random() < 0.45:  # a fine or grainy one, like pencil
        paper = cv2.dilate(page, np.ones((15, 15), np.uint8))
        if size * scale > 22:
            page = cv2.dilate(page, np.ones((2, 2), np.uint8))
        grain = cv2.GaussianBlur(rng.standard_normal(page.shape, np.float32), (0, 0), 0.8)
        page = cv2.subtract(paper, (paper - page) * (0.7 + rng.uniform(0.2, 0.7) * grain).clip(0.1, 1), dtype=cv2.CV_8U)
    page = cv2.GaussianBlur(page, (0, 0), rng.uniform(0.2, max(0.6, min(1.4, 0.07 * size * scale))))
    if size * scale > 14 and rng.random() < 0.25:  # a black-and-white scanner
        paper = cv2.blur(cv2.dilate(page, np.ones((21, 21), np.uint8)), (21, 21))
        page = cv2.divide(page, paper, scale=255)
        level, _ = cv2.threshold(page, 0, 255, cv2.THRESH_OTSU)
        return cv2.threshold(page, level + rng.uniform(-0.1, 0.3) * (255 - level), 255, cv2.THRESH_BINARY)[1]
    black, white, gamma = rng.uniform(0, 80), rng.uniform(180, 255), np.exp(rng.uniform(-0.7, 0.7))
    page = cv2.LUT(page, (black + (white - black) * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    grain = rng.standard_normal(page.shape, np.float32) * rng.uniform(0, 4)
    _, jpeg = cv2.imencode(
        ".jpg", cv2.add(page, grain, dtype=cv2.CV_8U), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))]
    )
    return cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)


def poor_copy(grey: Grey, size: float, rng: np.random.Generator) -> Grey:
    """Small, soft, faint and noisy, each to its own degree. `size` is as for `rescan`."""
    scale = min(1, rng.uniform(6, 16) / size)
    page = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    page = cv2.GaussianBlur(page, (0, 0), rng.uniform(0.04, 0.14) * size * scale)
    page = 200 + (page - np.median(page)) * rng.uniform(0.25, 0.9) + rng.normal(0, rng.uniform(1, 4), page.shape)
    return page.clip(0, 255).astype(np.uint8)
