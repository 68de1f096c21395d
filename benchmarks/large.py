"""The large archive: real pages hidden among 100,000 by made hands. It takes an hour to make, and so it is kept."""

import hashlib
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from more_itertools import chunked

from benchmarks.figures import labelled_pages
from benchmarks.made_hands import Word, made_page, words_of
from samehand import Archive
from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.ingest.run import recalibrate
from samehand.page import Page, page_id
from samehand.parallel import cores, keep_freed_memory
from samehand.store.filters import INDEXED, parse_filter
from samehand.store.interface import StoredPage
from samehand.store.models import load_model
from samehand.store.opening import open_store

FOLDER = Path(os.environ.get("SAMEHAND_LARGE") or Path(tempfile.gettempdir()) / "samehand-large")
HIDDEN = ("letters", "english", "arabic")
SOURCES = ("csafe", "ruled", "two-scripts", "historical", "scribes")
PAGES, QUICK_PAGES, HANDS = 100_000, 10_000, 20_000
# The nth most prolific hand has the first's pages divided by n to this power: 3,000 pages, 300 for the 18th, then 1.
PROLIFIC = 0.8
PAGES_A_VOLUME, COLLECTIONS = 250, 20
# The model is adapted once so many pages are there: a fair sample of them all.
ADAPTED_AT = 5000
MIN_WORDS = 12
BATCH = 100

_writers: list[list[Word]] = []


class Sheet(NamedTuple):
    number: int  # in the order of the shelves, where a hand's pages stand together
    hand: int


def large_archive(pages: int = PAGES) -> Path:
    """Its folder, with so many made pages: a fair sample of them all. A build that was stopped goes on."""
    folder = FOLDER / str(pages)
    if not (done := folder / "done").exists():
        _build(folder, pages)
        done.touch()
    return folder


def hand_of(page: Page) -> str | None:
    return page.fields.get("hand")


def sheets() -> list[Sheet]:
    """Shuffled."""
    random, shares = np.random.default_rng(0), np.arange(1, HANDS + 1) ** -PROLIFIC
    counts = np.diff((shares.cumsum() / shares.sum() * PAGES).round().astype(int), prepend=0)
    shelved = random.permutation(HANDS)
    hands = np.repeat(shelved, counts[shelved]).tolist()
    return [Sheet(number, hands[number]) for number in random.permutation(PAGES).tolist()]


def _build(folder: Path, pages: int) -> None:
    wanted = sheets()[:pages]
    with Archive(folder) as archive:
        archive.ingest([path for name in HIDDEN for path in labelled_pages(name)], adapt=False)
        there = set(archive.store.ids(parse_filter(["made=yes"])))
        with ProcessPoolExecutor(cores(), get_context("spawn"), _start, (list(_real_writers()),)) as pool:
            for part in wanted[:ADAPTED_AT], wanted[ADAPTED_AT:]:
                batches = list(chunked((each for each in part if _page(each).id not in there), BATCH))
                for done, _ in enumerate(pool.map(_store, [str(folder)] * len(batches), batches), 1):
                    print(f"Making pages: {done * BATCH:,}", end="\r", file=sys.stderr)
                if archive.model.id == archive.model.starter().id:
                    archive.adapt()
        recalibrate(archive.store)


def _real_writers() -> Iterator[list[Word]]:
    writers = {str(path): (name, writer) for name in SOURCES for path, writer in labelled_pages(name).items()}
    with Archive(FOLDER / "sources") as archive:
        archive.ingest(list(writers), adapt=False)
        ids = defaultdict(list)
        for page in archive.store.scan((INDEXED,)):
            ids[writers[page.source]].append(page.id)
        for writer in sorted(ids, key=lambda writer: (SOURCES.index(writer[0]), writer)):
            outlines = archive.store.outlines(ids[writer])
            words = list(islice((word for id_ in ids[writer] for word in words_of(outlines[id_])), 250))
            if len(words) >= MIN_WORDS:
                yield words


def _start(writers: list[list[Word]]) -> None:
    keep_freed_memory()
    _writers[:] = writers


def _store(location: str, batch: list[Sheet]) -> None:
    store = open_store(location)
    model, stored = load_model(store), []
    for sheet in batch:
        outlines = made_page(_writers, sheet.hand, sheet.number)
        description = model.describe(outlines)
        facts = {"width": outlines.width, "height": outlines.height, "amount": outlines.amount}
        stored.append(StoredPage(_page(sheet, **facts, hands=description.regions[1:].tolist()), outlines, description))
    store.put(model.id, stored)
    store.close()


def _page(sheet: Sheet, **facts: object) -> Page:
    volume, year = sheet.number // PAGES_A_VOLUME, 1500 + sheet.hand * 37 % 450
    source = f"/made/volume-{volume:04}/{sheet.number:06}.png"
    digest = hashlib.sha256(source.encode()).hexdigest()
    return Page(
        id=page_id(source, 1),
        source=source,
        page=1,
        volume=os.path.dirname(source),
        ingested="2000-01-01T00:00:00Z",
        sha256=digest,
        fingerprint=digest,
        ink_version=INK_VERSION,
        ink_key=digest[:20],
        fields={"made": "yes", "hand": str(sheet.hand), "serial": str(sheet.number)},
        collection=f"Made {volume % COLLECTIONS}",
        date_from=f"{year}-01-01",
        date_to=f"{year}-12-31",
        **facts,
    )
