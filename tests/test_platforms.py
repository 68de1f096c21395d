"""What Windows does differently, as far as another system can imitate it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from samehand.ingest.local_runner import ending
from samehand.services import local

ROOT = Path(__file__).resolve().parents[1]
# Python runs this as the command and each of its workers start.
WITHOUT_POSIX = """
import os, sys
import psutil  # its Linux half needs what is about to go
sys.modules.update(dict.fromkeys(["pwd", "grp", "resource", "termios"]))
for name in ["fork", "getuid", "geteuid", "chown", "killpg", "mkfifo", "pread", "pwrite", "sched_getaffinity"]:
    vars(os).pop(name, None)
"""
IMPORT_ALL_AND_INGEST = """
import importlib, pkgutil, sys
import samehand
for module in pkgutil.walk_packages(samehand.__path__, "samehand."):
    if module.name != "samehand.__main__":
        importlib.import_module(module.name)
with samehand.Archive("archive") as archive:
    print(*[record["status"] for record in archive.ingest(sys.argv[1:], workers=1)])
"""


def test_package_loads_and_ingests_without_posix_modules(scans, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_POSIX)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    command = [sys.executable, "-c", IMPORT_ALL_AND_INGEST]
    ran = subprocess.run([*command, scans / "generated-001-01.jpg"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout == "indexed\n", ran.stderr


@pytest.mark.parametrize("action", ["up", "down"])
def test_services_on_windows_say_what_to_do_instead(action, samehand, tmp_path, monkeypatch):

    monkeypatch.setattr(local, "sys", SimpleNamespace(platform="win32"))
    ran = samehand("services", action, "--dir", tmp_path / "services")
    assert (ran.status, ran.err.count("\n"), "WSL" in ran.err) == (1, 1, True)
    assert not (tmp_path / "services").exists()


def test_redirected_output_is_utf8_with_its_own_line_endings_whatever_the_code_page():
    script = r"""
import sys
from samehand.cli.main import set_up_process
sys.stdout.reconfigure(encoding="cp1252", newline="\r\n")
set_up_process()
print("राम\r")
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == "राम\r\n".encode()


def test_crash_on_windows_is_called_one():
    assert (ending(0xC0000005), ending(1)) == ("crashed (status 0xC0000005)", "ended with status 1")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_checkout_with_windows_line_endings_leaves_scripts_and_models_as_they_are(tmp_path):
    names = [".gitattributes", "docker/start-opensearch.sh", ".ci/run", "samehand/handwriting/ink/classifier.npz"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    for step in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=again/"]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *step], cwd=tmp_path, check=True, capture_output=True)
    assert all((tmp_path / "again" / name).read_bytes() == (ROOT / name).read_bytes() for name in names)
