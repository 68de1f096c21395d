"""Real faults in real worker processes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from samehand import Archive
from samehand.ingest import page_job

# Python runs this as each worker starts.
FAULTS = """
import os, sys, time
from samehand.sources import reading

def read_page(page, read=reading.read_page):
    name = os.path.basename(page.source)
    print("a decoder's chatter", flush=True)
    assert not sys.stdin.read()  # on Windows, SciPy would wait behind a thread that reads it
    if name == "crashes.jpg":
        os.kill(os.getpid(), 9)
    if name == "hangs.jpg":
        time.sleep(1000)
    if name == "unlucky.jpg" and not os.path.exists(mark := os.path.join(os.path.dirname(__file__), "mark")):
        os.mkdir(mark)
        os.kill(os.getpid(), 9)
    if name == "raises.jpg":
        raise ZeroDivisionError
    return read(page)

reading.read_page = read_page
"""


def test_page_that_crashes_or_hangs_its_process_fails_alone(scans, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(page_job, "PAGE_TIME_LIMIT", 4)
    (folder := tmp_path / "scans").mkdir()
    names = ["a", "b", "crashes", "d", "e", "hangs", "i", "raises", "unlucky", *"vwxyz"]
    for name, scan in zip(names, sorted(scans.glob("*.jpg")), strict=False):
        shutil.copy(scan, folder / f"{name}.jpg")
    before = set(psutil.Process().children())
    with Archive(tmp_path / "archive") as archive:
        records = archive.ingest(folder, workers=2)
        status = archive.status()
    assert sorted(Path(record["source"]).stem for record in records) == names
    reasons = {Path(record["source"]).stem: record["reason"] for record in records if record["status"] != "indexed"}
    assert set(reasons) == {"crashes", "hangs", "raises"}
    assert ("status 9" if sys.platform == "win32" else "memory") in reasons["crashes"]
    assert "4 s" in reasons["hangs"] and "Zero" in reasons["raises"]
    assert (status["pages"], status["failed"]) == (11, 3)
    assert set(psutil.Process().children()) <= before


def test_script_needs_no_main_guard(scans, tmp_path):
    (tmp_path / "search.py").write_text(
        "import samehand, sys\nprint('started')\nprint(len(samehand.Archive('archive').ingest(sys.argv[1:])))\n"
    )
    command = [sys.executable, "search.py", *sorted(scans.glob("*.jpg"))[:2]]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout == "started\n2\n"


def test_killed_ingest_leaves_no_worker_and_goes_on_when_run_again(scans, ingested, tmp_path):
    command = [sys.executable, "-m", "samehand", "ingest", scans, "--archive", tmp_path / "archive", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as ingest:
        reported = json.loads(ingest.stdout.readline())
        workers = psutil.Process(ingest.pid).children(recursive=True)
        ingest.kill()
    alive = psutil.wait_procs(workers, timeout=3)[1]
    assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)

    with Archive(tmp_path / "archive") as archive, Archive(ingested) as undisturbed:
        records = {record["source"]: record["status"] for record in archive.ingest(scans)}
        assert records[reported["source"]] == "unchanged"
        assert (archive.status()["pages"], archive.model.id) == (36, undisturbed.model.id)
