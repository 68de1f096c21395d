"""The first release, installed beside this code, as a baseline."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from benchmarks.figures import Unavailable

COMMIT = "2873464"


@cache
def released_folder() -> Path:
    """A checkout with an environment of its own. `SAMEHAND_RELEASED` names one that is there already."""
    folder = Path(os.environ.get("SAMEHAND_RELEASED") or Path(tempfile.gettempdir()) / f"samehand-{COMMIT}")
    if not (folder / ".venv").exists():
        try:
            if not folder.exists():
                subprocess.run(["git", "clone", "-qn", Path(__file__).resolve().parents[1], folder], check=True)
            subprocess.run(["git", "checkout", "-q", COMMIT], cwd=folder, check=True)
            subprocess.run(["uv", "sync", "-q", "--no-dev", "--project", folder], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise Unavailable(f"commit {COMMIT} could not be installed in {folder}: {error}") from error
    return folder


def released_python() -> list[str]:
    """Isolated, or it would import the code here."""
    return [str(released_folder() / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"), "-I"]


def released_command() -> list[str]:
    return [*released_python(), "-m", "samehand"]
