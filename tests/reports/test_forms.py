import numpy as np
import pytest
from lxml import html

from samehand import Archive, InputError, StoredQuery, UsageError, nearest_forms
from samehand.generated import generate_page
from samehand.reports import forms
from samehand.search.queries import read_queries


@pytest.fixture(scope="module")
def letters(ingested):
    with Archive(ingested) as archive:
        yield archive


def letter_on(outlines, number=0):
    """The middle of one of the largest components."""
    x, y, width, height = outlines.page_boxes(outlines.boxes())[np.argsort(-outlines.lengths())[number]].tolist()
    return x + width // 2, y + height // 2


def test_rows_are_the_page_the_other_page_both_writers_and_then_other_hands(letters, scans):
    page, other = scans / "generated-001-01.jpg", scans / "generated-002-01.jpg"
    at = letter_on(letters.exhibit(letters.page(page)["id"]).query.outlines)
    record = letters.nearest_forms(page, at, others=other, rivals=3, count=5)
    rows = record["rows"]
    assert [row["kind"] for row in rows] == ["page", "other", "writer", "writer", "rival", "rival", "rival"]
    assert [row["name"] for row in rows[2:4]] == ["Generated writer 1", "Generated writer 2"]
    assert len({row["name"] for row in rows}) == 7
    looked_through = [each["id"] for row in rows for each in row["pages"]]
    assert len(looked_through) == len(set(looked_through)) == 1 + 1 + 2 + 2 + 3 * 2
    for row in rows:
        likeness = [form["likeness"] for form in row["forms"]]
        assert len(likeness) == 5
        assert 1 > likeness[0] == max(likeness) >= likeness[-1] > 0
    for row in rows[2:]:
        assert {letters.page(form["id"])["writer"] for form in row["forms"]} == {row["name"]}

    chosen = letters.nearest_forms(page, record["form"]["box"], rivals=[rows[-1]["example"]], count=5)
    assert [row["name"] for row in chosen["rows"][1:]] == [rows[2]["name"], rows[-1]["name"]]
    assert [each["sha256"] for each in letters.cite(record)["pages"][:2]] == [
        letters.page(each)["sha256"] for each in (page, other)
    ]


def test_writers_own_pages_nearly_always_hold_a_nearer_form_than_the_rivals(letters, scans):
    page, nearer = letters.exhibit(letters.page(scans / "generated-005-01.jpg")["id"]).query, 0
    for number in range(8):
        _, own, *rivals = letters.nearest_forms(page, letter_on(page.outlines, number), count=1, scans=False)["rows"]
        nearer += all(own["forms"][0]["likeness"] > row["forms"][0]["likeness"] for row in rivals)
    assert nearer >= 7


def test_a_large_hand_is_sampled_from_its_earliest_page_to_its_latest(archive):
    first, *pages = archive.store.scan()
    dates = {page.id: {"writer": "Ann", "date_from": f"{1900 - at}-01-01"} for at, page in enumerate(pages)}
    archive.store.update(dates | {first.id: {"writer": "Ann"}})
    at = letter_on(archive.exhibit(first.id).query.outlines)
    _, own = archive.nearest_forms(StoredQuery(first.id), at, scans=False)["rows"]
    assert len(own["pages"]) == forms.WRITERS_PAGES
    assert (own["pages"][0]["id"], own["pages"][-1]["id"]) == (pages[-1].id, pages[0].id)


def test_boxes_are_in_pixels_of_the_page_however_it_was_traced():
    pixels = generate_page(4, 1, lines=4, scale=2.5)
    x, y = letter_on(next(read_queries(None, pixels)).outlines)
    record = nearest_forms(pixels, (x, y), others=pixels[:, 300:].copy(), count=1)
    (left, top, width, height), (there, *_) = record["form"]["box"], record["rows"][1]["forms"][0]["box"]
    assert abs(left + width / 2 - x) < 100 and abs(top + height / 2 - y) < 100
    assert there == pytest.approx(left - 300, abs=20)


def test_bare_paper_and_a_whole_passage_are_refused(scans):
    page = scans / "generated-001-01.jpg"
    for at in [(5, 5), (0, 0, 30, 30), (9000, 9000)]:
        with pytest.raises(InputError, match="no writing was traced"):
            nearest_forms(page, at)
    for at, words in [((0, 0, 1500, 700), "more than a word"), ((1, 2, 3), "X,Y")]:
        with pytest.raises(UsageError, match=words):
            nearest_forms(page, at)


def test_command_lists_the_forms_and_writes_a_plate(samehand, letters, scans, tmp_path):
    page = scans / "generated-003-01.jpg"
    at = "{},{}".format(*letter_on(letters.exhibit(letters.page(page)["id"]).query.outlines))
    asked = ("forms", page, "--at", at, "--archive", letters.location, "--rivals", 1, "--count", 2)
    (record,) = samehand(*asked, "--json", "--report", tmp_path / "plate.html").records
    plate, found = html.parse(tmp_path / "plate.html"), [form for row in record["rows"] for form in row["forms"]]
    assert plate.xpath("//img/@src") == [form["picture"] for form in (record["form"], *found)]
    assert letters.cite(record)["text"] in plate.xpath("string(//body)")
    table = samehand(*asked).out
    assert all(",".join(map(str, form["box"])) in table for form in found)
    assert samehand("forms", page).status == 2


def test_typical_forms_lie_on_the_groups_own_pages(samehand, archive):
    ids = [page.id for page in archive.store.find(limit=3)]
    archive.store.update({page: {"group": "g1"} for page in ids})
    found = samehand("forms", "--group", "g1", "--count", 6, "--archive", archive.location, "--json").records
    assert found == archive.typical_forms("g1", count=6)
    assert len({form["picture"] for form in found}) == 6
    assert {form["id"] for form in found} <= set(ids)
    assert archive.nearest_forms(StoredQuery(found[0]["id"]), found[0]["box"], rivals=0)["form"]["id"] == found[0]["id"]
