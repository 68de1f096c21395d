"""Ranking, the same for every store: the store finds candidates, and they are scored exactly here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from samehand.errors import UsageError
from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.handwriting.tokens import LEVELS, cosines, inverse_document_frequency
from samehand.search import scoring
from samehand.search.described import described_pages
from samehand.search.filters import INDEXED, Filter, equal, term
from samehand.search.pages import Page
from samehand.search.store import Store

METHODS = ("best", "paper")
# What `one_per` may be, and the field of Page that each stands for.
ONE_PER = {"volume": "volume", "writer": "candidate_writer"}
# Candidates scored together. The ranking is made of such windows, so that its start is the same however far
# down it is read, and paging neither repeats nor misses a page.
WINDOW = 100
# The furthest that OpenSearch lets a query reach.
DEEPEST = 10_000


@dataclass(frozen=True)
class Ranked:
    page: Page
    score: float
    signature_score: float | None  # None by the published method
    token_cosine: float
    row: int  # of the page's description that matched: 0 is the whole page
    region: list[int]


@dataclass(frozen=True)
class Probe:
    """A query, as the store and the scores need it."""

    tokens: NDArray[np.uint16]
    idf: NDArray[np.float64]
    short: NDArray[np.int8]
    signatures: NDArray[np.float32]


def check_ranking(*, top: int, offset: int, method: str, level: str, one_per: str | None) -> None:
    for name, value, choices in [("method", method, METHODS), ("level", level, LEVELS), ("one_per", one_per, ONE_PER)]:
        if value not in choices and (value is not None or name != "one_per"):
            raise UsageError(f"{name} is {value!r}, and must be one of {', '.join(choices)}.")
    if top < 1 or offset < 0:
        raise UsageError(f"top must be 1 or more and offset 0 or more; they are {top} and {offset}.")
    if offset >= DEEPEST:
        raise UsageError(f"A ranking ends after {DEEPEST:,} hits. Narrow the search with a filter.")


def rank(
    store: Store,
    model: Model,
    descriptions: Sequence[Description],
    *,
    where: Filter = (),
    top: int = 20,
    offset: int = 0,
    method: str = "best",
    level: str = "graphemes",
    one_per: str | None = None,
) -> list[Ranked]:
    """The hits from `offset` on, best first. Several descriptions are pooled into one sample."""
    check_ranking(top=top, offset=offset, method=method, level=level, one_per=one_per)
    ranking = Ranking(store, model, make_probe(store, model, descriptions, level), method, level)
    end = min(offset + top, DEEPEST)
    hits = ranking.one_each(ONE_PER[one_per], where) if one_per else ranking.pages(where, offset, end)
    return in_order(list(islice(hits, offset, end) if one_per else hits))


def make_probe(store: Store, model: Model, descriptions: Sequence[Description], level: str) -> Probe:
    tokens = np.concatenate([description.tokens[level] for description in descriptions])
    idf = inverse_document_frequency(*store.document_frequencies(model.id, level, model.vocabularies[level].size))
    if len(descriptions) == 1:
        return Probe(tokens, idf, descriptions[0].short, model.signatures(descriptions[0].pooled))
    # A page's signature steadies as the root of its amount of writing.
    weights = np.sqrt([description.amount for description in descriptions])
    short = np.average([description.short[0] for description in descriptions], axis=0, weights=weights)
    signature = weights @ model.signatures(np.stack([description.pooled[0] for description in descriptions]))
    signature /= np.linalg.norm(signature)
    return Probe(tokens, idf, short.round().astype(np.int8)[None], signature.astype(np.float32)[None])


def in_order(hits: list[Ranked]) -> list[Ranked]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.page.id))


@dataclass(frozen=True)
class Ranking:
    store: Store
    model: Model
    probe: Probe
    method: str
    level: str

    def pages(self, where: Filter, start: int, end: int) -> Iterator[Ranked]:
        candidates = self._candidates(where, -(-end // WINDOW) * WINDOW)
        for first in range(start // WINDOW * WINDOW, len(candidates), WINDOW):
            yield from self._scored(candidates[first : first + WINDOW])[max(0, start - first) : end - first]

    def one_each(self, field: str, where: Filter) -> Iterator[Ranked]:
        """Each round leaves out the volumes or writers met so far, so that a long one cannot crowd out the rest."""
        met: dict[str, str] = {}
        while True:
            before = len(met)
            candidates = self._candidates((*where, ~equal(field, *met.values())) if met else where, WINDOW)
            for hit in self._scored(candidates):
                if (key := term(field, value := getattr(hit.page, field))) not in met:
                    met[key] = value
                    yield hit
            if len(candidates) < WINDOW or len(met) == before:
                return

    def _candidates(self, where: Filter, limit: int) -> list[Page]:
        store, probe = self.store, self.probe
        if self.method == "best":
            return [found.page for found in store.nearest_by_signature(self.model.id, probe.short, where, limit)]
        nearest = store.nearest_by_tokens(self.model.id, self.level, probe.tokens, probe.idf, where, limit)
        pages = [found.page for found in nearest]
        if len(pages) < limit:  # the rest share no token that has weight, and end the ranking with a score of 0
            rest = (*where, INDEXED, ~equal("id", *(page.id for page in pages)))
            pages += store.find(rest, limit=limit - len(pages))
        return pages

    def _scored(self, candidates: Sequence[Page]) -> list[Ranked]:
        found = described_pages(self.store, self.model, candidates)
        pages = [page for page in candidates if page.id in found]
        described = [found[page.id] for page in pages]
        if not pages:
            return []
        by_tokens = cosines(
            self.probe.tokens, [each.description.tokens[self.level] for each in described], self.probe.idf
        )
        by_signature: Sequence[float | None]
        if self.method == "paper":
            scores, by_signature, rows = by_tokens, [None] * len(pages), [0] * len(pages)
        else:
            by_row = [(each.signatures @ self.probe.signatures.T).max(axis=1) for each in described]
            rows = [int(scores.argmax()) for scores in by_row]
            by_signature = [float(scores[row]) for scores, row in zip(by_row, rows, strict=True)]
            # Single precision, summed in an order that depends on the batch: the last digits would not repeat.
            scores = scoring.fuse(np.array(by_signature), by_tokens).round(5)
        return in_order(
            [
                Ranked(page, score, signature, cosine, row, each.description.regions[row].tolist())
                for page, score, signature, cosine, row, each in zip(
                    pages, scores.tolist(), by_signature, by_tokens.tolist(), rows, described, strict=True
                )
            ]
        )
