"""The labelled tasks that accuracy is measured on, and the figures of each."""

import csv
import math
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.figures import SETS, labelled_pages
from samehand import Archive
from samehand.evaluation.figures import average_precision, percent

# In a task across documents, so that each writer weighs the same.
QUERIES_A_WRITER = 12
# The hits that a person reads.
READ = 20
# Pairs by one writer that are sampled, and pairs by two for each of those.
SAME_PAIRS, OTHERS_EACH = 400, 3


@dataclass(frozen=True)
class Task:
    """Pages are known by their paths."""

    writers: dict[str, str]
    documents: dict[str, str]  # pages of a query's own document do not count
    queries: list[str]

    @classmethod
    def of(cls, name: str, *, among: Sequence[str] = (), across_documents: bool = False) -> "Task":
        writers = {str(path): writer for each in (name, *among) for path, writer in labelled_pages(each).items()}
        task = cls(writers, {path: path for path in writers}, list(map(str, labelled_pages(name))))
        if not across_documents:
            return task
        for folder in (SETS / each for each in (name, *among)):
            with (folder / "labels.csv").open(encoding="utf-8") as file:
                for row in csv.DictReader(file):
                    task.documents[str(folder / row["file"])] = f"{row['writer']} {row['document']}"
        by_writer = defaultdict(list)
        for query in filter(task.wanted, task.queries):
            by_writer[writers[query]].append(query)
        return cls(writers, task.documents, [query for own in by_writer.values() for query in own[:QUERIES_A_WRITER]])

    def counted(self, query: str, pages: Iterable[str]) -> list[str]:
        return [page for page in pages if self.documents[page] != self.documents[query]]

    def wanted(self, query: str) -> set[str]:
        return {page for page in self.counted(query, self.writers) if self.writers[page] == self.writers[query]}

    @contextmanager
    def ingested(self) -> Iterator[Archive]:
        """Without its labels."""
        with tempfile.TemporaryDirectory() as folder, Archive(Path(folder) / "archive") as archive:
            archive.ingest(list(self.writers))
            yield archive

    def pairs(self) -> list[tuple[str, str]]:
        chance = random.Random(0)
        same = [(query, page) for query in self.queries for page in sorted(self.wanted(query))]
        same = chance.sample(same, min(len(same), SAME_PAIRS))
        others = [(a, chance.choice(list(self.writers))) for a, _ in same * OTHERS_EACH]
        return same + [(a, b) for a, b in others if self.writers[a] != self.writers[b]]

    def ranking_figures(self, rankings: dict[str, list[str]]) -> dict[str, float]:
        first, precisions = [], []
        for query, pages in rankings.items():
            if wanted := self.wanted(query):
                ranks = [rank for rank, page in enumerate(self.counted(query, pages), 1) if page in wanted]
                first.append(ranks[:1] == [1])
                precisions.append(average_precision(ranks, len(wanted)))
        return {"top 1": percent(first), "mAP": percent(precisions)}

    def verdict_figures(self, verdicts: dict[str, dict[str, str | None]]) -> dict[str, float]:
        """From each query's hits, in order, with their verdicts."""
        confirmed, rejected, false = [], [], []
        for query, hits in verdicts.items():
            wanted, read = self.wanted(query), self.counted(query, hits)[:READ]
            false.append(any(hits[page] == "same" and page not in wanted for page in read))
            if wanted:
                confirmed.append(any(hits[page] == "same" for page in wanted.intersection(read)))
                rejected.append(any(hits[page] == "different" for page in wanted.intersection(read)))
        return {"confirmed": percent(confirmed), "rejected": percent(rejected), "false match": percent(false)}

    def hand_figures(self, hands: dict[str, Iterable[str]]) -> dict[str, float]:
        """From the pages said to be in each query's hand. Each query weighs the same."""
        sets = [(set(self.counted(query, pages)), self.wanted(query)) for query, pages in hands.items()]
        return {
            "precision": percent([len(found & wanted) / len(found) for found, wanted in sets if found] or [0]),
            "recall": percent([len(found & wanted) / len(wanted) for found, wanted in sets if wanted]),
        }


def pair_figures(same: Sequence[bool], ratios: Sequence[float], verdicts: Sequence[str]) -> dict[str, float]:
    one, given, costs = np.array(same), np.array(verdicts), np.array(ratios) * math.log(10)
    cost = np.logaddexp(0, -costs[one]).mean() + np.logaddexp(0, costs[~one]).mean()
    return {
        "Cllr": round(float(cost) / math.log(4), 2),
        "false same": percent(given[~one] == "same"),
        "false different": percent(given[one] == "different"),
        "inconclusive": percent([(given[side] == "inconclusive").mean() for side in (one, ~one)]),
    }


def equal_error_rate(same: Sequence[bool], scores: Sequence[float]) -> float:
    one, values = np.array(same), np.array(scores)
    cuts = values[:, None]
    return round(
        100 * float(np.maximum((values[one] < cuts).mean(axis=1), (values[~one] >= cuts).mean(axis=1)).min()), 2
    )
