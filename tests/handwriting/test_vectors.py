import numpy as np
import pytest

from samehand.handwriting.vectors import integer_dot, nearest


def numbers(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(("count", "depth", "columns"), [(0, 5, 3), (1, 1, 1), (7, 7, 31), (700, 64, 2048)])
def test_nearest_centre_is_found_in_every_block_of_rows(count, depth, columns):
    rows, centres, bias = numbers(count, depth), numbers(columns, 2 * depth)[:, ::2], numbers(columns)
    expected = rows.astype(float) @ centres.T + bias
    found, scores = nearest(rows, centres, bias)
    assert found.tolist() == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose(scores, expected.max(axis=1), atol=1e-4)


def test_first_of_equal_centres_wins():
    centres = np.eye(9, 64, dtype=np.float32)
    assert nearest(centres, np.vstack([centres, centres]))[0].tolist() == list(range(9))


def test_without_centres_nothing_is_near():
    assert nearest(numbers(2, 5), numbers(0, 5))[1].tolist() == [-np.inf] * 2


def test_bytes_are_multiplied_without_overflow():
    row = np.full(256, -127, np.int8)
    assert integer_dot(row, row) == 256 * 127**2
