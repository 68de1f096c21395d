import cv2
import numpy as np
import pytest

from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model

WRITERS = 1, 3
# Hands that are much alike, such as 5 and 6, are left as one.
UNLIKE_THE_NEXT = 1, 3, 15, 19


def hands(grey):
    return Model.starter().describe(trace_page(grey)).regions[1:]


@pytest.mark.parametrize("writer", UNLIKE_THE_NEXT)
def test_spread_in_two_hands_is_split_at_the_gutter(writer):
    left, right = generate_page(writer, 1), generate_page(writer + 1, 1)
    regions = hands(np.hstack([left, right]))
    assert sorted((regions[:, 0] + regions[:, 2] / 2) / left.shape[1]) == pytest.approx([0.5, 1.5], abs=0.15)


@pytest.mark.parametrize("writer", UNLIKE_THE_NEXT)
def test_note_by_another_writer_is_the_second_hand(writer):
    letter = generate_page(writer, 1)
    regions = hands(np.vstack([letter, generate_page(writer + 1, 1, lines=4)]))
    assert list(regions[:, 1] + regions[:, 3] / 2 > len(letter)) == [False, True]


def test_hand_that_returns_after_another_is_counted_once():
    first, again = (generate_page(1, sheet, lines=6) for sheet in (1, 2))
    assert len(hands(np.vstack([first, generate_page(2, 1), again]))) == 2


@pytest.mark.parametrize("writer", WRITERS)
def test_broader_pen_is_not_another_hand(writer):
    broader = cv2.erode(generate_page(writer, 2, lines=5), np.ones((2, 2), np.uint8))
    assert not len(hands(np.vstack([generate_page(writer, 1, lines=5), broader])))


@pytest.mark.parametrize("writer", WRITERS)
def test_foreshortened_edge_of_the_facing_page_is_not_another_hand(writer):
    edge = cv2.resize(generate_page(writer, 2, lines=16)[:, :500], None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA)
    assert not len(hands(np.hstack([generate_page(writer, 1, lines=16), edge])))


@pytest.mark.parametrize("writer", WRITERS)
def test_lines_that_slope_further_towards_their_ends_are_not_cut_through(writer):
    grey = generate_page(writer, 1)
    y, x = np.indices(grey.shape, np.float32)
    curled = cv2.remap(
        grey, x, y + (x - 0.6 * x.max()).clip(0) ** 2 / 1200, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
    )
    assert not len(hands(curled))
