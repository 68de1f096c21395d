"""What people decide: to name a writer, merge two groups, assign pages, take them out, keep them apart or
set them aside; or to withdraw any of these."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

from samehand.errors import NotFound, UsageError
from samehand.page import Page
from samehand.records import Checked, DecisionRecord, ReviewedPage
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.store.selection import one_page
from samehand.writer_names import writer_key
from samehand.writers.applying import UNAPPLIED, changes_under, commonest, new_group, store_changes
from samehand.writers.applying import changing_groups as changing_groups
from samehand.writers.log import Decision, Groups, append, mentioned, read_log, withdrawals
from samehand.writers.rules import Rules, replay

# Characters.
MAX_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 2000
# Pages that stand for a group. With several, some are likely to be on either side of a merge that is later withdrawn.
SAMPLE = 8


def name_writer(store: Store, subject: str, name: str | None, note: str = "") -> DecisionRecord:
    """Of a group, or of a page that is in none. Pages that join later take the name too. An empty name clears it."""
    name = " ".join((name or "").split()) or None
    _check_length("name", name or "", MAX_NAME_LENGTH)
    with changing_groups(store):
        pages = _group_or_lone_page(store, subject)
        group = pages[0].group
        called = f"group {group}" if group else _called(pages)
        earlier = f" (until then “{pages[0].group_name}”)" if pages[0].group_name not in (None, name) else ""
        decision = Decision(
            kind="name",
            description=(f"named {called} “{name}”" if name else f"removed the name of {called}") + earlier,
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
        ours, theirs = _members(store, group), _members(store, other)
        kept, moved = _with_removed(rules, ours), _with_removed(rules, theirs)
        description = f"merged {_group_called(theirs)} into {_group_called(ours)}"
        if len({ours[0].group_name, theirs[0].group_name} - {None}) > 1:
            description += ", whose name stands"
        decision = Decision(kind="merge", description=description, note=note, group=group, pages=kept, others=moved)
        return _decide(store, decision, dict.fromkeys(moved, group))


def assign_pages(store: Store, given: Sequence[str], subject: str, note: str = "") -> DecisionRecord:
    """The pages are by the writer of a group, or of a page that is in none. One that is in the group is confirmed."""
    with changing_groups(store):
        pages, rules = _chosen(store, given), read_rules(store)
        sample = _sample_to_confirm(store, rules, subject, pages)
        members = sample or _group_or_lone_page(store, subject)
        ids = dict.fromkeys(page.id for page in pages)
        rest = [page for page in members if page.id not in ids]
        if not (rest or members[0].group):
            raise UsageError(f"{subject} cannot be assigned to itself. Give other pages.")
        group = members[0].group or _unused_group(store, members[0].id)
        if not any(page.id in rules.hand for page in rest):
            rest = _most_typical_first(store, rest)
        rest.sort(key=lambda page: _as_anchor(rules, page.id))
        catalogued = None if sample or members[0].group_name else _sole_writer(rest)
        known = [page.id for page in rest] if sample else _with_removed(rules, rest + members)
        confirming = all(page.group == group for page in pages)
        words = f"confirmed {_called(pages)} in" if confirming else f"assigned {_called(pages)} to"
        decision = Decision(
            kind="assign",
            description=f"{words} {_group_called(members)}",
            note=note,
            group=group,
            pages=[id_ for id_ in known if id_ not in ids],
            others=list(ids),
            name=catalogued.attested_writer if catalogued else None,
            key=catalogued.writer_key if catalogued else None,
        )
        return _decide(store, decision, dict.fromkeys([*ids, members[0].id], group), whole_groups=not sample)


def _as_anchor(rules: Rules, page: str) -> tuple[bool, bool]:
    """The best first. An accepted page is last: it would stay tied to the group if its own decision were undone."""
    return page in rules.accepted, page not in rules.hand


def _sample_to_confirm(store: Store, rules: Rules, group: str, pages: list[Page]) -> list[Page]:
    """A few pages that can stand for a large group, if confirming these changes nothing for its others.

    A review confirms every page in turn. With the whole group in each entry, the log would grow with its square.
    """
    if any(page.group != group for page in pages):
        return []
    others = (INDEXED, equal("group", group), ~equal("id", *(page.id for page in pages)))
    ids = sorted(store.ids(others), key=lambda id_: _as_anchor(rules, id_))
    if len(ids) <= SAMPLE or not rules.seen.issuperset(ids) or (anchor := rules.anchor(ids)) not in rules.hand:
        return []
    if not pages[0].group_name and len(store.counts("writer_key", others, limit=2)) == 1:
        return []  # the group is about to take its catalogued name
    if any(page.id in rules.names for page in pages) and anchor not in rules.names:
        return []
    return list(store.pages([anchor, *ids[:SAMPLE]]).values())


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
            description=f"took {_called(pages)} out of {_group_called(left)}",
            note=note,
            group=group,
            pages=[id_ for id_ in _with_removed(read_rules(store), members) if id_ not in ids],
            others=list(ids),
            key=writer.writer_key if writer else None,
        )
        return _decide(store, decision, dict.fromkeys(ids, _unused_group(store, pages[0].id)))


def keep_apart(store: Store, one: str, other: str, note: str = "") -> DecisionRecord:
    """Two pages are by two writers, so their groups are never joined, nor suggested for it."""
    with changing_groups(store):
        a, *rest = _chosen(store, [one, other])
        if not rest or (a.group and a.group == rest[0].group):
            raise UsageError(f"{one} and {other} are one page, or in one group. Take one of them out of it instead.")
        description = f"kept {_called([a])} apart from {_called(rest)}"
        decision = Decision(kind="keep apart", description=description, note=note, pages=[a.id], others=[rest[0].id])
        return _decide(store, decision, {})


def set_aside(store: Store, given: Sequence[str], note: str = "") -> DecisionRecord:
    """The pages are not handwriting. They are skipped, and so leave all searches and groups."""
    with changing_groups(store):
        pages = _chosen(store, given)
        ids, group = dict.fromkeys(page.id for page in pages), commonest(page.group for page in pages)
        decision = Decision(
            kind="not handwriting",
            description=f"marked {_called(pages)} as not handwriting",
            note=note,
            group=group,
            pages=[id_ for id_ in store.ids((INDEXED, equal("group", group))) if id_ not in ids] if group else [],
            others=list(ids),
        )
        return _decide(store, decision, {})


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


def history(store: Store, page: str | None = None, group: str | None = None) -> list[DecisionRecord]:
    """Every decision, or those about one page or group: the latest first, and the withdrawn ones too."""
    log = read_log(store)
    withdrawn, chosen = withdrawals(log), [entry for entry in reversed(log) if not entry.withdraws]
    if page:
        chosen = [entry for entry in chosen if page in entry.subjects]
    if group:
        members = set(store.ids((equal("group", group),)))
        chosen = [entry for entry in chosen if entry.group == group or not members.isdisjoint(entry.subjects)]
    return [decision_record(entry, withdrawn.get(entry.id)) for entry in chosen]


def checks(store: Store, ids: Iterable[str]) -> dict[str, Checked]:
    """How far people have looked at each of one group's pages."""
    rules = read_rules(store)
    seen = rules.seen.intersection(ids := list(ids))

    def check(page: str) -> Checked:
        if page in rules.hand:
            return "accepted" if page in rules.accepted else "with its group"
        return "new" if seen and page not in seen else "unchecked"

    return {page: check(page) for page in ids}


def in_order_of_review(store: Store, pages: list[ReviewedPage]) -> list[ReviewedPage]:
    checked, order = checks(store, (page["id"] for page in pages)), get_args(Checked)
    for page in pages:
        page["checked"] = checked[page["id"]]
    return sorted(pages, key=lambda page: order.index(page["checked"]))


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


def _decide(store: Store, decision: Decision, moves: Groups, **reach: bool) -> DecisionRecord:
    _check_length("note", decision.note, MAX_NOTE_LENGTH)
    return decision_record(_commit(store, read_log(store), decision, mentioned([decision]), moves, **reach))


def _commit(
    store: Store, log: list[Decision], entry: Decision, touched: set[str], moves: Groups, **reach: bool
) -> Decision:
    """The log is written before the pages. If the process dies in between, the next to open the archive goes on."""
    entry = replace(entry, id=log[-1].id + 1 if log else 1, when=datetime.now(UTC).isoformat(timespec="seconds"))
    pages, changes = changes_under(store, replay([*log, entry]), touched, moves, **reach)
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
    elif decision.kind == "not handwriting":
        before = {id_: now if group == decision.group else group for id_, group in before.items()}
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


def _group_or_lone_page(store: Store, given: str) -> list[Page]:
    if members := list(store.scan((INDEXED, equal("group", given)))):
        return members
    try:
        (page,) = _chosen(store, [given])
    except NotFound:
        raise NotFound(f"The archive has no group or page {given}. `samehand group --show` lists the groups.") from None
    if page.group:
        raise UsageError(f"{given} is in group {page.group}. Give that group, or take the page out of it first.")
    return [page]


def _most_typical_first(store: Store, pages: list[Page]) -> list[Page]:
    chosen = (equal("id", *(page.id for page in pages)),)
    batches = under_current_model(store, lambda model: list(store.short_signatures(model.id, chosen)))
    total = sum(shorts.sum(axis=0, dtype=float) for _, shorts in batches)
    likeness = {id_: score for ids, shorts in batches for id_, score in zip(ids, shorts @ total, strict=True)}
    return sorted(pages, key=lambda page: -likeness.get(page.id, 0))


def _with_removed(rules: Rules, pages: list[Page]) -> list[str]:
    ids = dict.fromkeys(page.id for page in pages)
    return [*ids, *rules.put_with(ids)]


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


def _group_called(members: list[Page]) -> str:
    name = members[0].group_name or ((writer := _sole_writer(members)) and writer.attested_writer)
    called = f"group {members[0].group}" if members[0].group else f"the hand of {_called(members)}"
    return f"{called} (“{name}”)" if name else called


def _check_length(what: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise UsageError(f"A {what} has at most {limit:,} characters, and this one has {len(text):,}.")
