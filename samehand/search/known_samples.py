"""Verify a questioned sample against several known ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import TypeAlias

from samehand.errors import UsageError
from samehand.parallel import each_in_order
from samehand.records import KnownRecord, Region
from samehand.search.comparing import Comparison, Examiner, Side
from samehand.search.queries import QueryInput, check_region, open_pages
from samehand.store.interface import Store
from samehand.verification.samples import closest_parts, pool_writings
from samehand.verification.verdicts import unusable

# A sample, or a sample and the region of it to use.
Known: TypeAlias = "QueryInput | tuple[QueryInput, Region | None]"

# Every two known samples are compared.
MAX_KNOWN = 50
# Known samples fit unless their log10 likelihood ratio gives at least weak support for different writers.
FITTING = -0.3


def compare_known(
    store: Store | None,
    questioned: QueryInput,
    known: Sequence[Known],
    *,
    method: str = "best",
    level: str = "graphemes",
    region: Region | None = None,
) -> Comparison:
    """One ratio against all the pages of `known`, which are said to be by one person. `b` is the first that is used."""
    examiner = Examiner(store, method, level)
    cropped = (given if isinstance(given, tuple) else (given, None) for given in known)
    pages = (page for given, crop in cropped for page in open_pages(store, given, check_region(crop)))
    if not 0 < len(opened := list(islice(pages, MAX_KNOWN + 1))) <= MAX_KNOWN:
        raise UsageError(f"Give from 1 to {MAX_KNOWN} known pages.")
    asked = examiner.read(questioned, region)
    singles = list(each_in_order(lambda page: examiner.compare(asked, examiner.side(page.trace())), opened))
    sides, records = [each.sides[1] for each in singles], list(map(_known_record, singles))
    _sift(examiner, sides, records)
    comparison = singles[0]
    if used := [side for side, record in zip(sides, records, strict=True) if record["used"]]:
        writings = closest_parts(asked.parts, [pool_writings([side.parts[0] for side in used])])
        comparison = examiner.comparison((asked, used[0]), writings, examiner.judge(*writings))
    names = ", ".join(dict.fromkeys(side.query.name for side in sides))
    return replace(comparison, record=comparison.record | {"b": names, "known": records}, known=singles)


def _known_record(single: Comparison) -> KnownRecord:
    query, finding = single.queries[1], single.finding
    reason = "another scan of the questioned sheet" if finding.duplicate else unusable(single.writings[1], single.level)
    return KnownRecord(
        name=query.name,
        page=query.page,
        region=query.region and list(query.region),
        used=not reason,
        fits=True,
        reason=reason,
        verdict=finding.verdict,
        log10_lr=finding.log10_lr,
    )


def _sift(examiner: Examiner, sides: Sequence[Side], records: Sequence[KnownRecord]) -> None:
    """Leave out copies, and the samples that do not fit the largest set of those that agree."""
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
