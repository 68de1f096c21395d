"""Page records and filters in SQL. Each function works inside its caller's transaction."""

import json
import zlib
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Any, TypeGuard, get_args

import numpy as np
from numpy.typing import NDArray

from samehand.page import Page
from samehand.store.filters import INDEXED, Clause, Filter, storable
from samehand.store.interface import Counted, Damaged
from samehand.store.places import stored_terms

# Any number of values in one parameter, a JSON array.
ANY_OF = "IN (SELECT value FROM json_each(?))"
COUNTED: tuple[str, ...] = get_args(Counted)


def listed(values: Iterable[object]) -> tuple[str]:
    return (json.dumps(list(values), ensure_ascii=False),)


def is_intact(data: object, checksum: Sequence[int | None], *more: bytes) -> TypeGuard[bytes]:
    """`checksum` is the rest of a row, which in the earlier format is empty."""
    return isinstance(data, bytes) and (not checksum or checksum[0] == zlib.crc32(b"".join([data, *more])))


def read_pages(connection: Connection, column: str, values: Iterable[str | int]) -> dict[int, Page]:
    """By key, the pages whose `id` or `key` is one of the values."""
    rows = connection.execute(
        f"SELECT source, records.* FROM pages JOIN records ON records.page = key WHERE {column} {ANY_OF}",
        listed(values),
    )
    pages = {}
    for source, key, data, *checksum in rows:
        if (page := page_in(data, checksum)) is None:
            raise Damaged(source, "the archive's record of it")
        pages[key] = page
    return pages


def ids_of(connection: Connection, page_keys: Iterable[int]) -> dict[int, str]:
    return dict(connection.execute(f"SELECT key, id FROM pages WHERE key {ANY_OF}", listed(page_keys)))


def page_in(data: object, checksum: Sequence[int | None]) -> Page | None:
    """None if the record is damaged."""
    try:
        return Page(**json.loads(data)) if isinstance(data, str) and is_intact(data.encode(), checksum) else None
    except (ValueError, TypeError):
        return None


def read_blobs(connection: Connection, table: str, ids: Iterable[str]) -> list[tuple[str, bytes]]:
    query = f"SELECT id, data FROM pages JOIN {table} ON {table}.page = key WHERE id {ANY_OF}"
    return connection.execute(query, listed(ids)).fetchall()


def columns(page: Page) -> dict[str, object]:
    """Of its row in `pages`."""
    counted = {field: getattr(page, field) for field in COUNTED}
    own = {"id": page.id, "source": storable(page.source), "page": page.page, "ink_key": page.ink_key}
    return own | {field: None if value in (None, "") else storable(str(value)) for field, value in counted.items()}


def insert_page(connection: Connection, page: Page) -> int:
    row = columns(page)
    names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
    (key,) = connection.execute(
        f"INSERT INTO pages ({names}) VALUES ({marks}) RETURNING key", [*row.values()]
    ).fetchone()
    _write_record(connection, key, page)
    _change_terms(connection, key, set(), stored_terms(page))
    return int(key)


def change_page(connection: Connection, key: int, old: Page | None, new: Page) -> None:
    """Without `old`, the page has no terms yet and none of its columns is trusted."""
    row = columns(new)
    if old:
        del row["id"]
    settings = ", ".join(f'"{name}" = ?' for name in row)
    connection.execute(f"UPDATE pages SET {settings} WHERE key = ?", [*row.values(), key])
    _write_record(connection, key, new)
    _change_terms(connection, key, stored_terms(old) if old else set(), stored_terms(new))


def _write_record(connection: Connection, key: int, page: Page) -> None:
    data = json.dumps(vars(page))
    connection.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", (key, data, zlib.crc32(data.encode())))


def write_state(connection: Connection, name: str, value: bytes) -> None:
    connection.execute("INSERT OR REPLACE INTO state VALUES (?, ?, ?)", (name, value, zlib.crc32(value)))


def delete_page(connection: Connection, key: int, page: Page) -> None:
    connection.execute("DELETE FROM pages WHERE key = ?", (key,))
    _change_terms(connection, key, stored_terms(page), set())


def _change_terms(connection: Connection, key: int, old: set[str], new: set[str]) -> None:
    connection.executemany("DELETE FROM terms WHERE term = ? AND page = ?", [(term, key) for term in old - new])
    connection.executemany("INSERT OR IGNORE INTO terms VALUES (?, ?)", [(term, key) for term in new - old])


def pages_with(clause: Clause) -> tuple[str, tuple[str, ...]]:
    """A query for the keys of the pages that have the clause's terms, negated or not."""
    if clause.span:
        return "SELECT page FROM terms WHERE term BETWEEN ? AND ?", clause.span
    return f"SELECT page FROM terms WHERE term {ANY_OF}", listed(clause.terms)


def condition(where: Filter) -> tuple[str, list[str]]:
    """For a WHERE on `pages`."""
    parts, values = ["1"], list[str]()
    for clause in where:
        if clause == INDEXED:
            parts.append("status = 'indexed'")  # nearly every page: listing their keys would cost the most
        else:
            query, arguments = pages_with(clause)
            parts.append(f"key {'NOT IN' if clause.negated else 'IN'} ({query})")
            values += arguments
    return " AND ".join(parts), values


def keys(connection: Connection, query: str, values: Iterable[Any]) -> NDArray[np.int64]:
    """The `page` column of a query. As one string, which is five times quicker than a tuple for each."""
    (text,) = connection.execute(f"SELECT group_concat(page) FROM ({query})", tuple(values)).fetchone()
    return np.fromstring(text or "", np.int64, sep=",")
