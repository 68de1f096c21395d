"""A second ingest of a large collection in which nothing has changed."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from more_itertools import chunked

from benchmarks.figures import Figure, run_command
from samehand import Archive
from samehand.page import page_id
from samehand.sources.reading import list_pages
from samehand.store.interface import StoredPage


def measure(quick: bool) -> list[Figure]:
    count = 10_000 if quick else 100_000
    with tempfile.TemporaryDirectory() as name, Archive(Path(name) / "archive") as archive:
        scans = Path(name) / "scans"
        blank = cv2.imencode(".png", np.full((64, 64), 255, np.uint8))[1].tobytes()
        for number in range(count):
            (volume := scans / f"volume-{number // 250}").mkdir(parents=True, exist_ok=True)
            (volume / f"{number}.png").write_bytes(blank)
        # One is ingested, and its record is copied for the rest: what the pages show plays no part in listing.
        archive.ingest(scans / "volume-0" / "0.png")
        (first,) = archive.store.scan()
        archive.store.remove([first.id])
        for batch in chunked(list_pages([scans]), 2000):
            pages = [
                replace(
                    first,
                    id=(own := page_id(each.source, 1)),
                    fingerprint=own,
                    source=each.source,
                    stamp=each.stamp,
                    origin=each.to_json(),
                )
                for each in batch
            ]
            archive.store.put(archive.store.model_id(), [StoredPage(page) for page in pages])
        before = [page.ingested for page in archive.store.scan()]
        cost = run_command("ingest", scans, "--archive", archive.store.location, "--json")
        assert [page.ingested for page in archive.store.scan()] == before, "pages were read again"
    return [
        Figure(f"second ingest of {count:,} unchanged files", cost.wall, "s", 10),
        Figure("its CPU time", cost.cpu, "s"),
        Figure("its peak memory", cost.memory, "MB", 500),
    ]
