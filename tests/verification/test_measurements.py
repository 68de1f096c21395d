"""Each measurement against a plain, slow way to the same number."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy.stats import entropy

from samehand.handwriting.graphemes.clusters import sequential_clusters
from samehand.verification.cohort import LOOKALIKES, MAX_LOOKALIKE, RIDGE, Cohort, partial_correlations
from samehand.verification.information import JOINING, JointClusters, _bits_by_chance, mutual_information, whitened
from samehand.verification.published import ratio_of_normals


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


def test_joint_clusters_are_sequential_clusters():
    rng = np.random.default_rng(5)
    a, b = (unit(rng.normal(size=(count, 10)) @ rng.normal(size=(10, 64))) for count in (300, 120))
    a, b = sorted((a, b), key=np.ndarray.tobytes)
    (joint,), order = mutual_information(a, b, orders=1).clusterings, np.random.default_rng(0).permutation(420)
    expected = sequential_clusters(whitened(np.concatenate([a, b]))[order], JOINING["graphemes"])
    assert 10 < expected.max() < 300 and np.array_equal(np.concatenate([joint.a, joint.b])[order], expected)


def test_information_by_chance_is_the_mean_over_random_deals():
    rng = np.random.default_rng(1)
    clusters = np.unique(rng.geometric(0.15, 70), return_inverse=True)[1]

    def deal():
        sides = np.split(rng.permutation(clusters), [15])
        return JointClusters(*sides, np.column_stack([np.bincount(s, minlength=clusters.max() + 1) for s in sides]))

    by_chance = _bits_by_chance(np.bincount(clusters), 15, 55).sum()
    assert by_chance == pytest.approx(np.mean([deal().bits().sum() for _ in range(3000)]), rel=0.02)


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


def test_correlation_equals_a_regression_without_the_pairs_own_hands():
    rng = np.random.default_rng(3)
    script = rng.normal(size=500)
    members = unit(script + rng.normal(size=(30, 500)))
    a, b = unit(members[4] + rng.normal(0, 0.04, 500)), unit(members[9] + members[4] / 2 + rng.normal(0, 0.04, 500))
    cohort = Cohort.of(members)
    placed = cohort.regress(a), cohort.regress(b)
    others = np.delete(members, [4, 9], axis=0)
    metric = np.linalg.inv(others.T @ others + RIDGE * np.eye(500))
    correlation = a @ metric @ b / np.sqrt((a @ metric @ a) * (b @ metric @ b))
    assert cohort.correlation(*placed) == pytest.approx(correlation, 0.02)
    assert cohort.correlation(*placed) == pytest.approx(cohort.correlation(*placed[::-1]))
    rivals = [cohort.correlation(placed[0], cohort.regress(member)) for member in np.delete(members, 4, axis=0)]
    assert placed[0].lookalikes == pytest.approx(np.sort(rivals)[-LOOKALIKES:].clip(0, MAX_LOOKALIKE).mean(), abs=0.005)
    own = cohort.regress(members[4]), cohort.regress(members[9])
    assert partial_correlations(cohort.inverse)[4, 9] == pytest.approx(cohort.correlation(*own), abs=0.005)


def test_a_shared_script_is_no_likeness_and_a_strange_one_makes_the_cohort_irrelevant():
    rng = np.random.default_rng(4)
    pages, strange = (unit(2 * rng.normal(size=2000) + rng.normal(size=(count, 2000))) for count in (220, 2))
    cohort = Cohort.of(pages[:120])
    pairs = [(cohort.regress(a), cohort.regress(b)) for a, b in pages[120:].reshape(-1, 2, 2000)]
    assert pages[120] @ pages[121] > 0.7 and max(abs(cohort.correlation(*pair)) for pair in pairs) < 0.1
    assert (cohort.compare(*pairs[0])[1], cohort.compare(*map(cohort.regress, strange))[1]) == (1, 0)
