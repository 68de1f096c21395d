"""Each measurement against a plain, slow way to the same number."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy.stats import entropy

from samehand.verification.cohort import RIDGE, Cohort
from samehand.verification.information import JointClusters, mutual_information
from samehand.verification.published import ratio_of_normals
from samehand.verification.scales import Tail, fit_logistic


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def shapes(rng, kinds, count):
    return unit(np.eye(64)[rng.choice(kinds, count)] + rng.normal(0, 0.01, (count, 64)))


def test_information_is_the_entropy_of_clusters_less_that_given_the_page():
    rng = np.random.default_rng(0)
    a, b = shapes(rng, range(12), 90), shapes(rng, range(6, 20), 40)
    found = mutual_information(a, b)
    of_a, of_b = (np.bincount(each.argmax(axis=1), minlength=20) for each in (a, b))
    expected = entropy(of_a + of_b, base=2) - (90 * entropy(of_a, base=2) + 40 * entropy(of_b, base=2)) / 130
    assert found.bits == pytest.approx(expected)
    assert found.adjusted == mutual_information(b, a).adjusted


def test_information_by_chance_is_the_mean_over_random_deals():
    rng = np.random.default_rng(1)
    clusters = np.unique(rng.geometric(0.15, 70), return_inverse=True)[1]

    def deal():
        sides = np.split(rng.permutation(clusters), [15])
        return JointClusters(*sides, np.column_stack([np.bincount(s, minlength=clusters.max() + 1) for s in sides]))

    assert deal().bits_by_chance().sum() == pytest.approx(np.mean([deal().bits().sum() for _ in range(3000)]), rel=0.02)


@pytest.mark.parametrize("count", [40, 400])
def test_adjusted_information_runs_from_0_to_1_however_much_writing(count):
    rng = np.random.default_rng(2)
    same = [mutual_information(shapes(rng, 40, count), shapes(rng, 40, 400)).adjusted for _ in range(10)]
    assert np.mean(same) == pytest.approx(0, abs=0.03)
    assert mutual_information(shapes(rng, 20, count), shapes(rng, range(20, 40), 400)).adjusted == pytest.approx(1)


def test_the_published_decision_turns_once_where_the_normals_cross():
    same, different = NormalDist(0.05, 0.07), NormalDist(0.6, 0.2)
    values = np.linspace(-0.5, 1, 301)
    ratios = np.array([ratio_of_normals(value, same, different) for value in values])
    assert (np.diff(ratios) <= 0).all()
    assert [ratio > 0 for ratio in ratios[100:]] == [same.pdf(value) > different.pdf(value) for value in values[100:]]


def test_standing_equals_a_regression_without_the_pairs_own_hands():
    rng = np.random.default_rng(3)
    script = rng.normal(size=500)
    members = unit(script + rng.normal(size=(30, 500)))
    a, b = unit(members[4] + rng.normal(0, 0.04, 500)), unit(members[9] + members[4] / 2 + rng.normal(0, 0.04, 500))
    cohort = Cohort.of(members)
    placed = cohort.place(a), cohort.place(b)
    assert [each.left_out.tolist() for each in placed] == [[4], [9]]
    others = np.delete(members, [4, 9], axis=0)
    metric = np.linalg.inv(others.T @ others + RIDGE * np.eye(500))
    correlation = a @ metric @ b / np.sqrt((a @ metric @ a) * (b @ metric @ b))
    assert cohort.standing(*placed) * np.sqrt(placed[0].spread * placed[1].spread) == pytest.approx(correlation, 0.02)
    assert cohort.standing(*placed) == cohort.standing(*placed[::-1])


def test_a_shared_script_gives_two_hands_no_standing():
    rng = np.random.default_rng(4)
    pages = unit(2 * rng.normal(size=2000) + rng.normal(size=(160, 2000)))
    cohort = Cohort.of(pages[:60])
    standings = [cohort.standing(cohort.place(a), cohort.place(b)) for a, b in pages[60:].reshape(-1, 2, 2000)]
    assert pages[60] @ pages[61] > 0.7
    assert abs(np.mean(standings)) < 1 and max(standings) < 3.5


def test_a_fitted_tail_foretells_scores_far_beyond_those_seen():
    scores = np.sort(np.random.default_rng(5).exponential(0.5, 20_000))
    assert Tail.fit(scores[-1000:], pairs=len(scores)).passed_by(1e-8) == pytest.approx(-0.5 * np.log(1e-8), rel=0.1)


def test_logistic_fit_recovers_the_log10_ratio_of_two_normals():
    same = np.arange(20_000) < 10_000
    values = np.random.default_rng(6).normal(np.where(same, 1, -1))
    fitted = fit_logistic(np.column_stack([np.ones(len(same)), values]), same, np.ones(len(same)), [0, 0], 0.01)
    assert fitted == pytest.approx([0, 2 / np.log(10)], abs=0.04)
