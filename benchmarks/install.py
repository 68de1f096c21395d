"""A fresh install beside one of the first release: its size, its first demo, and a search from a cold process."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.figures import Cost, Figure, Unavailable, run_command
from benchmarks.released import released_folder

SEARCHES = 5


class Trial(NamedTuple):
    megabytes: float
    demo: Cost
    search: Cost


def measure(quick: bool) -> list[Figure]:
    released, current = map(trial, (released_folder(), Path(__file__).resolve().parents[1]))
    return [
        *compared("size of the install", current.megabytes, released.megabytes, "MB", 2 / 3),
        *compared("first demo", current.demo.wall, released.demo.wall, "s", 0.5),
        *compared("first demo, CPU", current.demo.cpu, released.demo.cpu, "s"),
        Figure("first demo: largest process", current.demo.memory, "MB", 500),
        *compared("search from a cold process", current.search.wall, released.search.wall, "s"),
        *compared("search from a cold process, CPU", current.search.cpu, released.search.cpu, "s"),
    ]


def compared(name: str, current: float, released: float, unit: str, target: float | None = None) -> list[Figure]:
    return [
        Figure(name, current, unit),
        Figure(f"{name}: released", released, unit),
        Figure(f"{name}: over released", current / released, "times", target),
    ]


def trial(source: Path) -> Trial:
    with TemporaryDirectory() as name, patch.dict(os.environ) as variables:
        folder = Path(name)
        command = [str(installed(source, folder / "environment")), "-I", "-m", "samehand"]
        files = (path for path in (folder / "environment").rglob("*") if path.is_file() and not path.is_symlink())
        megabytes = sum(path.stat().st_size for path in files) / 1e6
        variables.update(XDG_CACHE_HOME=str(folder / "cache"), NUMBA_CACHE_DIR=str(folder / "compiled"))
        demo = run_command("demo", "--archive", folder / "archive", command=command)
        search = "search", min(folder.glob("cache/samehand/*/pages/*.jpg")), "--archive", folder / "archive"
        searches = [run_command(*search, command=command) for _ in range(SEARCHES)]
        return Trial(megabytes, demo, min(searches, key=lambda cost: cost.wall))


def installed(source: Path, folder: Path) -> Path:
    """The Python of a new environment, with bytecode as pip would leave it, and without the tools for development."""
    python = folder / "bin" / "python"
    try:
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--compile-bytecode", "--python", python, source], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Unavailable(f"{source} could not be installed: {error}") from error
    return python
