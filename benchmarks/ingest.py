"""Ingest through the command line: CPU time beside the baseline, two cores beside one, memory and disk."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.figures import Cost, Figure, baseline, run_command, set_pages

TIMES_BELOW_BASELINE = {"english": 60, "historical": 30}


def measure(quick: bool) -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_command("ingest", *set_pages("english")[:40], "--archive", folder / "compiled")
        for set_name, target in TIMES_BELOW_BASELINE.items():
            pages = set_pages(set_name)[: 100 if quick else None]
            cost = run_command("ingest", *pages, "--archive", folder / set_name)
            peer, each = baseline(set_name, quick), cost.cpu / len(pages)
            figures += [
                Figure(f"{set_name}: SIFT baseline, a page", 1000 * peer.sift, "ms"),
                Figure(f"{set_name}: decoding alone, a page", 1000 * peer.decoding, "ms"),
                Figure(
                    f"{set_name}: ingest CPU a page, with start-up and refit ({len(pages)} pages)", 1000 * each, "ms"
                ),
                Figure(f"{set_name}: below the baseline", peer.sift / each, "times", target, "at least"),
                Figure(f"{set_name}: above decoding alone", each / peer.decoding, "times"),
                Figure(f"{set_name}: peak memory of a process", cost.memory, "MB", 500),
            ]
        figures += disk(folder / "historical", len(pages))
        figures += many_pages(folder, 300 if quick else 10_000)
        figures += two_cores(folder, 200 if quick else 2000)
    return figures


def disk(archive: Path, pages: int) -> list[Figure]:
    def kilobytes(*patterns: str) -> float:
        return sum(path.stat().st_size for pattern in patterns for path in archive.glob(pattern)) / 1000

    empty = archive.with_name("empty")
    run_command("ingest", set_pages("historical")[0], "--archive", empty)
    fixed = sum(path.stat().st_size for path in empty.iterdir()) / 1000
    return [
        Figure("historical: disk that a first pass reads, a page", kilobytes("*.short", "*.rows") / pages, "KB", 5),
        Figure("historical: the same with --method paper", kilobytes("*.graphemes", "*.rows") / pages, "KB", 5),
        Figure("disk of an archive of one page, nearly all of it the model", fixed / 1000, "MB"),
        Figure("historical: disk for each further page", (kilobytes("*") - fixed) / (pages - 1), "KB", 80),
    ]


def repeated(folder: Path, count: int) -> Path:
    """Real pages over and over, each with a few bytes after its end, so that no two files are the same."""
    pages = set_pages("english") + set_pages("historical")
    folder.mkdir()
    for number in range(count):
        page = pages[number * 7 % len(pages)]
        (folder / f"{number}{page.suffix}").write_bytes(page.read_bytes() + str(number).encode())
    return folder


def ingest_copies(folder: Path, count: int, cores: list[int] | None = None) -> Cost:
    cost = run_command("ingest", repeated(folder / "copies", count), "--archive", folder / "of-copies", cores=cores)
    shutil.rmtree(folder / "copies")
    shutil.rmtree(folder / "of-copies")
    return cost


def many_pages(folder: Path, count: int) -> list[Figure]:
    cost = ingest_copies(folder, count)
    return [
        Figure(f"{count:,} pages of both sets: peak memory of a process", cost.memory, "MB", 500),
        Figure(f"{count:,} pages of both sets: CPU a page", 1000 * cost.cpu / count, "ms"),
        Figure(f"{count:,} pages of both sets: rate on all cores", count / cost.wall, "pages/s"),
    ]


def two_cores(folder: Path, count: int) -> list[Figure]:
    if len(cores := sorted(os.sched_getaffinity(0))) < 2:
        return []
    one, two = (ingest_copies(folder, count, cores[:used]).wall for used in (1, 2))
    return [
        Figure(f"two cores over one, {count:,} pages, with start-up and refit", one / two, "times", 1.8, "at least")
    ]
