import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from PIL import Image

from samehand.evaluation.figures import average_precision, top_rates
from samehand.evaluation.paper import thirds
from samehand.generated import generate_page, write_pages
from samehand.handwriting.ink.tracing import trace_page


@pytest.fixture
def few(tmp_path):
    write_pages(tmp_path / "pages", writers=4, pages_each=2)
    return tmp_path / "pages"


def test_figures_of_a_worked_example():
    assert average_precision([1, 3], wanted=2) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision([2], wanted=2) == pytest.approx(0.25)
    assert top_rates([1, 5, 6, None]) == {"top1": 25, "top5": 50, "top10": 75}


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.booleans(), min_size=1, max_size=30).filter(any))
def test_average_precision_is_the_area_under_precision_and_recall(right):
    precision, recall = np.cumsum(right) / np.arange(1, len(right) + 1), np.cumsum(right) / sum(right)
    area = (precision * np.diff(recall, prepend=0)).sum()
    assert average_precision(np.flatnonzero(right) + 1, sum(right)) == pytest.approx(area)


def test_true_labels_score_full_marks_and_a_writer_with_one_page_is_no_query(samehand, few):
    (few / "generated-004-02.jpg").unlink()
    ran = samehand("evaluate", few, "--labels", few / "labels.csv", "--json")
    (record,) = ran.records
    assert (record["pages"], record["writers"], record["queries"]) == (7, 4, 6)
    assert (record["top1"], record["top5"], record["top10"], record["map"]) == (100, 100, 100, 100)
    assert "generated-004-02.jpg" in ran.err


def test_wrong_labels_and_unread_pages_are_misses_and_come_first_in_the_report(samehand, few, tmp_path):
    cv2.imwrite(str(few / "blank.png"), np.full((600, 900), 230, np.uint8))
    shutil.copy(few / "generated-001-01.jpg", few / "second copy.jpg")
    names = {"001-01": "Anne", "001-02": "ANNE", "002-01": "B", "002-02": "B"}
    names |= {"003-01": "<i>C</i>", "004-01": "<i>C</i>", "003-02": "D", "004-02": "D"}
    rows = [f"generated-{page}.jpg;{name}" for page, name in names.items()]
    (labels := tmp_path / "labels.csv").write_text(
        "\n".join(["File;Scribe", *rows, "blank.png;B", "second copy.jpg;Anne"])
    )

    (record,) = samehand("evaluate", few, "--labels", labels, "--report", tmp_path / "worst.html", "--json").records
    assert (record["queries"], record["unread"], record["top1"]) == (9, 1, pytest.approx(400 / 9, abs=0.01))
    page = html.parse(tmp_path / "worst.html")
    assert "blank.png" in page.xpath("string(//li)")
    assert [heading.text.split(":")[0] for heading in page.xpath("//h3")[:3]] == [
        "Query",
        "Best wrong hit",
        "Best right hit",
    ]
    assert page.xpath("string(//figcaption)").startswith(("<i>C</i>", "D"))
    assert not page.xpath("//i")
    assert {source[:11] for source in page.xpath("//img/@src")} == {"data:image/"}


def test_only_the_labelled_pages_of_a_volume_are_used(samehand, tmp_path):
    first, *rest = (Image.fromarray(generate_page(writer, sheet)) for sheet, writer in enumerate([1, 1, 1, 2, 2]))
    first.save(tmp_path / "book.tif", save_all=True, append_images=rest)
    rows = [f"book.tif,{page},{writer}" for page, writer in {1: "A", 3: "A", 4: "B", 5: "B"}.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["file,page,writer", *rows]))
    (record,) = samehand("evaluate", tmp_path, "--labels", tmp_path / "labels.csv", "--json").records
    assert (record["pages"], record["queries"], record["map"]) == (4, 4, 100)


def test_paper_protocol_gives_three_levels_beside_the_published_table(samehand, scans):
    arguments = ("evaluate", scans, "--labels", scans / "labels.csv", "--protocol", "paper", "--writers", 10)
    graphemes, bigrams, trigrams = samehand(*arguments, "--json").records
    assert [row["level"] for row in (graphemes, bigrams, trigrams)] == ["graphemes", "bigrams", "trigrams"]
    assert graphemes["writers"] == 10
    assert graphemes["top1"] >= 90
    assert graphemes["top1_of_50"] >= 70
    assert graphemes["false_rejection"] + graphemes["false_acceptance"] <= 40
    assert graphemes["published"]["top1"] == 86.66
    assert trigrams["false_rejection"] is None
    assert "86.66" in samehand(*arguments[:-1], 3).out


def test_thirds_share_no_ink_and_lie_one_above_the_other():
    outlines = trace_page(generate_page(2, 1, lines=9))
    upper, lower = thirds(outlines)
    assert len(upper.points) + len(lower.points) == len(outlines.points)
    assert lower.amount / outlines.amount == pytest.approx(1 / 3, abs=0.02)
    assert np.percentile(upper.points[:, 1], 90) < np.percentile(lower.points[:, 1], 10)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("file,author\ngenerated-001-01.jpg,A\ngenerated-002-01.jpg,B", "--writer-column"),
        ("file,writer\ngenerated-001-01.jpg,A\ngenerated-001-02.jpg,A", "only one writer"),
        ("file,writer\ngenerated-001-01.jpg,A\ngenerated-002-01.jpg,B", "No writer has two pages"),
    ],
)
def test_labels_that_cannot_be_evaluated_are_refused(samehand, few, rows, cause):
    (few / "labels.csv").write_text(rows)
    ran = samehand("evaluate", few, "--labels", few / "labels.csv")
    assert ran.status == 1
    assert cause in ran.err


def test_report_never_replaces_the_labels(samehand, few):
    before = (few / "labels.csv").read_bytes()
    assert samehand("evaluate", few, "--labels", few / "labels.csv", "--report", few / "labels.csv").status == 2
    assert (few / "labels.csv").read_bytes() == before
