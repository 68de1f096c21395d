"""An archive's pages, divided into hands, under what people have said of them. It is kept on disk."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import resources
from sqlite3 import Connection
from typing import Any, NamedTuple

from samehand.page import Page
from samehand.store.filters import storable
from samehand.store.scratch import scratch_database
from samehand.writer_names import writer_key
from samehand.writers.applying import new_group
from samehand.writers.rules import Bond, Rules, Ties

# Of the bond of a stored group, which comes after people's and names.
GROUP_RANK = 3


class Summary(NamedTuple):
    """Of a hand."""

    key: str
    size: int
    ties: Ties


class Partition:
    """Pages start alone, except as names and decisions say."""

    def __init__(self, database: Connection, rules: Rules) -> None:
        self.database, self.rules = database, rules

    def __contains__(self, page: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM pages WHERE id = ?", (page,)).fetchone())

    def add(self, pages: Iterable[Page], *, grouped: bool = False) -> None:
        """Pages that are not here yet. With `grouped`, those of one group are joined too, where that is allowed."""
        execute = self.database.execute
        for page in pages:
            ties = self.rules.ties(page.id, writer_key(page.writer, page.shelfmark) if page.writer else None)
            stored = json.dumps([page.group, page.group_name, page.alone])
            if execute("INSERT OR IGNORE INTO pages VALUES (?1, ?1, ?2, ?3)", (page.id, page.group, stored)).rowcount:
                execute("INSERT INTO hands VALUES (?, 1, ?)", (page.id, ties.to_json()))
                bonds = self.rules.bonds(page.id, ties)
                bonds += [Bond(GROUP_RANK, f"group {page.group}")] if grouped and page.group else []
                for rank, label, binding in bonds:
                    execute("INSERT INTO bonds VALUES (?, ?, ?, ?)", (rank, storable(label), page.id, binding))
        for _, label, id_, binding in execute("SELECT * FROM bonds ORDER BY rank, page"):
            execute("INSERT OR IGNORE INTO firsts VALUES (?, ?)", (label, id_))
            (first,) = execute("SELECT page FROM firsts WHERE label = ?", (label,)).fetchone()
            self.join(first, id_, only_if_allowed=not binding)
        execute("DELETE FROM bonds")

    def hand_of(self, page: str) -> Summary:
        query = "SELECT key, size, ties FROM pages JOIN hands ON key = hand WHERE id = ?"
        key, size, ties = self.database.execute(query, (page,)).fetchone()
        return Summary(key, size, Ties.from_json(ties))

    def pages_of(self, hand: str, limit: int) -> list[str]:
        query = "SELECT id FROM pages WHERE hand = ? ORDER BY id LIMIT ?"
        return [id_ for (id_,) in self.database.execute(query, (hand, limit))]

    def may_join(self, one: str, other: str) -> bool:
        a, b = self.hand_of(one), self.hand_of(other)
        return a.key != b.key and a.ties.allow(b.ties)

    def join(self, one: str, other: str, *, only_if_allowed: bool = False) -> None:
        """The hands of two pages."""
        small, large = sorted((self.hand_of(other), self.hand_of(one)), key=lambda hand: hand.size)
        if small.key != large.key and (not only_if_allowed or large.ties.allow(small.ties)):
            execute, joined = self.database.execute, (large.size + small.size, (large.ties | small.ties).to_json())
            execute("UPDATE pages SET hand = ? WHERE hand = ?", (large.key, small.key))
            execute("UPDATE hands SET size = ?, ties = ? WHERE key = ?", (*joined, large.key))
            execute("DELETE FROM hands WHERE key = ?", (small.key,))

    def sizes(self) -> tuple[int, int]:
        """The hands of several pages, and those of one."""
        several, lone = self.database.execute("SELECT total(size > 1), total(size = 1) FROM hands").fetchone()
        return int(several), int(lone)

    def changes(
        self, taken: Callable[[str], bool] = lambda _: False
    ) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
        """Hand by hand, each page that has to change: its id, its old group and its new fields.

        `taken` says whether a group's id is in use on pages that are not here.
        """
        self._give_ids(taken)
        for id_, old_group, stored, ties, group in self.database.execute(
            "SELECT pages.id, old_group, stored, ties, groups.id FROM pages"
            " JOIN hands ON key = pages.hand LEFT JOIN groups USING (hand) ORDER BY pages.hand, pages.id"
        ):
            fields = {"group": group, "group_name": Ties.from_json(ties).given_name, "alone": not group}
            if json.loads(stored) != list(fields.values()):
                yield id_, old_group, fields

    def _give_ids(self, taken: Callable[[str], bool]) -> None:
        """An id stays with the hand that has most of its pages. One that no hand keeps is not given to another."""
        execute = self.database.execute
        execute(
            "INSERT OR IGNORE INTO groups SELECT old_group, hand FROM pages JOIN hands ON key = hand"
            " WHERE old_group IS NOT NULL AND size > 1 GROUP BY hand, old_group ORDER BY count(*) DESC, min(id)"
        )
        execute("INSERT OR IGNORE INTO groups SELECT DISTINCT old_group, NULL FROM pages WHERE old_group IS NOT NULL")
        query = "SELECT key FROM hands WHERE size > 1 AND NOT EXISTS (SELECT 1 FROM groups WHERE hand = key)"
        for (hand,) in execute(f"{query} ORDER BY key"):
            group = new_group(self.pages_of(hand, 1)[0], ())
            while taken(group) or not execute("INSERT OR IGNORE INTO groups VALUES (?, ?)", (group, hand)).rowcount:
                group = new_group(group, ())


@contextmanager
def empty_partition(rules: Rules) -> Iterator[Partition]:
    with scratch_database(resources.files(__package__).joinpath("partition.sql").read_text()) as database:
        yield Partition(database, rules)
