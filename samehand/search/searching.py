"""A search from end to end: read the query, rank, verify, and make the record."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.records import Hit, Region, SearchRecord, page_record
from samehand.search.queries import Query, QueryInput, answer_each, answer_pooled, own_pages
from samehand.search.ranking import DEEPEST, Ranked, check_ranking, rank
from samehand.store.filters import INDEXED, Filter, equal
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.store.selection import facet_counts
from samehand.verification.hits import LEADING
from samehand.verification.samples import Sample

# `judge_hits`, here or on the verification worker.
Judge = Callable[..., list[dict[str, Any]]]

# Hits that still get a verdict when the whole ranking is asked for.
VERIFIED_OF_ALL = 20
UNVERIFIED = dict.fromkeys(["verdict", "log10_lr", "strength", "mutual_information", "reason"]) | {"duplicate": False}


@dataclass(frozen=True, kw_only=True)
class Search:
    store: Store
    judge: Judge | None
    where: Filter
    top: int
    offset: int
    all: bool
    method: str
    level: str
    other_volumes: bool
    one_per: str | None
    counts: bool

    def __post_init__(self) -> None:
        check_ranking(top=self.top, offset=self.offset, method=self.method, level=self.level, one_per=self.one_per)

    def each(self, inputs: Sequence[QueryInput], region: Region | None) -> Iterator[SearchRecord]:
        records = answer_each(self.store, inputs, lambda query: self._answer([with_writing(query)]), region)
        return cast(Iterator[SearchRecord], records)

    def pooled(self, inputs: Sequence[QueryInput], region: Region | None) -> Iterator[SearchRecord]:
        return cast(Iterator[SearchRecord], answer_pooled(self.store, inputs, self._answer, region, with_writing))

    def _answer(self, queries: Sequence[Query]) -> SearchRecord:
        where = (*self.where, *self._left_out(queries))
        record = under_current_model(self.store, lambda model: self._record(model, queries, where))
        if self.counts:
            record["counts"] = facet_counts(self.store, where)
        return record

    def _left_out(self, queries: Sequence[Query]) -> Filter:
        """The queries' own pages and, if asked, their volumes."""
        own = [own_pages(queries)]
        if self.other_volumes:
            stored = set(self.store.counts("volume", (own[0],)))
            sources = {query.source for query in queries if query.source}
            own.append(equal("volume", *(stored or sources | {os.path.dirname(source) for source in sources})))
        return tuple(~clause for clause in own)

    def _ranked(
        self, model: Model, descriptions: Sequence[Description], where: Filter
    ) -> tuple[list[Ranked], list[Ranked]]:
        """The leading hits, if there are verdicts to give, and the hits that were asked for."""
        options: dict[str, Any] = {"where": where, "method": self.method, "level": self.level, "one_per": self.one_per}
        ranking = partial(rank, self.store, model, descriptions, **options)
        if not self.judge:
            return [], ranking(top=self.top, offset=self.offset)
        if self.offset:
            return ranking(top=LEADING), ranking(top=self.top, offset=self.offset)
        first = ranking(top=max(self.top, LEADING))
        return first[:LEADING], first[: self.top]

    def _record(self, model: Model, queries: Sequence[Query], where: Filter) -> SearchRecord:
        descriptions = [query.describe(self.store, model) for query in queries]
        leading, ranked = self._ranked(model, descriptions, where)
        total = self.store.count((INDEXED, *where))
        verdicts = {}
        if self.judge and ranked:
            samples = [Sample(query.outlines, each) for query, each in zip(queries, descriptions, strict=True)]
            # With the leading hits, so that a verdict is the same whichever part of the ranking is asked for.
            judged = [*leading, *ranked[: VERIFIED_OF_ALL if self.all else None]]
            ids = list(dict.fromkeys(hit.page.id for hit in judged))
            found = self.judge(self.store, model, samples, ids, searched=total, method=self.method, level=self.level)
            verdicts = dict(zip(ids, found, strict=True))
        hits = [hit_record(hit, at, verdicts.get(hit.page.id, {})) for at, hit in enumerate(ranked, self.offset + 1)]
        shown = [hit for hit in hits if self.all or hit["verdict"] != "different"]
        end = self.offset + self.top
        record = SearchRecord(
            query=queries[0].name,
            page=queries[0].page,
            hits=shown,
            model=model.id,
            method=self.method,
            total=total,
            rejected=len(hits) - len(shown),
            next_offset=end if len(hits) == self.top and end < min(total, DEEPEST) else None,
        )
        if len(queries) == 1 and len(descriptions[0].regions) > 1:
            record["hands"] = descriptions[0].regions[1:].tolist()
        return record


def with_writing(query: Query) -> Query:
    query.require_writing()
    return query


def hit_record(hit: Ranked, position: int, verdict: dict[str, Any]) -> Hit:
    placed = {"rank": position, "score": hit.score, "region": hit.region}
    return cast(Hit, {**page_record(hit.page), **placed, **UNVERIFIED, **verdict})
