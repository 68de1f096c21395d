"""A database for one command's working, so that its memory does not grow with the archive."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from samehand.errors import SamehandError


@contextmanager
def scratch_database(schema: str) -> Iterator[sqlite3.Connection]:
    """SQLite keeps 2 MB of it in memory and the rest in a temporary file, which goes however the process ends."""
    # A generator that holds it may be read on from another thread.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        try:
            database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
            yield database
        except sqlite3.OperationalError as error:
            raise SamehandError(
                f"A temporary file could not be written ({error}). Make room in the temporary folder, or set TMPDIR."
            ) from error
