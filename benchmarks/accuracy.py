"""Ranking, verdicts, whole hands and groups on real labelled pages. SAMEHAND_BENCHMARK_TASKS chooses some tasks."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np

import samehand
from benchmarks.figures import Figure
from benchmarks.tasks import READ, Task, pair_figures
from samehand import Archive
from samehand.handwriting.ink.tracing import trace_page
from training.cases import LINE
from training.drift import passage
from training.rescans import rescan

TASKS: dict[str, dict[str, Any]] = {
    "letters": {"among": ["historical"], "across_documents": True},
    "scribes": {"across_documents": True},
    **{name: {} for name in ("two-scripts", "english", "arabic", "ruled", "historical")},
}
# Whole hands are searched for from every so many queries, to keep to about this many.
HAND_QUERIES = 80
AT_LEAST = {
    ("letters", "mAP"): 97,
    ("letters", "confirmed"): 95,
    ("letters", "whole hand, precision"): 99.5,
    ("letters", "whole hand, recall"): 85,
    ("letters", "groups, precision"): 99.5,
    ("letters", "groups, recall"): 85,
    ("scribes", "mAP"): 99,
    ("scribes", "groups, precision"): 99,
    ("two-scripts", "mAP"): 97.5,
}
AT_MOST = {"false match": 2.2, "pairs, false different": 3, "pairs with no archive, false different": 3}


def rescanned(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rescan(grey, trace_page(grey).size_on_page, rng)


def one_line(grey: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """The band of the page that holds about a line of its writing."""
    _, top, _, height = passage(trace_page(grey), 0.3, LINE).extent()
    return grey[max(0, top - 10) : top + height + 10]


DERIVED = {"english": [rescanned, one_line], "historical": [rescanned]}


def measure(quick: bool) -> Iterator[Figure]:
    chosen = os.environ.get("SAMEHAND_BENCHMARK_TASKS") or ("scribes" if quick else ",".join(TASKS))
    for name in chosen.split(","):
        task = Task.of(name, **TASKS[name])
        with task.ingested() as archive:
            figures = task_figures(task, archive)
            for derive in DERIVED.get(name, ()):
                figures |= prefixed(derive.__name__.replace("_", " "), derived_figures(task, archive, derive))
        for figure, value in figures.items():
            least = AT_LEAST.get((name, figure))
            yield Figure(
                f"{name}: {figure}", value, "", least or AT_MOST.get(figure), "at least" if least else "at most"
            )


def task_figures(task: Task, archive: Archive) -> dict[str, float]:
    ids = {page["source"]: page["id"] for page in archive.pages(limit=len(task.writers))["pages"]}

    def searched(queries: list[str], **options: Any) -> dict[str, dict[str, str | None]]:
        """A page in which no writing was found is a miss."""
        asked = [query for query in queries if query in ids]
        records = archive.search([samehand.StoredQuery(ids[query]) for query in asked], **options)
        return {query: {} for query in queries} | dict(zip(asked, map(verdicts_of, records), strict=True))

    ranked = searched(task.queries, top=len(ids), verify=False)
    # Far enough down to pass the query's own document.
    depth = READ - 1 + max(Counter(task.documents.values()).values())
    shown = searched(task.queries, top=depth)
    judged = {query: dict.fromkeys(list(ranked[query])[:depth], "different") | shown[query] for query in shown}
    hands = searched(task.queries[:: 1 + len(task.queries) // HAND_QUERIES], whole_hand=True)
    found = {query: [page for page, verdict in hits.items() if verdict == "same"] for query, hits in hands.items()}
    groups = defaultdict(list)
    for record in archive.group():
        groups[record["group"] or record["id"]].append(record["source"])
    mates = {page: group for group in groups.values() for page in group}
    return (
        task.ranking_figures({query: list(hits) for query, hits in ranked.items()})
        | task.verdict_figures(judged)
        | prefixed("whole hand", task.hand_figures(found))
        | prefixed("groups", task.hand_figures({query: mates.get(query, []) for query in task.queries}))
        | prefixed("pairs", verified(task, archive))
        | prefixed("pairs with no archive", verified(task, samehand))
    )


def derived_figures(task: Task, archive: Archive, derive: Callable[..., np.ndarray]) -> dict[str, float]:
    """One page of each writer is changed, and its own sheet is taken out of the archive and of the model."""
    queries = {task.writers[query]: query for query in task.queries if task.wanted(query)}.values()
    archive.remove(queries)
    archive.adapt()
    judged = {}
    for query in queries:
        image = derive(cv2.imread(query, cv2.IMREAD_GRAYSCALE), np.random.default_rng(len(judged)))
        (record,) = archive.search(image, top=100, all=True)
        judged[query] = verdicts_of(record)
    return task.ranking_figures({query: list(hits) for query, hits in judged.items()}) | task.verdict_figures(judged)


def verified(task: Task, verifier: Any) -> dict[str, float]:
    pairs = task.pairs()
    records = list(verifier.verify_pairs(pairs))
    same = [task.writers[a] == task.writers[b] for a, b in pairs]
    return pair_figures(same, [record["log10_lr"] for record in records], [record["verdict"] for record in records])


def verdicts_of(record: Any) -> dict[str, str | None]:
    return {hit["source"]: hit["verdict"] for hit in record.get("hits", ())}


def prefixed(prefix: str, figures: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}, {name}": value for name, value in figures.items()}
