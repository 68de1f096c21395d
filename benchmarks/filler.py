"""Synthetic pages for large archives, made from real ones. No figure from them is a figure on real handwriting.

A made-up writer is a blend of a few real pages, and each of its pages adds a little of a few more. So the filler
varies along the directions that real hands do, and holds many near misses. It has the outlines of the real page
that it is most like, and so it is good for timing alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from more_itertools import chunked

from benchmarks.figures import labelled_pages
from samehand import Archive
from samehand.handwriting.description import Description
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.handwriting.model import Model
from samehand.page import Page, page_id
from samehand.store.filters import INDEXED
from samehand.store.interface import Store, StoredPage
from samehand.store.models import load_model

# Real pages in a writer's blend and in each page's own part, and that part's share of the variance.
WRITER_PARTS, PAGE_PARTS, PAGE_SHARE = 3, 3, 0.4
MEAN_PAGES_A_WRITER = 8
PAGES_A_VOLUME = 250
COLLECTIONS = 20
# Of a page's tokens, those swapped for any in the vocabulary.
STRAY_TOKENS = 0.05


@dataclass(frozen=True)
class Hidden:
    """Real pages in an archive, and the real pages of other writers that its filler is made from."""

    writers: dict[str, str]  # by source, which is also the path to query with
    bases: list[StoredPage]


def hide_real_pages(location: str | Path, name: str = "english", *, most: int | None = None) -> Hidden:
    """Ingest a set and adapt to it, then take half its writers out again, to serve as bases."""
    writers = dict(islice(sorted(labelled_pages(name).items(), key=lambda item: item[1]), most))
    kept = set(sorted(set(writers.values()))[::2])
    hidden = {str(path.resolve()): writer for path, writer in writers.items() if writer in kept}
    with Archive(location) as archive:
        archive.ingest(list(writers))
        store = archive.store
        pages = [page for page in store.scan((INDEXED,)) if page.source not in hidden]
        ids = [page.id for page in pages]
        outlines, descriptions = store.outlines(ids), store.descriptions(store.model_id(), ids)
        store.remove(ids)
    return Hidden(hidden, [StoredPage(page, outlines[page.id], descriptions[page.id]) for page in pages])


def filler_pages(
    model: Model, bases: Sequence[StoredPage], start: int, stop: int, *, light: bool = False
) -> Iterator[StoredPage]:
    """Pages numbered from `start`. With `light` they keep only a few outlines, which is enough for ranking."""
    for batch in chunked(_blends(bases, start, stop, light), 500):
        shorts, lengths = model.projection.shortened(np.concatenate([each.description.pooled for each in batch]))
        for each, short, length in zip(batch, shorts, lengths, strict=True):
            yield replace(each, description=replace(each.description, short=short[None], lengths=length[None]))


def _blends(bases: Sequence[StoredPage], start: int, stop: int, light: bool) -> Iterator[StoredPage]:
    random = np.random.default_rng(start)
    descriptions = [base.description for base in bases]
    pooled = np.stack([description.pooled[0] for description in descriptions]).astype(np.float32)
    mean = pooled.mean(axis=0)
    pooled -= mean
    outlines = [base.outlines.select(np.arange(len(base.outlines)) < 12) if light else base.outlines for base in bases]
    sizes = {level: 1 + max(int(each.tokens[level].max(initial=0)) for each in descriptions) for level in LEVELS}
    number = start
    while number < stop:
        parents, blend = random.integers(len(bases), size=WRITER_PARTS), np.sqrt(random.dirichlet([1] * WRITER_PARTS))
        main, year = int(parents[blend.argmax()]), int(random.integers(1500, 1950))
        for _ in range(min(random.geometric(1 / MEAN_PAGES_A_WRITER), stop - number)):
            own = random.normal(size=PAGE_PARTS)
            parts = np.concatenate([parents, random.integers(len(bases), size=PAGE_PARTS)])
            weights = np.concatenate([blend * (1 - PAGE_SHARE) ** 0.5, own / np.linalg.norm(own) * PAGE_SHARE**0.5])
            weights = weights.astype(np.float32)
            description = replace(
                descriptions[main],
                tokens={
                    level: _tokens(random, [descriptions[part] for part in parts], weights**2, level, sizes[level])
                    for level in LEVELS
                },
                regions=descriptions[main].regions[:1],
                pooled=(mean + weights @ pooled[parts]).round().clip(-127, 127).astype(np.int8)[None],
            )
            yield StoredPage(_page(number, bases[main].page, year), outlines[main], description)
            number += 1


def fill(store: Store, bases: Sequence[StoredPage], start: int, stop: int, *, light: bool = False) -> None:
    model = load_model(store)
    for batch in chunked(filler_pages(model, bases, start, stop, light=light), 500):
        store.put(model.id, batch)


def _tokens(
    random: np.random.Generator, parts: list[Description], shares: np.ndarray, level: str, size: int
) -> np.ndarray:
    streams = [part.tokens[level] for part in parts]
    drawn = [stream[random.random(len(stream)) < share] for stream, share in zip(streams, shares, strict=True)]
    tokens = np.concatenate(drawn)
    stray = random.random(len(tokens)) < STRAY_TOKENS
    tokens[stray] = random.integers(size, size=stray.sum())
    return tokens


def _page(number: int, base: Page, year: int) -> Page:
    volume = f"/synthetic/volume-{number // PAGES_A_VOLUME:05}"
    source = f"{volume}/{number:07}.jpg"
    id_ = page_id(source, 1)
    return Page(
        id=id_,
        source=source,
        page=1,
        volume=volume,
        ingested=base.ingested,
        sha256=id_,
        fingerprint=id_,
        ink_version=INK_VERSION,
        ink_key=id_,
        width=base.width,
        height=base.height,
        amount=base.amount,
        fields={"synthetic": "yes", "serial": str(number), "like": base.id},
        collection=f"Synthetic {number // PAGES_A_VOLUME % COLLECTIONS}",
        date_from=f"{year}-01-01",
        date_to=f"{year}-12-31",
    )
