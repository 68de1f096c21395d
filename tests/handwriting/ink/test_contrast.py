import cv2
import numpy as np
import pytest

from samehand.generated import generate_page
from samehand.handwriting.ink import contrast


@pytest.mark.parametrize("blot", [0, 100])
def test_bilevel_scan_has_the_ink_that_the_thresholds_would_find(blot, monkeypatch):
    page = cv2.threshold(generate_page(1, 1, lines=3), 128, 255, cv2.THRESH_BINARY)[1]
    page[100 : 100 + blot, 300 : 300 + blot] = 0
    dark = contrast.darkness(page)
    assert np.array_equal(dark[:, 500:], 255 - page[:, 500:]) and not (blot and dark[150, 350])  # a blot is no ink
    ink = contrast.find_ink(dark)
    monkeypatch.setattr(contrast, "_is_bilevel", lambda _: False)
    assert ink.any() and np.array_equal(ink, contrast.find_ink(dark))
