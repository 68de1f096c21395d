"""Sort an archive's pages into candidate writers, and keep the groups on the pages.

This process keeps the hands, on disk, and deals them into blocks. The workers judge them. Nothing is written to the
archive until all is judged.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from more_itertools import chunked

from samehand.page import Page
from samehand.progress import Progress
from samehand.records import RegroupRecord
from samehand.store.filters import INDEXED, Clause, Filter, equal, present, term
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.store.places import BATCH as TERMS_AT_ONCE
from samehand.verification.calibration import calibrate, load_cohort
from samehand.writers.applying import changing_groups
from samehand.writers.blocks import begin_pass, blocks
from samehand.writers.decisions import read_rules
from samehand.writers.doubts import keep_doubts
from samehand.writers.partition import Partition, empty_partition

# Runs one of `jobs.STEPS` on each batch of arguments, which it reads as it needs them. Results come in any order.
RunSteps = Callable[[str, Iterable[dict[str, Any]]], Iterator[Any]]

# The pages that no grouping has seen.
NEW: Filter = (INDEXED, ~present("group"), ~equal("group alone", "yes"))
WRITE_BATCH = 2000
NEIGHBOURS_BATCH = 512
# A search that finds every verification process busy waits for one such batch at most.
MATCH_BATCH = 32


def group_archive(store: Store, run: RunSteps, progress: Progress) -> RegroupRecord:
    """Group every page afresh. Groups keep their ids, and names and people's decisions are respected."""
    with changing_groups(store, math.inf), empty_partition(read_rules(store)) as partition:
        under_current_model(store, lambda model: calibrate(store, model))
        progress("Listing", 0, None)
        partition.add(store.scan((INDEXED,)))
        partition.database.execute("INSERT INTO fresh SELECT key FROM hands")
        return Grouping(store, partition, run, progress, afresh=True).finish()


def update_groups(store: Store, run: RunSteps, progress: Progress) -> None:
    """Place the NEW pages: extend and join the groups that there are. Only the hands near those pages are read."""
    with changing_groups(store, math.inf), empty_partition(read_rules(store)) as partition:
        grouping = Grouping(store, partition, run, progress, afresh=False)
        for ids in chunked((page.id for page in store.scan(NEW)), WRITE_BATCH):
            grouping.fetch(ids)
            partition.database.executemany("INSERT OR IGNORE INTO fresh VALUES (?)", ([id_] for id_ in ids))
        grouping.finish()


def match_and_group(store: Store, run: RunSteps, progress: Progress, *, backlog: bool) -> None:
    """After an ingest. With `backlog`, the pages that were grouped but never matched are matched too."""
    waiting = (*((INDEXED,) if backlog else NEW), ~equal("matched", "yes"))
    done, total, ids = 0, store.count(waiting), (page.id for page in store.scan(waiting))
    for count in run("match", ({"ids": batch} for batch in chunked(ids, MATCH_BATCH))):
        progress("Matching pages", done := done + count, max(done, total))
    if store.find(NEW, limit=1):
        update_groups(store, run, progress)


@dataclass
class Grouping:
    store: Store
    partition: Partition
    run: RunSteps
    progress: Progress
    afresh: bool  # the partition holds every page, and the stored groups count for nothing

    def finish(self) -> RegroupRecord:
        """Go on from the fresh pages until no two hands are the same, and store the result."""
        rivals = load_cohort(self.store).hands_among(self.store.count((INDEXED,)) - 1)
        self._find_neighbours()
        done = 0
        while hands := begin_pass(self.partition):
            total, execute = done + hands, self.partition.database.execute
            for result in self.run("link", (block | {"rivals": rivals} for block in blocks(self.partition))):
                execute("INSERT INTO results VALUES (?, ?)", (result["block"], json.dumps(result)))
                self.progress("Comparing hands", done := done + result["hands"], total)
            for (text,) in execute("SELECT result FROM results ORDER BY block"):
                self._take(**json.loads(text))
            execute("DELETE FROM results")
        return self._store_groups()

    def fetch(self, ids: Iterable[str]) -> None:
        """Add these pages to the partition, with all that a group, a name or a decision ties them to."""
        if not self.afresh:
            self.partition.add(self._tied_to({id_ for id_ in ids if id_ not in self.partition}), grouped=True)

    def _tied_to(self, ids: set[str]) -> Iterator[Page]:
        wanted, asked = set(equal("id", *ids).terms), set[str]()
        while wanted := wanted - asked:
            asked |= wanted
            batches, found = list(chunked(wanted, TERMS_AT_ONCE)), set[str]()
            for page in (page for terms in batches for page in self.store.scan((INDEXED, Clause(tuple(terms))))):
                if page.id not in self.partition:
                    found.add(page.id)
                    wanted |= {term(name, value) for name in ("group", "writer_key") if (value := getattr(page, name))}
                    yield page
            wanted.update(term("id", id_) for id_ in self.partition.rules.put_with(found) if id_ not in found)

    def _find_neighbours(self) -> None:
        """Of the fresh pages. They say which pages belong in one block."""
        execute, done = self.partition.database.execute, 0
        (total,) = execute("SELECT count(*) FROM fresh").fetchone()
        batches = chunked((id_ for (id_,) in execute("SELECT page FROM fresh ORDER BY page")), NEIGHBOURS_BATCH)
        for leads in self.run("neighbours", ({"ids": ids} for ids in batches)):
            self.partition.database.executemany("INSERT INTO leads VALUES (?, ?, ?)", leads)
            self.progress("Finding neighbours", done := min(done + NEIGHBOURS_BATCH, total), total)
        for others in chunked(execute("SELECT DISTINCT b FROM leads ORDER BY b"), WRITE_BATCH):
            self.fetch(id_ for (id_,) in others)

    def _take(self, joins: list[Any], doubts: list[Any], leads: list[Any], **_: Any) -> None:
        for a, b in joins:
            self.partition.join(a, b)
        self.fetch([*(other for _, other, _ in leads), *(other for _, _, other, _ in doubts)])
        self.partition.database.executemany("INSERT INTO leads VALUES (?, ?, ?)", leads)
        self.partition.database.executemany("INSERT INTO doubts VALUES (?, ?, ?, ?)", doubts)

    def _store_groups(self) -> RegroupRecord:
        def taken(group: str) -> bool:
            return not self.afresh and bool(self.store.find((equal("group", group),), limit=1))

        keep_doubts(self.store, self.partition, afresh=self.afresh)
        moves, done = Counter[str](), 0
        for batch in chunked(self.partition.changes(taken), WRITE_BATCH):
            self.store.update({id_: fields for id_, _, fields in batch})
            self.progress("Storing groups", done := done + len(batch), None)
            for _, before, fields in batch:
                if before != fields["group"]:
                    moves["joined" if not before else "moved" if fields["group"] else "left"] += 1
        groups, alone = self.partition.sizes()
        return RegroupRecord(
            groups=groups, alone=alone, joined=moves["joined"], left=moves["left"], moved=moves["moved"]
        )
