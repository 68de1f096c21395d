"""One search: warm through Python, and cold through the command line."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.figures import Figure, baseline, median_seconds, run_command, set_pages
from samehand import Archive


def measure(quick: bool) -> list[Figure]:
    english, historical = set_pages("english"), set_pages("historical")
    queries = {"english": english[:30], "historical": historical[:30]}
    pages = (english[30:] + historical[30:] + set_pages("csafe"))[:: 8 if quick else 1][:1000]
    figures = []
    with tempfile.TemporaryDirectory() as name, Archive(Path(name) / "archive") as archive:
        archive.ingest(pages)
        archive.search(pages[0])
        for set_name, scans in queries.items():
            seconds = median_seconds(archive.search, scans)
            quicker = baseline(set_name, quick).sift / seconds
            figures += [
                Figure(f"{set_name}: new scan to 20 verified hits, warm, {len(pages):,} pages", 1000 * seconds, "ms"),
                Figure(f"{set_name}: quicker than the baseline describes a page", quicker, "times", 12, "at least"),
            ]
        where = ["--archive", archive.store.location, "--json"]
        cold = [run_command("search", query, *where) for query in queries["english"][:5]]
        many = run_command("search", *english[: 50 if quick else 300], *where)
    return [
        *figures,
        Figure("search from a cold process", statistics.median(cost.wall for cost in cold), "s", 1),
        Figure("its peak memory", cold[0].memory, "MB"),
        Figure("many queries in one command, a query", 1000 * many.wall / (50 if quick else 300), "ms"),
        Figure("--help", statistics.median(run_command("--help").wall for _ in range(5)), "s", 0.2),
        Figure("search --help", statistics.median(run_command("search", "--help").wall for _ in range(5)), "s", 0.2),
    ]
