"""After a bulk ingest: verify each new page's nearest neighbours, then bring the groups up to date from the matches."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Match, Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import load_calibration
from samehand.verification.duplicates import same_sheet
from samehand.verification.samples import closest_parts
from samehand.verification.stored import stored_parts
from samehand.verification.verdicts import judge
from samehand.writers.grouping import regroup
from samehand.writers.linking import NEIGHBOURS, Linker
from samehand.writers.neighbours import nearest_neighbours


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
    """Extend and join the groups that there are by the stored matches. No group is split."""

    def link(linker: Linker) -> None:
        partition, first = linker.partition, dict[str, int]()
        for page, entry in enumerate(partition.entries):
            if entry.group:
                partition.join_if_allowed(first.setdefault(entry.group, page), page)
        matches = sorted(
            (-match.log10_lr, *sorted([partition.number[match.a], partition.number[match.b]]))
            for match in store.matches()
            if match.verdict in ("same", "duplicate") and match.a in partition.number and match.b in partition.number
        )
        new = [(int(a), int(b)) for _, a, b in matches if partition.hand_of[int(a)] is not partition.hand_of[int(b)]]
        linker.join_pages(new)
        linker.join_hands(page for pair in new for page in pair)

    regroup(store, link)


def _matches(store: Store, model: Model, pages: Sequence[Sequence[str]]) -> list[Match]:
    calibration, searched = load_calibration(store), store.count((INDEXED,)) - 1
    parts = stored_parts(store, model, list(store.pages(list(set(chain(*pages)))).values()))
    matches = []
    for a, b in sorted({(min(own, other), max(own, other)) for own, *near in pages for other in near}):
        if a in parts and b in parts:
            pair = closest_parts(parts[a], parts[b])
            finding = judge(calibration, *pair, searched=searched)
            if finding.weighed and finding.verdict != "different":
                verdict = "duplicate" if same_sheet(pair, partial(_outlines, store, a, b)) else finding.verdict
                matches.append(Match(a, b, finding.weighed.score, verdict, finding.log10_lr, model.id))
    return matches


def _outlines(store: Store, a: str, b: str) -> tuple[Outlines, Outlines] | None:
    found = store.outlines([a, b])
    return (found[a], found[b]) if len(found) == 2 else None
