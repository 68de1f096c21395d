"""Upgrading and checking a whole embedded archive. Each function works inside its caller's transaction."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection, DatabaseError

import numpy as np

from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.page import Page
from samehand.store import migration
from samehand.store.embedded import tables
from samehand.store.embedded.generations import Generation, generations, token_bytes
from samehand.store.embedded.rows import PARTS, Checked, Extent, Rows, append_postings, file_of, mapped
from samehand.store.filters import starting
from samehand.store.interface import FORMAT_VERSION, Damaged, Fault
from samehand.store.places import stored_terms

LOST_RECORD = "its record in the archive was damaged. Ingest it again, with its catalogue."


def current_number(connection: Connection) -> int:
    return int(connection.execute("SELECT number FROM generations WHERE role = 'current'").fetchone()[0])


def upgrade(connection: Connection, folder: Path) -> None:
    """Columns are added and the records rewritten. Outlines, thumbnails and signatures stay as they are."""
    connection.create_function("crc32", 1, lambda data: zlib.crc32(data.encode() if isinstance(data, str) else data))
    connection.execute("ALTER TABLE pages ADD COLUMN writer_key TEXT")
    connection.execute("ALTER TABLE pages RENAME COLUMN decade TO years")
    connection.execute("ALTER TABLE generations ADD COLUMN files TEXT")
    connection.execute("ALTER TABLE descriptions ADD COLUMN checksum INTEGER")
    for table in ("records", "models", "frequencies", "state"):
        connection.execute(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
        connection.execute(f"UPDATE {table} SET checksum = crc32(data)")
    for generation in generations(connection, folder):
        connection.execute("UPDATE generations SET files = '{}' WHERE number = ?", (generation.number,))
        with suppress(Damaged):  # it is left without checksums, and so is refused until it is repaired
            _add_checksums(generation)

    def upgraded(page: Page) -> Page:
        return migration.upgraded(page, dict(tables.read_blobs(connection, "thumbnails", [page.id])).get(page.id))

    rewrite_pages(connection, upgraded)
    for name in migration.LEFT_TO_DO:
        tables.write_state(connection, name, b"")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _add_checksums(generation: Generation) -> None:
    """A checksum vouches for what the compiled loops take for granted, so that is made sure of first."""
    connection, folder, number = generation.connection, generation.folder, generation.number
    rows = Rows.open(folder, number, generation.extents)
    in_order = (np.diff(rows.ends, axis=0, prepend=0) >= 0).all() and (rows.pages > 0).all()
    if not in_order or any(rows.tokens[each].max(initial=0) >= len(generation.frequencies(each)) for each in LEVELS):
        raise Damaged(folder, "a flat file")
    connection.create_function("sealed", 2, lambda data, row: zlib.crc32(data + token_bytes(rows.tokens_of(row))))
    query = "UPDATE descriptions SET checksum = sealed(data, first_row) WHERE generation = ? AND first_row < ?"
    connection.execute(query, (number, generation.rows))
    connection.create_function("sealed", 2, None)  # or it would keep the files mapped
    extents = {
        part: Extent(length, zlib.crc32(mapped(file_of(folder, number, part), length)))
        for part, (length, _) in generation.extents.items()
    }
    append_postings(folder, number, extents)
    connection.execute("UPDATE generations SET files = ? WHERE number = ?", (json.dumps(extents), number))


def rewrite_pages(connection: Connection, change: Callable[[Page], Page] = lambda page: page) -> None:
    """Each page's columns and terms, from its record alone."""
    query = "SELECT page, substr(term, length(?1) + 1) FROM terms WHERE term BETWEEN ?1 AND ?2"
    fingerprints = dict(connection.execute(query, starting("fingerprint", "").span or ()))
    connection.execute("DELETE FROM terms")
    for key, page, row in _records(connection):
        # By its fingerprint, the next ingest knows the scan and gives it this id and its decisions again.
        page = page or _stand_in(row, fingerprint=fingerprints.get(key, ""))
        tables.change_page(connection, key, None, change(page))


def _records(connection: Connection) -> Iterator[tuple[int, Page | None, dict[str, object]]]:
    """Each key, with its record unless that is damaged, and its columns. The caller may write meanwhile."""
    query = "SELECT data, checksum, pages.* FROM pages LEFT JOIN records ON records.page = key WHERE key = ?"
    for key in tables.keys(connection, "SELECT key AS page FROM pages", ()).tolist():
        if (found := (cursor := connection.execute(query, (key,))).fetchone()) is None:
            raise DatabaseError("its table of pages is out of order")
        data, checksum, *values = found
        names = [column[0] for column in cursor.description[2:]]
        yield key, tables.page_in(data, [checksum]), dict(zip(names, values, strict=True))


def _stand_in(row: dict[str, object], fingerprint: str = "") -> Page:
    id_, source, number = str(row["id"]), str(row["source"]), int(str(row["page"]))
    return Page(id=id_, source=source, page=number, status="failed", reason=LOST_RECORD, fingerprint=fingerprint)


def faults(connection: Connection, folder: Path) -> Iterator[Fault]:
    for (complaint,) in connection.execute("PRAGMA integrity_check(5)").fetchall():
        if complaint != "ok":
            yield Fault("database", f"SQLite finds its file damaged ({' '.join(complaint.split())})")
    wanted, agree = 0, True
    for key, page, row in _records(connection):
        if page is None:
            yield Fault("record", "its record is damaged", _stand_in(row))
            wanted += sum(map(hash, connection.execute("SELECT term, page FROM terms WHERE page = ?", (key,))))
        else:
            wanted += sum(hash((term, key)) for term in stored_terms(page))
            agree &= tables.columns(page).items() <= row.items()
    if not agree or wanted != sum(map(hash, connection.execute("SELECT term, page FROM terms"))):
        yield Fault("index", "what filters read does not agree with the pages' records")
    for generation in generations(connection, folder):
        if generation.role == "current":
            yield from _generation_faults(generation)


def _generation_faults(generation: Generation) -> Iterator[Fault]:
    def require_file(part: str) -> None:
        Checked().require(file_of(generation.folder, generation.number, part), generation.extents[part])

    reasons = {}
    for check, names in (require_file, PARTS), (generation.frequencies, LEVELS):
        for name in names:
            try:
                check(name)
            except Damaged as damage:
                reasons[damage.reason] = Fault("index", damage.reason)
    yield from reasons.values()
