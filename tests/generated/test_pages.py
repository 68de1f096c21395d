import csv

import cv2
import numpy as np

from samehand.generated import generate_page, write_pages


def test_same_writer_and_sheet_give_the_same_page():
    assert np.array_equal(generate_page(3, 1), generate_page(3, 1))
    assert not np.array_equal(generate_page(3, 1), generate_page(3, 2))
    assert not np.array_equal(generate_page(3, 1), generate_page(4, 1))


def test_scale_changes_only_the_resolution():
    page, large = generate_page(5, 1, lines=3), generate_page(5, 1, lines=3, scale=2)
    reduced = cv2.resize(large, page.shape[::-1], interpolation=cv2.INTER_AREA)
    assert large.shape == (2 * page.shape[0], 2 * page.shape[1])
    assert np.corrcoef(page.ravel(), reduced.ravel())[0, 1] > 0.9


def test_small_letters_are_joined_and_capitals_are_not():
    def mean_width(page):
        _, _, boxes, _ = cv2.connectedComponentsWithStats((page < 140).astype(np.uint8))
        return boxes[1:, cv2.CC_STAT_WIDTH].mean()

    joined = np.mean([mean_width(generate_page(writer, 1)) for writer in range(6)])
    apart = np.mean([mean_width(generate_page(writer, 1, capitals=True)) for writer in range(6)])
    assert joined > 1.3 * apart


def test_page_with_no_lines_holds_no_ink():
    assert generate_page(1, 1, lines=0).min() > 180


def test_written_pages_are_labelled_by_writer(tmp_path):
    paths = write_pages(tmp_path / "pages", writers=3, pages_each=2)
    with (tmp_path / "pages" / "labels.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["file"] for row in rows] == [path.name for path in paths]
    assert [row["writer"] for row in rows] == [f"Generated writer {n}" for n in (1, 1, 2, 2, 3, 3)]
    assert all(cv2.imread(str(path)) is not None for path in paths)
