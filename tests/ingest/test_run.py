"""Ingesting again: what is redone, what is kept, and what the catalogue changes."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from samehand.generated import generate_page
from tests.sheets import in_process


@pytest.fixture
def folder(scans, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    for at, name in enumerate("abc", 1):
        shutil.copy(scans / f"generated-00{at}-01.jpg", folder / f"{name}.jpg")
    return folder


@pytest.fixture
def new(tmp_path):
    with in_process(tmp_path / "archive") as archive:
        yield archive


def statuses(records):
    return {Path(record["source"]).name: record["status"] for record in records}


def pages_by_name(archive):
    return {Path(page.source).name: page for page in archive.store.scan()}


def test_bad_files_are_reported_and_the_rest_go_in(new, folder):
    (folder / "half.jpg").write_bytes((folder / "a.jpg").read_bytes()[:9000])
    (folder / "empty.tif").touch()
    Image.fromarray(generate_page(1, 1, lines=0)).save(folder / "blank.png")
    records = new.ingest([folder, folder / "mistyped.jpg"])
    assert Counter(statuses(records).values()) == {"indexed": 3, "skipped": 1, "failed": 3}
    assert all(record["reason"] for record in records if record["status"] != "indexed")
    status = new.status()
    assert (status["pages"], status["skipped"], status["failed"]) == (3, 1, 2)
    assert set(statuses(status["failures"])) == {"half.jpg", "empty.tif"}

    for name in ("half.jpg", "empty.tif"):
        Image.fromarray(generate_page(4, len(name))).save(folder / name)
    assert Counter(statuses(new.ingest(folder)).values()) == {"unchanged": 3, "skipped": 1, "indexed": 2}
    assert new.status()["failed"] == 0


def test_failure_is_forgotten_once_the_bad_file_is_deleted(new, folder, tmp_path):
    for bad in (folder / "bad.pdf", folder / "bad.jpg", tmp_path / "scans-elsewhere.jpg"):
        bad.write_text("not an image")
        new.ingest(bad)
        bad.unlink()
    assert new.status()["failed"] == 3
    new.ingest(folder)
    assert set(statuses(new.status()["failures"])) == {"scans-elsewhere.jpg"}


def test_failure_gives_way_to_a_whole_copy_follows_a_move_and_can_be_cleared(new, folder, tmp_path):
    (sent := tmp_path / "sent").mkdir()
    for name in ("a.jpg", "b.jpg"):
        (sent / name).write_bytes((folder / "a.jpg").read_bytes()[:9000])
    shutil.move(folder / "c.jpg", sent)
    new.ingest(sent), new.ingest(folder)
    assert statuses(new.status()["failures"]) == {"b.jpg": "failed"}  # its namesake is another scan
    (sent / "a.jpg").unlink()
    new.ingest(sent.rename(tmp_path / "moved"))
    assert [each["source"] for each in new.clear_failures(new.store.ids())] == [str(tmp_path / "moved" / "b.jpg")]
    assert (new.status()["failed"], new.status()["pages"]) == (0, 3)


def test_archive_may_lie_among_its_scans(new, folder, tmp_path):
    new.ingest(tmp_path)
    assert statuses(new.ingest(tmp_path)) == dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"], "unchanged")


def test_only_new_and_changed_files_are_redone(new, folder, scans):
    new.ingest(folder)
    os.utime(folder / "a.jpg", (1, 1))
    shutil.copy(scans / "generated-002-02.jpg", folder / "b.jpg")
    shutil.copy(scans / "generated-004-01.jpg", folder / "d.jpg")
    new.runner.read.clear()
    assert statuses(record for record in new.ingest(folder) if record["status"] != "removed") == {
        "a.jpg": "unchanged",
        "b.jpg": "indexed",
        "c.jpg": "unchanged",
        "d.jpg": "indexed",
    }
    assert set(statuses(new.ingest(folder)).values()) == {"unchanged"}
    assert new.runner.read == ["b.jpg", "d.jpg"]
    assert new.status()["pages"] == 4


def test_file_that_goes_bad_does_not_take_its_page_with_it(new, folder):
    new.ingest(folder)
    (folder / "a.jpg").write_bytes((folder / "a.jpg").read_bytes()[:9000])
    assert statuses(new.ingest(folder))["a.jpg"] == "failed"
    assert pages_by_name(new)["a.jpg"].status == "indexed"


def test_pages_of_an_older_ink_step_are_counted_and_redone(new, folder):
    new.ingest(folder)
    new.store.update({pages_by_name(new)["a.jpg"].id: {"ink_version": -1, "ink_key": "older"}})
    assert new.status()["outdated"] == 1
    assert statuses(new.ingest(folder)) == {"a.jpg": "indexed", "b.jpg": "unchanged", "c.jpg": "unchanged"}
    assert new.status()["outdated"] == 0


def test_file_that_grows_shorter_loses_its_last_pages(new, tmp_path):
    leaves = [Image.fromarray(generate_page(1, sheet, lines=3)) for sheet in range(4)]
    for count in (4, 2):
        leaves[0].save(tmp_path / "book.tif", save_all=True, append_images=leaves[1:count])
        new.ingest(tmp_path / "book.tif")
        assert [page.page for page in new.store.scan()] == list(range(1, count + 1))
    found = [[hit["page"] for hit in record["hits"]] for record in new.search(tmp_path / "book.tif", verify=False)]
    assert found == [[2], [1]]


def test_corrected_catalogue_updates_the_archive_without_reading_a_scan(new, folder, tmp_path, caplog):
    (catalogue := tmp_path / "catalogue.csv").write_text(
        "file,writer,date,shelfmark,author\na.jpg,Anne,1790-1795,MS 1,Zoe\nb.jpg,Bernard,,,\nz.jpg,Nobody,,,\n"
    )
    new.ingest(folder, metadata=catalogue)
    a = pages_by_name(new)["a.jpg"]
    assert (a.writer, a.volume, a.date_from, a.date_to) == ("Anne", "MS 1", "1790-01-01", "1795-12-31")
    assert "z.jpg" in caplog.text
    new.ingest(folder)
    assert pages_by_name(new)["a.jpg"] == a

    (other := tmp_path / "other.csv").write_text("file,copyist\nc.jpg,Claire\n")
    new.ingest(folder, metadata=other, writer_column="copyist")
    catalogue.write_text("file,writer\na.jpg,Anna\n")
    shutil.rmtree(folder)
    new.ingest(metadata=catalogue)
    pages = pages_by_name(new)
    assert [page.writer for page in pages.values()] == ["Anna", None, "Claire"]
    assert (pages["a.jpg"].volume, pages["a.jpg"].date_from) == (str(folder), None)
    assert new.runner.read == ["a.jpg", "b.jpg", "c.jpg"]


def test_each_folder_may_have_its_own_catalogue_with_the_same_names(new, folder, tmp_path):
    for name, scan in ("first", "a.jpg"), ("second", "b.jpg"):
        (tmp_path / name).mkdir()
        (tmp_path / f"{name}.csv").write_text(f"file,writer\n1.jpg,{name}\n")
        new.ingest(shutil.copy(folder / scan, tmp_path / name / "1.jpg"), metadata=tmp_path / f"{name}.csv")
    assert new.store.counts("named_writer") == {"first": 1, "second": 1}


def test_bytes_and_arrays_go_in_once(new, folder):
    images = [(folder / "a.jpg").read_bytes(), generate_page(1, 2), b"not an image"]
    assert [record["status"] for record in new.ingest(images)] == ["indexed", "indexed", "failed"]
    assert [record["status"] for record in new.ingest(images)] == ["unchanged", "unchanged", "failed"]
    assert [len(record["hits"]) for record in new.search(images[:2], verify=False)] == [1, 1]


@pytest.mark.parametrize("source", ["nofolder", "empty"])
def test_nothing_to_ingest_makes_no_archive(samehand, tmp_path, source):
    (tmp_path / "empty").mkdir()
    ran = samehand("ingest", tmp_path / source, "--archive", tmp_path / "letters")
    assert (ran.status, ran.err.count("\n"), source in ran.err) == (1, 1, True)
    assert not (tmp_path / "letters").exists()


@pytest.mark.parametrize(
    "typed", ["127.0.0.1:9200/letters", "me:secret@127.0.0.1:9200/letters", "htp://127.0.0.1:9200/letters"]
)
def test_address_without_its_scheme_makes_no_folder(samehand, folder, tmp_path, monkeypatch, typed):
    monkeypatch.chdir(tmp_path)
    ran = samehand("ingest", folder, "--archive", typed)
    assert (ran.status, "http://127.0.0.1:9200/letters" in ran.err, "secret" in ran.err) == (2, True, False)
    assert os.listdir(tmp_path) == ["scans"]
