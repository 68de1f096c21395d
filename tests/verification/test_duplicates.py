from functools import cache
from itertools import combinations

import cv2
import numpy as np
import pytest

from samehand.generated import generate_page
from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.ink.tracing import trace_marks, trace_page
from samehand.handwriting.outlines import Outlines
from samehand.verification.duplicates import may_be_same_sheet, same_sheet


@cache
def scan(writer, sheet=1):
    return trace_page(generate_page(writer, sheet))


def graphemes(outlines):
    return cut_graphemes(outlines, ["graphemes"])["graphemes"]


def photographed(grey, seed, degrees=0):
    """From an angle, out of focus, unevenly lit and at another resolution, with the left edge curling up."""
    rng, (height, width) = np.random.default_rng(seed), grey.shape
    side = np.hypot(width, height) * 1.1
    steps = np.linspace(-side / 2, side / 2, round(side * rng.uniform(0.7, 1)), dtype=np.float32)
    places = (steps + 1j * steps[:, None]) * np.complex64(np.exp(1j * np.radians(degrees)))
    x, y = places.real / width, places.imag / height
    depth = 1 + rng.uniform(-0.2, 0.2) * x + rng.uniform(-0.2, 0.2) * y
    x, y = x / depth, y / depth
    y *= 1 - 0.06 * np.exp(-4 * (x + 0.5).clip(0))
    photo = cv2.remap(grey, (x + 0.5) * width, (y + 0.5) * height, cv2.INTER_LINEAR, borderValue=float(np.median(grey)))
    light = cv2.resize(rng.uniform(0.6, 1, (3, 3)).astype(np.float32), photo.shape)
    return (cv2.GaussianBlur(photo, (0, 0), 0.8) * light).astype(np.uint8)


@pytest.mark.parametrize("writer", [1, 2, 3])
def test_photo_is_a_duplicate_of_its_own_scan_alone(writer):
    photo = trace_page(photographed(generate_page(writer, 1), writer))
    assert may_be_same_sheet(graphemes(photo), graphemes(scan(writer)))
    assert same_sheet(photo, scan(writer))
    assert same_sheet(scan(writer), photo)
    assert not same_sheet(photo, scan(writer, 2))


@pytest.mark.parametrize("degrees", [35, 100, 180])
def test_photo_is_known_whichever_way_up_it_was_traced(degrees):
    assert same_sheet(trace_marks(photographed(generate_page(1, 1), degrees, degrees)), scan(1))


@pytest.mark.parametrize("copy", [lambda grey: grey[200:560, 300:], cv2.pyrDown], ids=["crop", "derivative"])
def test_copy_is_a_duplicate_of_its_master(copy):
    assert same_sheet(trace_page(copy(generate_page(2, 1))), scan(2))


def test_screen_stops_nearly_all_other_sheets():
    sheets = [graphemes(scan(writer, sheet)) for writer in (1, 2, 3) for sheet in (1, 2)]
    assert np.mean([may_be_same_sheet(*pair) for pair in combinations(sheets, 2)]) < 0.15


def test_same_words_in_nearly_the_same_places_are_another_sheet():
    """Closer than any copyist: the very same strokes, each word a few pixels off."""
    grey = generate_page(1, 1)
    shifts = np.random.default_rng(0).uniform(-8, 8, (2, 12, 12)).astype(np.float32)
    y, x = np.indices(grey.shape, np.float32) + [cv2.resize(each, grey.shape[::-1]) for each in shifts]
    assert not same_sheet(trace_page(cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)), scan(1))


def test_forms_that_differ_in_one_line_are_two_sheets_even_if_the_print_is_traced():
    def filled(sheet):
        form = np.vstack([generate_page(3, 1), generate_page(1, sheet, lines=1)])
        return trace_marks(form)

    assert same_sheet(filled(2), filled(2))
    assert not any(same_sheet(*pair) for pair in combinations(map(filled, (2, 3, 4)), 2))


def test_notes_in_different_places_under_one_watermark_are_two_sheets():
    mark, notes = generate_page(3, 1), [generate_page(1, sheet, lines=2) for sheet in (2, 3)]
    blank = np.full_like(notes[0], np.median(notes[0]))
    assert not same_sheet(
        *(trace_marks(np.vstack(rows)) for rows in ([notes[0], mark, blank], [blank, mark, notes[1]]))
    )


def test_page_without_writing_is_no_duplicate():
    nothing = Outlines.none(800, 600)
    assert not same_sheet(nothing, nothing)
    assert not same_sheet(scan(1), nothing)
    assert not may_be_same_sheet(graphemes(nothing), graphemes(scan(1)))
