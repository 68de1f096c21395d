"""Bring the stored pages into line with the log of decisions. Doing so twice changes nothing."""

import hashlib
import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from more_itertools import chunked

from samehand.errors import ArchiveError
from samehand.page import Page
from samehand.polling import acquire
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store, StoredPage
from samehand.store.migration import UNAPPLIED as UNAPPLIED
from samehand.writers.log import Groups, mentioned, read_log
from samehand.writers.rules import Rules, replay

if TYPE_CHECKING:
    from samehand.handwriting.model import Model

# Seconds that a person's decision waits for a regrouping to end.
LOCK_TIMEOUT = 5.0
BATCH = 1000
# The reason of a page that is skipped by a decision. It keeps its outlines, to come back without its scan.
NOT_HANDWRITING = "a person has marked it as not handwriting"

Changes = dict[str, dict[str, Any]]


@contextmanager
def changing_groups(store: Store, timeout: float = LOCK_TIMEOUT) -> Iterator[None]:
    """One change at a time, so that a regrouping cannot overwrite a decision that it has not seen."""
    with acquire(lambda: store.exclusive("groups"), timeout=timeout) as alone:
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
    from samehand.store.models import under_current_model

    for batch in chunked(changes.items(), BATCH):
        store.update({id_: fields for id_, fields in batch if "status" not in fields})
    for id_ in (id_ for id_, fields in changes.items() if "status" in fields):
        under_current_model(store, partial(_put_again, store, id_, changes[id_]))
    store.put_state(UNAPPLIED, None)


def _put_again(store: Store, id_: str, fields: dict[str, Any], model: "Model") -> None:
    """With its description or without: only pages that have one are searched."""
    page, outlines = store.pages([id_]).get(id_), store.outlines([id_]).get(id_)
    if page and outlines is not None:
        change = partial(replace, **fields, matched=False, alone=False)
        description = model.describe(outlines) if fields["status"] == "indexed" else None
        store.put(model.id, [StoredPage(change(page), outlines, description, store.thumbnails([id_]).get(id_), change)])


def changes_under(
    store: Store, rules: Rules, ids: Iterable[str], moves: Groups, *, whole_groups: bool = True
) -> tuple[dict[str, Page], Changes]:
    """These pages and the rest of their groups, and the fields of theirs that the rules and the `moves` change."""
    found = store.pages(list({*ids, *moves}))
    pages = {id_: page for id_, page in found.items() if page.status == "indexed" or page.reason == NOT_HANDWRITING}
    reached = {*(page.group for page in pages.values()), *moves.values()} - {None}
    for batch in chunked(reached if whole_groups else (), BATCH):
        pages |= store.pages(
            [id_ for id_ in store.ids((INDEXED, equal("group", *map(str, batch)))) if id_ not in pages]
        )
    groups = {id_: moves.get(id_, page.group) for id_, page in pages.items() if id_ not in rules.set_aside}
    for hand in rules.together():
        if len(present := [id_ for id_ in hand if id_ in groups]) > 1:
            group = commonest(groups[id_] for id_ in present) or new_group(present[0], set(groups.values()))
            groups |= dict.fromkeys(present, group)
    _part_barred(rules, groups)
    sizes = Counter(groups.values())
    names = {groups[id_]: name.text for id_, name in rules.names.items() if groups.get(id_)}
    changes = {}
    for id_, page in pages.items():
        fields = rules.fields(id_)
        if id_ in rules.set_aside:
            fields |= {"status": "skipped", "reason": NOT_HANDWRITING, "group": None, "group_name": None}
        else:
            fields |= {"status": "indexed", "reason": None, "group": groups[id_] if sizes[groups[id_]] > 1 else None}
            fields["group_name"] = names.get(fields["group"], fields["decided_writer"])
        if changed := {name: value for name, value in fields.items() if getattr(page, name) != value}:
            changes[id_] = changed
    return pages, changes


def _part_barred(rules: Rules, groups: Groups) -> None:
    """An undo may send pages back to a group that another decision keeps them from. They leave, with their hands."""
    for out, left in rules.apart:
        for group in {groups[id_] for id_ in out if groups.get(id_)}:
            if any(groups.get(id_) == group for id_ in left):
                hands = {rules.hand[id_] for id_ in out if id_ in rules.hand}
                own = (id_ for id_, each in groups.items() if each == group)
                leaving = sorted(id_ for id_ in own if id_ in out or rules.hand.get(id_) in hands)
                groups |= dict.fromkeys(leaving, new_group(leaving[0], set(groups.values())))


def commonest(values: Iterable[str | None]) -> str | None:
    return next((value for value, _ in Counter(filter(None, values)).most_common(1)), None)


def new_group(seed: str, taken: Container[str | None]) -> str:
    while (seed := "g" + hashlib.sha256(seed.encode()).hexdigest()[:8]) in taken:
        continue
    return seed
