import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from samehand.handwriting.products import HEIGHT, WIDTH, affine, nearest

# Rows, depth and columns, on either side of a whole tile.
SHAPES = [(0, 5, 3), (1, 1, 1), (HEIGHT, 64, WIDTH), (HEIGHT + 1, 7, WIDTH - 1), (101, 272, 2 * WIDTH + 1)]


def numbers(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(("count", "depth", "columns"), SHAPES)
@pytest.mark.parametrize("least", [-np.inf, 0])
def test_layer_is_that_of_numpy(count, depth, columns, least):
    rows, layer = numbers(count, depth), numbers(depth + 1, columns)
    expected = np.maximum(rows.astype(float) @ layer[:-1] + layer[-1], least)
    np.testing.assert_allclose(affine(rows, layer, least=least), expected, atol=1e-4)


@pytest.mark.parametrize(("count", "depth", "columns"), SHAPES)
def test_nearest_centre_is_that_of_numpy(count, depth, columns):
    rows, centres, handicaps = numbers(count, depth), numbers(columns, 2 * depth)[:, ::2], numbers(columns)
    expected = rows.astype(float) @ centres.T - handicaps
    found, scores = nearest(rows, centres, handicaps)
    assert found.tolist() == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose(scores, expected.max(axis=1), atol=1e-4)


def test_first_of_equal_centres_wins():
    centres = numbers(9, 64)
    assert nearest(centres, np.vstack([centres, centres]))[0].tolist() == list(range(9))


def test_arrays_that_do_not_fit_together_are_refused():
    with pytest.raises(ValueError, match="depth"):
        affine(numbers(3, 5), numbers(5, 2))
    with pytest.raises(ValueError, match="depth"):
        nearest(numbers(3, 5), numbers(2, 4))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_processor_with_narrow_registers_gives_the_same_products(tmp_path):
    narrow = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "numpy"]
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
