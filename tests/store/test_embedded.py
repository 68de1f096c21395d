"""What is particular to an archive in a folder."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from samehand import Archive, ArchiveError
from samehand.store.embedded.database import refuse_network_drive

KILLED_WHILE_WRITING = """
import os, sys
from samehand.store.embedded import generations
from samehand.store.interface import StoredPage
from samehand.store.opening import open_store

store = open_store(sys.argv[1])
first, *_, last = store.scan()
parts = store.outlines([last.id])[last.id], store.descriptions(store.model_id(), [last.id])[last.id]
append = generations.append_rows
generations.append_rows = lambda *arguments: (append(*arguments), os._exit(9))
store.put(store.model_id(), [StoredPage(first, *parts)])
"""


def ranking(archive, query):
    (record,) = archive.search(query, top=50, verify=False, method="paper")
    return [(hit["source"], hit["score"]) for hit in record["hits"]]


def test_writer_killed_between_the_flat_files_and_the_commit_leaves_no_trace(archive, scans):
    query, other = scans / "generated-001-02.jpg", scans / "generated-002-01.jpg"
    before = ranking(archive, query)
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, archive.store.location]).returncode == 9
    assert ranking(archive, query) == before
    archive.remove(other)
    archive.ingest(other.read_bytes())  # over the rows that were never committed
    assert [score for _, score in ranking(archive, query)] == [score for _, score in before]


def test_search_does_not_wait_for_a_writer(archive, scans):
    with closing(sqlite3.connect(f"{archive.store.location}/archive.sqlite")) as writer:
        writer.execute("DELETE FROM descriptions")
        assert len(ranking(archive, scans / "generated-001-01.jpg")) == 35


def test_archive_that_cannot_be_written_is_searched_without_a_log(ingested, scans, tmp_path, monkeypatch):
    folder, access = shutil.copytree(ingested, tmp_path / "read-only"), os.access
    monkeypatch.setattr(os, "access", lambda path, *rest, **more: path != folder and access(path, *rest, **more))
    with Archive(folder) as archive:
        assert len(ranking(archive, scans / "generated-001-01.jpg")) == 35
        assert not list(folder.glob("*-wal"))
        with pytest.raises(ArchiveError, match="may write to"):
            archive.remove(scans)


def test_refit_gives_back_the_room_of_the_old_model(ingested):
    assert len(list(ingested.glob("model-*.short"))) == 1
    with closing(sqlite3.connect(ingested / "archive.sqlite")) as database:
        counts = [database.execute(f"SELECT count(*) FROM {table}").fetchone() for table in ("models", "descriptions")]
        assert (counts, database.execute("PRAGMA freelist_count").fetchone()) == ([(1,), (36,)], (0,))


def other_format(folder):
    with closing(sqlite3.connect(folder / "archive.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (other_format, "format 99"),
        (lambda folder: (folder / "archive.sqlite").write_bytes(b"not a database" * 100), "Restore"),
        (lambda folder: next(folder.glob("*.short")).write_bytes(b"short"), "cut short"),
        (lambda folder: next(folder.glob("*.rows")).unlink(), "missing"),
    ],
)
def test_damaged_archive_is_refused_with_the_cause(ingested, scans, tmp_path, damage, message):
    damage(folder := shutil.copytree(ingested, tmp_path / "damaged"))
    with Archive(folder) as archive, pytest.raises(ArchiveError, match=message):
        archive.search(scans / "generated-001-01.jpg")


def test_file_in_place_of_the_folder(scans, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ArchiveError, match="notes"):
        Archive(tmp_path / "notes").ingest(scans)
    assert (tmp_path / "notes").read_text() == "mine"


def test_network_drive_is_refused_by_name():
    refuse_network_drive(PureWindowsPath(r"C:\letters"))
    with pytest.raises(ArchiveError, match="network drive"):
        refuse_network_drive(PureWindowsPath(r"\\nas\share\letters"))
