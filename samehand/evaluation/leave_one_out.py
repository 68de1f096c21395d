"""Every page is a query against all the others, through the same ingest and search that users run."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from samehand.archive import Archive
from samehand.errors import InputError
from samehand.evaluation.figures import average_precision, percent, top_rates
from samehand.evaluation.labels import Labelled
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.progress import Progress
from samehand.search.queries import StoredQuery
from samehand.store.places import pages_known_as

log = logging.getLogger(__name__)

# How far down a ranking is read: at least this, and this many times the pages wanted.
MIN_DEPTH, DEPTH_FOR_EACH = 100, 3


@dataclass(frozen=True)
class Found:
    id: str
    writer: str
    rank: int
    score: float


@dataclass(frozen=True)
class Outcome:
    """Of one query."""

    page: Page
    writer: str
    precision: float = 0.0  # average precision
    right: Found | None = None  # the best hit by its writer
    wrong: Found | None = None  # the best by another


def rank_all(
    archive: Archive, labelled: Sequence[Labelled], *, method: str, level: str, progress: Progress
) -> list[Outcome]:
    """Fill an empty archive, without labels, and search for each page whose writer has another."""
    records = archive.ingest(_sources(labelled), match=False, progress=progress)
    ids = {(record["source"], record["page"]): record["id"] for record in records}
    known = pages_known_as(archive.store, ids.values())
    found = [
        (known[id_], each.writer)
        for each in labelled
        if (id_ := ids.get((each.page.source, each.page.page), "")) in known
    ]
    pages, writers = {page.id: page for page, _ in found}, {page.id: writer for page, writer in reversed(found)}
    if len(found) > len(pages):
        log.warning("Left out, being copies of other pages: %d.", len(found) - len(pages))
    sizes = Counter(writers.values())
    queries = [page for page in pages.values() if sizes[writers[page.id]] > 1]
    if not queries:
        raise InputError("No writer has two pages, so no search can succeed. --protocol paper needs only one each.")

    def search(page: Page) -> Outcome:
        writer = writers[page.id]
        if page.status != "indexed":
            log.warning("%s: %s. It counts as a miss.", page.source, (page.reason or "").rstrip("."))
            return Outcome(page, writer)
        depth = max(MIN_DEPTH, DEPTH_FOR_EACH * (sizes[writer] - 1))
        (record,) = archive.search(StoredQuery(page.id), top=depth, all=True, verify=False, method=method, level=level)
        hits = [Found(hit["id"], writers[hit["id"]], hit["rank"], hit["score"]) for hit in record["hits"]]
        right = [hit for hit in hits if hit.writer == writer]
        wrong = next((hit for hit in hits if hit.writer != writer), None)
        precision = average_precision([hit.rank for hit in right], sizes[writer] - 1)
        return Outcome(page, writer, precision, right[0] if right else None, wrong)

    outcomes = []
    for outcome in each_in_order(search, queries):
        outcomes.append(outcome)
        progress("Searching", len(outcomes), len(queries))
    return outcomes


def ranking_figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {
        "queries": len(outcomes),
        "unread": sum(outcome.page.status != "indexed" for outcome in outcomes),
        **top_rates([outcome.right.rank if outcome.right else None for outcome in outcomes]),
        "map": percent([outcome.precision for outcome in outcomes]),
    }


def _sources(labelled: Sequence[Labelled]) -> list[str]:
    """Each file, or only its labelled pages if it has others."""
    pages = [each.page for each in labelled]
    taken = Counter(page.source for page in pages)
    spelt = (page.source if taken[page.source] == page.pages else f"{page.source}#page={page.page}" for page in pages)
    return list(dict.fromkeys(spelt))
