"""The store interface, on a folder."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple
from pathlib import Path
from sqlite3 import Connection

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from samehand.errors import ArchiveError, NoArchive
from samehand.handwriting.description import SHORT_LENGTH, Description
from samehand.handwriting.graphemes.tokens import LEVELS, token_weights
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines, Quality
from samehand.page import Page
from samehand.store.decoding import decoded
from samehand.store.embedded import nearest, scans, tables, upkeep
from samehand.store.embedded.database import Database
from samehand.store.embedded.generations import Generation, add_generation, generations
from samehand.store.embedded.rows import Checked, Rows, delete_rows, file_of, require_length
from samehand.store.filters import INDEXED, Filter
from samehand.store.interface import (
    FORMAT_VERSION,
    Candidate,
    Change,
    Counted,
    Damaged,
    Fault,
    Match,
    Redone,
    StaleModel,
    StoredPage,
    changed,
)

# Pages read or changed in one transaction, so that memory stays flat and other writers get their turn.
BATCH = 2000
REDONE_AT_ONCE = 100


class EmbeddedStore:
    def __init__(self, location: str, *, create: bool = False, state: Mapping[str, bytes] | None = None) -> None:
        self._folder = Path(location).expanduser().resolve()
        self.location = str(self._folder)
        self._database = Database(self._folder)
        self._mapped: tuple[tuple[int, int], Rows] | None = None
        self._checked = Checked()

        def fill(connection: Connection) -> None:
            add_generation(connection, Model.starter(), "current")
            for name, value in (state or {}).items():
                tables.write_state(connection, name, value)

        if not self._database.path.exists():
            if not create:
                raise NoArchive(f"{location}: there is no archive here. Make one with `samehand ingest`.")
            self._database.create(fill)
        self.format = self._database.format()

    def close(self) -> None:
        self._mapped = None
        self._database.close()

    def put(self, model_id: str, pages: Sequence[StoredPage]) -> None:
        latest = {stored.page.id: stored for stored in pages}
        outlines = {id_: stored.outlines.to_bytes() for id_, stored in latest.items() if stored.outlines is not None}
        with self._database.writing() as connection:
            earlier = {page.id: page for page in self._delete(connection, list(latest))}
            generation = self._generation(connection, model_id, "current")
            described = []
            for page_id, stored in latest.items():
                record = stored.over(earlier[page_id]) if stored.over and page_id in earlier else stored.page
                key = tables.insert_page(connection, record)
                if page_id in outlines:
                    connection.execute("INSERT INTO outlines VALUES (?, ?)", (key, outlines[page_id]))
                if stored.thumbnail:
                    connection.execute("INSERT INTO thumbnails VALUES (?, ?)", (key, stored.thumbnail))
                if stored.description is not None:
                    described.append((key, stored.description))
            generation.add(described)

    def update(self, changes: Mapping[str, Change]) -> None:
        with self._database.writing() as connection:
            for ids in chunked(changes, BATCH):
                for key, page in tables.read_pages(connection, "id", ids).items():
                    tables.change_page(connection, key, page, changed(page, changes[page.id]))

    def remove(self, ids: Sequence[str]) -> int:
        with self._database.writing() as connection:
            return sum(len(self._delete(connection, batch)) for batch in chunked(ids, BATCH))

    def _delete(self, connection: Connection, ids: Sequence[str]) -> list[Page]:
        pages = tables.read_pages(connection, "id", ids)
        for generation in generations(connection, self._folder) if pages else ():
            if generation.role != "old":
                generation.drop(pages)
        for key, page in pages.items():
            tables.delete_page(connection, key, page)
        return list(pages.values())

    def pages(self, ids: Sequence[str]) -> dict[str, Page]:
        with self._database.reading() as connection:
            return {page.id: page for page in tables.read_pages(connection, "id", ids).values()}

    def outlines(self, ids: Sequence[str]) -> dict[str, Outlines]:
        with self._database.reading() as connection:
            blobs = tables.read_blobs(connection, "outlines", ids)
        return {page_id: decoded(self.location, Outlines, data) for page_id, data in blobs}

    def qualities(self, ids: Sequence[str]) -> dict[str, float]:
        with self._database.reading() as connection:
            blobs = tables.read_blobs(connection, "outlines", ids)
        return {page_id: decoded(self.location, Quality, data) for page_id, data in blobs}

    def thumbnails(self, ids: Sequence[str]) -> dict[str, bytes]:
        with self._database.reading() as connection:
            return dict(tables.read_blobs(connection, "thumbnails", ids))

    def descriptions(self, model_id: str, ids: Sequence[str]) -> dict[str, Description]:
        with self._described(model_id) as (generation, rows):
            return generation.descriptions(rows, ids)

    def scan(self, where: Filter = ()) -> Iterator[Page]:
        for ids in chunked(self._ids(where, 0, -1), BATCH):
            yield from self._in_order(ids)

    def ids(self, where: Filter = ()) -> list[str]:
        return self._ids(where, 0, -1)

    def find(self, where: Filter = (), *, offset: int = 0, limit: int = 100) -> list[Page]:
        return self._in_order(self._ids(where, offset, limit))

    def _ids(self, where: Filter, offset: int, limit: int) -> list[str]:
        condition, values = tables.condition(where)
        query = f"SELECT id FROM pages WHERE {condition} ORDER BY source, page LIMIT ? OFFSET ?"
        with self._database.reading() as connection:
            return [page_id for (page_id,) in connection.execute(query, [*values, limit, offset])]

    def _in_order(self, ids: Sequence[str]) -> list[Page]:
        pages = self.pages(ids)
        return [pages[page_id] for page_id in ids if page_id in pages]

    def count(self, where: Filter = ()) -> int:
        with self._database.reading() as connection:
            if INDEXED in where:
                # Every search asks this, and the flat files answer without reading a row for each page.
                with self._described(self.model_id(), "rows") as (generation, rows):
                    return int(np.count_nonzero(generation.passing(rows, where) & rows.firsts()))
            condition, values = tables.condition(where)
            return int(connection.execute(f"SELECT count(*) FROM pages WHERE {condition}", values).fetchone()[0])

    def counts(self, field: Counted, where: Filter = (), *, limit: int | None = None) -> dict[str, int]:
        column = f'"{tables.COUNTED[tables.COUNTED.index(field)]}"'
        condition, values = tables.condition(where)
        query = (
            f"SELECT {column}, count(*) FROM pages WHERE {column} IS NOT NULL AND {condition}"
            " GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
        )
        with self._database.reading() as connection:
            return dict(connection.execute(query, [*values, -1 if limit is None else limit]))

    def nearest_by_signature(
        self, model_id: str, short: NDArray[np.int8], where: Filter, limit: int
    ) -> list[Candidate]:
        query = np.array(short, np.int8, order="C").reshape(len(short), SHORT_LENGTH)
        found: list[Candidate] = []
        with self._described(model_id, "rows", "short", "postings") as (generation, rows):
            for keys, scores in nearest.tiers(rows, generation.passing(rows, where), query):
                found += generation.best(keys, scores, limit - len(found))
                if len(found) == limit:
                    break
        return found

    def neighbours(self, model_id: str, shorts: NDArray[np.int8], count: int) -> list[list[tuple[str, float]]]:
        queries = np.array(shorts, np.int8, order="C").reshape(len(shorts), 1, SHORT_LENGTH)
        with self._described(model_id, "rows", "short", "postings") as (generation, rows):
            passes = generation.passing(rows, ())
            found = [nearest.at_least(count, nearest.tiers(rows, passes, query)) for query in queries]
            ids = tables.ids_of(generation.connection, {key for scores in found for key in scores})
        pairs = ([(ids[key], score) for key, score in scores.items()] for scores in found)
        return [sorted(each, key=lambda pair: (-pair[1], pair[0]))[:count] for each in pairs]

    def nearest_by_tokens(
        self, model_id: str, level: str, tokens: NDArray[np.uint16], idf: NDArray[np.float64], where: Filter, limit: int
    ) -> list[Candidate]:
        with self._described(model_id, "rows", level) as (generation, rows):
            idf = idf.reshape(generation.frequencies(level).shape)  # the loop takes each token for a place in it
            ends = rows.ends[:, LEVELS.index(level)].copy()
            scores = scans.token_scores(rows.tokens[level], ends, token_weights(tokens, idf), idf)
            chosen = generation.passing(rows, where) & (scores > scans.NO_SCORE)
            return generation.best(rows.pages[chosen], scores[chosen], limit)

    def document_frequencies(self, model_id: str, level: str, size: int) -> tuple[NDArray[np.int64], int]:
        with self._database.reading() as connection:
            generation = self._generation(connection, model_id, "current")
            return generation.frequencies(level), generation.pages

    def short_signatures(self, model_id: str, where: Filter = ()) -> Iterator[tuple[list[str], NDArray[np.int8]]]:
        with self._described(model_id, "rows", "short") as (generation, rows):
            chosen = np.flatnonzero(generation.passing(rows, where) & rows.firsts())
        for start in range(0, len(chosen), BATCH):
            batch = chosen[start : start + BATCH]
            row_of = dict(zip(rows.pages[batch].tolist(), batch.tolist(), strict=True))
            with self._database.reading() as connection:
                ids = tables.ids_of(connection, row_of)
            yield list(ids.values()), rows.short[[row_of[key] for key in ids]]

    def model_id(self) -> str:
        with self._database.reading() as connection:
            return str(connection.execute("SELECT model_id FROM generations WHERE role = 'current'").fetchone()[0])

    def model_bytes(self, model_id: str) -> bytes:
        with self._database.reading() as connection:
            return self._generation(connection, model_id, "current", "next").model_bytes()

    def begin_refit(self, model: Model) -> None:
        with self._database.writing() as connection:
            connection.execute("UPDATE generations SET role = 'old' WHERE role = 'next' AND model_id != ?", (model.id,))
            if not connection.execute("SELECT 1 FROM generations WHERE role = 'next'").fetchone():
                add_generation(connection, model, "next")
        self._sweep()

    def to_redo(self, model_id: str) -> list[str]:
        with self._database.reading() as connection:
            return [page_id for _, page_id, _ in self._generation(connection, model_id, "next").lacking()]

    def put_redone(self, model_id: str, pages: Sequence[Redone]) -> None:
        redone = {page.id: page for page in pages}
        with self._database.writing() as connection:
            generation = self._generation(connection, model_id, "next")
            lacking = generation.lacking(redone)
            generation.add([(key, redone[id_].description) for key, id_, ink in lacking if redone[id_].ink_key == ink])

    def finish_refit(self, model_id: str, redo: Callable[[list[str]], object]) -> None:
        with self._database.writing() as connection:
            if late := self.to_redo(model_id):
                redo(late)
                if late := self.to_redo(model_id):
                    raise ArchiveError(
                        f"{self.location}: {len(late)} pages were not redone, so the model is unchanged."
                    )
            connection.execute("UPDATE generations SET role = iif(role = 'next', 'current', 'old')")
        self._sweep()

    def _sweep(self) -> None:
        """Give back the room of old models, a little at a time."""
        while True:
            with self._database.writing() as connection:
                old = [each for each in generations(connection, self._folder) if each.role == "old"]
                if not old:
                    return
                if not old[0].shrink(BATCH):
                    delete_rows(self._folder, old[0].number)

    def _generation(self, connection: Connection, model_id: str, *roles: str) -> Generation:
        for generation in generations(connection, self._folder):
            if generation.model_id == model_id and generation.role in roles:
                return generation
        raise StaleModel(f"{self.location}: model {model_id} is no longer the archive's {roles[0]} one. Try again.")

    @contextmanager
    def _described(self, model_id: str, *scanned: str) -> Iterator[tuple[Generation, Rows]]:
        """The flat files that are named may be scanned: they have been checked."""
        with self._database.reading() as connection:
            generation = self._generation(connection, model_id, "current")
            version, mapped = (generation.number, generation.rows), self._mapped
            try:
                for part, extent in generation.extents.items():
                    path = file_of(self._folder, generation.number, part)
                    if part in scanned:
                        self._checked.require(path, extent)
                    elif extent.length:
                        require_length(path, extent.length)
                if mapped is None or mapped[0] != version:
                    mapped = self._mapped = version, Rows.open(self._folder, generation.number, generation.extents)
            except (Damaged, FileNotFoundError):
                if self._database.in_fresh_view(upkeep.current_number) == generation.number:
                    raise
                raise StaleModel(f"{self.location}: its model has just changed. Try again.") from None
            yield generation, mapped[1]

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._folder / f"{name}.lock", blocking=False))
                held = True
            except Timeout:
                held = False
            except OSError as error:
                raise ArchiveError(f"{self.location}: {error.strerror}. This needs the right to write.") from error
            yield held

    def state(self, name: str) -> bytes | None:
        with self._database.reading() as connection:
            row = connection.execute("SELECT * FROM state WHERE name = ?", (name,)).fetchone()
        if row and not tables.is_intact(row[1], row[2:]):
            raise Damaged(self.location, f"its {name}")
        return bytes(row[1]) if row else None

    def put_state(self, name: str, value: bytes | None) -> None:
        with self._database.writing() as connection:
            if value is None:
                connection.execute("DELETE FROM state WHERE name = ?", (name,))
            else:
                tables.write_state(connection, name, value)

    def state_names(self) -> list[str]:
        with self._database.reading() as connection:
            return [name for (name,) in connection.execute("SELECT name FROM state ORDER BY name")]

    def put_matches(self, matches: Sequence[Match]) -> None:
        with self._database.writing() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO matches SELECT ?1, ?2, ?3, ?4, ?5, ?6"
                " WHERE (SELECT count(*) FROM pages WHERE id IN (?1, ?2)) = 2",
                map(astuple, matches),
            )

    def matches(self, page_id: str | None = None) -> Iterator[Match]:
        condition, values = ("1", []) if page_id is None else ("(a = ? OR b = ?)", [page_id, page_id])
        query, last = f"SELECT * FROM matches WHERE {condition} AND (a, b) > (?, ?) ORDER BY a, b LIMIT ?", ("", "")
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(query, [*values, *last, BATCH]).fetchall()
            yield from (Match(*row) for row in rows)
            if len(rows) < BATCH:
                return
            last = rows[-1][:2]

    def upgrade(self) -> None:
        with self._database.writing() as connection:
            if self._database.format() != FORMAT_VERSION:  # or another process was quicker
                upkeep.upgrade(connection, self._folder)
        self.format = FORMAT_VERSION

    def faults(self) -> list[Fault]:
        with self._database.reading() as connection:
            return list(upkeep.faults(connection, self._folder))

    def reindex(self) -> None:
        self._database.rebuild()
        with self._database.writing() as connection:
            upkeep.rewrite_pages(connection)

    def redescribe(self, model: Model, describe: Callable[[list[str]], list[Redone]]) -> None:
        def redo(ids: list[str]) -> None:
            for batch in chunked(ids, REDONE_AT_ONCE):
                self.put_redone(model.id, describe(batch))

        with self._database.writing() as connection:
            connection.execute("UPDATE generations SET role = 'old' WHERE role = 'next'")
            add_generation(connection, model, "next")
        redo(self.to_redo(model.id))
        self.finish_refit(model.id, redo)
