"""The command line's contract: JSON Lines alone on standard output, and the exit statuses."""

import ast
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tifffile
from PIL import Image

import samehand as package
from samehand.cli.main import COMMANDS
from samehand.cli.output import Messages, ProgressLines
from samehand.generated import generate_page


def test_help_imports_nothing_heavy():
    script = (
        "import contextlib, sys\nfrom samehand.cli.main import COMMANDS, main\n"
        "for command in COMMANDS:\n    with contextlib.suppress(SystemExit): main([command, '--help'])\n"
        "print([name for name in ('numpy', 'cv2', 'numba', 'rich', 'celery', 'fastapi') if name in sys.modules])"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert out.count("usage: samehand") == len(COMMANDS)
    assert out.endswith("[]\n")


def test_ingest_status_and_remove(samehand, scans, location, tmp_path):
    good = shutil.copy(scans / "generated-001-01.jpg", tmp_path / "good.jpg")
    (bad := tmp_path / "bad.jpg").touch()
    flags = ["--archive", location, "--json"]
    ran = samehand("ingest", good, *flags, bad)
    assert ran.status == 3
    assert {record["source"]: record["status"] for record in ran.records} == {str(good): "indexed", str(bad): "failed"}
    assert (samehand("ingest", good, *flags).status, samehand("ingest", bad, *flags).status) == (0, 1)
    (status,) = samehand("status", *flags).records
    assert (status["pages"], status["failed"]) == (1, 1)
    assert str(bad) in samehand("status", "--archive", location).out
    assert [samehand("remove", *paths, *flags).status for paths in ([good], [good], [good, bad])] == [0, 1, 3]
    assert samehand("search", good, *flags).records[0]["hits"] == []


def test_search_gives_a_record_for_each_query_in_order(samehand, ingested, scans, monkeypatch):
    monkeypatch.chdir(scans)
    monkeypatch.setenv("SAMEHAND_ARCHIVE", str(ingested))
    queries = ["./generated-002-01.jpg", "labels.csv", *(f"generated-00{writer}-01.jpg" for writer in range(3, 10))]
    ran = samehand("search", *queries, "--json", "--top", 3, "--all")
    assert (ran.status, [record["query"] for record in ran.records]) == (3, queries)
    first, failed, *_ = ran.records
    assert "labels.csv" in failed["error"]
    assert (first["page"], len(first["hits"]), first["hits"][0]["writer"]) == (1, 3, "Generated writer 2")
    assert {"source", "page", "score", "writer", "verdict", "log10_lr"} <= set(first["hits"][0])
    assert samehand("search", "absent.jpg").status == 1


def test_table_shows_catalogue_text_as_text(samehand, archive, scans):
    archive.store.update({page.id: {"writer": "[red]A\x1b[2J"} for page in archive.store.scan()})
    ran = samehand("search", scans / "generated-001-01.jpg", "--archive", archive.store.location, "--counts")
    assert ("[red]A\\x1b[2J" in ran.out, "\x1b" in ran.out) == (True, False)
    assert str(scans / "generated-001-02.jpg") in ran.out


def test_mistyped_field_is_a_usage_error_that_lists_the_fields(samehand, ingested):
    ran = samehand("export", "--archive", ingested, "--where", "wirter=")
    assert (ran.status, ran.out, "'wirter'" in ran.err, "writer_from" in ran.err) == (2, "", True, True)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["unknown"],
        ["status"],
        ["ingest", "--archive", "ARCHIVE"],
        ["ingest", "x", "--writer-column", "a", "--archive", "ARCHIVE"],
        ["remove", "--archive", "ARCHIVE"],
        ["remove", "--where", "writer=", "--archive", "ARCHIVE"],
        ["remove", "--where", "date=..", "--archive", "ARCHIVE"],
        ["remove", "--where", "file= .. ", "--archive", "ARCHIVE"],
        ["remove", "--where", "writter=..z", "--archive", "ARCHIVE"],
        ["remove", "/", "--text", "", "--archive", "ARCHIVE"],
        ["group", "--undo", "7", "--archive", "ARCHIVE"],
        ["group", "--note", "why", "--archive", "ARCHIVE"],
        ["export", "hits", "--archive", "ARCHIVE"],
        ["search", "x.jpg", "--top", "0", "--archive", "ARCHIVE"],
        ["search", "x.jpg", "--region", "1,2,3", "--archive", "ARCHIVE"],
        ["search", "x.jpg", "--where", "date", "--archive", "ARCHIVE"],
    ],
)
def test_wrong_usage_exits_with_2(samehand, ingested, arguments):
    ran = samehand(*(ingested if argument == "ARCHIVE" else argument for argument in arguments))
    assert (ran.status, ran.out, bool(ran.err)) == (2, "", True)


def test_missing_archive_is_not_created_by_looking_at_it(samehand, tmp_path):
    ran = samehand("status", "--archive", tmp_path / "typo")
    assert (ran.status, "typo" in ran.err, (tmp_path / "typo").exists()) == (1, True, False)


def test_export_goes_to_standard_output(samehand, ingested, scans):
    assert len(samehand("export", "--archive", ingested).out.splitlines()) == 37
    hits = samehand("export", "hits", scans / "generated-001-01.jpg", "--top", 2, "--archive", ingested, "--json")
    assert [record["writer"] for record in hits.records] == ["Generated writer 1"] * 2


def test_demo_finds_the_writer_and_ends_with_the_serve_command(samehand, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("SAMEHAND_ARCHIVE", str(tmp_path / "real"))
    ran = samehand("demo")
    *command, folder = ran.out.splitlines()[-1].split()
    assert (ran.status, command) == (0, ["samehand", "serve", "--archive"])
    confirmed = [line for line in ran.out.splitlines() if line.split()[2:3] == ["same"]]
    assert len(confirmed) == 3 and all("Generated writer 1 " in line for line in confirmed)
    assert samehand("status", "--archive", folder, "--json").records[0]["pages"] == 48
    assert not (tmp_path / "real").exists()


def test_log_file_is_told_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr("samehand.cli.output.monotonic", iter([0, 0, 70, 100]).__next__)
    progress = ProgressLines()
    for done in (0, 10, 100):
        progress("Reading pages", done, 400)
    assert capsys.readouterr().err == "Reading pages: 10 of 400\nReading pages: 100 of 400, 0:01:40 left\n"


def test_each_unreadable_page_of_a_query_gets_its_own_record(samehand, ingested, tmp_path):
    pages = [Image.fromarray(generate_page(writer, 9)) for writer in (1, 2, 3, 4)]
    pages[0].save(book := tmp_path / "book.tif", save_all=True, append_images=pages[1:], compression="tiff_lzw")
    with tifffile.TiffFile(book) as tiff, book.open("r+b") as file:
        for damaged in (0, 2):
            file.seek(tiff.pages[damaged].dataoffsets[0])
            file.write(b"\xff" * 1000)
    ran = samehand("search", book, "--archive", ingested, "--json", "--top", 1)
    assert (ran.status, [record["page"] for record in ran.records]) == (3, [1, 2, 3, 4])
    assert [f"book.tif, page {page}: " in ran.records[page - 1]["error"] for page in (1, 3)] == [True, True]
    assert [record["hits"][0]["writer"] for record in ran.records[1::2]] == ["Generated writer 2", "Generated writer 4"]


def test_page_of_a_changed_file_is_not_a_hit_for_itself(samehand, archive, tmp_path):
    pages = [Image.fromarray(generate_page(writer, 9)) for writer in (1, 2)]
    pages[0].save(book := tmp_path / "book.pdf", save_all=True, append_images=pages[1:])
    archive.ingest(book, workers=1)
    book.write_bytes(book.read_bytes() + b"\n")
    (record,) = samehand("search", f"{book}#page=2", "--archive", archive.store.location, "--json", "--all").records
    assert (str(book), 2) not in [(hit["source"], hit["page"]) for hit in record["hits"]]


def test_mistyped_query_leaves_an_earlier_export(samehand, ingested, tmp_path):
    (output := tmp_path / "hits.csv").write_text("earlier")
    ran = samehand("export", "hits", "absent.jpg", "--output", output, "--archive", ingested)
    assert (ran.status, output.read_text()) == (1, "earlier")


def test_message_from_several_processes_is_said_once(capsys):
    messages = Messages()
    for text, created in [("compiling", 100), ("compiling", 106), ("waiting", 107), ("waiting", 200)]:
        messages.emit(logging.makeLogRecord({"msg": text, "created": created}))
    assert capsys.readouterr().err.split() == ["compiling", "waiting", "waiting"]


def test_folder_of_queries_says_which_file_each_answer_is_for(samehand, ingested, scans, tmp_path):
    files = [str(shutil.copy(scans / f"generated-00{writer}-01.jpg", tmp_path)) for writer in (1, 2)]
    records = samehand("identify", tmp_path, files[0], "--archive", ingested, "--json").records
    assert [record.get("file") for record in records] == [*files, None]
    assert f"{files[1]}: Generated writer 2" in samehand("identify", tmp_path, "--archive", ingested).out
    assert files[1] in samehand("export", "hits", tmp_path, "--top", 1, "--archive", ingested).out


def test_commands_and_routes_never_reach_past_the_archive_for_its_store():
    files = [file for part in ("cli", "web") for file in (Path(package.__file__).parent / part).rglob("*.py")]
    trees = {file.name: ast.parse(file.read_text(encoding="utf-8")) for file in files}
    reaching = [name for name, tree in trees.items() for node in ast.walk(tree) if getattr(node, "attr", "") == "store"]
    assert trees and not reaching
