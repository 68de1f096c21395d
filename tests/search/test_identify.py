import cv2

from samehand import Archive
from samehand.generated import generate_page


def test_writers_are_named_and_strangers_are_unknown(archive):
    records = archive.identify([generate_page(writer, 9) for writer in (2, 11, *range(30, 40))])
    assert [record["writer"] for record in records] == ["Generated writer 2", "Generated writer 11", *[None] * 10]
    assert all(len(record["candidates"]) == 5 for record in records)


def test_many_pages_give_a_writer_no_advantage(archive, tmp_path):
    def candidate(query, writer):
        return next(each for each in archive.identify(query, top=12)[0]["candidates"] if each["writer"] == writer)

    stranger = generate_page(40, 1)
    before = candidate(stranger, "Generated writer 1")
    (folder := tmp_path / "prolific").mkdir()
    for sheet in range(10, 35):
        cv2.imwrite(str(folder / f"{sheet}.png"), generate_page(1, sheet, lines=4))
    (folder / "names.csv").write_text("file,writer\n" + "".join(f"{n}.png,Generated writer 1\n" for n in range(10, 35)))
    archive.ingest(folder, metadata=folder / "names.csv")
    after = candidate(stranger, "Generated writer 1")
    assert (after["pages"], after["verdict"]) == (28, before["verdict"])
    assert len(after["compared"]) <= 8 and after["log10_lr"] < before["log10_lr"] + 0.7
    assert archive.identify(generate_page(2, 9))[0]["writer"] == "Generated writer 2"


def test_scraps_that_say_nothing_alone_name_their_writer_when_pooled(archive):
    scraps = [generate_page(3, sheet, lines=1)[:, :420] for sheet in range(10, 22)]
    assert {record["writer"] for record in archive.identify(scraps[:3])} == {None}
    (record,) = archive.identify(scraps, pool=True)
    assert (record["writer"], len(record["queries"])) == ("Generated writer 3", 12)


def test_a_page_and_its_other_scans_do_not_name_themselves(archive, scans):
    archive.remove([scans / "generated-005-02.jpg", scans / "generated-005-03.jpg"])
    only = scans / "generated-005-01.jpg"
    assert [record["writer"] for record in archive.identify([only, cv2.imread(str(only), 0)])] == [None, None]


def test_one_hand_under_two_names_is_not_guessed_at(archive, scans):
    (page,) = archive.search(scans / "generated-006-01.jpg", top=1)[0]["hits"]
    archive.store.update({page["id"]: {"writer": "Somebody else"}})
    (record,) = archive.identify(generate_page(6, 9), top=1)
    assert record["writer"] is None and "Somebody else" in record["reason"]


def test_an_inferred_name_is_no_evidence(archive, scans):
    for sheet in (1, 2, 3):
        page = archive.page(scans / f"generated-006-0{sheet}.jpg")["id"]
        archive.store.update({page: {"writer": None, "group": "g1", "group_name": "Generated writer 7"}})
    assert archive.page(page)["writer_from"] == "inferred"
    assert [record["writer"] for record in archive.identify([generate_page(6, 9), generate_page(7, 9)])] == [
        None,
        "Generated writer 7",
    ]


def test_an_archive_without_names_says_how_to_give_some(scans, tmp_path):
    with Archive(tmp_path / "archive") as archive:
        archive.ingest(sorted(scans.glob("*-001-*")))
        (record,) = archive.identify(generate_page(1, 9))
    assert record["writer"] is None and "--metadata" in record["reason"]
