"""Verify a pair, a list of pairs, or a questioned sample against several known ones. No archive is needed."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, islice
from threading import Lock
from typing import cast

from samehand.errors import InputError, UsageError
from samehand.handwriting.model import Model
from samehand.parallel import each_in_order
from samehand.records import ErrorRates, FailedPair, KnownRecord, Region, VerifyRecord
from samehand.search.queries import Query, QueryInput, check_region, name_of, open_pages
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import load_calibration
from samehand.verification.duplicates import same_sheet
from samehand.verification.samples import Sample, Writing, closest_parts, pool
from samehand.verification.verdicts import DUPLICATE, Finding, judge, level_used
from samehand.verification.weighing import Calibration

CAUTION = "Disguised and forged writing are untested."
# Every two known samples are compared.
MAX_KNOWN = 50
# Known samples fit unless their log10 likelihood ratio gives at least weak support for different writers.
FITTING = -0.3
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
    a: Sample
    b: Sample
    queries: tuple[Query, Query]
    writings: tuple[Writing, Writing]  # what was compared of each
    finding: Finding
    calibration: Calibration
    level: str


class Examiner:
    """Compares samples by one method, against one population."""

    def __init__(self, store: Store | None, method: str, level: str) -> None:
        self.store, self.method, self.level = store, method, level_used(method, level)
        self.calibration = load_calibration(store)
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
        return judge(self.calibration, a, b, method=self.method, level=self.level)

    def compare(self, a: Side, b: Side) -> Comparison:
        writings = closest_parts(a.parts, b.parts)
        finding = self.judge(*writings)
        alike = finding.information and finding.verdict != "different"
        if alike and same_sheet(writings, lambda: (a.query.outlines, b.query.outlines)):
            finding = replace(DUPLICATE, information=finding.information)
        record = self.record(a.query.name, b.query.name, writings, finding)
        return Comparison(
            record, a.sample, b.sample, (a.query, b.query), writings, finding, self.calibration, self.level
        )

    def record(self, a: str, b: str, writings: tuple[Writing, Writing], finding: Finding) -> VerifyRecord:
        information, weighed, rates = finding.information, finding.weighed, None
        if weighed:
            outcomes = self.calibration.outcomes(weighed.trust, min(map(len, writings)))
            rates = cast(ErrorRates, {name: outcomes[name] for name in ErrorRates.__annotations__})
        elif information and not finding.duplicate:
            rates = cast(ErrorRates, {"amount": "a page"} | self.calibration.reference.normals[self.level]["rates"])
        standing = weighed.standing if weighed and weighed.trust else None
        return VerifyRecord(
            a=a,
            b=b,
            verdict=finding.verdict,
            log10_lr=finding.log10_lr,
            strength=finding.strength,
            reason=finding.reason,
            duplicate=finding.duplicate,
            mutual_information=round(information.bits, 5) if information else None,
            adjusted_information=round(information.adjusted, 5) if information else None,
            signature_standing=None if standing is None else round(standing, 2),
            graphemes=[len(writing) for writing in writings],
            method=self.method,
            reference=self.calibration.population(weighed.trust if weighed else 0),
            error_rates=rates,
            caution=CAUTION,
            model=self.model_id,
            calibration=self.calibration.id,
        )


def compare(
    store: Store | None,
    a: QueryInput,
    b: QueryInput,
    *,
    method: str = "best",
    level: str = "graphemes",
    region_a: Region | None = None,
    region_b: Region | None = None,
) -> Comparison:
    """The record of `verify`, with all that it was computed from."""
    examiner = Examiner(store, method, level)
    return examiner.compare(*each_in_order(lambda side: examiner.read(*side), [(a, region_a), (b, region_b)]))


def verify(
    a: QueryInput,
    b: QueryInput,
    *,
    store: Store | None = None,
    method: str = "best",
    level: str = "graphemes",
    region_a: Region | None = None,
    region_b: Region | None = None,
) -> VerifyRecord:
    """Weigh whether two samples are in one hand. Each is a path, a URL, bytes or an array; regions are x, y, w, h."""
    return compare(store, a, b, method=method, level=level, region_a=region_a, region_b=region_b).record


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


def verify_known(
    questioned: QueryInput,
    known: Sequence[QueryInput],
    *,
    store: Store | None = None,
    method: str = "best",
    level: str = "graphemes",
    region: Region | None = None,
) -> VerifyRecord:
    """One ratio for a questioned sample against all the pages of `known`, which are said to be by one person."""
    examiner = Examiner(store, method, level)
    opened = list(islice((page for given in known for page in open_pages(store, given, None)), MAX_KNOWN + 1))
    if not 0 < len(opened) <= MAX_KNOWN:
        raise UsageError(f"Give from 1 to {MAX_KNOWN} known pages.")
    asked = examiner.read(questioned, region)
    sides = list(each_in_order(lambda page: examiner.side(page.trace()), opened))
    records = [KnownRecord(name=s.query.name, page=s.query.page, used=True, fits=True, reason=None) for s in sides]
    _sift_known(examiner, asked, sides, records)
    used = [side.parts[0] for side, record in zip(sides, records, strict=True) if record["used"]]
    names = ", ".join(dict.fromkeys(side.query.name for side in sides))
    if not used:
        return examiner.compare(asked, sides[0]).record | {"b": names, "known": records}
    writings = closest_parts(asked.parts, [pool(used)])
    return examiner.record(asked.query.name, names, writings, examiner.judge(*writings)) | {"known": records}


def _sift_known(examiner: Examiner, asked: Side, sides: Sequence[Side], records: Sequence[KnownRecord]) -> None:
    """Leave out what is no evidence, and the samples that do not fit the largest set of those that agree."""
    for side, record in zip(sides, records, strict=True):
        if not (alone := examiner.judge(side.parts[0], side.parts[0])).information:
            record.update({"used": False, "reason": alone.reason})
        elif examiner.compare(asked, side).finding.duplicate:
            record.update({"used": False, "reason": "another scan of the questioned sheet"})
    agreeing = {index: {index} for index, record in enumerate(records) if record["used"]}
    for one, other in combinations(list(agreeing), 2):
        if records[one]["used"] and records[other]["used"]:
            finding = examiner.compare(sides[one], sides[other]).finding
            if finding.duplicate:
                records[other].update({"used": False, "reason": f"another scan of {records[one]['name']}"})
            elif finding.log10_lr > FITTING:
                agreeing |= dict.fromkeys(joined := agreeing[one] | agreeing[other], joined)
    used = {index for index in agreeing if records[index]["used"]}
    sizes = {index: len(agreeing[index] & used) for index in used}
    largest = {index for index in used if sizes[index] == max(sizes.values())}
    tied = any(agreeing[index] & used != largest for index in largest)
    for index in used if tied else used - largest:
        reason = "the known samples disagree" if tied else "it does not fit the other known samples"
        records[index].update({"used": tied, "fits": False, "reason": reason})
