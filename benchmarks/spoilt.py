"""Ranking and scan quality on real pages that have been spoilt, or that all carry one kind of mark."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy import verdicts_of
from benchmarks.damage import DAMAGE, MARKS, Change
from benchmarks.figures import Figure
from benchmarks.tasks import Task
from samehand.evaluation.figures import percent

# Of each set.
WRITERS = 15


def measure(quick: bool) -> Iterator[Figure]:
    count = 2 if quick else WRITERS
    yield from spoilt_queries(count)
    for name, mark in MARKS.items():
        yield from marked_archive(name, mark, count)


def pairs_of(task: Task, count: int) -> list[tuple[str, str]]:
    """Two pages of each of the first writers who have two."""
    pairs = {task.writers[page]: (page, min(others)) for page in task.queries if (others := task.wanted(page))}
    return list(pairs.values())[:count]


def changed(page: str, change: Change, seed: int) -> np.ndarray:
    return change(np.asarray(cv2.imread(page, cv2.IMREAD_GRAYSCALE)), np.random.default_rng(seed))


def spoilt_queries(count: int) -> Iterator[Figure]:
    task = Task.of("historical", among=["ruled"])
    queries = [query for name in ("historical", "ruled") for query, _ in pairs_of(Task.of(name), count)]
    with task.ingested() as archive:
        archive.remove(queries)
        archive.adapt()
        for name, change in {"clean": lambda page, _: page, **DAMAGE}.items():
            images = (changed(query, change, seed) for seed, query in enumerate(queries))
            records = [dict(next(iter(archive.search(image, all=True)))) for image in images]
            judged = dict(zip(queries, map(verdicts_of, records), strict=True))
            yield from figures(name, task, judged)
            yield Figure(f"{name}: median quality", np.median([record.get("quality", 0) for record in records]))
            yield Figure(f"{name}: told a flaw", percent([bool(record.get("flaw")) for record in records]), "%")


def marked_archive(name: str, mark: Change, count: int) -> Iterator[Figure]:
    ruled = Task.of("ruled")
    with tempfile.TemporaryDirectory() as folder:
        writers = {}
        for seed, page in enumerate(page for pair in pairs_of(ruled, count) for page in pair):
            cv2.imwrite(path := str(Path(folder).resolve() / f"{seed}.png"), changed(page, mark, seed))
            writers[path] = ruled.writers[page]
        task = Task(writers, {path: path for path in writers}, list(writers))
        with task.ingested() as archive:
            records = archive.search(task.queries, all=True)
            yield from figures(name, task, dict(zip(task.queries, map(verdicts_of, records), strict=True)))


def figures(name: str, task: Task, judged: dict[str, dict[str, str | None]]) -> Iterator[Figure]:
    ranked = task.ranking_figures({query: list(hits) for query, hits in judged.items()})
    for figure, value in ({"top 1": ranked["top 1"]} | task.verdict_figures(judged)).items():
        yield Figure(f"{name}: {figure}", value, "%")
