import re
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from samehand.verification.cohort import NO_COHORT
from samehand.verification.reference import MIN_QUALITY, Measurements, shipped_reference
from samehand.verification.samples import Sample, pool_writings
from samehand.verification.verdicts import MAX_SUPPORT, MIN_GRAPHEMES, SAME, Finding, judge, threshold

shares, amounts = st.floats(0, 1), st.integers(MIN_GRAPHEMES, 5000)
qualities = st.tuples(shares, shares)
measurements = st.builds(
    Measurements, st.floats(-1, 1), st.floats(-0.3, 1), shares, st.tuples(amounts, amounts), qualities
)


@cache
def writing(writer, sheet, lines=8, blur=0):
    grey = generate_page(writer, sheet, lines=lines)
    outlines = trace_page(cv2.GaussianBlur(grey, (0, 0), blur) if blur else grey)
    return Sample(outlines, Model.starter().describe(outlines)).parts()[0]


@settings(derandomize=True, max_examples=300)
@given(measurements, shares, shares)
def test_more_alike_never_counts_against(pair, closer, more_shared):
    alike = replace(pair, correlation=pair.correlation + closer, information=pair.information - more_shared)
    assert shipped_reference().score(alike) >= shipped_reference().score(pair)


@settings(derandomize=True, max_examples=300)
@given(shares, st.tuples(amounts, amounts), qualities)
def test_samples_with_nothing_in_common_never_support_one_writer(relevance, graphemes, quality):
    assert shipped_reference().score(Measurements(0, 0.8, relevance, graphemes, quality)) < 0


def test_the_manual_gives_the_shipped_weights():
    manual = (Path(__file__).parents[2] / "docs" / "verdicts.md").read_text(encoding="utf-8").replace("−", "-")
    rows = [row.strip("| ").split(" | ") for row in re.findall(r"^\| [01] \| [01] \| [01] \|.*", manual, re.MULTILINE)]
    assert np.array(rows, float)[:, 3:] == pytest.approx(np.reshape(shipped_reference().weights, (8, -1)), abs=0.006)
    example = shipped_reference().score(Measurements(0.45, 0.2, 1, (450, 450), (1, 1), 0.14))
    assert f"= **{example:.1f}**" in manual


def test_the_ratio_is_capped_by_the_pairs_behind_it():
    high, low, plain = Finding("same", 50), Finding("different", -50), Finding("same", 2)
    assert (high.log10_lr, high.capped, low.capped, plain.capped) == (MAX_SUPPORT, True, True, False)
    assert 10**-low.log10_lr == pytest.approx(shipped_reference().same_pairs, rel=0.01)


def test_rivals_raise_the_threshold_and_leave_the_ratio():
    alone, picked = (judge(NO_COHORT, writing(1, 1), writing(1, 2), rivals=n) for n in (1, 10**40))
    assert (alone.verdict, picked.verdict, picked.doubtful) == ("same", "inconclusive", True)
    assert picked.score == alone.score >= SAME


def test_joining_two_hands_needs_more_than_joining_two_pages():
    assert [threshold(5, samples) for samples in (1, 8, 300)] == pytest.approx([2, 2.9, 2.9], abs=0.01)
    assert threshold(10**4, 8) == threshold(10**4) == 4 > threshold(1, 8) == SAME


def test_a_pair_with_no_cohort_needs_more():
    alone, among_others = (Measurements(0.4, 0.2, relevance, (450, 450), (1, 1)) for relevance in (0, 0.5))
    assert (threshold(1, measured=alone), threshold(1, measured=among_others)) == (2, SAME)


def test_the_published_test_allows_for_rivals_too():
    verdicts = [judge(NO_COHORT, writing(1, 1), writing(1, 2), rivals=n, method="paper").verdict for n in (1, 10**40)]
    assert verdicts == ["same", "inconclusive"]


def test_a_poor_scan_never_passes_for_another_writer():
    assert judge(NO_COHORT, writing(1, 1), writing(2, 1)).verdict == "different"
    soft = replace(writing(2, 1), quality=MIN_QUALITY + 0.1, flaw="out of focus")
    for scan in soft, replace(soft, quality=MIN_QUALITY / 2):
        finding = judge(NO_COHORT, writing(1, 1), scan)
        assert finding.verdict == "inconclusive" and "out of focus" in finding.reason and finding.log10_lr > -1


def test_blur_does_not_make_two_writers_one():
    soft = [writing(writer, 1, 3, blur=2.2) for writer in range(1, 9)]
    assert all(each.flaw for each in soft)
    assert "same" not in {judge(NO_COHORT, a, b).verdict for a, b in combinations(soft, 2)}


def test_more_pages_are_more_evidence_in_any_order():
    lines = [writing(3, sheet, 1) for sheet in range(2, 8)]
    one, forth, back = (
        judge(NO_COHORT, writing(3, 1), pool_writings(each)) for each in (lines[:1], lines, lines[::-1])
    )
    assert one.score < forth.score == pytest.approx(back.score, abs=0.01)
