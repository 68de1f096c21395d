"""Verify a pair, or a list of pairs. No archive is needed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from threading import Lock
from typing import cast

from samehand.errors import InputError, UsageError
from samehand.handwriting.model import Model
from samehand.parallel import each_in_order
from samehand.records import ErrorRates, FailedPair, Region, VerifyRecord
from samehand.search.queries import Query, QueryInput, check_region, name_of, open_pages, own_pages
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import load_cohort
from samehand.verification.duplicates import may_be_same_sheet, same_sheet
from samehand.verification.hits import SET_APART
from samehand.verification.reference import shipped_reference
from samehand.verification.samples import Sample, Writing, closest_parts
from samehand.verification.verdicts import DUPLICATE, Finding, judge, level_used
from samehand.writers.decisions import read_rules

CAUTION = "Disguised and forged writing are untested."
# Traced pages kept while a list of pairs is verified: up to 1 MB each.
MAX_KEPT = 600


@dataclass(frozen=True)
class Pair:
    a: QueryInput
    b: QueryInput
    region_a: Region | None = None
    region_b: Region | None = None


@dataclass(frozen=True, eq=False)
class Side:
    query: Query
    sample: Sample
    parts: list[Writing]


@dataclass(frozen=True, eq=False)
class Comparison:
    record: VerifyRecord
    sides: tuple[Side, Side]
    writings: tuple[Writing, Writing]  # what was compared of each
    finding: Finding
    level: str
    known: Sequence["Comparison"] = ()  # with each known sample by itself, if `b` stands for several

    @property
    def a(self) -> Sample:
        return self.sides[0].sample

    @property
    def b(self) -> Sample:
        return self.sides[1].sample

    @property
    def queries(self) -> tuple[Query, Query]:
        return self.sides[0].query, self.sides[1].query


class Examiner:
    """Compares samples by one method, against one population. The second was picked from `searched` pages."""

    def __init__(self, store: Store | None, method: str, level: str, searched: int = 1) -> None:
        if searched < 1:
            raise UsageError(f"searched must be 1 or more, and is {searched}.")
        self.store, self.method, self.level, self.searched = store, method, level_used(method, level), searched
        self.cohort = load_cohort(store)
        self.model_id = store.model_id() if store else Model.starter().id

    def read(self, given: QueryInput, region: Region | None = None) -> Side:
        first, *more = islice(open_pages(self.store, given, check_region(region)), 2)
        if more:
            raise InputError(f"{first.name}: it has several pages. Choose one, as in {first.name}#page=2.")
        return self.side(first.trace())

    def side(self, query: Query) -> Side:
        if store := self.store:
            description = under_current_model(store, lambda model: query.describe(store, model))
        else:
            description = query.describe(None, Model.starter())
        sample = Sample(query.outlines, description)
        return Side(query, sample, sample.parts(self.level))

    def judge(self, a: Writing, b: Writing) -> Finding:
        rivals = self.cohort.hands_among(self.searched)
        return judge(self.cohort, a, b, rivals=rivals, method=self.method, level=self.level)

    def compare(self, a: Side, b: Side) -> Comparison:
        writings = closest_parts(a.parts, b.parts)
        finding = self.judge(*writings)
        # Aligning is slow. The screen can miss a distorted photo, so it is trusted only for a pair that is unlike.
        alike = finding.verdict != "different" or may_be_same_sheet(*(each.graphemes for each in writings))
        if finding.information and alike and same_sheet(a.query.outlines, b.query.outlines):
            finding = replace(DUPLICATE, information=finding.information, threshold=finding.threshold)
        elif finding.verdict == "same" and self._set_apart(a.query, b.query):
            finding = replace(finding, verdict="inconclusive", reason=SET_APART)
        return self.comparison((a, b), writings, finding)

    def _set_apart(self, query: Query, hit: Query) -> bool:
        """A search heeds people's decisions about a whole page, and so must a comparison that was opened from one."""
        if not (store := self.store) or self.searched == 1 or query.region:
            return False
        own, found = ({page.id for page in store.find((own_pages([each]),))} for each in (query, hit))
        return bool(read_rules(store).decided_apart(own) & found)

    def comparison(self, sides: tuple[Side, Side], writings: tuple[Writing, Writing], finding: Finding) -> Comparison:
        information, measured, reference, rates = finding.information, finding.measured, shipped_reference(), None
        if measured:
            outcomes = reference.outcomes_of(measured)
            rates = cast(ErrorRates, {name: outcomes[name] for name in ErrorRates.__annotations__})
        elif information and not finding.duplicate:
            rates = cast(ErrorRates, {"amount": "a page"} | reference.normals[self.level]["rates"])
        own_cohort = measured is not None and measured.relevance > 0
        record = VerifyRecord(
            a=sides[0].query.name,
            b=sides[1].query.name,
            verdict=finding.verdict,
            log10_lr=finding.log10_lr,
            capped=finding.capped,
            strength=finding.strength,
            reason=finding.reason,
            duplicate=finding.duplicate,
            mutual_information=round(information.bits, 5) if information else None,
            adjusted_information=round(information.adjusted, 5) if information else None,
            signature_correlation=round(measured.correlation, 4) if measured else None,
            signature_standing=round(measured.correlation / self.cohort.spread, 2) if measured and own_cohort else None,
            cohort_relevance=round(measured.relevance, 2) if measured else None,
            cohort_lookalikes=round(measured.lookalikes, 4) if measured and own_cohort else None,
            reliability=round(measured.reliability, 3) if measured else None,
            graphemes=[len(writing) for writing in writings],
            quality=[round(writing.quality, 2) for writing in writings],
            flaws=[writing.flaw for writing in writings],
            searched=self.searched,
            threshold=round(finding.threshold, 3),
            method=self.method,
            reference=f"{len(self.cohort):,} distinct hands of this archive" if own_cohort else reference.population,
            error_rates=rates,
            caution=CAUTION,
            model=self.model_id,
            calibration=self.cohort.id,
        )
        return Comparison(record, sides, writings, finding, self.level)


def compare(
    store: Store | None,
    a: QueryInput,
    b: QueryInput,
    *,
    method: str = "best",
    level: str = "graphemes",
    region_a: Region | None = None,
    region_b: Region | None = None,
    searched: int = 1,
) -> Comparison:
    """The record of `verify`, with all that it was computed from."""
    examiner = Examiner(store, method, level, searched)
    return examiner.compare(*each_in_order(lambda side: examiner.read(*side), [(a, region_a), (b, region_b)]))


def verify_pairs(
    pairs: Iterable[Pair], *, store: Store | None = None, method: str = "best", level: str = "graphemes"
) -> Iterator[VerifyRecord | FailedPair]:
    """In order, on all cores. A file that is in many pairs is traced once."""
    examiner, claiming = Examiner(store, method, level), Lock()

    @lru_cache(MAX_KEPT)
    def slot(name: str, region: Region | None) -> tuple[Lock, Future[Side]]:
        return Lock(), Future()

    def read(given: QueryInput, region: Region | None) -> Side:
        if not isinstance(given, str | os.PathLike):
            return examiner.read(given, region)
        with claiming:
            reading, side = slot(os.fspath(given), region)
        with reading:
            if not side.done():
                side.set_result(examiner.read(given, region))
        return side.result()

    def answer(pair: Pair) -> VerifyRecord | FailedPair:
        try:
            return examiner.compare(read(pair.a, pair.region_a), read(pair.b, pair.region_b)).record
        except InputError as error:
            return FailedPair(a=name_of(pair.a), b=name_of(pair.b), error=str(error))

    return each_in_order(answer, pairs)
