"""Verdicts on the hits of a search."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from more_itertools import chunked

from samehand.handwriting.model import Model
from samehand.parallel import each_in_order
from samehand.store.interface import Store
from samehand.verification.calibration import load_cohort
from samehand.verification.cohort import Cohort
from samehand.verification.duplicates import may_be_same_sheet, same_sheet
from samehand.verification.samples import MAX_POOLED, Sample, Writing, closest_parts, pool_writings
from samehand.verification.stored import stored_parts
from samehand.verification.verdicts import DUPLICATE, MIN_RIVALS, Finding, judge, level_used, may_be_same

# Pages fetched and judged together, on one core.
BATCH = 10
# The first hits of a ranking. Those that are confirmed are pooled with the query, to judge the others by.
LEADING = 20
GONE = Finding("inconclusive", 0.0, "the page has left the archive")
SET_APART = "alike, but a person has decided that it is not in this hand"


class Asked:
    """A query's samples, cut once for all its hits."""

    def __init__(self, samples: Sequence[Sample], level: str = "graphemes") -> None:
        self._each = [(sample.outlines, sample.parts(level)) for sample in samples]
        self.parts = self._each[0][1] if len(samples) == 1 else [pool_writings([parts[0] for _, parts in self._each])]

    def is_scan_of(self, store: Store, page_id: str, parts: Sequence[Writing]) -> bool:
        """Whether a stored page is the sheet of any of the samples."""
        pairs = ((outlines, *closest_parts(own, parts)) for outlines, own in self._each)
        alike = [outlines for outlines, a, b in pairs if may_be_same_sheet(a.graphemes, b.graphemes)]
        stored = store.outlines([page_id]).get(page_id) if alike else None
        return stored is not None and any(same_sheet(outlines, stored) for outlines in alike)


@dataclass(frozen=True)
class Pool:
    """The query, pooled with stored pages that are in its hand."""

    pages: list[str]
    writing: Writing

    @classmethod
    def of(cls, asked: Asked, pages: Mapping[str, Sequence[Writing]]) -> "Pool":
        pairs = [closest_parts(asked.parts, parts) for parts in pages.values()]
        return cls(list(pages), pool_writings([pairs[0][0], *(writing for _, writing in pairs)]))

    def judge(self, cohort: Cohort, parts: Sequence[Writing], rivals: float) -> Finding | None:
        """None where it could not be `same`.

        A second try gives a lookalike a second chance. It must pay for that, the more the fewer pages the hand is known
        to have: a hand of many pages is the likelier to have one more.
        """
        pair = closest_parts([self.writing], parts)
        rivals, tries = max(rivals, MIN_RIVALS), max(1, MAX_POOLED / self.writing.samples)
        return judge(cohort, *pair, rivals=rivals, tries=tries) if may_be_same(cohort, *pair) else None


def judge_hits(
    store: Store,
    model: Model,
    samples: Sequence[Sample],
    ids: Sequence[str],
    *,
    searched: int,
    together: Sequence[str] = (),
    apart: Collection[str] = (),
    method: str = "best",
    level: str = "graphemes",
) -> list[dict[str, Any]]:
    """Plain JSON for each page id, in order. `ids` start with the ranking's LEADING hits.

    Several samples are pooled. `searched` pages passed the filter. People have said that the pages `together` are in
    the query's hand, and that those `apart` are not.
    """
    level = level_used(method, level)
    cohort, asked, apart = load_cohort(store), Asked(samples, level), set(apart)
    rivals, findings, via = cohort.hands_among(searched), dict.fromkeys(ids, GONE), dict[str, list[str]]()

    def read(batch: Sequence[str]) -> dict[str, list[Writing]]:
        return stored_parts(store, model, list(store.pages(batch).values()), level)

    def judge_alone(batch: list[str]) -> None:
        for page_id, parts in read(batch).items():
            finding = judge(cohort, *closest_parts(asked.parts, parts), rivals=rivals, method=method, level=level)
            if finding.information and asked.is_scan_of(store, page_id, parts):
                finding = replace(DUPLICATE, information=finding.information)
            elif page_id in apart and finding.verdict == "same":
                finding = replace(finding, verdict="inconclusive", reason=SET_APART)
            findings[page_id] = finding

    def judge_with(hand: Pool, weakest: float, batch: list[str]) -> None:
        for page_id, parts in read(batch).items():
            if (finding := hand.judge(cohort, parts, rivals)) and finding.score > findings[page_id].score:
                findings[page_id], via[page_id] = replace(finding, score=min(finding.score, weakest)), hand.pages

    list(each_in_order(judge_alone, chunked(ids, BATCH)))
    confirmed = [page_id for page_id in ids[:LEADING] if findings[page_id].verdict == "same"]
    if method == "best" and (pooled := read(list(dict.fromkeys([*together, *confirmed]))[: MAX_POOLED - 1])):
        hand = Pool.of(asked, dict(sorted(pooled.items())))
        # A hit is never surer than the least sure of the hits that it rests on.
        weakest = min((findings[id_].score for id_ in hand.pages if id_ not in together), default=math.inf)
        unsettled = (id_ for id_, each in findings.items() if each.measured and each.verdict != "same")
        batches = chunked([id_ for id_ in unsettled if id_ not in apart and id_ not in pooled], BATCH)
        list(each_in_order(lambda batch: judge_with(hand, weakest, batch), batches))
    return [verdict_of_hit(findings[page_id], via.get(page_id, [])) for page_id in ids]


def verdict_of_hit(finding: Finding, via: Sequence[str] = ()) -> dict[str, Any]:
    return {
        "verdict": None if finding.duplicate else finding.verdict,
        "log10_lr": None if finding.duplicate else finding.log10_lr,
        "strength": None if finding.duplicate else finding.strength,
        "reason": finding.reason,
        "duplicate": finding.duplicate,
        "mutual_information": finding.information and round(finding.information.bits, 5),
        "via": list(via),
    }
