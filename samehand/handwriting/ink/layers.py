"""Lifting writing off a fainter layer that touches it: a watermark, a stamp, or what shows through the leaf.

Marks that touch are one component, which the classifier cannot part. But its votes show what the other layer's ink
is like on this page, and then each pixel can be judged.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.classifier import MIRRORED, Sorted, hand_odds
from samehand.handwriting.ink.contrast import Grey, square

# In writing sizes: marks this near to the writing can touch it.
NEARBY = 5.0
# The other layer has this share of the votes there, and they are this much more often against handwriting.
MIN_SHARE = 0.07
MIN_CONTRAST = 0.4
MIN_VOTES, MAX_VOTES = 20, 600
# Ink is told by its darkness, less these shares of what is wider than a pen's stroke.
WIDE_SHARES = (0.0, 0.5, 1.0)
WIDE = 5  # pixels
PATCH = 13


def _strength(dark: Grey, wide_share: float) -> Grey:
    if wide_share:
        dark = cv2.addWeighted(dark, 1, cv2.morphologyEx(dark, cv2.MORPH_OPEN, square(WIDE)), -wide_share, 0)
    return cv2.dilate(dark, square(5))


def upper_layer(dark: Grey, found: Sorted) -> Grey | None:
    """255 wherever the writing's own ink may be. None if there is no other layer."""
    places, outputs, kept = found.votes
    against = np.maximum(-hand_odds(outputs), outputs[:, MIRRORED])
    foreign = 1 / (1 + np.exp(-against.clip(-8, 8)))
    cells = (places.clip(0) / (NEARBY / 2 * found.writing.size)).astype(np.intp).T
    written = np.zeros(cells.max(axis=1, initial=0) + 1, np.uint8)
    written[tuple(cells[:, kept & (against < 0)])] = 1
    near = cv2.dilate(written, square(3))[tuple(cells)] > 0
    near = np.flatnonzero(near)[:: 1 + near.sum() // MAX_VOTES]
    if len(near) < 3 * MIN_VOTES or (foreign[near] > 0.5).mean() < MIN_SHARE or min(dark.shape) < PATCH:
        return None
    corners = (places[near, ::-1] - PATCH // 2).clip(0, np.subtract(dark.shape, PATCH))
    patches = np.lib.stride_tricks.sliding_window_view(dark, (PATCH, PATCH))[tuple(corners.T)].reshape(-1, PATCH)
    patches = cv2.transpose(patches)
    splits = [
        (*_split(_strength(patches, share)[PATCH // 2, PATCH // 2 :: PATCH], foreign[near]), share)
        for share in WIDE_SHARES
    ]
    merit, level, wide_share = max(splits)
    return cv2.threshold(_strength(dark, wide_share), level, 255, cv2.THRESH_BINARY)[1] if merit else None


def _split(strengths: Grey, foreign: NDArray[np.float32]) -> tuple[float, float]:
    """The variance explained by the best level below which the marks are mostly foreign, or 0; and that level."""
    below, sums = np.bincount(strengths).cumsum(), np.bincount(strengths, foreign).cumsum()
    above = below[-1] - below
    contrast = sums / below.clip(1) - (sums[-1] - sums) / above.clip(1)
    possible = (np.minimum(below, above) >= max(MIN_VOTES, MIN_SHARE * len(foreign))) & (contrast > 0)
    merit = possible * contrast**2 * below * above / len(foreign) ** 2
    level = merit.argmax()
    return float(merit[level] * (contrast[level] > MIN_CONTRAST)), float(level)
