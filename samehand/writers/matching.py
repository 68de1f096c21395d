"""After a bulk ingest: verify each new page's nearest neighbours, then bring the groups up to date from the matches."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from samehand.handwriting.model import Model
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Match, Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import load_cohort
from samehand.verification.duplicates import may_be_same_sheet, same_sheet
from samehand.verification.samples import Writing, closest_parts
from samehand.verification.stored import stored_parts
from samehand.verification.verdicts import judge, may_be_same
from samehand.writers.grouping import regroup
from samehand.writers.linking import NEIGHBOURS
from samehand.writers.neighbours import nearest_neighbours
from samehand.writers.partition import Partition


def unmatched_pages(store: Store) -> list[list[str]]:
    """For each, its id and then those of its nearest neighbours. Found together: a search each would be quadratic."""
    waiting = {page.id for page in store.scan((INDEXED, ~equal("matched", "yes")))}
    if not waiting:
        return []
    batches = under_current_model(store, lambda model: list(store.short_signatures(model.id)))
    ids = [page_id for batch, _ in batches for page_id in batch]
    if not (asking := [row for row, page_id in enumerate(ids) if page_id in waiting]):
        return []
    nearest = nearest_neighbours(np.concatenate([shorts for _, shorts in batches]), NEIGHBOURS, np.array(asking))
    return [[ids[at] for at in (row, *near) if at >= 0] for row, near in zip(asking, nearest.tolist(), strict=True)]


def match_pages(store: Store, pages: Sequence[Sequence[str]]) -> None:
    """Store the matches of these `unmatched_pages` that are not rejected, and mark them. It may be done twice."""
    store.put_matches(under_current_model(store, lambda model: _matches(store, model, pages)))
    store.update({page_id: {"matched": True} for page_id, *_ in pages})


def update_groups(store: Store) -> None:
    """Extend and join the groups that there are, and split none.

    A stored match only says where to look: the hands are judged as they now are.
    """

    def start(partition: Partition) -> list[int]:
        first: dict[str, int] = {}
        for page, entry in enumerate(partition.entries):
            if entry.group:
                partition.join_if_allowed(first.setdefault(entry.group, page), page)
        matched = {partition.number.get(end) for match in store.matches() for end in (match.a, match.b)}
        return [page for page, entry in enumerate(partition.entries) if page in matched and not entry.group]

    regroup(store, start)


def _matches(store: Store, model: Model, pages: Sequence[Sequence[str]]) -> list[Match]:
    cohort = load_cohort(store)
    rivals = cohort.hands_among(store.count((INDEXED,)) - 1)
    parts = stored_parts(store, model, list(store.pages(list(set(chain(*pages)))).values()))
    matches = []
    for a, b in sorted({(min(own, other), max(own, other)) for own, *near in pages for other in near}):
        if a in parts and b in parts and may_be_same(cohort, *(pair := closest_parts(parts[a], parts[b]))):
            finding = judge(cohort, *pair, rivals=rivals)
            if finding.measured and finding.verdict != "different":
                verdict = "duplicate" if _one_sheet(store, a, b, pair) else finding.verdict
                matches.append(Match(a, b, finding.score, verdict, finding.log10_lr, model.id))
    return matches


def _one_sheet(store: Store, a: str, b: str, pair: tuple[Writing, Writing]) -> bool:
    found = store.outlines([a, b]) if may_be_same_sheet(pair[0].graphemes, pair[1].graphemes) else {}
    return len(found) == 2 and same_sheet(found[a], found[b])
