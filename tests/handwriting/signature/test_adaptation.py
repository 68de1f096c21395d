"""Made-up signatures: a hand, a script that many hands share, a pen that changes within a hand, and noise."""

import numpy as np
import pytest

from samehand.handwriting.model import Model
from samehand.handwriting.signature.adaptation import adapt_projection
from samehand.handwriting.vectors import quantise, unit


def made_up(pages_by_hand, seed, script=0.8):
    rng, width = np.random.default_rng(seed), len(Model.starter().projection.mean)
    hands = np.repeat(np.arange(len(pages_by_hand)), pages_by_hand)

    def directions(count):
        return unit(rng.normal(size=(count, width)).astype(np.float32))

    rows = 0.7 * directions(len(pages_by_hand))[hands] + directions(len(hands))
    rows += script * directions(2)[rng.integers(2, size=len(hands))]
    rows += rng.normal(0, 0.25, (len(hands), 6)).astype(np.float32) @ directions(6)
    return quantise(rows), hands


def mean_average_precision(projection, pooled, hands):
    signatures = projection.signatures(pooled)
    order = np.argsort(-(signatures @ signatures.T))[:, 1:]
    right = (hands[order] == hands[:, None])[np.bincount(hands)[hands] > 1]
    return ((right.cumsum(axis=1) / np.arange(1, len(hands)) * right).sum(axis=1) / right.sum(axis=1)).mean()


@pytest.mark.parametrize("pages_by_hand", [[30] * 5, [4] * 40, [80, 40] + [1] * 60], ids=["few", "many", "lopsided"])
def test_adaptation_takes_out_scripts_and_pens_and_keeps_the_hands(pages_by_hand):
    pooled, hands = made_up(pages_by_hand, seed=0)
    starter = Model.starter().projection
    before, after = (
        mean_average_precision(each, pooled, hands) for each in (starter, adapt_projection(pooled, starter))
    )
    assert after > before + 0.05


def test_the_order_of_the_pages_does_not_matter():
    pooled, _ = made_up([4] * 10, seed=1)
    forth, back = (
        adapt_projection(each, Model.starter().projection).signatures(pooled) for each in (pooled, pooled[::-1])
    )
    assert forth @ forth.T == pytest.approx(back @ back.T, abs=0.01)
