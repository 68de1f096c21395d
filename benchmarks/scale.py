"""Ranking time and accuracy on the embedded store, with real pages hidden among up to 100,000 synthetic ones."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.figures import Figure, labelled_pages, median_seconds
from benchmarks.filler import Hidden, fill, hide_real_pages
from samehand import Archive
from samehand.handwriting.description import Description
from samehand.ingest.run import recalibrate
from samehand.search.ranking import rank
from samehand.store.filters import INDEXED, equal, parse_filter

RANKED_QUERIES = 40
WIDE = 2000


def measure(quick: bool) -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as name, Archive(Path(name) / "archive") as archive:
        hidden = hide_real_pages(Path(name) / "archive", most=120 if quick else None)
        for size in (len(hidden.writers), *((2000,) if quick else (10_000, 100_000))):
            fill(archive.store, hidden.bases, archive.store.count((INDEXED,)), size)
            recalibrate(archive.store)
            figures += accuracy(archive, hidden, size)
        return figures + ranking(archive, hidden, size) + other_script(archive, size)


def other_script(archive: Archive, size: int) -> list[Figure]:
    """A small real collection that neither the model nor the calibration has seen."""
    arabic = Hidden({str(path.resolve()): writer for path, writer in labelled_pages("arabic").items()}, [])
    archive.ingest(list(arabic.writers), adapt=False)
    searches = {"arabic among": [], "arabic, filtered to real pages, of": ["synthetic="]}
    return [
        replace(figure, name=f"{name} {figure.name}")
        for name, where in searches.items()
        for figure in accuracy(archive, arabic, size, where)
    ]


def accuracy(archive: Archive, hidden: Hidden, size: int, where: Sequence[str] = ()) -> list[Figure]:
    """Each hidden page is a query. Every synthetic page counts as another writer's."""
    pages_of = Counter(hidden.writers.values())
    first, confirmed, false_match = [], [], []
    for record in archive.searching(list(hidden.writers), all=True, where=where):
        writer = hidden.writers[record["query"]]
        hits = [(hidden.writers.get(hit["source"]) == writer, hit["verdict"] == "same") for hit in record["hits"]]
        false_match.append((False, True) in hits)
        if pages_of[writer] > 1:
            first.append(hits[0][0])
            confirmed.append((True, True) in hits)
    return [
        Figure(f"{size:,} pages: top1 ({len(first)} real queries)", 100 * sum(first) / len(first), "%"),
        Figure(f"{size:,} pages: confirmed", 100 * sum(confirmed) / len(confirmed), "%"),
        Figure(f"{size:,} pages: false_match", 100 * sum(false_match) / len(false_match), "%", 2),
    ]


def ranking(archive: Archive, hidden: Hidden, size: int) -> list[Figure]:
    store, model = archive.store, archive.model
    ids = [page.id for page in store.find((equal("source", *hidden.writers),), limit=RANKED_QUERIES)]
    queries = list(store.descriptions(model.id, ids).values())

    def milliseconds(**options: object) -> float:
        return 1000 * median_seconds(lambda query: rank(store, model, [query], **options), queries)

    def best_ten(query: Description, top: int) -> set[str]:
        return {hit.page.id for hit in rank(store, model, [query], top=top)[:10]}

    recall = [len(best_ten(query, 10) & best_ten(query, WIDE)) / 10 for query in queries]
    three = parse_filter([f"serial={size - 3}..{size}"])
    return [
        Figure(f"{size:,} pages: ranking only, median", milliseconds(), "ms", 20),
        Figure(f"{size:,} pages: recall@10 against scoring {WIDE:,} candidates", sum(recall) / len(recall)),
        Figure(f"{size:,} pages: with a filter that matches three", milliseconds(where=three), "ms"),
        Figure(f"{size:,} pages: with date=..1800", milliseconds(where=parse_filter(["date=..1800"])), "ms"),
        Figure(f"{size:,} pages: one hit for each volume", milliseconds(one_per="volume"), "ms"),
        Figure(f"{size:,} pages: by the published method", milliseconds(method="paper"), "ms"),
    ]
