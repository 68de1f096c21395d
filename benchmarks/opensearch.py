"""Ranking on one OpenSearch node, at 100,000 and 1,000,000 pages. All but the real pages among them are synthetic.

SAMEHAND_BENCHMARK_PAGES sets other sizes, such as 100000 alone. A million pages take about 35 GB of temporary disk,
and half an hour.
"""

import os
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import httpx
import numpy as np
from more_itertools import chunked

from benchmarks.figures import Figure, median_seconds
from benchmarks.filler import Hidden, filler_pages, hide_real_pages, whole_outlines
from benchmarks.scale import accuracy
from benchmarks.servers import running_servers
from samehand import Archive
from samehand.handwriting.description import Description
from samehand.handwriting.graphemes.tokens import cosines
from samehand.handwriting.model import Model
from samehand.ingest.run import recalibrate
from samehand.search.ranking import fuse, make_probe, rank
from samehand.store.filters import INDEXED, equal, parse_filter
from samehand.store.interface import Store
from samehand.store.opensearch import candidates

TIMED_QUERIES = 40
# Each exact scan of the tokens takes seconds.
PAPER_QUERIES = 10
TARGETS = {100_000: 100, 1_000_000: 250}  # milliseconds
RECALL_TARGETS = {1_000_000: 0.98}


class ExactScan:
    """Sees every page as it is written, and keeps for each query those with the best wide signature scores."""

    KEPT = 500

    def __init__(self, model: Model, queries: dict[str, Description]) -> None:
        self.model, self.queries = model, queries
        self.signatures = model.signatures(np.stack([query.pooled[0] for query in queries.values()]))
        self.best: list[list[tuple[float, str, np.ndarray]]] = [[] for _ in queries]

    def see(self, pages: dict[str, Description]) -> None:
        rows = [(id, page.tokens["graphemes"]) for id, page in pages.items() for _ in page.pooled]
        scores = self.signatures @ self.model.signatures(np.concatenate([page.pooled for page in pages.values()])).T
        for best, row in zip(self.best, scores, strict=True):
            least = best[-1][0] if len(best) == self.KEPT else -1
            best += [(row[at], *rows[at]) for at in np.flatnonzero(row > least)]
            best[:] = sorted(best, key=lambda each: -each[0])[: self.KEPT]

    def top_ten(self, store: Store) -> list[set[str]]:
        tops = []
        for (own, query), best in zip(self.queries.items(), self.best, strict=True):
            probe = make_probe(store, self.model, [query], "graphemes")
            scores, ids, streams = zip(*(each for each in best if each[1] != own), strict=True)
            order = np.argsort(-fuse(np.array(scores), cosines(probe.tokens, streams, probe.idf)))
            tops.append(set(list(dict.fromkeys(ids[at] for at in order))[:10]))
        return tops


def measure(quick: bool) -> list[Figure]:
    asked = os.environ.get("SAMEHAND_BENCHMARK_PAGES")
    sizes = [int(size) for size in asked.split(",")] if asked else [5000] if quick else list(TARGETS)
    with running_servers() as urls:
        return measure_at(f"{urls['opensearch']}/large", sizes, most=120 if quick else None)


def measure_at(location: str, sizes: Sequence[int], *, most: int | None = None) -> list[Figure]:
    hidden, figures = hide_real_pages(location, most=most), []
    with Archive(location) as archive:
        store, model = archive.store, archive.model
        real = store.descriptions(model.id, [page.id for page in store.scan((INDEXED,))])
        exact = ExactScan(model, dict(sorted(real.items())))
        exact.see(real)
        for size in sizes:
            figures += fill(store, hidden, exact, size)
            figures += ranking(store, exact, size)
            with whole_outlines(store, hidden.bases):
                recalibrate(store)
                figures += accuracy(archive, hidden, size)
    return figures


def fill(store: Store, hidden: Hidden, exact: ExactScan, size: int) -> list[Figure]:
    held, start = store.count((INDEXED,)), time.perf_counter()
    with ThreadPoolExecutor(2) as writers:
        writing = []
        for batch in chunked(filler_pages(exact.model, hidden.bases, held, size, light=True), 500):
            writing.append(writers.submit(store.put, exact.model.id, batch))
            exact.see({stored.page.id: stored.description for stored in batch})
            if len(writing) > 2:
                writing.pop(0).result()
        for write in writing:
            write.result()
    rate = (size - held) / (time.perf_counter() - start)
    with httpx.Client(timeout=600, trust_env=False) as client:
        client.post(f"{store.location}.*/_flush")
        while client.get(f"{store.location}.*/_stats/merge").json()["_all"]["total"]["merges"]["current"]:
            time.sleep(1)
        client.post(f"{store.location}/_refresh")
        stats = client.get(f"{store.location}/_stats/segments", params={"include_segment_file_sizes": True}).json()
    files = {kind: file["size_in_bytes"] for kind, file in stats["_all"]["primaries"]["segments"]["file_sizes"].items()}
    whole = sum(files.values()) / size / 1000
    return [
        Figure(f"{size:,} pages: making and loading the filler", rate, "pages/s"),
        Figure(f"{size:,} pages: the index of pages, a page", whole, "KB"),
        Figure(
            "  without its stored documents, which no first pass reads", whole - files["fdt"] / size / 1000, "KB", 5
        ),
    ]


def ranking(store: Store, exact: ExactScan, size: int) -> list[Figure]:
    queries = list(exact.queries.items())

    def top_ten(query: tuple[str, Description], where: tuple = (), **options: object) -> set[str]:
        hits = rank(store, exact.model, [query[1]], where=(~equal("id", query[0]), *where), **options)
        return {hit.page.id for hit in hits[:10]}

    def milliseconds(**options: object) -> float:
        return 1000 * median_seconds(lambda query: top_ten(query, **options), queries[:TIMED_QUERIES])

    def recall(found: Sequence[set[str]], right: Sequence[set[str]]) -> float:
        return statistics.mean(len(ours & best) / len(best) for ours, best in zip(found, right, strict=False))

    found, by_paper = list(map(top_ten, queries)), [top_ten(query, method="paper") for query in queries[:PAPER_QUERIES]]
    with patch.object(candidates, "COSINES_COMPUTED", size):
        every_cosine = [top_ten(query, method="paper") for query in queries[:PAPER_QUERIES]]
    three = parse_filter([f"serial={size - 3}..{size}"])
    return [
        Figure(f"{size:,} pages: ranking only, median", milliseconds(), "ms", TARGETS.get(size)),
        Figure(
            f"  recall@10 of {len(queries)} queries, against a scan of every wide signature",
            recall(found, exact.top_ten(store)),
            "",
            RECALL_TARGETS.get(size),
            "at least",
        ),
        Figure("  with a filter that matches three", milliseconds(where=three), "ms"),
        Figure("  with date=..1800", milliseconds(where=parse_filter(["date=..1800"])), "ms"),
        Figure("  by the published method", milliseconds(method="paper"), "ms"),
        Figure("  its recall@10 against every cosine", recall(by_paper, every_cosine)),
    ]
