"""What a person should look at: joins that were too doubtful to make, and the pages that fit their group least."""

import json
from collections.abc import Sequence
from itertools import islice

import numpy as np

from samehand.errors import NotFound
from samehand.handwriting.model import Model
from samehand.handwriting.vectors import unit
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.records import ReviewedPage, Suggestion, page_record
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import load_cohort
from samehand.verification.samples import MAX_POOLED, pool_writings
from samehand.verification.stored import main_hands, typical_pages
from samehand.verification.verdicts import Finding, judge
from samehand.writers.decisions import read_rules
from samehand.writers.partition import Partition

STATE = "suggestions"
# The strongest are kept: more than people will look through.
MAX_DOUBTS = 2000
# Of a large group, the pages least like its others are weighed.
MAX_REVIEWED = 60


def keep_doubts(store: Store, partition: Partition, *, afresh: bool) -> None:
    """For each two hands, the latest doubt: it is of the hands as they came to be."""
    earlier = [] if afresh else json.loads(store.state(STATE) or "[]")
    partition.database.executemany(
        "INSERT INTO doubts (rowid, log10_lr, a, b, reason) VALUES (?, ?, ?, ?, ?)",
        ((-at, *doubt) for at, doubt in enumerate(earlier, 1)),
    )
    latest = partition.database.execute(
        "SELECT log10_lr, a, b, reason, max(turn), here FROM (SELECT doubts.rowid AS turn, doubts.*,"
        " coalesce(p.hand, a) AS one, coalesce(q.hand, b) AS other, p.id IS NOT NULL AND q.id IS NOT NULL AS here"
        " FROM doubts LEFT JOIN pages p ON p.id = a LEFT JOIN pages q ON q.id = b)"
        " GROUP BY min(one, other), max(one, other) ORDER BY log10_lr DESC, a DESC, b DESC"
    )
    standing = (doubt for *doubt, _, here in latest if not here or partition.may_join(*doubt[1:3]))
    store.put_state(STATE, json.dumps(list(islice(standing, MAX_DOUBTS))).encode())


def suggestions(store: Store, group: str | None = None) -> list[Suggestion]:
    """The strongest first, less those that people have settled since. With `group`, `a` is the page in it."""
    doubts, rules = json.loads(store.state(STATE) or "[]"), read_rules(store)
    ends = [end for doubt in doubts for end in doubt[1:3]]
    if group and ends:
        own = {page.id for page in store.scan((equal("group", group), equal("id", *ends)))}
        doubts = [doubt for doubt in doubts if own.intersection(doubt[1:3])]
    pages, found = store.pages([end for doubt in doubts for end in doubt[1:3]]), {}
    for log10_lr, *pair, reason in doubts:
        if all(end in pages for end in pair) and pair[1] not in rules.decided_apart({pair[0]}):
            a, b = sorted(
                (pages[end] for end in pair), key=lambda page: (page.group != (group or page.group), not page.group)
            )
            hands = frozenset(page.group or page.id for page in (a, b))
            if len(hands) == 2 and hands not in found and not (a.writer_key and b.writer_key):
                strength = Finding("inconclusive", log10_lr).strength
                found[hands] = Suggestion(
                    a=page_record(a), b=page_record(b), log10_lr=log10_lr, strength=strength, reason=reason
                )
    return list(found.values())


def review(store: Store, group: str) -> list[ReviewedPage]:
    """A group's pages, the most doubtful first. Each is weighed against others of the group, and never itself."""
    if not (pages := list(store.scan((INDEXED, equal("group", group))))):
        raise NotFound(f"The archive has no group {group}. `samehand group --show` lists them.")
    return under_current_model(store, lambda model: _reviewed(store, model, _least_alike(store, model, pages), pages))


def _least_alike(store: Store, model: Model, pages: Sequence[Page]) -> list[Page]:
    batches = list(store.short_signatures(model.id, (equal("group", str(pages[0].group)),)))
    shorts = unit(np.concatenate([batch for _, batch in batches]).astype(np.float32))
    likeness = dict(zip((id_ for ids, _ in batches for id_ in ids), shorts @ shorts.sum(axis=0), strict=True))
    return sorted(pages, key=lambda page: (likeness.get(page.id, 0), page.id))


def _reviewed(store: Store, model: Model, ordered: Sequence[Page], pages: Sequence[Page]) -> list[ReviewedPage]:
    cohort, weighed = load_cohort(store), ordered[:MAX_REVIEWED]
    typical, own = main_hands(store, model, typical_pages(pages, MAX_POOLED + 1)), main_hands(store, model, weighed)

    def weigh(page: Page) -> Finding | None:
        others = [writing for id_, writing in sorted(typical.items()) if id_ != page.id][:MAX_POOLED]
        return judge(cohort, own[page.id], pool_writings(others)) if others and page.id in own else None

    def record(page: Page, finding: Finding | None) -> ReviewedPage:
        verdict, log10_lr, reason = (finding.verdict, finding.log10_lr, finding.reason) if finding else (None,) * 3
        return ReviewedPage(**page_record(page), verdict=verdict, log10_lr=log10_lr, reason=reason)

    findings = sorted(zip(weighed, each_in_order(weigh, weighed), strict=True), key=lambda p: p[1].score if p[1] else 0)
    return [record(*each) for each in findings] + [record(page, None) for page in ordered[MAX_REVIEWED:]]
