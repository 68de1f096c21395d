import cv2
import numpy as np
import pytest

from samehand.generated import generate_page
from samehand.reports.spotting import Grid, overlapping, shapes_at
from samehand.search.queries import read_queries


def traced(pixels):
    return next(read_queries(None, pixels)).outlines


@pytest.fixture(scope="module")
def page():
    pixels = generate_page(3, 1, lines=5)
    return pixels, traced(pixels)


@pytest.mark.parametrize("scale", [0.7, 1.6])
def test_shapes_are_found_again_on_a_scan_at_another_resolution(page, scale):
    pixels, outlines = page
    other = traced(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    own, grid, right = Grid.of(outlines), Grid.of(other), 0
    for point in np.random.default_rng(0).choice(outlines.points, 20):
        box = shapes_at(outlines, point)[-1:]
        found, likeness = grid.find(own.shape_in(box[0]), 3)
        assert 1 >= likeness[0] >= likeness[1] >= likeness[2] > 0
        assert overlapping(found, found[0]).sum() == 1
        right += overlapping(other.page_boxes(found) / scale, outlines.page_boxes(box)[0]).any()
    assert right >= 18


def test_every_shape_offered_at_a_point_holds_it_and_bare_paper_offers_none(page):
    _, outlines = page
    for point in np.random.default_rng(1).choice(outlines.points, 20):
        boxes = shapes_at(outlines, point)
        assert (boxes[:, :2] - outlines.size <= point).all()
        assert (point <= boxes[:, :2] + boxes[:, 2:] + outlines.size).all()
    assert not len(shapes_at(outlines, np.array([-200, -200])))


def test_shape_is_most_like_itself_and_a_blank_page_has_nothing_like_it(page):
    _, outlines = page
    box = shapes_at(outlines, outlines.points[500])[0]
    shape = (grid := Grid.of(outlines)).shape_in(box)
    found, likeness = grid.find(shape, 2)
    assert overlapping(found, box).tolist() == [True, False]
    assert likeness[0] == pytest.approx(1, abs=0.01)
    assert not len(Grid.of(outlines.within((0, 0, 1, 1))).find(shape, 2)[0])
