import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from samehand import UsageError
from samehand.saving import JSON_LINES, whole_file
from tests.platforms import linux_only, posix_only


@posix_only
def test_link_still_points_to_the_file_that_was_replaced(tmp_path):
    (real := tmp_path / "real.csv").write_text('{"id": "earlier"}')
    (link := tmp_path / "link.csv").symlink_to(real)
    with whole_file(link, JSON_LINES) as file:
        file.write("new")
        file.flush()
        assert real.read_text() == '{"id": "earlier"}'
    assert (link.is_symlink(), real.read_text()) == (True, "new")


@posix_only
def test_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with whole_file(pipe, JSON_LINES) as file:
        file.write("rows")
    assert (os.read(reader, 100), pipe.is_fifo()) == (b"rows", True)
    os.close(reader)


@posix_only
def test_private_file_stays_private_when_written_again(tmp_path):
    (path := tmp_path / "hits.csv").touch(mode=0o600)
    with whole_file(path, JSON_LINES) as file:
        file.write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    "command",
    [
        ["export", "--format", "csv", "--output"],
        ["export", "--format", "jsonl", "--output"],
        ["export", "--where", "file=generated-001-01.jpg", "--format", "iiif", "--output"],
        ["dashboards", "--output"],
        ["verify", "SCAN", "SCAN", "--report"],
    ],
)
def test_command_replaces_only_a_file_that_it_could_have_written(samehand, archive, scans, tmp_path, command):
    scan = scans / "generated-001-01.jpg"
    command = [scan if word == "SCAN" else word for word in command]
    (notes := tmp_path / "notes.txt").write_text("A month of work")
    copies = [Path(shutil.copy(file, tmp_path)) for file in (scan, scans / "labels.csv")]
    for other in [notes, *copies, Path(archive.location, "archive.sqlite")]:
        before = other.read_bytes()
        ran = samehand(*command, other, "--archive", archive.location)
        assert (ran.status, str(other) in ran.err, other.read_bytes() == before) == (2, True, True)
    assert [samehand(*command, tmp_path / "own", "--archive", archive.location).status for _ in "12"] == [0, 0]


def test_export_that_has_become_the_catalogue_is_not_replaced(archive, tmp_path):
    archive.export("pages", table := tmp_path / "pages.csv")
    archive.ingest(metadata=table, columns={"file": "source"})
    with pytest.raises(UsageError, match="the archive has read"):
        archive.export("pages", table)


@linux_only
def test_full_disk_gives_one_sentence(samehand, ingested):
    assert samehand("export", "--archive", ingested, "--format", "csv", "--output", "/dev/full").err.count("\n") == 1
    with open("/dev/full", "wb") as full:
        command = [sys.executable, "-m", "samehand", "export", "--archive", ingested]
        ran = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (1, "samehand: the output cannot be written (No space left on device).\n")
