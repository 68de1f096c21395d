import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import MIN_WRITING

WRITERS = range(1, 13)


def signature(grey):
    model = Model.starter()
    return model.signatures(model.describe(trace_page(grey)).pooled)[0]


@pytest.fixture(scope="module")
def known():
    return np.stack([signature(generate_page(writer, 1)) for writer in WRITERS])


def ruled(page):
    lines = np.full_like(page, 255)
    for y in range(30, len(page), 41):
        cv2.line(lines, (0, y), (page.shape[1], y + 12), 70, 1, cv2.LINE_AA)
    cv2.line(lines, (300, 0), (300, len(page)), 70, 2)
    return np.minimum(page, lines)


def with_print(page):
    header = Image.new("L", (page.shape[1], 260), int(np.median(page)))
    text = "Form 12. Enter the name, parish and occupation of each person who slept in this house on Sunday night.\n"
    ImageDraw.Draw(header).multiline_text((40, 20), text * 5, fill=0, font=ImageFont.load_default(30))
    return np.vstack([header, page])


CHANGES = {
    "half the resolution": lambda page: cv2.resize(page, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "three times the resolution": lambda page: cv2.resize(page, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC),
    "negative": lambda page: 255 - page,
    "faint": lambda page: page // 4 + 170,
    "shaded": lambda page: (page * np.linspace(1, 0.5, page.shape[1])).astype(np.uint8),
    "sideways": lambda page: np.rot90(page),
    "the other side": lambda page: np.rot90(page, 3),
    "upside down": lambda page: np.rot90(page, 2),
    "ruled": ruled,
    "under print": with_print,
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("writer", [1, 5])
def test_changed_page_finds_its_writer(known, writer, change):
    scores = known @ signature(np.ascontiguousarray(CHANGES[change](generate_page(writer, 2))))
    assert WRITERS[scores.argmax()] == writer
    assert scores.max() > 0.7 * (known @ signature(generate_page(writer, 2))).max()


@pytest.mark.parametrize("turns", range(4))
def test_outlines_lie_on_the_ink_of_the_page_as_given(turns):
    page = np.ascontiguousarray(np.rot90(generate_page(1, 1, scale=2.5), turns))
    drawn = cv2.fillPoly(np.zeros_like(page), [p.round().astype(np.int32) for p in trace_page(page).polygons()], 1)
    assert np.median(page[drawn > 0]) < np.median(page) - 60


def test_rules_go_and_the_letters_beside_them_stay_whole():
    page = generate_page(1, 1)
    clean, cleaned = trace_page(page), trace_page(ruled(page))
    assert cleaned.amount == pytest.approx(clean.amount, rel=0.12)
    assert (~cleaned.holes).sum() < 1.8 * (~clean.holes).sum()


def test_print_is_left_out():
    rows = np.concatenate(trace_page(with_print(generate_page(1, 1))).polygons())[:, 1]
    assert (rows < 260).mean() < 0.03


def test_empty_form_holds_no_writing():
    assert trace_page(with_print(generate_page(1, 1, lines=0))).amount < MIN_WRITING


@pytest.mark.parametrize("scale", [1, 2])
def test_printed_heading_is_never_a_hand_of_its_own(scale):
    assert len(Model.starter().describe(trace_page(with_print(generate_page(1, 1, scale=scale)))).regions) == 1


def test_mask_keeps_only_its_own_ink():
    page = generate_page(1, 1)
    mask = np.zeros(page.shape, bool)
    mask[:, :700] = True
    assert 650 < np.concatenate(trace_page(page, mask=mask).polygons())[:, 0].max() <= 701


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 3000), (3000, 1), (7, 9), (64, 56), (900, 700), (3, 70_000), (70_000, 3)]
)
@pytest.mark.parametrize("level", [0, 8, 128, 255])
def test_plain_or_grainy_ground_holds_no_writing(shape, level):
    grain = np.random.default_rng(0).normal(level, 3, shape).clip(0, 255).astype(np.uint8)
    for grey in np.full(shape, level, np.uint8), grain:
        outlines = trace_page(grey)
        assert outlines.amount < MIN_WRITING
        assert len(Model.starter().describe(outlines).regions) == 1
