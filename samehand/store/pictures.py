"""Recognising one scan in another file, from thumbnails: a derivative of a master, or a leaf bound into a PDF."""

import hashlib
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# Pixels of a thumbnail. The ink is what lies between these two blurs. They are linear, so resampling changes it little.
STROKE_BLUR, PAPER_BLUR = 1.3, 3.0
# The bits of a hash that a derivative may have flipped. Each one doubles the hashes that are looked up.
DOUBTFUL_BITS = 6
# Of the 256 further bits. Unrelated pages differ in half.
MAX_FLIPPED = 64
MAX_ASPECT_ERROR = 0.02
# What two copies may differ by, in any patch the size of a short word, as a share of the ink in a well-written patch.
WORD = (12, 6)
MAX_DIFFERENCE = 0.35


def picture_digest(thumbnail: bytes) -> str:
    return hashlib.sha256(thumbnail).hexdigest()[:20]


def perceptual_hash(thumbnail: bytes) -> list[int]:
    """Signs of the cosine transform: 32 to look up, a mask of those that are nearest to zero, and 256 to compare.

    The lowest frequencies, and those that lines and margins make, are left out: all of a volume's pages share them.
    """
    transform = cv2.dct(cv2.resize(_grey(thumbnail), (64, 64), interpolation=cv2.INTER_AREA))
    key = transform[5:9, 5:13].ravel()
    doubtful = abs(key).argsort(kind="stable").argsort() < DOUBTFUL_BITS
    return np.packbits(np.r_[key > 0, doubtful, transform[9:25, 9:25].ravel() > 0]).view("<u4").tolist()


def hashes_agree(a: Sequence[int], b: Sequence[int]) -> bool:
    return sum((one ^ other).bit_count() for one, other in zip(a[2:], b[2:], strict=True)) <= MAX_FLIPPED


def near_hashes(hashed: Sequence[int]) -> list[int]:
    """Those that another copy of the picture may have (multi-probe hashing; Lv and others, 2007)."""
    signs, doubtful, *_ = hashed
    near = [signs]
    for bit in (1 << at for at in range(32) if doubtful >> at & 1):
        near += [each ^ bit for each in near]
    return near


def same_picture(a: bytes, b: bytes) -> bool:
    return picture_difference(a, b) <= MAX_DIFFERENCE


def picture_difference(a: bytes, b: bytes) -> float:
    """In the patch where they differ most. So two forms that differ in one word are far apart."""
    small, large = sorted(map(_grey, sorted((a, b))), key=np.size)
    if abs(small.shape[0] * large.shape[1] / (small.shape[1] * large.shape[0]) - 1) > MAX_ASPECT_ERROR:
        return np.inf
    one, other = _ink(small), _ink(cv2.resize(large, small.shape[::-1], interpolation=cv2.INTER_AREA))
    written = np.quantile(cv2.blur(abs(one + other) / 2, WORD), 0.99)
    return float(cv2.blur(abs(one - other), WORD).max() / (written + 1e-6))


def _grey(thumbnail: bytes) -> NDArray[np.float32]:
    grey = cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise ValueError("the thumbnail is not an image")
    return np.asarray(grey, np.float32)


def _ink(grey: NDArray[Any]) -> NDArray[np.float32]:
    """Of unit variance, since a derivative may have other levels."""
    ink = cv2.GaussianBlur(grey, (0, 0), PAPER_BLUR) - cv2.GaussianBlur(grey, (0, 0), STROKE_BLUR)
    return np.asarray(ink / (ink.std() + 1e-6), np.float32)
