"""`search --whole-hand` for writers of 300 pages in the large archive, beside a plain search by the first release."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.as_released import as_released
from benchmarks.figures import Figure, run_command
from benchmarks.large import PAGES, QUICK_PAGES, hand_of, large_archive
from benchmarks.released import released_command, released_python
from samehand import Archive
from samehand.handwriting.outlines import Outlines
from samehand.ingest.run import recalibrate
from samehand.store.filters import INDEXED

WRITTEN, WRITERS, TARGET = 300, 5, 5
# For either release. The first query only warms up; each other is by a writer that has not been asked about.
TIMED = """
import json, sys, time
from samehand import Archive
folder, options, queries = json.loads(sys.argv[1])
with Archive(folder) as archive:
    for query in queries:
        start = time.perf_counter()
        (record,) = archive.search(query, **options)
        same = [hit["id"] for hit in record["hits"] if hit["verdict"] == "same"]
        print(json.dumps([time.perf_counter() - start, same]))
"""


def measure(quick: bool) -> list[Figure]:
    size = QUICK_PAGES if quick else PAGES
    released = as_released(size)
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(large_archive(size), Path(name) / "archive")
        hands = drawn_queries(folder, Path(name))
        queries = list(hands)
        ours = warm([sys.executable], folder, queries, whole_hand=True)
        theirs = warm(released_python(), released, queries)
        cold = [run_command("search", query, "--whole-hand", "--archive", folder) for query in queries[1:]]
        plain = [run_command("search", each, "--archive", released, command=released_command()) for each in queries[1:]]
    found = [(set(same), hands[query]) for (_, same), query in zip(ours, queries[1:], strict=True)]
    figures = [Figure("pages of a writer, median", statistics.median(len(hand) for _, hand in found))]
    times = {
        "warm": [[seconds for seconds, _ in each] for each in (ours, theirs)],
        "from a cold process": [[cost.wall for cost in each] for each in (cold, plain)],
    }
    for how, both in times.items():
        whole, baseline = map(statistics.median, both)
        figures += [
            Figure(f"the whole hand among {size:,} pages, {how}", whole, "s"),
            Figure(f"a released plain search, {how}", baseline, "s"),
            Figure(f"the whole hand against that, {how}", whole / baseline, "times", TARGET),
        ]
    return [
        *figures,
        Figure("peak memory", max(cost.memory for cost in cold), "MB", 500),
        Figure("precision", 100 * statistics.mean(len(same & hand) / len(same) for same, hand in found if same), "%"),
        Figure("recall", 100 * statistics.mean(len(same & hand) / len(hand) for same, hand in found), "%"),
    ]


def drawn_queries(folder: Path, scans: Path) -> dict[str, set[str]]:
    """A scan of one page by each writer, with the ids of the writer's others."""
    hands, queries = defaultdict(list), {}
    with Archive(folder) as archive:
        recalibrate(archive.store)
        for page in filter(hand_of, archive.store.scan((INDEXED,))):
            hands[hand_of(page)].append(page.id)
        for first, *others in sorted(hands.values(), key=lambda ids: abs(len(ids) - WRITTEN))[: WRITERS + 1][::-1]:
            cv2.imwrite(path := str(scans / f"{first}.png"), drawn(archive.store.outlines([first])[first]))
            queries[path] = set(others)
    return queries


def drawn(outlines: Outlines) -> np.ndarray:
    paper = np.full((outlines.height, outlines.width), 255, np.uint8)
    return cv2.fillPoly(paper, [ring.round().astype(np.int32) for ring in outlines.polygons()], (0,))


def warm(python: Sequence[str], folder: Path, queries: Sequence[str], **options: bool) -> list[tuple[float, list[str]]]:
    """For each query but the first: the seconds that it took, and the pages judged `same`."""
    request = json.dumps([str(folder), options, queries])
    done = subprocess.run([*python, "-c", TIMED, request], stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()[1:]]
