import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.generated import generate_page
from samehand.handwriting.graphemes.cutting import DIMENSIONS, cut_graphemes
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.outlines import Outlines, starts_of


def outlines_of(ink, size=20.0):
    chains, tree = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(chains or [np.zeros((0, 1, 2))]).reshape(-1, 2).astype(np.int16)
    holes = tree[0, :, 3] >= 0 if chains else np.zeros(0, bool)
    starts = starts_of(np.array([len(chain) for chain in chains], np.int32))
    return Outlines(points, starts, holes, size, 0.0, np.eye(3), *ink.shape[::-1])


def stroke(points):
    return cv2.polylines(np.zeros((100, 300), np.uint8), [np.array(points, np.int32)], False, 255, 3)


def arches(count, left=20):
    return stroke([(left + 15 * step, 60 - 30 * (step % 2)) for step in range(2 * count + 1)])


def test_joined_arches_are_cut_where_they_meet():
    cut = cut_graphemes(outlines_of(arches(4)))
    assert [len(cut[level]) for level in ("graphemes", "bigrams", "trigrams")] == [4, 3, 2]
    assert cut["graphemes"].boxes[:, 0] == pytest.approx([20, 50, 80, 110], abs=3)
    assert cut["bigrams"].boxes[:, 2] == pytest.approx([60, 60, 60], abs=5)
    assert cut["graphemes"].shapes[1] @ cut["graphemes"].shapes[2] > 0.98


def test_bigrams_stay_within_a_component():
    cut = cut_graphemes(outlines_of(arches(2) | arches(2, left=150)))
    assert [len(cut[level]) for level in ("graphemes", "bigrams", "trigrams")] == [4, 2, 0]


def test_a_minimum_above_a_loop_is_not_cut():
    outline = [(20, 45), (30, 30), (45, 42), (60, 30), (70, 45)]
    assert len(cut_graphemes(outlines_of(stroke(outline)))["graphemes"]) == 2
    assert len(cut_graphemes(outlines_of(stroke([*outline, (45, 54), (20, 45)])))["graphemes"]) == 1


def test_a_loop_goes_with_its_own_grapheme():
    plain, looped = (cut_graphemes(outlines_of(ink))["graphemes"].shapes for ink in with_and_without_a_hole())
    assert plain[0] @ looped[0] > 0.999
    assert plain[1] @ looped[1] < 0.95


def with_and_without_a_hole():
    ink = cv2.circle(arches(2), (65, 30), 13, 255, -1)
    return ink, cv2.circle(ink.copy(), (65, 30), 9, 0, -1)


def test_specks_are_dropped():
    assert len(cut_graphemes(outlines_of(cv2.circle(arches(1), (200, 50), 2, 255, -1)))["graphemes"]) == 1


def test_shapes_do_not_depend_on_resolution():
    small = cut_graphemes(outlines_of(arches(3)))["graphemes"]
    large = cut_graphemes(outlines_of(cv2.resize(arches(3), None, fx=2, fy=2, interpolation=0), 40.0))["graphemes"]
    assert (small.shapes * large.shapes).sum(axis=1).min() > 0.9


def test_a_dense_page_gives_a_bounded_sample_from_all_over_it():
    outlines = trace_page(generate_page(1, 1))
    whole, sample = (cut_graphemes(outlines, max_writing=most)["graphemes"] for most in (1e9, outlines.amount / 4))
    assert 0.15 < len(sample) / len(whole) < 0.35
    assert np.ptp(sample.boxes[:, 1]) > 0.7 * np.ptp(whole.boxes[:, 1])


@given(st.integers(0, 10_000), st.floats(0, 1), st.floats(2, 30))
@settings(max_examples=60, deadline=None, derandomize=True)
def test_any_ink_gives_unit_shapes_on_the_page(seed, density, size):
    noise = cv2.blur(np.random.default_rng(seed).random((60, 90)), (1 + seed % 5, 1 + seed % 4))
    for cut in cut_graphemes(outlines_of((noise < density).astype(np.uint8), size)).values():
        assert cut.shapes.shape == (len(cut), DIMENSIONS)
        assert np.linalg.norm(cut.shapes, axis=1) == pytest.approx(1, abs=1e-4)
        assert (cut.boxes >= 0).all() and (cut.boxes[:, :2] + cut.boxes[:, 2:] <= (90, 60)).all()
