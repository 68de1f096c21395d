"""Everything that an embedded archive keeps under one model. Each method works inside its caller's transaction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import Description
from samehand.handwriting.graphemes.tokens import LEVELS, document_frequency
from samehand.handwriting.model import Model
from samehand.store.embedded.rows import Rows, append_rows
from samehand.store.embedded.scans import NO_SCORE
from samehand.store.embedded.tables import ANY_OF, keys, listed, pages_with, read_pages
from samehand.store.filters import INDEXED, Filter
from samehand.store.interface import Candidate

NO_TOKENS = dict.fromkeys(LEVELS, np.zeros(0, np.uint16))


def add_generation(connection: Connection, model: Model, role: str) -> None:
    number = connection.execute("INSERT INTO generations (model_id, role) VALUES (?, ?)", (model.id, role)).lastrowid
    connection.execute("INSERT INTO models VALUES (?, ?)", (number, model.to_bytes()))
    connection.executemany(
        "INSERT INTO frequencies VALUES (?, ?, zeroblob(?))",
        [(number, level, 4 * model.vocabularies[level].size) for level in LEVELS],
    )


def generations(connection: Connection, folder: Path) -> list["Generation"]:
    rows = connection.execute("SELECT number, model_id, role, rows, pages FROM generations")
    return [Generation(connection, folder, *row) for row in rows]


@dataclass
class Generation:
    connection: Connection
    folder: Path
    number: int
    model_id: str
    role: str
    rows: int
    pages: int

    def model_bytes(self) -> bytes:
        query = "SELECT data FROM models WHERE generation = ?"
        return bytes(self.connection.execute(query, (self.number,)).fetchone()[0])

    def frequencies(self, level: str) -> NDArray[np.int64]:
        query = "SELECT data FROM frequencies WHERE generation = ? AND level = ?"
        (data,) = self.connection.execute(query, (self.number, level)).fetchone()
        return np.frombuffer(data, "<i4").astype(np.int64)

    def add(self, pages: Sequence[tuple[int, Description]]) -> None:
        if not pages:
            return
        *first_rows, self.rows = append_rows(self.folder, self.number, self.rows, pages)
        self.connection.executemany(
            "INSERT INTO descriptions VALUES (?, ?, ?, ?)",
            (
                (self.number, key, first, replace(whole, tokens=NO_TOKENS).to_bytes())
                for (key, whole), first in zip(pages, first_rows, strict=True)
            ),
        )
        self._count([description.tokens for _, description in pages], 1)

    def drop(self, page_keys: Iterable[int]) -> None:
        dropped = self.connection.execute(
            f"DELETE FROM descriptions WHERE generation = ? AND page {ANY_OF} RETURNING page, first_row",
            (self.number, *listed(page_keys)),
        ).fetchall()
        if dropped:
            self.connection.executemany("INSERT INTO dead VALUES (?, ?)", [(self.number, key) for key, _ in dropped])
            rows = Rows.open(self.folder, self.number, self.rows)
            self._count([rows.tokens_of(row) for _, row in dropped], -1)

    def _count(self, pages: Sequence[dict[str, NDArray[np.uint16]]], sign: int) -> None:
        for level in LEVELS:
            counts = self.frequencies(level)
            counts += sign * document_frequency([tokens[level] for tokens in pages], len(counts))
            self.connection.execute(
                "UPDATE frequencies SET data = ? WHERE generation = ? AND level = ?",
                (counts.astype("<i4").tobytes(), self.number, level),
            )
        self.pages += sign * len(pages)
        self.connection.execute(
            "UPDATE generations SET rows = ?, pages = ? WHERE number = ?", (self.rows, self.pages, self.number)
        )

    def descriptions(self, rows: Rows, ids: Iterable[str]) -> dict[str, Description]:
        found = {}
        for page_id, first, data in self.connection.execute(
            "SELECT id, first_row, data FROM pages CROSS JOIN descriptions"
            f" ON generation = ? AND descriptions.page = key WHERE id {ANY_OF}",
            (self.number, *listed(ids)),
        ):
            found[page_id] = replace(Description.from_bytes(data), tokens=rows.tokens_of(first))
        return found

    def lacking(self, ids: Iterable[str] | None = None) -> list[tuple[int, str, str]]:
        """Key, id and ink key of the indexed pages that have no description here."""
        query = (
            "SELECT key, id, ink_key FROM pages WHERE status = 'indexed'"
            " AND NOT EXISTS (SELECT 1 FROM descriptions WHERE generation = ? AND descriptions.page = key)"
        )
        if ids is None:
            return self.connection.execute(f"{query} ORDER BY key", (self.number,)).fetchall()
        return self.connection.execute(f"{query} AND id {ANY_OF}", (self.number, *listed(ids))).fetchall()

    def passing(self, rows: Rows, where: Filter) -> NDArray[np.bool_]:
        """For each row, whether its page is live and passes the filter."""
        dead = keys(self.connection, "SELECT page FROM dead WHERE generation = ?", [self.number])
        passes = np.isin(rows.pages, dead, invert=True)
        for clause in where:
            if clause != INDEXED:
                passes &= np.isin(rows.pages, keys(self.connection, *pages_with(clause)), invert=clause.negated)
        return passes

    def best(self, rows: Rows, scores: NDArray[np.floating], where: Filter, limit: int) -> list[Candidate]:
        chosen = np.flatnonzero(self.passing(rows, where) & (scores > NO_SCORE))
        if len(chosen) > limit:
            passing = scores[chosen]
            chosen = chosen[passing >= np.partition(passing, -limit)[-limit]]  # with every page that ties for last
        score_of = dict(zip(rows.pages[chosen].tolist(), scores[chosen].tolist(), strict=True))
        found = [Candidate(page, score_of[key]) for key, page in read_pages(self.connection, "key", score_of).items()]
        return sorted(found, key=lambda candidate: (-candidate.score, candidate.page.id))[:limit]

    def shrink(self, pages: int) -> bool:
        """Delete some descriptions or, with none left, the generation itself. Says whether it is still there."""
        some = "SELECT rowid FROM descriptions WHERE generation = ? LIMIT ?"
        if self.connection.execute(f"DELETE FROM descriptions WHERE rowid IN ({some})", (self.number, pages)).rowcount:
            return True
        self.connection.execute("DELETE FROM generations WHERE number = ?", (self.number,))
        return False
