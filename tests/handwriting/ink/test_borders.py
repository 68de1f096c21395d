import cv2
import numpy as np
import pytest

from samehand.handwriting.ink.borders import trace_ink
from samehand.handwriting.outlines import Outlines


def speckle(seed):
    rng = np.random.default_rng(seed)
    return (rng.random(rng.integers(1, [50, 140])) < rng.random()).astype(np.uint8) * 255


def outlines_of(ink):
    return Outlines(*trace_ink(ink), 12.5, 0.01, np.eye(3), ink.shape[1], ink.shape[0])


@pytest.mark.parametrize("seed", range(5))
def test_outlines_and_their_components_are_those_of_opencv(seed):
    for ink in map(speckle, range(seed * 60, seed * 60 + 60)):
        found = outlines_of(ink)
        chains = np.split(found.points, found.starts[1:-1])
        ours = {(chains[i].tobytes(), chains[outer].tobytes()) for i, outer in enumerate(found.components())}
        contours, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        theirs = [contour.astype(np.int16).tobytes() for contour in contours]
        parents = tree[0, :, 3] if contours else []
        assert ours == {(theirs[i], theirs[i if parent < 0 else parent]) for i, parent in enumerate(parents)}


@pytest.mark.parametrize("ink", [*map(speckle, range(20)), np.zeros((5, 5), np.uint8), np.full((3, 29_000), 255, "u1")])
def test_stored_outlines_come_back_whole(ink):
    found = outlines_of(ink)
    back = Outlines.from_bytes(found.to_bytes())
    for name, value in vars(found).items():
        np.testing.assert_array_equal(getattr(back, name), value)


def test_image_too_long_for_its_coordinates_is_refused():
    with pytest.raises(ValueError, match="too long"):
        trace_ink(np.zeros((40_000, 1), np.uint8))


def test_boxes_are_those_of_opencv():
    found = outlines_of(speckle(4))
    expected = [list(cv2.boundingRect(chain.astype(np.int32))) for chain in np.split(found.points, found.starts[1:-1])]
    assert found.boxes().tolist() == expected


def test_a_region_keeps_a_ring_with_its_hole_and_leaves_the_rest():
    ink = np.zeros((60, 200), np.uint8)
    cv2.circle(ink, (30, 30), 15, 255, 3)
    cv2.circle(ink, (150, 30), 15, 255, 3)
    left = outlines_of(ink).within((0, 0, 100, 60))
    assert left.holes.tolist() == [False, True]
    assert left.extent().tolist() == list(cv2.boundingRect(ink[:, :100]))
