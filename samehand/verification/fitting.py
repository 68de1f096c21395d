"""Fit a calibration to a sample of an archive's pages."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from samehand.parallel import each_in_order
from samehand.verification.cohort import Cohort
from samehand.verification.distinct import distinct_hands
from samehand.verification.samples import Writing
from samehand.verification.scales import Tail, fit_logistic, steadiness
from samehand.verification.weighing import SAME, Calibration

# The share of a cohort's members that fall short of `least_explained`.
MIN_TYPICAL = 0.05
# The tail is fitted on the highest scores: this many, or this share of the pairs if that is fewer.
TAIL_PAIRS = 60
TAIL_SHARE = 0.05
# Pairs weighed for each that the tail takes. They are picked by signature alone, so some score low.
TRIED_FOR_TAIL = 3
# The share of this archive's different-writer pairs that may be called `same`.
FALSE_SAME = 0.002
# Labels are used from this many same-writer pairs, and up to this many.
LABELLED_PAIRS = (10, 120)
# What the shipped scale is worth beside the labels.
FIRMNESS = 20.0


def fit_calibration(
    writings: Sequence[Writing], writers: Sequence[str | None], *, sampled: int, pages: int
) -> Calibration:
    """The first `sampled` pages are a fair sample of the archive's `pages`. Any others are there for their writers."""
    if not writings:
        return Calibration()
    hands = distinct_hands(writings, writers)
    calibration = Calibration(variety=sum(hand[0] < sampled for hand in hands) / sampled)
    if len(hands) >= calibration.reference.scales[1].hands:
        members = [_most_typical([writings[index] for index in hand]) for hand in hands]
        calibration = with_tail(with_cohort(calibration, members), members)
        # The archive may double before it is calibrated again.
        strange = 2 * pages * calibration.variety * (MIN_TYPICAL + 1 / len(members))
        calibration = replace(calibration, strange_hands=strange)
    calibration = _with_labels(calibration, writings, writers)
    if calibration.tail and calibration.tail.share >= FALSE_SAME:
        # Where hands are more alike than the reference's, the same score is weaker evidence.
        highest = SAME - calibration.slope * calibration.tail.passed_by(FALSE_SAME)
        calibration = replace(calibration, offset=min(calibration.offset, highest))
    return calibration


def with_cohort(calibration: Calibration, members: Sequence[Writing]) -> Calibration:
    cohort = Cohort.of(np.stack([member.signature for member in members]))
    explained = [member.among(cohort).explained / steadiness(len(member)) for member in members]
    return replace(calibration, cohort=cohort, least_explained=max(float(np.quantile(explained, MIN_TYPICAL)), 1e-3))


def with_tail(calibration: Calibration, members: Sequence[Writing]) -> Calibration:
    assert calibration.cohort
    pairs = len(members) * (len(members) - 1) // 2
    wanted = min(TAIL_PAIRS, int(TAIL_SHARE * pairs))
    if wanted < TAIL_PAIRS / 2:
        return calibration
    closest = calibration.cohort.closest_pairs(TRIED_FOR_TAIL * wanted)
    weighed = each_in_order(lambda pair: calibration.weigh(members[pair[0]], members[pair[1]]), closest)
    # A pair that a search would confirm is one hand that was counted twice.
    scores = sorted(each.score for each in weighed if each.score < calibration.needed(each.trust, len(members)))
    if len(scores) < wanted:
        return calibration
    return replace(
        calibration, tail=Tail.fit(scores[-wanted:], pairs=pairs, prior=calibration.reference.scales[-1].tail)
    )


def _most_typical(hand: Sequence[Writing]) -> Writing:
    centre = np.sum([writing.signature * len(writing) for writing in hand], axis=0)
    return max(hand, key=lambda writing: writing.signature @ centre)


def _with_labels(calibration: Calibration, writings: Sequence[Writing], writers: Sequence[str | None]) -> Calibration:
    named = [index for index, writer in enumerate(writers) if writer]
    pages: dict[str | None, list[int]] = {}
    for index in named:
        pages.setdefault(writers[index], []).append(index)
    # Each writer's first pair comes before any writer's second.
    turns = [turn for indices in pages.values() for turn in enumerate(combinations(indices[:8], 2))]
    same = [pair for _, pair in sorted(turns)[: LABELLED_PAIRS[1]]]
    if len(same) < LABELLED_PAIRS[0] or len(pages) < 2:
        return calibration
    rng = np.random.default_rng(0)
    groups = list(pages.values())
    different = [[rng.choice(groups[at]) for at in rng.choice(len(groups), 2, replace=False)] for _ in same]
    scores = [calibration.weigh(writings[one], writings[other]).score for one, other in [*same, *different]]
    # Clipped, so that a wrong name in the catalogue cannot move the scale far.
    rows = np.column_stack([np.ones(len(scores)), np.clip(scores, -3, 3)])
    offset, slope = fit_logistic(rows, np.arange(len(scores)) < len(same), np.ones(len(scores)), [0, 1], FIRMNESS)
    return replace(calibration, slope=max(float(slope), 0.25), offset=float(offset), labelled_pairs=len(same))
