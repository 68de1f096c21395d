"""Verdicts on the hits of a search."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from more_itertools import chunked

from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.store.interface import Store
from samehand.verification.calibration import load_calibration
from samehand.verification.duplicates import same_sheet
from samehand.verification.samples import Sample, Writing, closest_parts, pool
from samehand.verification.stored import stored_parts
from samehand.verification.verdicts import DUPLICATE, Finding, judge, level_used, picked
from samehand.verification.weighing import Calibration

# Pages fetched and judged together, on one core.
BATCH = 10
# The first hits of a ranking, beside which every hit is judged. At least half must have writing enough to weigh.
LEADING = 20
# In log10 likelihood ratios: a hit this near the best needs no more than it does, and none needs more than this more.
NEAR_BEST = 0.5
MAX_FURTHER = 2.0
GONE = Finding("inconclusive", 0.0, "the page has left the archive")


class Asked:
    """A query's samples, cut once for all its hits."""

    def __init__(self, samples: Sequence[Sample], level: str = "graphemes") -> None:
        self._each = [(sample.outlines, sample.parts(level)) for sample in samples]
        self.parts = self._each[0][1] if len(samples) == 1 else [pool([parts[0] for _, parts in self._each])]

    def is_scan_of(self, store: Store, page_id: str, parts: Sequence[Writing]) -> bool:
        """Whether a stored page is the sheet of any of the samples."""

        def both(outlines: Outlines) -> tuple[Outlines, Outlines] | None:
            stored = store.outlines([page_id]).get(page_id)
            return None if stored is None else (outlines, stored)

        return any(same_sheet(closest_parts(own, parts), partial(both, outlines)) for outlines, own in self._each)


def judge_hits(
    store: Store,
    model: Model,
    samples: Sequence[Sample],
    ids: Sequence[str],
    *,
    searched: int,
    method: str = "best",
    level: str = "graphemes",
) -> list[dict[str, Any]]:
    """Plain JSON for each page id, in order. `ids` start with the ranking's LEADING hits.

    Several samples are pooled. `searched` pages passed the filter.
    """
    level = level_used(method, level)
    calibration, asked = load_calibration(store), Asked(samples, level)

    def judge_batch(pages: list[Page]) -> dict[str, Finding]:
        findings = {}
        for page_id, parts in stored_parts(store, model, pages, level).items():
            pair = closest_parts(asked.parts, parts)
            finding = judge(calibration, *pair, method=method, level=level)
            if finding.verdict != "different" and asked.is_scan_of(store, page_id, parts):
                finding = replace(DUPLICATE, information=finding.information)
            findings[page_id] = finding
        return findings

    findings = dict.fromkeys(ids, GONE)
    for batch in each_in_order(judge_batch, chunked(store.pages(ids).values(), BATCH)):
        findings |= batch
    leading = [weighed.score for page_id in ids[:LEADING] if (weighed := findings[page_id].weighed)]
    return [_verdict_of_hit(_beside(leading, findings[page_id], calibration, searched)) for page_id in ids]


def _beside(leading: Sequence[float], finding: Finding, calibration: Calibration, searched: int) -> Finding:
    """The leading scores show what other writers reach, and the best what this hand's own pages do."""
    crowd = statistics.median(leading) if 2 * len(leading) >= LEADING else math.inf
    finding = picked(finding, calibration, searched, crowd=crowd)
    if finding.verdict != "same" or (weighed := finding.weighed) is None:
        return finding
    # A hit far below the best is more often a lookalike.
    further = min(max(leading, default=0.0) - weighed.score - NEAR_BEST, MAX_FURTHER)
    if further <= 0 or weighed.score >= calibration.needed(weighed.trust, searched, crowd=crowd) + further:
        return finding
    return replace(finding, verdict="inconclusive", reason="alike, but much less so than the best hit")


def _verdict_of_hit(finding: Finding) -> dict[str, Any]:
    return {
        "verdict": None if finding.duplicate else finding.verdict,
        "log10_lr": None if finding.duplicate else finding.log10_lr,
        "strength": None if finding.duplicate else finding.strength,
        "reason": finding.reason,
        "duplicate": finding.duplicate,
        "mutual_information": finding.information and round(finding.information.bits, 5),
    }
