"""Child processes that run one of our modules, and take jobs through a pipe.

They are plain subprocesses rather than `multiprocessing`'s, which either import the user's script again or fork
its threads and database connections.
"""

import os
import subprocess
import sys
from typing import TextIO

from samehand.parallel import ONE_THREAD


def start_module(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        # Ctrl-C reaches the parent alone: the first says so on POSIX, and the second on Windows.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def take_pipes() -> tuple[TextIO, TextIO]:
    """Move the jobs and the answers off standard input and output, which libraries feel free to use.

    What a decoder prints would end up among the answers. And on Windows, some libraries (SciPy's, which Numba loads if
    it is there) examine standard input as they load, which waits for ever behind a thread that is reading it.
    """
    lines, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return lines, answers
