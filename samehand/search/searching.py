"""A search from end to end: read the query, rank, verify, and make the record."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, cast

from samehand.errors import InputError, UsageError
from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.records import Hit, Region, SearchRecord, page_record
from samehand.search.known_hands import HandQuery, SearchInput, as_typed, typical_queries
from samehand.search.queries import Query, QueryInput, answer_each, answer_pooled, own_pages, read_queries
from samehand.search.ranking import DEEPEST, Ranked, check_ranking, first_of_each, rank
from samehand.search.whole_hand import whole_hand
from samehand.store.filters import INDEXED, Filter, equal
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.store.selection import facet_counts
from samehand.verification.hits import LEADING
from samehand.verification.samples import MAX_POOLED, Sample
from samehand.verify_worker.judges import Judges
from samehand.writers.decisions import read_rules

# Hits that still get a verdict when the whole ranking is asked for.
VERIFIED_OF_ALL = 20
# A hand may go on further down the ranking if one of this many last hits is in it.
LAST_HITS = 5
UNVERIFIED = dict.fromkeys(["verdict", "log10_lr", "strength", "mutual_information", "reason"]) | {"duplicate": False}


@dataclass(frozen=True)
class Asking:
    """One sample, ready to be searched for."""

    model: Model
    samples: list[Sample]
    itself: Filter  # leaves out the pages that the sample is
    where: Filter  # that too, and the user's conditions
    own: list[str]  # the ids of those pages, unless only a part of them was asked about
    given: list[str]  # the ids of the pages of a group or a writer that was asked about


@dataclass(frozen=True, kw_only=True)
class Search:
    store: Store
    judges: Judges | None
    where: Filter
    top: int
    offset: int
    all: bool
    method: str
    level: str
    other_volumes: bool
    one_per: str | None
    counts: bool
    whole_hand: bool

    def __post_init__(self) -> None:
        check_ranking(top=self.top, offset=self.offset, method=self.method, level=self.level, one_per=self.one_per)
        if self.whole_hand and (self.offset or self.method != "best" or not self.judges):
            raise UsageError("The whole hand is verified by the default method, and comes at once with no offset.")

    def each(self, inputs: Sequence[SearchInput], region: Region | None) -> Iterator[SearchRecord]:
        typed = (as_typed(self.store, given) for given in inputs)
        for are_hands, run in groupby(typed, key=lambda given: isinstance(given, HandQuery)):
            if are_hands:
                yield from (self._answer_hand(hand, region) for hand in cast(Iterable[HandQuery], run))
            else:
                pages = cast(Iterable[QueryInput], run)
                records = answer_each(self.store, pages, lambda query: self._answer([with_writing(query)]), region)
                yield from cast(Iterator[SearchRecord], records)

    def pooled(self, inputs: Sequence[SearchInput], region: Region | None) -> Iterator[SearchRecord]:
        pages: list[QueryInput] = []
        members: list[Page] = []
        for given in (as_typed(self.store, given) for given in inputs):
            members += (own := given.pages(self.store) if isinstance(given, HandQuery) else [])
            pages += typical_queries(own) if isinstance(given, HandQuery) else [given]
        records = answer_pooled(self.store, pages, partial(self._answer, members=members), region, with_writing)
        return cast(Iterator[SearchRecord], records)

    def _answer_hand(self, hand: HandQuery, region: Region | None) -> SearchRecord:
        try:
            if region:
                raise InputError(f"{hand.name}: a region is a part of one page, and this names several.")
            members = hand.pages(self.store)
            queries = [query for typical in typical_queries(members) for query in read_queries(self.store, typical)]
        except InputError as error:
            return SearchRecord(query=hand.name, page=None, error=str(error))
        parts = [query.citation() for query in queries]
        return self._answer(queries, members) | {"query": hand.name, "page": None, "sha256": "", "queries": parts}

    def _answer(self, queries: Sequence[Query], members: Sequence[Page] = ()) -> SearchRecord:
        given, own = [page.id for page in members], own_pages(queries)
        # A group's whole hand takes in its own pages. A plain search asks where else it is found.
        itself = (~own,) if not members else () if self.whole_hand else (~own, ~equal("id", *given))
        where = (*self.where, *itself, *self._other_volumes(queries, members))
        whole = [] if queries[0].region or not self.judges else [page.id for page in self.store.find((INDEXED, own))]

        def answer(model: Model) -> SearchRecord:
            samples = [Sample(query.outlines, query.describe(self.store, model)) for query in queries]
            return self._record(queries[0], Asking(model, samples, itself, where, whole, given))

        record = under_current_model(self.store, answer)
        if self.counts:
            record["counts"] = facet_counts(self.store, where)
        return record

    def _other_volumes(self, queries: Sequence[Query], members: Sequence[Page]) -> Filter:
        if not self.other_volumes:
            return ()
        stored = {*self.store.counts("volume", (own_pages(queries),)), *(page.volume for page in members)}
        sources = {query.source for query in queries if query.source}
        return (~equal("volume", *(stored or sources | {os.path.dirname(source) for source in sources})),)

    def _record(self, first: Query, asking: Asking) -> SearchRecord:
        total, end = self.store.count((INDEXED, *asking.where)), self.offset + self.top
        linking = asking.itself if self.whole_hand else asking.where
        searched = total if linking == asking.where else self.store.count((INDEXED, *linking))
        hits, more = (self._whole_hand(asking, searched), False) if self.whole_hand else self._stretch(asking, total)
        shown = [hit for hit in hits if self.all or hit["verdict"] != "different"]
        ends = self.whole_hand or len(hits) < self.top or end >= min(total, DEEPEST)
        poorest = min((sample.outlines for sample in asking.samples), key=lambda outlines: outlines.quality)
        record = SearchRecord(
            query=first.name,
            page=first.page,
            sha256=first.sha256,
            region=first.region and list(first.region),
            quality=round(poorest.quality, 2),
            flaw=poorest.flaw,
            hits=shown,
            whole_hand=self.whole_hand,
            more=more and not ends,
            model=asking.model.id,
            method=self.method,
            total=total,
            searched=searched,
            rejected=len(hits) - len(shown),
            offset=self.offset,
            next_offset=None if ends else end,
        )
        if len(asking.samples) == 1 and len(regions := asking.samples[0].description.regions) > 1:
            record["hands"] = regions[1:].tolist()
        return record

    def _stretch(self, asking: Asking, total: int) -> tuple[list[Hit], bool]:
        """The hits that were asked for, and whether the hand seems to go on after them."""
        options: dict[str, Any] = {"method": self.method, "level": self.level}
        descriptions = [sample.description for sample in asking.samples]
        ranking = partial(rank, self.store, asking.model, descriptions, where=asking.where, one_per=self.one_per)
        if self.judges and not self.offset:
            first = ranking(top=max(self.top, LEADING), **options)
            leading, ranked = first[:LEADING], first[: self.top]
        else:
            leading = ranking(top=LEADING, **options) if self.judges else []
            ranked = ranking(top=self.top, offset=self.offset, **options)
        verdicts = {}
        if self.judges and ranked:
            # With the leading hits, so that a verdict is the same whichever part of the ranking is asked for.
            judged = [*leading, *ranked[: VERIFIED_OF_ALL if self.all else None]]
            ids = list(dict.fromkeys(hit.page.id for hit in judged))
            rules = read_rules(self.store)
            options["together"] = sorted(rules.with_decided(asking.own) - {*asking.own})[:MAX_POOLED]
            options["apart"] = sorted(rules.decided_apart({*asking.own, *asking.given}).intersection(ids))
            found = self.judges.hits(self.store, asking.model, asking.samples, ids, searched=total, **options)
            verdicts = dict(zip(ids, found, strict=True))
        hits = [hit_record(hit, at, verdicts.get(hit.page.id, {})) for at, hit in enumerate(ranked, self.offset + 1)]
        last = [hit.page.id for hit in leading[self.offset + self.top :]] or list(verdicts)[-LAST_HITS:]
        return hits, any(verdicts[page_id]["verdict"] == "same" for page_id in last if page_id in verdicts)

    def _whole_hand(self, asking: Asking, searched: int) -> list[Hit]:
        """Pages that fail the user's conditions still link the others."""
        assert self.judges
        page = asking.own[0] if len(asking.own) == 1 and not asking.given else None
        known: dict[str, Any] = {"searched": searched, "page": page, "given": asking.given}
        known |= {"itself": asking.itself, "where": asking.where}
        found = whole_hand(self.store, asking.model, self.judges.links, asking.samples, **known)
        verdicts = {hit.page.id: verdict for hit, verdict in found}
        hits: Iterable[Ranked] = (hit for hit, _ in found)
        hits = first_of_each(self.one_per, hits) if self.one_per else hits
        return [hit_record(hit, at, verdicts[hit.page.id]) for at, hit in enumerate(hits, 1)]


def with_writing(query: Query) -> Query:
    query.require_writing()
    return query


def hit_record(hit: Ranked, position: int, verdict: dict[str, Any]) -> Hit:
    placed = {"rank": position, "score": hit.score, "region": hit.region, "via": []}
    return cast(Hit, {**page_record(hit.page), **placed, **UNVERIFIED, **verdict})
