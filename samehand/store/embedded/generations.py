"""Everything that an embedded archive keeps under one model. Each method works inside its caller's transaction."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH, Description
from samehand.handwriting.graphemes.tokens import LEVELS, document_frequency
from samehand.handwriting.model import Model
from samehand.store.decoding import decoded
from samehand.store.embedded.nearest import highest
from samehand.store.embedded.rows import PARTS, ROW, Extent, Extents, Rows, append_rows, earlier_extents
from samehand.store.embedded.tables import ANY_OF, is_intact, keys, listed, pages_with, read_pages
from samehand.store.filters import INDEXED, Filter
from samehand.store.interface import Candidate, Damaged

DESCRIBED = "CROSS JOIN descriptions ON generation = ? AND descriptions.page = key"
NO_TOKENS = dict.fromkeys(LEVELS, np.zeros(0, np.uint16))


def add_generation(connection: Connection, model: Model, role: str) -> None:
    query = "INSERT INTO generations (model_id, role, files) VALUES (?, ?, ?)"
    number = connection.execute(query, (model.id, role, json.dumps(dict.fromkeys(PARTS, Extent())))).lastrowid
    connection.execute("INSERT INTO models VALUES (?, ?, ?)", (number, data := model.to_bytes(), zlib.crc32(data)))
    for level in LEVELS:
        zeros = bytes(4 * model.vocabularies[level].size)
        connection.execute("INSERT INTO frequencies VALUES (?, ?, ?, ?)", (number, level, zeros, zlib.crc32(zeros)))


def generations(connection: Connection, folder: Path) -> list["Generation"]:
    return [Generation(connection, folder, *row) for row in connection.execute("SELECT * FROM generations")]


def token_bytes(tokens: Mapping[str, NDArray[np.uint16]]) -> bytes:
    return b"".join(tokens[level].astype("<u2").tobytes() for level in LEVELS)


@dataclass
class Generation:
    connection: Connection
    folder: Path
    number: int
    model_id: str
    role: str
    rows: int
    pages: int
    files: str | None = None

    @cached_property
    def extents(self) -> Extents:
        if self.files is None:
            return earlier_extents(self.folder, self.number, self.rows)
        try:
            stored = json.loads(self.files)
            extents = {part: Extent(*stored[part]) for part in PARTS}
        except (ValueError, KeyError, TypeError):
            extents = {}
        units = {"rows": ROW.itemsize, "short": SHORT_LENGTH}
        if not extents or any(extents[part].length != self.rows * size for part, size in units.items()):
            raise Damaged(self.folder, "the list of the flat files")
        return extents

    def model_bytes(self) -> bytes:
        query = "SELECT * FROM models WHERE generation = ?"
        _, data, *checksum = self.connection.execute(query, (self.number,)).fetchone() or (None, None)
        if not is_intact(data, checksum):
            raise Damaged(self.folder, "the model")
        return bytes(data)

    def frequencies(self, level: str) -> NDArray[np.int64]:
        query = "SELECT data, checksum FROM frequencies WHERE generation = ? AND level = ?"
        data, *checksum = self.connection.execute(query, (self.number, level)).fetchone() or (None,)
        if not is_intact(data, checksum):
            raise Damaged(self.folder, f"the count of {level}")
        return np.frombuffer(data, "<i4").astype(np.int64)

    def add(self, pages: Sequence[tuple[int, Description]]) -> None:
        if not pages:
            return
        *first_rows, self.rows = append_rows(self.folder, self.number, self.extents, pages)
        for (key, whole), first in zip(pages, first_rows, strict=True):
            data = replace(whole, tokens=NO_TOKENS).to_bytes()
            row = self.number, key, first, data, zlib.crc32(data + token_bytes(whole.tokens))
            self.connection.execute("INSERT INTO descriptions VALUES (?, ?, ?, ?, ?)", row)
        self._count([description.tokens for _, description in pages], 1)

    def drop(self, page_keys: Iterable[int]) -> None:
        dropped = self.connection.execute(
            f"DELETE FROM descriptions WHERE generation = ? AND page {ANY_OF} RETURNING *",
            (self.number, *listed(page_keys)),
        ).fetchall()
        if dropped:
            self.connection.executemany("INSERT INTO dead VALUES (?, ?)", [row[:2] for row in dropped])
            rows = Rows.open(self.folder, self.number, self.extents)
            self._count([self._tokens(rows, *row[2:]) for row in dropped], -1)

    def _tokens(self, rows: Rows, first: int, data: bytes, *checksum: int) -> dict[str, NDArray[np.uint16]]:
        """Those of a description, which is checked with them."""
        if first in range(self.rows) and is_intact(data, checksum, token_bytes(tokens := rows.tokens_of(first))):
            return tokens
        raise Damaged(self.folder, "a page's description")

    def _count(self, pages: Sequence[dict[str, NDArray[np.uint16]]], sign: int) -> None:
        for level in LEVELS:
            counts = self.frequencies(level)
            counts += sign * document_frequency([tokens[level] for tokens in pages], len(counts))
            self.connection.execute(
                "UPDATE frequencies SET data = ?, checksum = ? WHERE generation = ? AND level = ?",
                (data := counts.astype("<i4").tobytes(), zlib.crc32(data), self.number, level),
            )
        self.pages += sign * len(pages)
        self.connection.execute(
            "UPDATE generations SET rows = ?, pages = ?, files = ? WHERE number = ?",
            (self.rows, self.pages, json.dumps(self.extents), self.number),
        )

    def descriptions(self, rows: Rows, ids: Iterable[str]) -> dict[str, Description]:
        found = {}
        for page_id, _, _, first, data, *checksum in self.connection.execute(
            f"SELECT id, descriptions.* FROM pages {DESCRIBED} WHERE id {ANY_OF}",
            (self.number, *listed(ids)),
        ):
            tokens = self._tokens(rows, first, data, *checksum)
            found[page_id] = replace(decoded(self.folder, Description, data), tokens=tokens)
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

    def best(self, keys: NDArray[np.int64], scores: NDArray[np.number], limit: int) -> list[Candidate]:
        score_of = highest(keys, scores, limit)
        found = [Candidate(page, score_of[key]) for key, page in read_pages(self.connection, "key", score_of).items()]
        # The caller will ask for them by id, and would take one that SQLite has lost for one that was removed.
        query = f"SELECT count(*) FROM pages {DESCRIBED} WHERE id {ANY_OF}"
        (reached,) = self.connection.execute(query, (self.number, *listed(each.page.id for each in found))).fetchone()
        if reached < len(score_of):
            raise Damaged(self.folder, "the table of pages")
        return sorted(found, key=lambda candidate: (-candidate.score, candidate.page.id))[:limit]

    def shrink(self, pages: int) -> bool:
        """Delete some descriptions or, with none left, the generation itself. Says whether it is still there."""
        some = "SELECT rowid FROM descriptions WHERE generation = ? LIMIT ?"
        if self.connection.execute(f"DELETE FROM descriptions WHERE rowid IN ({some})", (self.number, pages)).rowcount:
            return True
        self.connection.execute("DELETE FROM generations WHERE number = ?", (self.number,))
        return False
