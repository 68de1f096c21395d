import numpy as np
import pytest

from samehand.handwriting.graphemes.clusters import (
    Vocabulary,
    invariant_clusters,
    learn_vocabulary,
    sequential_clusters,
)


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def one_at_a_time(shapes, joining):
    centres, clusters = [], []
    for shape in shapes:
        correlations = [centre @ shape for centre in centres]
        if correlations and max(correlations) > joining:
            clusters.append(int(np.argmax(correlations)))
        else:
            clusters.append(len(centres))
            centres.append(shape)
    return clusters


@pytest.mark.parametrize("joining", [0.3, 0.8])
def test_clustering_in_blocks_equals_the_published_loop(joining):
    shapes = unit(np.random.default_rng(1).normal(size=(700, 6)))
    assert sequential_clusters(shapes, joining).tolist() == one_at_a_time(shapes, joining)


def test_only_shapes_that_always_stay_together_share_a_cluster():
    angles = np.radians([0, 1, 30, 60, 61])  # the middle one joins whichever end comes first
    shapes = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    found = [invariant_clusters(shapes, np.cos(np.radians(35)), seed=seed) for seed in range(30)]
    assert all(clusters[0] == clusters[1] and clusters[3] == clusters[4] for clusters in found)
    assert any(len(set(clusters)) == 3 for clusters in found)


def test_a_vocabulary_finds_the_shapes_and_survives_saving():
    rng = np.random.default_rng(2)
    kinds = rng.choice(5, 900, p=[0.5, 0.2, 0.1, 0.1, 0.1])
    shapes = unit(np.eye(64)[kinds] + rng.normal(0, 0.02, (900, 64)))
    vocabulary = learn_vocabulary(shapes, "graphemes")
    tokens = vocabulary.assign(shapes)
    assert vocabulary.size == len(set(zip(kinds, tokens, strict=True))) == 5
    assert set(tokens[kinds == 0]) == {0}
    assert np.array_equal(Vocabulary.from_arrays(vocabulary.arrays()).centres, vocabulary.centres)
    assert np.array_equal(learn_vocabulary(shapes, "graphemes").centres, vocabulary.centres)


def test_no_shapes_give_a_vocabulary_that_can_still_be_used():
    vocabulary = learn_vocabulary(np.zeros((0, 64), np.float32), "trigrams")
    assert vocabulary.assign(np.ones((2, 64), np.float32)).tolist() == [0, 0]
