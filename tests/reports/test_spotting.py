from itertools import islice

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


@pytest.mark.parametrize(("scale", "shear"), [(0.7, 0), (1.6, 0), (1, -0.6)])
def test_joined_shapes_are_found_again_at_another_resolution_or_slant(page, scale, shear):
    pixels, outlines = page
    change = scale * np.array([[1, shear, -shear * len(pixels)], [0, 1, 0]])
    other = traced(cv2.warpAffine(pixels, change, (round(1900 * scale), round(len(pixels) * scale)), borderValue=220))
    own, grid, right = Grid.of(outlines), Grid.of(other), 0
    shapes = (shapes_at(outlines, point)[-1:] for point in np.random.default_rng(0).choice(outlines.points, 200))
    for box in islice((box for box in shapes if box[:, 2].sum() > 2 * outlines.size), 20):  # a minim has many twins
        found, likeness = grid.find(own, box[0], 5)  # the same letters come again on the page
        assert 1 >= likeness[0] >= likeness[1] >= likeness[2] > 0
        assert overlapping(found, found[0]).sum() == 1
        there, here = (each[:, :2] + each[:, 2:] / 2 for each in (other.page_boxes(found), outlines.page_boxes(box)))
        right += abs(there - change @ (*here[0], 1)).max(axis=1).min() < other.size_on_page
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
    found, likeness = (grid := Grid.of(outlines)).find(grid, box, 2)
    assert overlapping(found, box).tolist() == [True, False]
    assert likeness[0] == pytest.approx(1, abs=0.01)
    assert not len(Grid.of(outlines.within((0, 0, 1, 1))).find(grid, box, 2)[0])
