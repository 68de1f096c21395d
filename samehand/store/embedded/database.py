"""The SQLite file of an embedded archive, and transactions on it from any thread."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from samehand.errors import ArchiveError
from samehand.store.interface import FORMAT_VERSION

FILE_NAME = "archive.sqlite"
# Seconds that a writer waits for another. Transactions are short, so this is only reached on a stalled disk.
BUSY_TIMEOUT = 300
# Database pages of 4 KB. Longer than SQLite's default, since each checkpoint waits for the disk twice.
CHECKPOINT_EVERY = 8000


def refuse_network_drive(folder: PurePath) -> None:
    """Windows resolves a mapped drive to its share."""
    if folder.drive.startswith("\\\\"):
        raise ArchiveError(
            f"{folder}: this is a network drive, on which SQLite cannot lock an archive safely. Keep the archive "
            "on this computer's own disk (the scans may stay where they are), or on OpenSearch."
        )


class Database:
    def __init__(self, folder: Path) -> None:
        refuse_network_drive(folder)
        self.folder = folder
        self.path = folder / FILE_NAME
        self._idle: list[sqlite3.Connection] = []
        self._thread = threading.local()

    def create(self, fill: Callable[[sqlite3.Connection], None]) -> None:
        """Build it under another name, so that an archive is either whole or absent."""
        from filelock import FileLock

        with self._explaining():
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "create.lock"):
                if self.path.exists():
                    return
                partial = self.path.with_suffix(".partial")
                partial.unlink(missing_ok=True)
                with closing(sqlite3.connect(partial)) as connection:
                    connection.executescript(f"PRAGMA auto_vacuum = FULL; PRAGMA user_version = {FORMAT_VERSION};")
                    schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                    connection.executescript(f"BEGIN; {schema}")
                    fill(connection)
                    connection.commit()
                    connection.execute("PRAGMA journal_mode = WAL")
                partial.replace(self.path)

    def format(self) -> int:
        with self.reading() as connection:
            return int(connection.execute("PRAGMA user_version").fetchone()[0])

    def rebuild(self) -> None:
        """Write the file anew from its rows, if SQLite finds its structure damaged."""
        with self._explaining(), self._connection() as connection:
            if connection.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                connection.executescript("VACUUM; REINDEX")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One unchanging view of the archive. It does not wait for writers."""
        with self._transaction("BEGIN") as connection:
            yield connection

    def in_fresh_view(self, read: Callable[[sqlite3.Connection], int]) -> int:
        """As the archive is now, whatever view this thread has."""
        with self._explaining(), self._connection() as connection:
            return read(connection)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if outer := getattr(self._thread, "connection", None):
            yield outer
            return
        with self._explaining(), self._connection() as connection:
            connection.execute(begin)
            self._thread.connection = connection
            try:
                yield connection
                connection.commit()
            finally:
                self._thread.connection = None
                connection.rollback()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            if not os.access(self.folder, os.W_OK) and not Path(f"{self.path}-wal").exists():
                # SQLite cannot start its log here. The connection is not kept, since it would miss later writes.
                with closing(self._connect("immutable=1")) as connection:
                    yield connection
                return
            connection = self._connect("mode=rw")
        try:
            yield connection
        finally:
            self._idle.append(connection)

    def _connect(self, mode: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?{mode}",
            uri=True,
            timeout=BUSY_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.text_factory = lambda text: text.decode(errors="replace")  # damage is for the checksums to find
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
            f"PRAGMA wal_autocheckpoint = {CHECKPOINT_EVERY}; PRAGMA journal_size_limit = {CHECKPOINT_EVERY * 4096};"
        )
        return connection

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.OperationalError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise ArchiveError(
                f"{self.folder}: {cause}. Check that the archive is a folder you may write to, on a disk with room."
            ) from error
        except sqlite3.DatabaseError as error:
            raise ArchiveError(
                f"{self.path}: {error}. Restore the archive from a copy, or ingest the scans into a new one."
            ) from error
