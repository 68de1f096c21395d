"""Verdicts where the cohort is a thin sample of the archive."""

from dataclasses import replace

import numpy as np
import pytest

from samehand.handwriting.vectors import unit
from samehand.store.filters import INDEXED
from samehand.verification import census
from samehand.verification.calibration import load_cohort
from samehand.verification.cohort import ALWAYS_RIVALS, Cohort
from samehand.verification.information import Information
from samehand.verification.samples import Writing
from samehand.verification.verdicts import judge

WIDTH = 3000


def hands_of(scripts, seed):
    """A hand for each script number. Hands of one script have a cosine of 0.3."""
    shared = np.stack([np.random.default_rng(script).normal(size=WIDTH) for script in scripts])
    own = np.random.default_rng([seed, 1]).normal(size=shared.shape)
    return unit((0.3**0.5 * shared + 0.7**0.5 * own).astype(np.float32))


def pair(cohort, script):
    return [cohort.regress(hand) for hand in hands_of([script] * 2, seed=9)]


@pytest.fixture(scope="module")
def thin():
    """Script 0 is common, 1 is a fiftieth, and 2 has one member."""
    cohort = Cohort.of(hands_of([0] * 195 + [1] * 4 + [2], seed=0), variety=0.8)
    return replace(cohort, pages=100_000, hands=20_000)


def test_only_hands_of_its_kind_are_a_pairs_rivals(thin):
    def rivals(pages, script):
        return thin.rivals_among(thin.hands_among(pages), *pair(thin, script))

    assert [rivals(100_000, script) for script in range(4)] == pytest.approx([20_000, 6000, 1000, 1000], rel=0.1)
    assert rivals(102_000, 0) == 21_600 and rivals(102_000, 3) == pytest.approx(1600, rel=0.05)
    # A filter may have chosen just those hands, so it thins them no further.
    assert rivals(10_000, 1) == rivals(100_000, 1) and rivals(2000, 1) == 1600 and rivals(100, 3) == 80


def test_one_stranger_does_not_make_a_rare_script_known(thin):
    assert thin.compare(*pair(thin, 2)) == (pytest.approx(0.3, abs=0.05), 0)
    assert thin.compare(*pair(thin, 0)) == (pytest.approx(0, abs=0.06), 1)


def test_pooled_strangers_of_a_rare_script_are_not_joined(thin):
    def verdict(shared):
        a, b = (
            Writing(range(450), unit(hands_of([2] * 8, seed).sum(axis=0)), 1500, 0.5, 1.0, None, samples=8)
            for seed in (5, 6)
        )
        information = Information(bits=shared, by_chance=0.0, most=1.0, clusterings=[])
        return [judge(each, a, b, rivals=1000, information=information) for each in (thin, replace(thin, hands=200))]

    in_large, in_small = verdict(0.3)
    assert (in_large.verdict, in_small.verdict) == ("inconclusive", "same")
    assert verdict(0.02)[0].verdict == "same"


def test_hands_are_counted_from_their_own_pages(archive):
    store, sample = archive.store, archive.store.find((INDEXED,), limit=36)[::4]
    cohort = replace(load_cohort(store), variety=1.0)
    assert census.count_hands(store, archive.model, cohort, sample, ALWAYS_RIVALS) == ALWAYS_RIVALS
    assert 3000 <= census.count_hands(store, archive.model, cohort, sample, 9000) < 4500  # three pages each
