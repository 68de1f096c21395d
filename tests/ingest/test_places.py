"""A page is its content: what stays when scans move, are copied, bound again, scanned again or replaced."""

import json
import os
import shutil
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from samehand.ingest import page_job
from tests.platforms import posix_only
from tests.sheets import in_process, save, sheet


@pytest.fixture
def archive(tmp_path):
    with in_process(tmp_path / "archive") as archive:
        yield archive


@pytest.fixture
def either(location):
    with in_process(location) as archive:
        yield archive


@pytest.fixture
def traced(monkeypatch):
    scans, trace = [], page_job.trace_scan
    monkeypatch.setattr(page_job, "trace_scan", lambda scan: scans.append(scan) or trace(scan))
    return scans


def catalogue(folder, *rows, header="file,writer", name="catalogue.csv"):
    (folder / name).write_text("\n".join([header, *rows]), encoding="utf-8")
    return folder / name


def held(archive):
    """For each page: its id, and its file, number and writer."""
    records = map(archive.page, archive.store.ids())
    return {page["id"]: (Path(page["source"]).name, page["page"], page["writer"]) for page in records}


def statuses(records):
    return Counter(record["status"] for record in records)


def test_moved_and_renamed_scans_are_the_same_pages_and_are_not_read(either, tmp_path):
    save(tmp_path / "old" / "a.jpg", 1), save(tmp_path / "old" / "book.tif", 2, 3)
    rows = catalogue(tmp_path, "a.jpg,Anne", "book.tif,Bernard")
    a, two, three = (record["id"] for record in either.ingest(tmp_path / "old", metadata=rows))
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "new" / "a.jpg").rename(tmp_path / "new" / "renamed.jpg")
    assert either.status()["missing"] == 3
    either.runner.read.clear()
    records = either.ingest(tmp_path / "new", metadata=rows)
    assert (statuses(records), either.runner.read, either.status()["missing"]) == ({"unchanged": 3}, [], 0)
    assert {Path(record["moved_from"]).parent.name for record in records} == {"old"}
    assert statuses(either.remove(tmp_path / "old")) == {"missing": 1}
    assert held(either) == {
        a: ("renamed.jpg", 1, "Anne"),
        two: ("book.tif", 1, "Bernard"),
        three: ("book.tif", 2, "Bernard"),
    }
    assert either.page(a)["volume"] == str(tmp_path / "new")


@pytest.mark.parametrize("name", ["book.pdf", "book.tif"])
def test_names_follow_the_leaves_of_a_file_that_is_bound_again(archive, tmp_path, traced, name):
    rows = catalogue(tmp_path, f"{name},1,Anne", f"{name},2,Bernard", f"{name},3,Claire", header="file,page,writer")
    one, two, three = (record["id"] for record in archive.ingest(save(tmp_path / name, 1, 3, 5), metadata=rows))
    traced.clear()
    records = archive.ingest(save(tmp_path / name, 7, 3, 1))
    stranger = records[0]["id"]
    assert [(record["id"], record["status"]) for record in records[1:]] == [
        (two, "unchanged"),
        (one, "unchanged"),
        (three, "removed"),
    ]
    assert held(archive) == {stranger: (name, 1, None), two: (name, 2, "Bernard"), one: (name, 3, "Anne")}
    assert len(traced) == 1
    archive.ingest(save(tmp_path / f"second-{name}", 9, 5))
    assert held(archive)[three] == (f"second-{name}", 2, "Claire")


@pytest.mark.parametrize(("folder", "stopped"), [("old", False), ("old", True), ("new", False)])
def test_leaf_that_is_both_moved_and_scanned_again_keeps_its_page(archive, tmp_path, folder, stopped):
    old = save(tmp_path / "old" / "book.pdf", 1, 2)
    one, two = (record["id"] for record in archive.ingest(old))
    old.unlink()
    book = save(tmp_path / folder / "book.pdf", 3, sheet(1, again=True), sheet(2, again=True))
    if stopped:
        next(archive.ingesting(book))
    records = archive.ingest(book)
    assert [record["id"] for record in records[1:]] == [one, two]
    assert [(page.page, page.other_places) for page in archive.store.scan()] == [(1, []), (2, []), (3, [])]


def test_names_follow_the_canvases_of_a_manifest(archive, tmp_path):
    def manifest(*numbers):
        canvases = [
            {"label": f"f. {at}", "images": [{"resource": {"@id": f"../images/{number}.jpg"}}]}
            for at, number in enumerate(numbers, 1)
        ]
        (path := tmp_path / "records" / "manifest.json").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"@type": "sc:Manifest", "sequences": [{"canvases": canvases}]}))
        return path

    for number in (1, 3, 5):
        save(tmp_path / "images" / f"{number}.jpg", number)
    one, three = (record["id"] for record in archive.ingest(manifest(1, 3)))
    archive.runner.read.clear()
    archive.ingest(manifest(5, 3, 1))
    assert [(page.id, page.label) for page in archive.store.scan()][1:] == [(three, "f. 2"), (one, "f. 3")]
    assert len(archive.runner.read) == 1
    assert [record["id"] for record in archive.ingest(manifest(5, 3)) if record["status"] == "removed"] == [one]


def test_rescan_keeps_everything_and_another_sheet_inherits_nothing(either, tmp_path):
    scan = save(tmp_path / "scans" / "a.jpg", 1)
    (first,) = either.ingest(scan, metadata=catalogue(tmp_path, "a.jpg,Anne"))
    before = either.store.outlines([first["id"]])[first["id"]].to_bytes()
    (again,) = either.ingest(save(scan, sheet(1, again=True)))
    assert (again["id"], again["status"], held(either)) == (first["id"], "indexed", {first["id"]: ("a.jpg", 1, "Anne")})
    assert either.store.outlines([first["id"]])[first["id"]].to_bytes() != before
    other, removed = either.ingest(save(scan, 2))  # by the same writer
    assert (held(either), removed["id"], removed["status"]) == (
        {other["id"]: ("a.jpg", 1, None)},
        first["id"],
        "removed",
    )


def test_page_in_several_places_is_one_hit_and_goes_with_the_last(either, tmp_path):
    first = save(tmp_path / "b" / "1.jpg", 1)
    (page,) = either.ingest(first)
    (copy,) = either.ingest(
        shutil.copytree(tmp_path / "b", tmp_path / "a"), metadata=catalogue(tmp_path, "a/1.jpg,Anne")
    )
    assert (copy["id"], copy["status"], copy["also_at"]) == (page["id"], "unchanged", str(first))
    either.ingest(first, metadata=tmp_path / "catalogue.csv")  # it has no row for this place

    def hits():
        return [(hit["source"], hit["writer"]) for hit in either.search(np.asarray(sheet(2)), verify=False)[0]["hits"]]

    assert hits() == [(str(first), "Anne")]
    first.rename(tmp_path / "aside.jpg")
    assert (hits(), either.status()["missing"]) == ([(copy["source"], "Anne")], 0)
    assert [(record["status"], record["also_at"]) for record in either.remove(first)] == [("kept", copy["source"])]
    assert statuses(either.remove(tmp_path / "a", dry_run=True)) == {"removed": 1} and hits()
    assert statuses(either.remove(tmp_path / "a")) == {"removed": 1} and not either.store.count()


def test_master_and_derivatives_are_one_page_whichever_is_read_first(tmp_path):
    for number in (1, 2):
        master = save(tmp_path / "scans" / "tiff" / f"{number}.tif", sheet(number, scale=1.5))
        save(tmp_path / "scans" / "access" / f"small-{number}.jpg", Image.open(master).resize((1500, 460)), quality=70)
    shutil.copy(master, tmp_path / "scans" / "spare.tif")
    results = []
    for backwards in (False, True):
        with in_process(tmp_path / f"archive-{backwards}", backwards=backwards) as archive:
            records = archive.ingest(tmp_path / "scans", metadata=catalogue(tmp_path, "small-1.jpg,Anne"))
            results.append((records, held(archive), [page.ink_key for page in archive.store.scan()]))
            assert statuses(records) == {"indexed": 2, "unchanged": 3}
            assert sorted(held(archive).values(), key=str) == [("1.tif", 1, "Anne"), ("spare.tif", 1, None)]
            assert {page.width for page in archive.store.scan()} == {2250}
            assert all(map(archive.page, (record["id"] for record in records)))
    assert [record["id"] for record in results[0][0]] == [record["id"] for record in results[1][0]]
    assert results[0][1:] == results[1][1:]


def test_two_forms_that_differ_in_a_word_are_two_pages(archive, tmp_path):
    other = sheet(1).copy()
    other.paste(sheet(2).crop((500, 300, 700, 390)), (500, 300))
    archive.ingest([save(tmp_path / "a.png", 1), save(tmp_path / "b.png", other)])
    assert len(held(archive)) == 2


def test_stopped_ingest_joins_what_it_had_not_yet_compared(archive, tmp_path):
    save(tmp_path / "scans" / "a.jpg", 3), save(tmp_path / "scans" / "b.png", 1), save(tmp_path / "scans" / "c.jpg", 1)
    next(archive.ingesting(tmp_path / "scans"))
    assert archive.store.count() == 3
    archive.ingest(tmp_path / "scans")
    assert archive.store.count() == 2


@pytest.mark.parametrize("kept", [0.3, 0.6, 0.95])
def test_half_copied_tiff_removes_nothing(archive, tmp_path, kept):
    archive.ingest(book := save(tmp_path / "book.tif", 1, 2, 3))
    before, whole = held(archive), book.read_bytes()
    book.write_bytes(whole[: int(kept * len(whole))])
    found = statuses(archive.ingest(book))
    assert found["failed"] and not found["removed"] and before.items() <= held(archive).items()
    book.write_bytes(whole)
    assert (statuses(archive.ingest(book)), held(archive)) == ({"unchanged": 3}, before)


def test_one_leaf_ingested_alone_removes_no_other(archive, tmp_path):
    archive.ingest(book := save(tmp_path / "book.tif", 1, 2))
    before = held(archive)
    save(book, 3, 1, 2)
    assert statuses(archive.ingest(f"{book}#page=1")) == {"indexed": 1}
    archive.ingest(book)
    assert [held(archive)[id_][1] for id_ in before] == [2, 3]


def test_catalogue_and_name_given_during_an_ingest_are_kept(either, tmp_path, monkeypatch):
    (page,) = either.ingest(scan := save(tmp_path / "a.jpg", 1))
    either.store.update({page["id"]: {"ink_version": 0, "ink_key": "older"}})
    trace = page_job.trace_scan

    def meanwhile(scan):
        either.ingest(metadata=catalogue(tmp_path, "a.jpg,1790", header="file,date"))
        either.store.update({page["id"]: {"decided_writer": "Anne", "decided_key": "anne"}})
        return trace(scan)

    monkeypatch.setattr(page_job, "trace_scan", meanwhile)
    assert statuses(either.ingest(scan)) == {"indexed": 1}
    assert (either.page(scan)["writer"], either.page(scan)["date_from"]) == ("Anne", "1790-01-01")


def test_remove_takes_folders_leaves_ids_and_conditions(archive, tmp_path):
    files = [save(tmp_path / folder / f"{number}.jpg", number) for number, folder in enumerate(["a", "a2", "a2"], 1)]
    records = archive.ingest([*files, save(tmp_path / "book.tif", 4, 5)])
    shutil.rmtree(tmp_path / "a")
    assert [record["status"] for record in archive.remove([tmp_path / "a", "elsewhere"])] == ["removed", "missing"]
    for removal in {"sources": f"{tmp_path}/book.tif#page=1"}, {"sources": records[1]["id"]}, {"where": "file=3.jpg"}:
        assert statuses(archive.remove(**removal)) == {"removed": 1}
    assert list(held(archive).values()) == [("book.tif", 2, None)]


@posix_only
def test_remove_through_a_link_or_by_another_spelling_takes_the_place_meant(archive, tmp_path):
    real = save(tmp_path / "disk" / unicodedata.normalize("NFD", "Hélène.jpg"), 1)
    (tmp_path / "scans").mkdir()
    os.symlink(tmp_path / "disk", tmp_path / "scans" / "link")
    archive.ingest(tmp_path / "scans"), archive.ingest(real)
    assert [(each["status"], each["also_at"]) for each in archive.remove(tmp_path / "scans/link")] == [
        ("kept", str(real))
    ]
    assert statuses(archive.remove(tmp_path / "scans" / "link" / "Hélène.jpg")) == {"removed": 1}
