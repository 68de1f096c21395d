"""What people decide: to name a writer, merge two groups, assign pages, take pages out, or withdraw any of these."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from samehand.errors import NotFound, UsageError
from samehand.page import Page
from samehand.records import DecisionRecord
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store
from samehand.store.selection import one_page
from samehand.writer_names import writer_key
from samehand.writers.applying import UNAPPLIED, changes_under, commonest, new_group, store_changes
from samehand.writers.applying import changing_groups as changing_groups
from samehand.writers.log import Decision, Groups, append, mentioned, read_log, withdrawals
from samehand.writers.rules import Rules, replay

# Characters.
MAX_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 2000


def name_writer(store: Store, subject: str, name: str | None, note: str = "") -> DecisionRecord:
    """Of a group, or of a page that is in none. Pages that join later take the name too. An empty name clears it."""
    name = " ".join((name or "").split()) or None
    _check_length("name", name or "", MAX_NAME_LENGTH)
    with changing_groups(store):
        pages = list(store.scan((INDEXED, equal("group", subject)))) or [_lone_page(store, subject)]
        group = pages[0].group
        called = f"group {group}" if group else _called(pages)
        decision = Decision(
            kind="name",
            description=f"named {called} “{name}”" if name else f"removed the name of {called}",
            note=note,
            group=group,
            pages=_with_removed(read_rules(store), pages),
            name=name,
            key=name and writer_key(name, commonest(page.shelfmark for page in pages)),
        )
        return _decide(store, decision, {})


def merge_groups(store: Store, group: str, other: str, note: str = "") -> DecisionRecord:
    """Move the pages of `other` to `group`. It keeps its name, or else takes that of `other`."""
    if group == other:
        raise UsageError(f"Group {group} cannot be merged with itself. Choose two groups.")
    with changing_groups(store):
        rules = read_rules(store)
        kept, moved = (_with_removed(rules, _members(store, each)) for each in (group, other))
        description = f"merged group {other} into {group}"
        decision = Decision(kind="merge", description=description, note=note, group=group, pages=kept, others=moved)
        return _decide(store, decision, dict.fromkeys(moved, group))


def assign_pages(store: Store, given: Sequence[str], group: str, note: str = "") -> DecisionRecord:
    """The pages are by the group's writer. For one that is in the group already, this confirms an inferred name."""
    with changing_groups(store):
        members, pages, rules = _members(store, group), _chosen(store, given), read_rules(store)
        ids = dict.fromkeys(page.id for page in pages)
        catalogued = None if members[0].group_name else _sole_writer([page for page in members if page.id not in ids])
        decision = Decision(
            kind="assign",
            description=f"assigned {_called(pages)} to group {group}",
            note=note,
            group=group,
            pages=[id_ for id_ in _with_removed(rules, members) if id_ not in ids],
            others=list(ids),
            name=catalogued.attested_writer if catalogued else None,
            key=catalogued.writer_key if catalogued else None,
        )
        return _decide(store, decision, dict.fromkeys(ids, group))


def take_out(store: Store, given: Sequence[str], note: str = "") -> DecisionRecord:
    """The pages leave their group, and never rejoin those that they leave. Several become a group of their own."""
    with changing_groups(store):
        pages = _chosen(store, given)
        if alone := [page for page in pages if not page.group]:
            raise UsageError(f"{alone[0].source} is in no group of this archive.")
        group, *more = dict.fromkeys(str(page.group) for page in pages)
        if more:
            raise UsageError(f"These pages are in groups {group} and {more[0]}. Take pages out of one group at a time.")
        members, ids = _members(store, group), dict.fromkeys(page.id for page in pages)
        if not (left := [page for page in members if page.id not in ids]):
            raise UsageError(f"These are all the pages of group {group}, so they would leave none behind.")
        writer = _sole_writer(left)
        decision = Decision(
            kind="take out",
            description=f"took {_called(pages)} out of group {group}",
            note=note,
            group=group,
            pages=[id_ for id_ in _with_removed(read_rules(store), members) if id_ not in ids],
            others=list(ids),
            key=writer.writer_key if writer else None,
        )
        return _decide(store, decision, dict.fromkeys(ids, _unused_group(store, pages[0].id)))


def withdraw(store: Store, id_: int | None = None) -> DecisionRecord | None:
    """Take back one decision, by default the latest that stands. None if none stands."""
    with changing_groups(store):
        log = read_log(store)
        withdrawn = withdrawals(log)
        if id_ in withdrawn:
            raise UsageError(f"Decision {id_} has been withdrawn already.")
        standing = {entry.id: entry for entry in log if not (entry.withdraws or entry.id in withdrawn)}
        if id_ is None and not standing:
            return None
        if not (decision := standing.get(max(standing) if id_ is None else id_)):
            raise NotFound(f"The archive has no decision {id_}. `samehand group --history` lists them.")
        entry = Decision(id=log[-1].id + 1, kind="withdraw", description=decision.description, withdraws=decision.id)
        moves = _moves_back(store, decision, replay([*log, entry]))
        # Later decisions may have reached other pages through this one.
        touched = mentioned(each for each in log if each.id >= decision.id)
        return decision_record(decision, _commit(store, log, entry, touched, moves))


def history(store: Store, page: str | None = None) -> list[DecisionRecord]:
    """Every decision, or those about one page: the latest first, and the withdrawn ones too."""
    log = read_log(store)
    withdrawn = withdrawals(log)
    chosen = (entry for entry in reversed(log) if not entry.withdraws and (page is None or page in entry.subjects))
    return [decision_record(entry, withdrawn.get(entry.id)) for entry in chosen]


def read_rules(store: Store) -> Rules:
    return replay(read_log(store))


def decision_record(decision: Decision, withdrawal: Decision | None = None) -> DecisionRecord:
    assert decision.kind != "withdraw"
    return DecisionRecord(
        id=decision.id,
        kind=decision.kind,
        description=decision.description,
        note=decision.note,
        when=decision.when,
        withdrawn=withdrawal.when if withdrawal else None,
        group=decision.group,
        name=decision.name,
        pages=list(decision.subjects),
    )


def _decide(store: Store, decision: Decision, moves: Groups) -> DecisionRecord:
    _check_length("note", decision.note, MAX_NOTE_LENGTH)
    return decision_record(_commit(store, read_log(store), decision, mentioned([decision]), moves))


def _commit(store: Store, log: list[Decision], entry: Decision, touched: set[str], moves: Groups) -> Decision:
    """The log is written before the pages. If the process dies in between, the next to open the archive goes on."""
    entry = replace(entry, id=log[-1].id + 1 if log else 1, when=datetime.now(UTC).isoformat(timespec="seconds"))
    pages, changes = changes_under(store, replay([*log, entry]), touched, moves)
    after = {id_: fields["group"] for id_, fields in changes.items() if "group" in fields}
    entry = replace(entry, before={id_: pages[id_].group for id_ in after}, after=after)
    store.put_state(UNAPPLIED, str(entry.id).encode())
    append(store, entry)
    store_changes(store, changes)
    return entry


def _moves_back(store: Store, decision: Decision, rules: Rules) -> Groups:
    """Each page goes back to the group that it had, unless a later decision has placed it."""
    now = commonest(page.group for page in store.pages(decision.pages).values()) or decision.group
    before = decision.before
    if decision.kind == "take out":  # the group may have another id by now, or have been left with one page
        before = dict.fromkeys([*before, *decision.others, *(decision.pages if len(decision.pages) == 1 else ())], now)
    elif now in before.values():  # that id has passed to the pages that stay
        fresh = _unused_group(store, str(now))
        before = {id_: fresh if group == now else group for id_, group in before.items()}
    return {id_: group for id_, group in before.items() if rules.latest.get(id_, 0) < decision.id}


def _members(store: Store, group: str) -> list[Page]:
    if not (pages := list(store.scan((INDEXED, equal("group", group))))):
        raise NotFound(f"The archive has no group {group}. `samehand group --show` lists them.")
    return pages


def _chosen(store: Store, given: Sequence[str]) -> list[Page]:
    pages = {page.id: page for page in (one_page(store, each) for each in given)}
    if not pages:
        raise UsageError("Give one page or more.")
    if unread := [page for page in pages.values() if page.status != "indexed"]:
        raise UsageError(f"{unread[0].source}: the archive has no handwriting from it ({unread[0].reason}).")
    return list(pages.values())


def _lone_page(store: Store, given: str) -> Page:
    try:
        (page,) = _chosen(store, [given])
    except NotFound:
        raise NotFound(f"The archive has no group or page {given}. `samehand group --show` lists the groups.") from None
    if page.group:
        raise UsageError(f"{given} is in group {page.group}. Name that group, or take the page out of it first.")
    return page


def _with_removed(rules: Rules, pages: list[Page]) -> list[str]:
    """Their ids, and those of the pages that a person once put with them: such a page may be removed, and return."""
    ids = dict.fromkeys(page.id for page in pages)
    hands = {rules.hand.get(id_) for id_ in ids}
    return [*ids, *(id_ for id_, hand in rules.hand.items() if hand in hands and id_ not in ids)]


def _sole_writer(pages: list[Page]) -> Page | None:
    """One of the pages with an attested writer, if those all have the same."""
    attested = {page.writer_key: page for page in pages if page.writer_key}
    return attested.popitem()[1] if len(attested) == 1 else None


def _unused_group(store: Store, seed: str) -> str:
    while store.find((equal("group", seed := new_group(seed, ())),), limit=1):
        continue
    return seed


def _called(pages: list[Page]) -> str:
    if len(pages) > 1:
        return f"{len(pages):,} pages"
    file = pages[0].source.replace("\\", "/").rpartition("/")[2]
    return f"page {pages[0].page} of {file}" if pages[0].page > 1 else file


def _check_length(what: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise UsageError(f"A {what} has at most {limit:,} characters, and this one has {len(text):,}.")
