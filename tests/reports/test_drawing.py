from dataclasses import replace

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.outlines import Outlines, starts_of
from samehand.reports import drawing

blots = st.integers(0, 10**6).map(
    lambda seed: (np.random.default_rng(seed).random((40, 60)) < 0.6).astype(np.uint8) * 255
)
boxes = st.tuples(st.integers(0, 30), st.integers(0, 20), st.integers(1, 30), st.integers(1, 20))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(blots, boxes)
def test_outlines_are_filled_to_the_ink_they_were_traced_from(ink, box):
    chains, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    points, starts = np.concatenate(chains)[:, 0].astype(np.int16), starts_of(np.array([len(c) for c in chains]))
    outlines = Outlines(points, starts, tree[0, :, 3] >= 0, 5.0, 0.0, np.eye(3), 60, 40)
    x, y, width, height = box
    assert np.array_equal(drawing.raster(outlines, box), ink[y : y + height, x : x + width])


def test_strip_of_a_sideways_scan_is_upright_and_agrees_with_its_ink():
    page = generate_page(3, 1)
    upright = trace_page(page)
    turn = np.array([[0, -1, page.shape[0] - 1], [1, 0, 0], [0, 0, 1]])  # a quarter clockwise
    sideways = replace(upright, to_page=turn @ upright.to_page, width=780, height=1500)
    box = drawing.fullest_strip(sideways, 3)
    cut = drawing.strip_of_scan(cv2.merge([np.rot90(page, -1).copy()] * 3), sideways, box, (600, 200))
    assert np.corrcoef(cut[..., 1].ravel(), drawing.strip_of_ink(upright, box, (600, 200))[..., 1].ravel())[0, 1] > 0.85


def test_strip_finds_a_few_lines_in_the_corner_of_a_large_sheet():
    lines = generate_page(3, 1, lines=3)
    outlines = trace_page(np.pad(lines, ((1500, 0), (900, 0)), mode="edge"))
    x, y, width, height = outlines.page_boxes(np.array([drawing.fullest_strip(outlines, 3)]))[0]
    assert x + width / 2 > 1100
    assert abs(y + height / 2 - (1500 + len(lines) / 2)) < 90
