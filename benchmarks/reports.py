"""Letter forms, comparisons, reports, citations and exports: through each interface, and as the archive grows."""

import statistics
import tempfile
import time
from collections.abc import Callable
from io import StringIO

import numpy as np

from benchmarks.figures import Figure, run_command
from benchmarks.filler import fill, hide_real_pages
from benchmarks.servers import serving
from samehand import Archive, StoredQuery

SMALL = 1000
ROUNDS = 5
MAX_GROWTH = 3


def measure(quick: bool) -> list[Figure]:
    """In CPU time, on real pages among filler. The hand is five pages, and the rivals are four other real pages."""
    with tempfile.TemporaryDirectory() as folder, Archive(f"{folder}/archive") as archive:
        hidden = hide_real_pages(f"{folder}/archive", "historical", most=60)
        pages = [archive.page(path) for path in hidden.writers]
        archive.store.update({page["id"]: {"group": "hand"} for page in pages[:5]})
        (a, b, *known), files = ([page[key] for page in pages[:5]] for key in ("id", "source"))
        outlines, rivals = archive.exhibit(a).query.outlines, [page["id"] for page in pages[-4:]]
        middle = outlines.page_boxes(outlines.boxes())[np.argsort(outlines.lengths())[len(outlines) * 3 // 4]]
        at, asked = (middle[:2] + middle[2:] // 2).tolist(), StoredQuery(a)
        point, samples = f"{at[0]},{at[1]}", [StoredQuery(each) for each in (b, *known)]
        # By name: the call in Python, the route, and the command.
        features: dict[str, tuple[Callable[[], object], str, list[str]]] = {
            "nearest forms, finding the rivals": (
                lambda: archive.nearest_forms(asked, at),
                f"forms?page={a}&at={point}",
                ["forms", files[0], "--at", point],
            ),
            "nearest forms, in given rivals": (
                lambda: archive.nearest_forms(asked, at, rivals=rivals),
                f"forms?page={a}&at={point}" + "".join(f"&rival={each}" for each in rivals),
                ["forms", files[0], "--at", point, *(f"--rival={each}" for each in rivals)],
            ),
            "typical forms": (lambda: archive.typical_forms("hand"), "writers/hand/forms", ["forms", "--group=hand"]),
            "a pair with its evidence": (lambda: archive.compare(asked, samples[0]), f"compare?a={a}&b={b}", []),
            "a report on four known samples": (
                lambda: archive.verify_known(asked, samples, report=StringIO()),
                f"reports/comparison?a={a}" + "".join(f"&known={each}" for each in (b, *known)),
                ["verify", files[0], "--known", *files[1:], "--report", f"{folder}/report.html"],
            ),
            "a hand's citation": (lambda: archive.cite("hand"), "citations/writers/hand", ["cite", "hand"]),
            "a hand as TEI": (
                lambda: archive.export("hands", StringIO(), format="tei", where={"group": "hand"}),
                "exports/hands?format=tei&where=group=hand",
                ["export", "hands", "--format=tei", "--where=group=hand"],
            ),
        }
        fill(archive.store, hidden.bases, len(pages), SMALL, light=True)
        small, figures = {name: cpu_seconds(call) for name, (call, *_) in features.items()}, []
        with serving(archive.location) as (client, server):
            for name, (_, route, command) in features.items():
                served = cpu_seconds(
                    lambda route=route: client.get(f"api/{route}").raise_for_status(),
                    lambda: sum(server.cpu_times()[:2]),
                )
                figures += [Figure(f"{name}: Python", small[name], "s"), Figure(f"{name}: HTTP", served, "s")]
                if command:
                    cost = run_command(*command, "--archive", archive.location)
                    figures.append(Figure(f"{name}: command", cost.cpu, "s"))
        fill(archive.store, hidden.bases, SMALL, size := 10_000 if quick else 100_000, light=True)
        return figures + [
            Figure(f"{name}: {size:,} pages over {SMALL:,}", cpu_seconds(call) / small[name], "×", MAX_GROWTH)
            for name, (call, *_) in features.items()
        ]


def cpu_seconds(call: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """The median, after one call to warm up."""
    times = []
    for _ in range(ROUNDS + 1):
        call()
        times.append(clock())
    return float(statistics.median(np.diff(times)))
