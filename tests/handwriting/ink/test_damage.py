import tracemalloc
from functools import cache

import cv2
import numpy as np
import pytest

from benchmarks.damage import DAMAGE, MARKS, PICTURES, photographed, shown_through, turned
from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import MIN_WRITING
from samehand.sources.tracing import lack_of_writing
from samehand.verification.duplicates import same_sheet
from training.marks import texture

WRITERS = range(1, 13)
POOR = {"out of focus": "out of focus", "shaken": "the camera moved", "coarse": "too few pixels"}


def rng(seed=0):
    return np.random.default_rng(seed)


def signature(outlines):
    model = Model.starter()
    return model.signatures(model.describe(outlines).pooled)[0]


@cache
def clean(writer, sheet=2):
    return trace_page(generate_page(writer, sheet))


@cache
def known():
    return np.stack([signature(clean(writer, 1)) for writer in WRITERS])


def assert_reads_as_clean(outlines, writer, share=0.6):
    scores = known() @ signature(outlines)
    assert WRITERS[scores.argmax()] == writer
    assert scores.max() > share * (known() @ signature(clean(writer))).max()


def places(outlines):
    return np.concatenate(outlines.polygons())


@pytest.mark.parametrize("damage", [name for name in DAMAGE if name not in POOR])
@pytest.mark.parametrize("writer", [1, 5])
def test_spoilt_page_reads_as_the_clean_one(writer, damage):
    outlines = trace_page(DAMAGE[damage](generate_page(writer, 2), rng(writer)))
    assert_reads_as_clean(outlines, writer)
    assert outlines.amount == pytest.approx(clean(writer).amount, rel=0.25)


@pytest.mark.parametrize("change", [cv2.erode, cv2.dilate], ids=["heavier", "lighter"])
def test_weight_of_the_strokes_does_not_change_the_writer(change):
    assert_reads_as_clean(trace_page(change(generate_page(1, 2, scale=2), np.ones((3, 3), np.uint8))), 1)


@pytest.mark.parametrize("damage", POOR)
def test_poor_scan_is_told_its_flaw(damage):
    outlines = trace_page(DAMAGE[damage](generate_page(1, 2), rng()))
    assert outlines.quality < 0.85
    assert outlines.flaw.startswith(POOR[damage])


def test_sound_scans_have_no_flaw():
    assert {(clean(writer, 1).quality > 0.95, clean(writer, 1).flaw) for writer in WRITERS} == {(True, None)}


def test_quality_falls_as_the_blur_grows():
    pages = (cv2.GaussianBlur(generate_page(1, 2), (0, 0), sigma) for sigma in (0.3, 1.2, 1.8, 2.6))
    assert (np.diff([trace_page(page).quality for page in pages]) < 0).all()


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("writer", [1, 5])
def test_other_marks_stay_out_of_the_outlines(writer, mark):
    page = generate_page(writer, 2)
    outlines = trace_page(MARKS[mark](page, rng(writer)))
    written = cv2.dilate(np.pad(page < 170, ((0, 600), (0, 0))).astype(np.uint8), np.ones((7, 7), np.uint8))
    x, y = places(outlines).round().astype(int).T
    assert written[y, x].mean() > 0.96
    assert_reads_as_clean(outlines, writer)
    assert outlines.quality > 0.8


def test_faint_backhand_is_not_taken_for_the_back_of_the_leaf():
    page = generate_page(1, 2)
    shear = np.array([[1, 0.6, 0], [0, 1, 0]])
    page = cv2.warpAffine(page // 3 + 150, shear, (2000, len(page)), borderMode=cv2.BORDER_REPLICATE)
    illustrated = MARKS["with engraving"](page, rng())
    assert trace_page(illustrated).amount == pytest.approx(trace_page(page).amount, rel=0.15)
    assert trace_page(page).amount > 0.7 * clean(1).amount


def test_illegible_page_is_told_why():
    page = cv2.GaussianBlur(generate_page(1, 2, lines=30, scale=0.4), (0, 0), 2.5)
    outlines = trace_page(page)
    assert "out of focus" in (lack_of_writing(outlines) or outlines.flaw)


def test_mark_in_handwriting_that_repeats_exactly_is_left_out():
    page, phrase = generate_page(1, 2), generate_page(7, 1, lines=1)[70:170, 60:460]
    border = np.tile(phrase, (3, 4))[:, : page.shape[1]]
    assert (places(trace_page(np.vstack([page, border])))[:, 1] > len(page)).mean() < 0.05


def test_short_note_is_read_over_a_full_verso():
    note = generate_page(1, 2, lines=3)
    page = shown_through(np.pad(note, ((0, 700), (0, 0)), "edge"), rng())
    outlines = trace_page(page)
    assert (places(outlines)[:, 1] < len(note)).mean() > 0.95
    assert_reads_as_clean(outlines, 1, 0.5)


def test_few_words_are_found_anywhere_on_a_large_stained_leaf():
    words = generate_page(1, 2, lines=2)[:, :600]
    for left in 100, 700, 1300:
        leaf = np.pad(words, ((900, 1200), (left, 1400 - left)), constant_values=np.median(words))
        leaf = cv2.subtract(leaf, cv2.blur(40 * (rng().random(leaf.shape) < 2e-4).astype(np.uint8) * 6, (3, 3)))
        outlines = trace_page(leaf)
        assert outlines.amount == pytest.approx(trace_page(words).amount, rel=0.2)
        assert outlines.flaw is None


def leaf_of_a_book(seed):
    """Bare, on the stacked edges of others, in a leather binding, on black cloth."""
    leaf = np.pad(generate_page(seed, 1, lines=0), ((0, 700), (0, 0)), "symmetric")[:, :1100]
    edges = cv2.resize(rng(seed).uniform(120, 230, (9, 300)), (1180, 880), interpolation=cv2.INTER_CUBIC)
    edges[20:-20, 70:-10] = leaf
    book = cv2.resize(texture(rng(seed)), (1280, 960)) // 2
    book[40:-40, 50:-50] = edges.clip(0, 255)
    return np.pad(book, 60, constant_values=15)


BLANKS = {
    "a faint caption": lambda seed: generate_page(seed, 1, lines=0),
    "a leaf of a book": leaf_of_a_book,
    "writing on the back": lambda seed: shown_through(
        rng(seed).normal(220, 1.5, (800, 1500)).astype(np.uint8), rng(seed)
    ),
    "noise": lambda seed: rng(seed).normal(150, 20 * seed, (700, 900)).clip(0, 255).astype(np.uint8),
    "texture": lambda seed: texture(rng(seed))[:600, :800],
    **{name: lambda seed, picture=picture: picture(rng(seed))[:600, :800] for name, picture in PICTURES.items()},
}


@pytest.mark.parametrize("blank", BLANKS)
@pytest.mark.parametrize("seed", [1, 2])
def test_page_without_writing_has_none(blank, seed):
    assert trace_page(BLANKS[blank](seed)).amount < MIN_WRITING


def test_grainy_master_is_read_as_at_a_third_of_the_resolution():
    master = DAMAGE["grainy"](generate_page(1, 2, lines=4, scale=1.5), rng())
    third = cv2.resize(master, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    assert trace_page(master).size_on_page == pytest.approx(3 * trace_page(third).size_on_page, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_photo_at_any_angle_is_a_duplicate_of_its_scan(seed):
    photo = trace_page(turned(photographed(generate_page(1, 2), rng(seed)), rng(seed)))
    assert same_sheet(photo, clean(1))
    assert not same_sheet(photo, clean(1, 1))


@pytest.mark.parametrize(("pitch", "width"), [(3, 1), (12, 5)])
def test_page_of_dots_takes_bounded_memory(pitch, width):
    dotted = np.arange(4000) % pitch < width
    page = np.where(dotted & dotted[:, None], np.uint8(0), np.uint8(255))
    clean(1)
    tracemalloc.start()
    try:
        assert trace_page(page).amount < MIN_WRITING
        assert tracemalloc.get_traced_memory()[1] < 450e6
    finally:
        tracemalloc.stop()
