import shutil

import cv2
import pytest

from samehand import Archive, HandQuery, UsageError
from samehand.generated import generate_page
from samehand.writers import hand
from tests.sheets import in_process

PROLIFIC = 30


@pytest.fixture(scope="module")
def prolific(ingested, tmp_path_factory):
    """Writer 1 has 30 pages. The catalogue knows only the first three, and none of the others is grouped."""
    folder = tmp_path_factory.mktemp("prolific")
    (more := folder / "more").mkdir()
    for sheet in range(4, PROLIFIC + 1):
        cv2.imwrite(str(more / f"generated-001-{sheet:02}.png"), generate_page(1, sheet, lines=4))
    with in_process(shutil.copytree(ingested, folder / "archive")) as archive:
        archive.ingest(more)
    return folder / "archive"


@pytest.fixture
def archive(prolific, tmp_path):
    with Archive(shutil.copytree(prolific, tmp_path / "archive")) as archive:
        yield archive


def same(record):
    return sorted(hit["source"][-10:-4] for hit in record["hits"] if hit["verdict"] == "same")


def sheets(writer, numbers):
    return [f"{writer:03}-{number:02}" for number in numbers]


def test_every_page_is_given_however_many_with_the_pages_that_link_it(archive, monkeypatch):
    monkeypatch.setattr(hand, "MIN_STRETCH", 4)
    (record,) = archive.search(generate_page(1, 99), whole_hand=True, top=3)
    assert same(record) == sheets(1, range(1, PROLIFIC + 1))
    assert (record["whole_hand"], record["more"], record["next_offset"]) == (True, False, None)
    by_id = {hit["id"]: hit for hit in record["hits"]}
    assert any(hit["via"] for hit in record["hits"])
    for hit in record["hits"]:
        if hit["via"]:
            nearer = by_id[hit["via"][-1]]
            assert nearer["via"] == hit["via"][:-1] and hit["log10_lr"] <= nearer["log10_lr"]


def test_a_stranger_has_no_hand(archive):
    assert same(archive.search(generate_page(50, 1), whole_hand=True)[0]) == []


def test_a_plain_search_says_when_the_hand_goes_on(archive, samehand, scans):
    more = [archive.search(generate_page(writer, 99), top=top)[0]["more"] for writer in (1, 2) for top in (2, 20)]
    assert more == [True, True, True, False]
    query = "search", scans / "generated-001-01.jpg", "--archive", archive.location
    assert "--whole-hand" in samehand(*query).out
    assert f"{PROLIFIC - 1} pages in this hand" in samehand(*query, "--whole-hand").out


def test_a_query_may_be_an_id_a_group_or_a_name(archive, scans):
    archive.regroup()
    page = archive.page(scans / "generated-001-02.jpg")
    by_id, by_group, by_name = archive.search([page["id"], page["group"], "GENERATED writer 1"], whole_hand=True)
    assert same(by_id) == sheets(1, [1, *range(3, PROLIFIC + 1)])
    assert same(by_group) == same(by_name) == sheets(1, range(1, PROLIFIC + 1))
    assert same(archive.search("Generated writer 1", top=40)[0]) == sheets(1, range(4, PROLIFIC + 1))
    assert "no such group or writer" in archive.search(HandQuery("Nobody"))[0]["error"]


def test_filters_choose_among_the_hand(archive, scans):
    (record,) = archive.search(scans / "generated-001-01.jpg", whole_hand=True, other_volumes=True)
    assert same(record) == sheets(1, range(4, PROLIFIC + 1))
    assert len(archive.search(scans / "generated-001-01.jpg", whole_hand=True, one_per="volume")[0]["hits"]) == 2


def test_a_catalogues_name_is_no_verdict_on_a_hand(archive, scans):
    archive.store.update({archive.page(scans / "generated-003-01.jpg")["id"]: {"writer": "Generated writer 2"}})
    assert same(archive.search(generate_page(2, 99), whole_hand=True)[0]) == sheets(2, (1, 2, 3))


def test_another_scan_of_the_query_is_listed_as_one(archive, scans):
    (record,) = archive.search(cv2.imread(str(scans / "generated-002-01.jpg"), 0)[9:], whole_hand=True)
    assert same(record) == sheets(2, (2, 3))
    assert [hit["source"][-10:-4] for hit in record["hits"] if hit["duplicate"]] == ["002-01"]


def test_searches_follow_what_people_decide_at_once(archive, scans):
    archive.regroup()
    query, out, foreign = (scans / f"generated-{name}.jpg" for name in ("002-01", "002-02", "003-01"))
    archive.take_out(out)
    assert same(archive.search(query)[0]) == same(archive.search(query, whole_hand=True)[0]) == ["002-03"]
    archive.assign(archive.page(query)["group"], foreign)
    assert "003-01" in same(archive.search(query, whole_hand=True)[0])


def test_it_cannot_be_paged(archive):
    with pytest.raises(UsageError, match="offset"):
        archive.search(generate_page(1, 99), whole_hand=True, offset=20)
