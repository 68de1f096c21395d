"""After a bulk ingest: verify each new page's nearest neighbours, then bring the groups up to date from the matches."""

from collections.abc import Sequence
from functools import partial

from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.search.filters import INDEXED, equal
from samehand.search.grouping import regroup
from samehand.search.linking import NEIGHBOURS, Linker
from samehand.search.models import under_current_model
from samehand.search.store import Match, Store
from samehand.verify_worker.calibration import load_calibration
from samehand.verify_worker.duplicates import same_sheet
from samehand.verify_worker.samples import closest_parts
from samehand.verify_worker.stored import stored_parts
from samehand.verify_worker.verdicts import judge


def match_pages(store: Store, ids: Sequence[str]) -> None:
    """Store the matches of these pages that are not rejected, and mark the pages. It may safely be done twice."""
    store.put_matches(under_current_model(store, lambda model: _matches(store, model, ids)))
    store.update({page_id: {"matched": True} for page_id in ids})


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


def _matches(store: Store, model: Model, ids: Sequence[str]) -> list[Match]:
    calibration, searched = load_calibration(store), store.count((INDEXED,)) - 1
    pages, matches = store.pages(ids), {}
    for page_id, description in store.descriptions(model.id, list(pages)).items():
        page = pages[page_id]
        nearest = store.nearest_by_signature(model.id, description.short, (~equal("id", page_id),), NEIGHBOURS)
        parts = stored_parts(store, model, [page, *(near.page for near in nearest)])
        for other in (near.page.id for near in nearest):
            a, b = sorted([page_id, other])
            if a not in parts or b not in parts or (a, b) in matches:
                continue
            pair = closest_parts(parts[a], parts[b])
            finding = judge(calibration, *pair, searched=searched)
            if finding.weighed and finding.verdict != "different":
                verdict = finding.verdict
                if same_sheet(pair, partial(_outlines, store, a, b)):
                    verdict = "duplicate"
                matches[a, b] = Match(a, b, finding.weighed.score, verdict, finding.log10_lr, model.id)
    return list(matches.values())


def _outlines(store: Store, a: str, b: str) -> tuple[Outlines, Outlines] | None:
    found = store.outlines([a, b])
    return (found[a], found[b]) if len(found) == 2 else None
