"""The quick ways to a score agree with the plain one."""

from types import SimpleNamespace

import numpy as np
import pytest

from samehand.handwriting.model import Model
from samehand.handwriting.vectors import along_rows, quantise, unit


@pytest.mark.parametrize("seed", range(3))
def test_scores_from_stored_lengths_are_the_products_of_signatures(seed):
    random, projection = np.random.default_rng(seed), Model.starter().projection
    hands = random.normal(size=(6, 40)) @ projection.directions[:40] / 6
    pooled = quantise((hands + random.normal(size=hands.shape) / 120).astype(np.float32))
    pages = [SimpleNamespace(pooled=rows, lengths=projection.shortened(rows)[1]) for rows in np.split(pooled, [1, 4])]
    signatures = projection.signatures(pooled)
    assert projection.scores(signatures[:2], pages) == pytest.approx(signatures[:2] @ signatures.T, abs=1e-4)


def test_largest_products_do_not_overflow():
    rows = np.full((1, len(Model.starter().projection.mean)), -127, np.int8)
    assert along_rows(rows, unit(rows.astype(np.float32))[0]) == pytest.approx([1], abs=1e-4)
