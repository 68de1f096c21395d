import cv2
import numpy as np
import pytest
from PIL import Image

import samehand as package
from samehand import verify_known
from samehand.errors import InputError
from samehand.generated import generate_page


def page(scans, writer, sheet):
    return scans / f"generated-{writer:03}-{sheet:02}.jpg"


def rescanned(grey, scale=0.7, degrees=2):
    turn = cv2.getRotationMatrix2D((grey.shape[1] / 2, grey.shape[0] / 2), degrees, 1)
    turned = cv2.warpAffine(grey, turn, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(turned, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(("method", "level"), [("best", "graphemes"), ("paper", "graphemes"), ("paper", "bigrams")])
def test_pairs_are_told_apart_without_an_archive(scans, method, level):
    same = package.verify(page(scans, 1, 1), page(scans, 1, 2), method=method, level=level)
    different = package.verify(page(scans, 1, 1), page(scans, 2, 2), method=method, level=level)
    assert (same["verdict"], different["verdict"]) == ("same", "different")
    assert same["log10_lr"] > 0 > different["log10_lr"] >= -3
    assert same["mutual_information"] < different["mutual_information"]
    assert same["strength"].endswith("support for one writer")


def test_either_order_gives_the_same_answer(scans, archive):
    for writer in (3, 4, 5):
        forth = archive.verify(page(scans, 3, 1), page(scans, writer, 2))
        back = archive.verify(page(scans, writer, 2), page(scans, 3, 1))
        turned = {key: back[key][::-1] for key in ("graphemes", "quality", "flaws")}
        assert forth == back | {"a": back["b"], "b": back["a"]} | turned
        assert "12 distinct hands of this archive" in forth["reference"]


def test_a_word_a_blank_page_and_capitals_are_inconclusive_with_the_reason():
    whole = generate_page(1, 1)
    for other, region, reason in [
        (generate_page(1, 2), (0, 0, 300, 140), "writing"),
        (generate_page(1, 2), (0, 0, 520, 130), "too little writing"),
        (generate_page(1, 2, lines=0), None, "no writing"),
        (generate_page(1, 2, capitals=True), None, "capitals"),
    ]:
        record = package.verify(whole, other, region_b=region)
        assert record["verdict"] == "inconclusive" and abs(record["log10_lr"]) < 1
        assert reason in record["reason"]


def test_capitals_can_be_compared_with_capitals():
    assert package.verify(generate_page(1, 1, capitals=True), generate_page(1, 2, capitals=True))["verdict"] == "same"


def test_less_writing_is_weaker_evidence():
    line, whole = (package.verify(*(generate_page(2, sheet, lines=n) for sheet in (1, 2))) for n in (1, 8))
    assert 0 < line["log10_lr"] < whole["log10_lr"]
    assert line["error_rates"]["amount"] != whole["error_rates"]["amount"]


def test_regions_choose_the_hand_on_each_side():
    a, b = np.vstack([generate_page(1, 1), generate_page(2, 1)]), np.vstack([generate_page(2, 2), generate_page(3, 1)])
    top, foot = (0, 0, a.shape[1], len(a) // 2), (0, len(a) // 2, a.shape[1], len(a) // 2)
    assert package.verify(a, b, region_a=foot, region_b=top)["verdict"] == "same"
    assert package.verify(a, b, region_a=top, region_b=top)["verdict"] == "different"


@pytest.mark.parametrize("again", [np.copy, rescanned, lambda grey: grey[200:560]])
def test_another_scan_of_the_sheet_is_no_evidence(archive, scans, again):
    sheet = again(cv2.imread(str(page(scans, 6, 1)), cv2.IMREAD_GRAYSCALE))
    record = package.verify(page(scans, 6, 1), sheet)
    assert (record["duplicate"], record["verdict"], record["log10_lr"]) == (True, "inconclusive", 0)
    hits = {hit["source"][-10:-4]: hit for hit in archive.search(sheet)[0]["hits"]}
    assert [name for name, hit in hits.items() if hit["duplicate"]] == ["006-01"]
    assert hits["006-01"]["verdict"] is None
    assert "same" in (hits["006-02"]["verdict"], hits["006-03"]["verdict"])


def test_a_shared_heading_does_not_make_two_sheets_one():
    heading = generate_page(1, 9, lines=2)
    assert not package.verify(*(np.vstack([heading, generate_page(1, sheet)]) for sheet in (1, 2)))["duplicate"]


def test_known_samples_give_one_ratio_and_the_odd_one_is_flagged(scans):
    known = [page(scans, 7, 2), page(scans, 4, 1), page(scans, 7, 3), page(scans, 7, 2), generate_page(7, 4, lines=0)]
    record = verify_known(page(scans, 7, 1), known)
    assert record["verdict"] == "same"
    assert [each["fits"] for each in record["known"]] == [True, False, True, True, True]
    assert [each["used"] for each in record["known"]] == [True, False, True, False, False]
    assert record["log10_lr"] == verify_known(page(scans, 7, 1), [known[2], known[0]])["log10_lr"]


def test_each_known_sample_may_be_cropped_and_has_its_own_ratio(scans):
    both = np.vstack([generate_page(4, 1), generate_page(7, 2)])
    top, foot = (0, 0, both.shape[1], len(both) // 2), (0, len(both) // 2, both.shape[1], len(both) // 2)
    record = verify_known(page(scans, 7, 1), [(both, top), (both, foot), page(scans, 7, 3)])
    assert [each["verdict"] for each in record["known"]] == ["different", "same", "same"]
    assert record["known"][2]["log10_lr"] == package.verify(page(scans, 7, 1), page(scans, 7, 3))["log10_lr"]


def test_two_known_samples_that_disagree_are_both_flagged(scans):
    record = verify_known(page(scans, 7, 1), [page(scans, 7, 2), page(scans, 4, 1)])
    assert [each["fits"] for each in record["known"]] == [False, False]


def test_the_questioned_sheet_is_no_evidence_among_the_known(scans):
    record = verify_known(page(scans, 7, 1), [page(scans, 7, 1), page(scans, 4, 1)])
    assert [each["used"] for each in record["known"]] == [False, True]
    assert record["log10_lr"] == package.verify(page(scans, 7, 1), page(scans, 4, 1))["log10_lr"] < 0


def test_a_file_of_several_pages_needs_one_chosen(scans, tmp_path):
    first, second = (Image.open(page(scans, writer, 1)) for writer in (1, 2))
    first.save(book := tmp_path / "book.tif", save_all=True, append_images=[second])
    with pytest.raises(InputError, match=r"book\.tif#page=2"):
        package.verify(book, page(scans, 2, 2))
    assert package.verify(f"{book}#page=2", page(scans, 2, 2))["verdict"] == "same"
