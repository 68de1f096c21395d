"""Whole-archive commands on the large archive, on the embedded store: how they grow from 10,000 pages to 100,000, and
`group` beside the first release.

It is by far the slowest topic, because of the released `group` and of `adapt`.
"""

import math
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.as_released import as_released
from benchmarks.figures import Cost, Figure, labelled_pages, run_command, set_pages
from benchmarks.large import HIDDEN, PAGES, QUICK_PAGES, hand_of, large_archive
from benchmarks.released import released_command
from samehand import Archive
from samehand.ingest.run import recalibrate
from samehand.store.filters import INDEXED

ADDING = "adding 100 pages to the groups"
MAX_MEMORY = 500  # MB


def measure(quick: bool) -> list[Figure]:
    size = QUICK_PAGES if quick else PAGES
    costs, figures = commands(size, adapt=not quick)
    for command, cost in costs.items():
        figures += [
            Figure(f"{command}, {size:,} pages: time", cost.wall, "s"),
            Figure(f"{command}, {size:,} pages: CPU time", cost.cpu, "s"),
            Figure(f"{command}, {size:,} pages: peak memory", cost.memory, "MB", MAX_MEMORY),
        ]
    if quick:
        return figures + beside_released(size, costs["group"])
    n_log_n = round(size * math.log(size) / (QUICK_PAGES * math.log(QUICK_PAGES)), 1)
    for command, small in commands(QUICK_PAGES, adapt=True)[0].items():
        growth, allowed = costs[command].cpu / small.cpu, {ADDING: 1.5, "group": None}.get(command, n_log_n)
        figures += [
            Figure(f"{command}: growth in CPU time from {QUICK_PAGES:,} pages", growth, "times", allowed),
            Figure(f"{command}: growth in memory", costs[command].memory / small.memory, "times", 1.5),
        ]
    return figures + beside_released(size, costs["group"])


def beside_released(size: int, group: Cost) -> list[Figure]:
    with tempfile.TemporaryDirectory() as name:
        copy = shutil.copytree(as_released(size), Path(name) / "archive")
        released = run_command("group", "--archive", copy, command=released_command())
    return [
        Figure("released group: time", released.wall, "s"),
        Figure("released group: peak memory", released.memory, "MB"),
        Figure("group: quicker than released", released.wall / group.wall, "times", 3, "at least"),
    ]


def commands(size: int, *, adapt: bool) -> tuple[dict[str, Cost], list[Figure]]:
    """With how right the groups are."""
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(large_archive(size), Path(name) / "archive")
        with Archive(folder) as archive:
            recalibrate(archive.store)
        arguments = {
            "opening and one search": ["search", set_pages("english")[0]],
            **{command: [command] for command in ("status", "export", "group")},
            ADDING: ["ingest", "--no-adapt", *set_pages("historical")[:100]],
            **({"adapt": ["adapt"]} if adapt else {}),
        }
        costs = {command: run_command(*each, "--archive", folder) for command, each in arguments.items()}
        return costs, list(accuracy(folder))


def accuracy(folder: Path) -> Iterator[Figure]:
    """For each page, the others in its group against the others in its hand; averaged over the pages that have any."""
    real = {os.fspath(path): (name, writer) for name in HIDDEN for path, writer in labelled_pages(name).items()}
    with Archive(folder) as archive:
        pages = [
            (real.get(page.source) or ("made" if hand_of(page) else "other", hand_of(page)), page.group or page.id)
            for page in archive.store.scan((INDEXED,))
        ]
    both, hands, groups = Counter(pages), Counter(hand for hand, _ in pages), Counter(group for _, group in pages)
    for kind in ("made", *HIDDEN):
        own = [(both[hand, group] - 1, groups[group] - 1, hands[hand] - 1) for hand, group in pages if hand[0] == kind]
        for name, at in ("precision", 1), ("recall", 2):
            shares = [each[0] / each[at] for each in own if each[at]]
            yield Figure(f"groups of the {kind} pages: {name}", 100 * sum(shares) / max(1, len(shares)), "%")
