"""Bring the stored pages into line with the log of decisions. Doing so twice changes nothing."""

import hashlib
import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from more_itertools import chunked

from samehand.errors import ArchiveError
from samehand.page import Page
from samehand.polling import acquire
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store
from samehand.writers.log import Groups, mentioned, read_log
from samehand.writers.rules import Rules, replay

# The state that is set while the pages may lag behind the log. It holds the id of the entry being applied, if any.
UNAPPLIED = "unapplied-decision"
# Seconds that a person's decision waits for a regrouping to end.
LOCK_TIMEOUT = 5.0
BATCH = 1000

Changes = dict[str, dict[str, Any]]


@contextmanager
def changing_groups(store: Store, patience: float = LOCK_TIMEOUT) -> Iterator[None]:
    """One change at a time, so that a regrouping cannot overwrite a decision that it has not seen."""
    with acquire(lambda: store.exclusive("groups"), timeout=patience) as alone:
        if not alone:
            raise ArchiveError(f"{store.location}: its pages are being grouped. Try again when that has ended.")
        if (unapplied := store.state(UNAPPLIED)) is not None:
            _apply_log(store, int(unapplied or 0))
        yield


def catch_up(store: Store) -> None:
    """Finish what a killed process or a migration has left to do, unless another is at it or nothing can be written."""
    if store.state(UNAPPLIED) is not None:
        with suppress(ArchiveError), changing_groups(store, 0):
            pass


def apply_decisions(store: Store) -> None:
    """After an ingest: pages that have come back take their names and groups again."""
    if read_log(store):
        with changing_groups(store, math.inf):
            _apply_log(store, 0)


def _apply_log(store: Store, unapplied: int) -> None:
    log = read_log(store)
    moves = next((entry.after for entry in log if entry.id == unapplied), {})
    store_changes(store, changes_under(store, replay(log), mentioned(log), moves)[1])


def store_changes(store: Store, changes: Changes) -> None:
    for batch in chunked(changes.items(), BATCH):
        store.update(dict(batch))
    store.put_state(UNAPPLIED, None)


def changes_under(store: Store, rules: Rules, ids: Iterable[str], moves: Groups) -> tuple[dict[str, Page], Changes]:
    """These pages and the rest of their groups, and the fields of theirs that the rules and the `moves` change."""
    pages = {id_: page for id_, page in store.pages(list({*ids, *moves})).items() if page.status == "indexed"}
    for batch in chunked({*(page.group for page in pages.values()), *moves.values()} - {None}, BATCH):
        pages |= {page.id: page for page in store.scan((INDEXED, equal("group", *map(str, batch))))}
    groups = {id_: moves.get(id_, page.group) for id_, page in pages.items()}
    for hand in rules.together():
        if len(present := [id_ for id_ in hand if id_ in pages]) > 1:
            group = commonest(groups[id_] for id_ in present) or new_group(present[0], set(groups.values()))
            groups |= dict.fromkeys(present, group)
    sizes = Counter(groups.values())
    names = {groups[id_]: name.text for id_, name in rules.names.items() if groups.get(id_)}
    changes = {}
    for id_, page in pages.items():
        fields = rules.fields(id_)
        fields["group"] = groups[id_] if sizes[groups[id_]] > 1 else None
        fields["group_name"] = names.get(fields["group"], fields["decided_writer"])
        if changed := {name: value for name, value in fields.items() if getattr(page, name) != value}:
            changes[id_] = changed
    return pages, changes


def commonest(values: Iterable[str | None]) -> str | None:
    return next((value for value, _ in Counter(filter(None, values)).most_common(1)), None)


def new_group(seed: str, taken: Container[str | None]) -> str:
    while (seed := "g" + hashlib.sha256(seed.encode()).hexdigest()[:8]) in taken:
        continue
    return seed
