"""Ranking, the same for every store: the store finds candidates, and they are scored exactly here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from more_itertools import unique_everseen
from numpy.typing import NDArray

from samehand.errors import UsageError
from samehand.handwriting.description import Description, pooled_short
from samehand.handwriting.graphemes.tokens import LEVELS, cosines, inverse_document_frequency
from samehand.handwriting.model import Model
from samehand.handwriting.vectors import pool_signatures, unit
from samehand.page import Page
from samehand.store.filters import INDEXED, Filter, equal, term
from samehand.store.interface import Store

METHODS = ("best", "paper")
# What `one_per` may be, and the field of Page that each stands for.
ONE_PER = {"volume": "volume", "writer": "candidate_writer"}
# Candidates scored together. The ranking is made of such windows, so that its start is the same however far
# down it is read, and paging neither repeats nor misses a page.
WINDOW = 100
# The furthest that OpenSearch lets a query reach.
DEEPEST = 10_000
# Of the tokens in a score. More helps single lines a little, and costs whole pages as much.
TOKEN_WEIGHT = 0.1


@dataclass(frozen=True)
class Ranked:
    page: Page
    score: float
    region: list[int]  # the whole page, or that of the hand that matched


@dataclass(frozen=True)
class Probe:
    """A query, as the store and the scores need it."""

    tokens: NDArray[np.uint16]
    idf: NDArray[np.float64]
    short: NDArray[np.int8]
    signatures: NDArray[np.float32]
    trust: NDArray[np.float32]  # for each row, from 0 to 1: the share of its score that the short signature gives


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
    return list(islice(hits, offset, end) if one_per else hits)


def first_of_each(one_per: str, hits: Iterable[Ranked]) -> Iterator[Ranked]:
    return unique_everseen(hits, lambda hit: _key(ONE_PER[one_per], hit))


def _key(field: str, hit: Ranked) -> str:
    return term(field, getattr(hit.page, field))


def make_probe(store: Store, model: Model, descriptions: Sequence[Description], level: str) -> Probe:
    tokens = np.concatenate([description.tokens[level] for description in descriptions])
    frequencies, pages = store.document_frequencies(model.id, level, model.vocabularies[level].size)
    idf = inverse_document_frequency(frequencies, pages)
    rows = slice(None if len(descriptions) == 1 else 1)  # the hands of one page, or the whole of each of several
    pooled = np.concatenate([description.pooled[rows] for description in descriptions])
    short = np.concatenate([description.short[rows] for description in descriptions])
    signatures, trust = model.signatures(pooled), model.projection.pull(pooled) ** 2
    if len(descriptions) > 1:
        amounts = [description.amount for description in descriptions]
        short, signatures = pooled_short(descriptions)[None], pool_signatures(signatures, amounts)[None]
        trust = trust.mean(keepdims=True)
    return Probe(tokens, idf, short, signatures, trust)


@dataclass(frozen=True)
class Ranking:
    store: Store
    model: Model
    probe: Probe
    method: str
    level: str

    def pages(self, where: Filter, start: int, end: int) -> Iterator[Ranked]:
        candidates = self._candidates(where, min(-(-end // WINDOW) * WINDOW, DEEPEST))
        for first in range(start // WINDOW * WINDOW, len(candidates), WINDOW):
            yield from islice(self._scored(candidates[first : first + WINDOW]), max(0, start - first), end - first)

    def one_each(self, field: str, where: Filter) -> Iterator[Ranked]:
        """Each round leaves out the volumes or writers met so far, so that a long one cannot crowd out the rest."""
        met: dict[str, str] = {}
        while True:
            before = len(met)
            candidates = self._candidates((*where, ~equal(field, *met.values())) if met else where, WINDOW)
            for hit in self._scored(candidates):
                if (key := _key(field, hit)) not in met:
                    met[key] = getattr(hit.page, field)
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

    def _scored(self, candidates: Sequence[Page]) -> Iterator[Ranked]:
        """Best first. A page that has been removed meanwhile is left out."""
        found = self.store.descriptions(self.model.id, [page.id for page in candidates])
        pages = sorted((page for page in candidates if page.id in found), key=lambda page: page.id)
        described = [found[page.id] for page in pages]
        if not pages:
            return
        scores = cosines(self.probe.tokens, [each.tokens[self.level] for each in described], self.probe.idf)
        starts = np.cumsum([0, *(len(each.pooled) for each in described)])
        by_row = np.zeros(starts[-1])
        if self.method == "best":
            by_row = signature_scores(self.model, self.probe, described)
            scores = fuse(np.maximum.reduceat(by_row, starts[:-1]), scores)
        for at in np.argsort(-scores, kind="stable"):
            row = by_row[starts[at] : starts[at + 1]].argmax()
            yield Ranked(pages[at], float(scores[at]), described[at].regions[row].tolist())


def signature_scores(model: Model, probe: Probe, pages: Sequence[Description]) -> NDArray[np.float64]:
    """For each row of the pages. Short signatures know the archive's neighbourhoods, and wide ones the finer detail."""
    shorts = [unit(rows.astype(np.float32)) for rows in (probe.short, np.concatenate([page.short for page in pages]))]
    trust = probe.trust[:, None]
    scores = (1 - trust) * model.projection.scores(probe.signatures, pages) + trust * (shorts[0] @ shorts[1].T)
    return np.asarray(scores.max(axis=0))


def fuse(by_signature: NDArray[np.float64], token_cosines: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rounded, since the query's signature is of single precision and its last digits vary with the machine."""
    return ((1 - TOKEN_WEIGHT) * by_signature + TOKEN_WEIGHT * token_cosines).round(5)
