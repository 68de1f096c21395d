"""What people decide about groups: name one, merge two, take a page out, undo.

Each decision is kept with the pages it was about, not with a group's id, and so survives regrouping and refitting.
"""

import json
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from samehand.errors import ArchiveError, UsageError
from samehand.page import Page
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store

FORMAT = 1
PREFIX = "decision-"
LONGEST_NAME = 200
# Seconds that a person's decision waits for a regrouping to end.
PATIENCE = 5.0


@dataclass(frozen=True)
class Decision:
    kind: Literal["name", "merge", "take out"]
    description: str
    group: str
    name: str | None  # of the group, afterwards
    earlier_name: str | None
    pages: list[str]  # the group's, afterwards
    # The pages that changed group, and the group and name that they had.
    moved: list[str] = field(default_factory=list)
    moved_from: str | None = None
    moved_name: str | None = None


@dataclass
class Rules:
    """What all the decisions so far come to."""

    together: list[tuple[set[str], str | None]] = field(default_factory=list)  # pages of one hand, and its name
    apart: dict[str, set[str]] = field(default_factory=dict)  # a page that was taken out, and the pages it left


def name_group(store: Store, group: str, name: str | None) -> None:
    """Pages that join the group later take the name too. An empty name removes it."""
    name = " ".join((name or "").split()) or None
    if name and len(name) > LONGEST_NAME:
        raise UsageError(f"A name has at most {LONGEST_NAME} characters, and this one has {len(name):,}.")
    with changing_groups(store):
        ids, earlier = _members(store, group)
        description = f"named group {group} “{name}”" if name else f"removed the name of group {group}"
        _record(store, Decision("name", description, group, name, earlier, ids))
        store.update({page_id: {"group_name": name} for page_id in ids})


def merge_groups(store: Store, a: str, b: str) -> str:
    """Move the pages of `b` to `a`, which is returned. It keeps its name, or else takes that of `b`."""
    if a == b:
        raise UsageError(f"Group {a} cannot be merged with itself. Choose two groups.")
    with changing_groups(store):
        (kept, name_a), (moved, name_b) = _members(store, a), _members(store, b)
        name = name_a or name_b
        _record(store, Decision("merge", f"merged group {b} into {a}", a, name, name_a, kept + moved, moved, b, name_b))
        store.update({page_id: {"group": a, "group_name": name} for page_id in kept + moved})
    return a


def take_out(store: Store, page_id: str) -> None:
    """The page leaves its group, and never rejoins the pages that it leaves."""
    with changing_groups(store):
        page = store.pages([page_id]).get(page_id)
        if page is None or page.group is None:
            raise UsageError(f"{page.source if page else page_id} is in no group of this archive.")
        ids, name = _members(store, page.group)
        ids.remove(page_id)
        description = f"took {_file_name(page)} out of group {page.group}"
        _record(store, Decision("take out", description, page.group, name, name, ids, [page_id], page.group, name))
        changes: dict[str, dict[str, Any]] = {page_id: {"group": None, "group_name": None}}
        store.update(changes | ({ids[0]: {"group": None}} if len(ids) == 1 else {}))


def undo(store: Store) -> dict[str, Any] | None:
    """Take back the latest decision, and say which it was. None if there is none."""
    with changing_groups(store):
        if not (names := _state_names(store)):
            return None
        decision = _read(store, names[-1])
        # The group may have another id by now.
        now = next((page.group for page in store.pages(decision.pages[:50]).values() if page.group), None)
        since = [page.id for page in store.scan((equal("group", now),))] if now else []
        group = now or decision.group
        changes = {page_id: {"group": group, "group_name": decision.earlier_name} for page_id in decision.pages + since}
        back = group if decision.kind == "take out" else decision.moved_from
        store.update(changes | {id_: {"group": back, "group_name": decision.moved_name} for id_ in decision.moved})
        store.put_state(names[-1], None)
    return {"kind": decision.kind, "group": group, "description": f"Undone: {decision.description}."}


def read_rules(store: Store) -> Rules:
    rules = Rules()
    for decision in (_read(store, name) for name in _state_names(store)):
        pages = set(decision.pages)
        gone = set(decision.moved) if decision.kind == "take out" else pages
        rules.together = [(others - gone, name) for others, name in rules.together if others - gone]
        if decision.kind == "take out":
            rules.apart.setdefault(decision.moved[0], set()).update(pages)
            continue
        rules.together.append((pages, decision.name))
        for page_id in pages & rules.apart.keys():
            rules.apart[page_id] -= pages
    return rules


@contextmanager
def changing_groups(store: Store, patience: float = PATIENCE) -> Iterator[None]:
    """One change at a time, so that a regrouping cannot overwrite a decision that it has not seen."""
    deadline = time.monotonic() + patience
    while True:
        with store.exclusive("groups") as alone:
            if alone:
                yield
                return
        if time.monotonic() > deadline:
            raise ArchiveError(f"{store.location}: its pages are being grouped. Try again when that has ended.")
        time.sleep(0.2)


def _members(store: Store, group: str) -> tuple[list[str], str | None]:
    pages = [(page.id, page.group_name) for page in store.scan((INDEXED, equal("group", group)))]
    if not pages:
        raise UsageError(f"The archive has no group {group}. `samehand group` lists them.")
    return [page_id for page_id, _ in pages], next((name for _, name in pages if name), None)


def _file_name(page: Page) -> str:
    return page.source.rpartition("/")[2] + (f", page {page.page}," if page.page > 1 else "")


def _state_names(store: Store) -> list[str]:
    return sorted(name for name in store.state_names() if name.startswith(PREFIX))


def _record(store: Store, decision: Decision) -> None:
    """Before the pages change: if the process dies between the two, the next regrouping completes it."""
    number = max((int(name.removeprefix(PREFIX)) for name in _state_names(store)), default=0) + 1
    store.put_state(f"{PREFIX}{number:08d}", zlib.compress(json.dumps({"format": FORMAT} | vars(decision)).encode()))


def _read(store: Store, name: str) -> Decision:
    fields = json.loads(zlib.decompress(store.state(name) or b""))
    if fields.pop("format") != FORMAT:
        raise ArchiveError(f"{store.location}: its decisions were stored by another release of samehand. Use that one.")
    return Decision(**fields)
