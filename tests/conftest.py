"""Fixtures that every part of the suite shares. All pages here are generated."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from samehand.parallel import ONE_THREAD

os.environ.update(ONE_THREAD)

import cv2

from samehand import Archive
from samehand.cli.main import main
from samehand.generated import generate_page, write_pages

pytest_plugins = ["tests.servers"]

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    monkeypatch.delenv("SAMEHAND_ARCHIVE", raising=False)
    monkeypatch.delenv("SAMEHAND_BROKER", raising=False)


@pytest.fixture(scope="session")
def shared():
    """The folder of real pages and format examples, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip(f"the real examples are not at {SHARED}")
    return SHARED


@pytest.fixture(params=["embedded", "opensearch"])
def location(request, tmp_path):
    """Where a new archive may be made, on each store in turn."""
    return str(tmp_path / "archive") if request.param == "embedded" else request.getfixturevalue("opensearch_location")


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """Read-only: 12 writers with 3 pages each, generated-001-01.jpg to generated-012-03.jpg, and labels.csv."""
    folder = tmp_path_factory.mktemp("scans")
    write_pages(folder, writers=12, pages_each=3)
    return folder


@pytest.fixture(scope="session")
def ingested(scans, tmp_path_factory):
    """Read-only: the folder of an embedded archive of `scans`, adapted, with the writers named."""
    folder = tmp_path_factory.mktemp("ingested") / "archive"
    with Archive(folder) as archive:
        archive.ingest(scans, metadata=scans / "labels.csv")
    return folder


@pytest.fixture
def archive(ingested, tmp_path):
    """A copy of `ingested` that the test may change."""
    with Archive(shutil.copytree(ingested, tmp_path / "copied-archive")) as copy:
        yield copy


@pytest.fixture(scope="session")
def jpeg():
    """`jpeg(writer)` is a sheet by that writer which no archive holds. Writers 1 to 12 are in `ingested`."""
    return lambda writer, sheet=9, **options: cv2.imencode(".jpg", generate_page(writer, sheet, **options))[1].tobytes()


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def samehand(capsys):
    """Run a command in this process: `samehand("status", "--archive", folder, "--json").records`."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run
