"""Ingesting a collection that has moved, beside hashing its files."""

import hashlib
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
from more_itertools import chunked

from benchmarks.figures import Figure
from samehand import Archive
from samehand.generated import generate_page
from samehand.places import first_place, with_places
from samehand.sources.reading import PageSource, list_pages
from samehand.sources.scan import fingerprint
from samehand.store.interface import StoredPage

# Bytes: an A4 page at 300 dpi as a colour JPEG. Most of each file is a hole, so that the disk need not hold them.
FILE_SIZE = 2_000_000


def sha256(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cpu_time(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(quick: bool) -> list[Figure]:
    count = 1000 if quick else 10_000
    with tempfile.TemporaryDirectory() as name, Archive(Path(name, "archive")) as archive:
        old, new = Path(name, "old"), Path(name, "new")
        jpeg = cv2.imencode(".jpg", generate_page(1, 1, lines=2))[1].tobytes()
        for number in range(count):
            (volume := old / f"volume-{number // 250}").mkdir(parents=True, exist_ok=True)
            (volume / f"{number}.jpg").write_bytes(jpeg)
            os.truncate(volume / f"{number}.jpg", FILE_SIZE + number)
        fill(archive, old)
        old.rename(new)
        hashing = cpu_time(lambda: [sha256(path) for path in new.glob("*/*")])
        statuses = Counter[str]()
        moving = cpu_time(lambda: statuses.update(each["status"] for each in archive.ingest(new, adapt=False)))
        assert (statuses, archive.store.count(), archive.status()["missing"]) == ({"unchanged": count}, count, 0)
    return [
        Figure(f"CPU time to hash {count:,} scans of {FILE_SIZE / 1e6:g} MB", hashing, "s"),
        Figure("to ingest them in a new place, over that", moving / hashing, "times", 1.5),
    ]


def fill(archive: Archive, scans: Path) -> None:
    """One page is ingested, and copied for the rest: what the scans show plays no part in a move."""
    archive.ingest(scans / "volume-0" / "0.jpg")
    store, model_id = archive.store, archive.model_id
    (first,) = store.scan()
    parts = store.outlines([first.id])[first.id], store.descriptions(model_id, [first.id])[first.id]

    def copy(source: PageSource) -> StoredPage:
        digest = fingerprint(content := sha256(source.source), 1)
        listed = {"source": source.source, "stamp": source.stamp, "origin": source.to_json()}
        place = replace(first_place(first), **listed, sha256=content, fingerprint=digest)  # type: ignore[arg-type]
        return StoredPage(with_places(replace(first, id=digest[:20], traced=digest), [place]), *parts)

    store.remove([first.id])
    for batch in chunked(list_pages([scans]), 500):
        store.put(model_id, [copy(each) for each in batch if isinstance(each, PageSource)])
    archive.ingest(scans, adapt=False)  # calibrates
