"""How whole-archive commands grow from 10,000 to 100,000 synthetic pages, on the embedded store.

It is by far the slowest topic, because of `group` and `adapt`.
"""

import math
import shutil
import tempfile
from pathlib import Path

from benchmarks.figures import Cost, Figure, run_command
from benchmarks.filler import fill, hide_real_pages
from samehand import Archive
from samehand.ingest.run import recalibrate
from samehand.store.filters import INDEXED

COMMANDS = ["status", "export", "group", "adapt"]


def measure(quick: bool) -> list[Figure]:
    sizes = (500, 5000) if quick else (10_000, 100_000)
    figures, costs = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "archive"
        hidden = hide_real_pages(folder, most=120 if quick else None)
        for size in sizes:
            with Archive(folder) as archive:
                fill(archive.store, hidden.bases, archive.store.count((INDEXED,)), size)
                recalibrate(archive.store)
            # `adapt` changes the model, which the filler of the next size must still share.
            copy = folder if size == sizes[-1] else shutil.copytree(folder, folder.with_name("copy"))
            costs.append(commands(copy, next(iter(hidden.writers))))
    allowed = round(sizes[1] * math.log(sizes[1]) / (sizes[0] * math.log(sizes[0])), 1)
    for command, small in costs[0].items():
        large = costs[1][command]
        figures += [
            Figure(f"{command}, {sizes[1]:,} pages: time", large.wall, "s"),
            Figure(f"{command}, {sizes[1]:,} pages: CPU time", large.cpu, "s"),
            Figure(f"{command}, {sizes[1]:,} pages: peak memory", large.memory, "MB"),
            Figure(f"{command}: growth in CPU time from {sizes[0]:,} pages", large.cpu / small.cpu, "times", allowed),
            Figure(f"{command}: growth in memory", large.memory / small.memory, "times", allowed),
        ]
    return figures


def commands(folder: Path, query: str) -> dict[str, Cost]:
    opening = {"opening and one search": run_command("search", query, "--archive", folder)}
    return opening | {command: run_command(command, "--archive", folder) for command in COMMANDS}
