"""Accuracy and ranking time on the embedded store, with real pages hidden among 100,000 by 20,000 made hands.

The rule for large archives was chosen on half of the `english` and `arabic` writers. The queries are the other half's.
"""

import statistics
import zlib
from collections.abc import Sequence
from dataclasses import replace
from unittest.mock import patch

from benchmarks.figures import Figure, median_seconds
from benchmarks.large import HIDDEN, PAGES, QUICK_PAGES, hand_of, large_archive
from benchmarks.tasks import Task
from samehand import Archive
from samehand.evaluation.figures import percent
from samehand.ingest.run import recalibrate
from samehand.page import Page
from samehand.search.ranking import WINDOW, rank
from samehand.store import hand_terms
from samehand.store.filters import equal, parse_filter

CONFIRMED = {"english": 85, "arabic": 70}
MADE_QUERIES, TIMED_QUERIES = 100, 40
# Hits that are asked for: those of the query's own document come first, and do not count.
TOP = {"letters": 60}


def measure(quick: bool) -> list[Figure]:
    with Archive(large_archive(QUICK_PAGES if quick else PAGES)) as archive:
        recalibrate(archive.store)
        figures, kept = [], []
        for name in HIDDEN:
            task = held_out(name)
            task = replace(task, queries=task.queries[:: 10 if quick else 1])
            figures += accuracy(archive, name, task)
            kept += (own := first_pass(archive, task))
            figures.append(Figure(f"{name}: of {len(own)} same-hand pages, the first pass keeps", statistics.mean(own)))
        made = archive.store.find(parse_filter(["made=yes"]), limit=PAGES)
        return [
            *figures,
            Figure("all three: the first pass keeps", statistics.mean(kept), "", 0.99, "at least"),
            *made_hands(archive, made[:: len(made) // MADE_QUERIES]),
            *ranking(archive, made[:: len(made) // TIMED_QUERIES]),
        ]


def held_out(name: str) -> Task:
    task = Task.of(name, across_documents=name == "letters")
    if name == "letters":
        return task
    return replace(task, queries=[query for query in task.queries if zlib.crc32(task.writers[query].encode()) % 2])


def accuracy(archive: Archive, name: str, task: Task) -> list[Figure]:
    """Every page outside the set is a stranger's, and a document of its own."""
    verdicts = {
        record["query"]: {hit["source"]: hit["verdict"] for hit in record["hits"]}
        for record in archive.searching(task.queries, top=TOP.get(name, 20))
    }
    strangers = {source: source for hits in verdicts.values() for source in hits}
    task = replace(task, writers=strangers | task.writers, documents=strangers | task.documents)
    figures = task.verdict_figures(verdicts)
    first = task.ranking_figures({query: list(hits) for query, hits in verdicts.items()})["top 1"]
    return [
        Figure(f"{name}, {len(task.queries)} queries: the first hit shown is right", first, "%"),
        Figure(f"{name}: confirmed", figures["confirmed"], "%", CONFIRMED.get(name), "at least"),
        Figure(f"{name}: false match", figures["false match"], "%", 2),
    ]


def first_pass(archive: Archive, task: Task) -> list[bool]:
    """For each same-hand page among a full scan's candidates, whether the inverted index gives it too."""
    store, model_id, kept = archive.store, archive.model.id, []
    pages = store.find((equal("source", *task.queries),), limit=len(task.queries))
    described = store.descriptions(model_id, [page.id for page in pages])
    for page in pages:
        asked = model_id, described[page.id].short, (), WINDOW
        found = {each.page.source for each in store.nearest_by_signature(*asked)}
        with patch.object(hand_terms, "SCANNED", float("inf")):
            scanned = {each.page.source for each in store.nearest_by_signature(*asked)}
        kept += [source in found for source in scanned & task.wanted(page.source)]
    return kept


def made_hands(archive: Archive, queries: Sequence[Page]) -> list[Figure]:
    """Two made hands may have half their words from one real writer, so they are harder to part than people are."""
    confirmed, false = [], []
    for page, record in zip(queries, archive.searching([page.id for page in queries]), strict=True):
        same = {hit["fields"].get("hand") for hit in record["hits"] if hit["verdict"] == "same"}
        false.append(bool(same - {hand_of(page)}))
        if archive.store.count(parse_filter([f"hand={hand_of(page)}"])) > 1:
            confirmed.append(hand_of(page) in same)
    return [
        Figure(f"made hands, {len(queries)} queries: confirmed", percent(confirmed), "%"),
        Figure("made hands: false match", percent(false), "%"),
    ]


def ranking(archive: Archive, pages: Sequence[Page]) -> list[Figure]:
    store, model = archive.store, archive.model
    queries = list(store.descriptions(model.id, [page.id for page in pages]).values())
    ways = {
        "no filter": {},
        "a filter that matches three": {"where": (equal("id", *(page.id for page in pages[:3])),)},
        "date=..1800": {"where": parse_filter(["date=..1800"])},
        "one hit for each volume": {"one_per": "volume"},
        "the published method": {"method": "paper"},
    }

    def milliseconds(options: dict) -> float:
        return 1000 * median_seconds(lambda query: rank(store, model, [query], **options), queries)

    return [Figure(f"ranking only, median: {name}", milliseconds(options), "ms") for name, options in ways.items()]
