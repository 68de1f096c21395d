"""Page records and filters in SQL. Each function works inside its caller's transaction."""

import json
from collections.abc import Iterable
from sqlite3 import Connection
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from samehand.page import Page
from samehand.store.filters import INDEXED, Clause, Filter, storable
from samehand.store.interface import Counted
from samehand.store.places import stored_terms

# Any number of values in one parameter, a JSON array.
ANY_OF = "IN (SELECT value FROM json_each(?))"
COUNTED: tuple[str, ...] = get_args(Counted)


def listed(values: Iterable[object]) -> tuple[str]:
    return (json.dumps(list(values), ensure_ascii=False),)


def read_pages(connection: Connection, column: str, values: Iterable[str | int]) -> dict[int, Page]:
    """By key, the pages whose `id` or `key` is one of the values."""
    rows = connection.execute(
        f"SELECT key, data FROM pages JOIN records ON records.page = key WHERE {column} {ANY_OF}", listed(values)
    )
    return {key: Page(**json.loads(data)) for key, data in rows}


def read_blobs(connection: Connection, table: str, ids: Iterable[str]) -> list[tuple[str, bytes]]:
    query = f"SELECT id, data FROM pages JOIN {table} ON {table}.page = key WHERE id {ANY_OF}"
    return connection.execute(query, listed(ids)).fetchall()


def _counted(page: Page) -> list[str | None]:
    values = [getattr(page, field) for field in COUNTED]
    return [None if value in (None, "") else storable(str(value)) for value in values]


def insert_page(connection: Connection, page: Page) -> int:
    columns = ", ".join(f'"{field}"' for field in COUNTED)
    (key,) = connection.execute(
        f"INSERT INTO pages (id, source, page, ink_key, {columns}) VALUES (?, ?, ?, ?{', ?' * len(COUNTED)}) "
        "RETURNING key",
        [page.id, storable(page.source), page.page, page.ink_key, *_counted(page)],
    ).fetchone()
    connection.execute("INSERT INTO records VALUES (?, ?)", (key, json.dumps(vars(page))))
    _change_terms(connection, key, set(), stored_terms(page))
    return int(key)


def change_page(connection: Connection, key: int, old: Page, new: Page) -> None:
    columns = ", ".join(f'"{field}" = ?' for field in COUNTED)
    connection.execute(f"UPDATE pages SET {columns} WHERE key = ?", [*_counted(new), key])
    connection.execute("UPDATE records SET data = ? WHERE page = ?", (json.dumps(vars(new)), key))
    _change_terms(connection, key, stored_terms(old), stored_terms(new))


def delete_page(connection: Connection, key: int, page: Page) -> None:
    connection.execute("DELETE FROM pages WHERE key = ?", (key,))
    _change_terms(connection, key, stored_terms(page), set())


def _change_terms(connection: Connection, key: int, old: set[str], new: set[str]) -> None:
    connection.executemany("DELETE FROM terms WHERE term = ? AND page = ?", [(term, key) for term in old - new])
    connection.executemany("INSERT INTO terms VALUES (?, ?)", [(term, key) for term in new - old])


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
