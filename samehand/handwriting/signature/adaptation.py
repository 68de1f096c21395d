"""Fitting a projection to an archive's pages, without labels.

What varies between pages that are probably in one hand is damped (within-class covariance normalisation; Hatch and
others, 2006), and so is what many hands share. The archive's strongest directions as such are not: they are its most
prolific writers. Pages are far fewer than dimensions, so the work is done on their Gram matrix.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH
from samehand.handwriting.signature.anchors import Anchors
from samehand.handwriting.signature.projection import Projection
from samehand.handwriting.vectors import cosines_of, quantise
from samehand.parallel import release_freed_memory

Matrix = NDArray[np.float32]

# A direction loses half its variance once this many pages differ along it from their probable hand...
WITHIN_RIDGE = 1.0
# ...or once this many hands share it.
SHARED_RIDGE = 3.0
# Each costs time on every page. Fewer forget the writers who were seen in two scripts.
MAX_DAMPED = 320
# Pages that score this under the starter model count as one hand, so that a clerk's thousand pages weigh as a few.
ALIKE = 0.4
# The starter's population counts as this many hands beside the archive's own.
STARTER_HANDS = 10

# In looking for probable hands: a page's mutual nearest neighbours,
PARTNERS = 3
# the strongest directions that are levelled, for each hand, so that a shared script does not choose them
# (past a half, the hands themselves are levelled away),
LEVELLED_SHARE = 0.4
# the fall in score over which a page's weight in another's pool falls e times,
POOL_WIDTH = 0.05
# and how far plain likeness counts against: the partners that teach most are those unlike at first sight.
PLAIN_PENALTY = 0.15
# A page's neighbours at these ranks show how near it is to everything (Conneau and others, 2018).
BACKGROUND = slice(4, 20)


def adapt_projection(pooled: NDArray[np.int8], starter: Projection, *, anchored: bool = True) -> Projection:
    count = len(pooled)
    blocks = [np.s_[start : start + 100] for start in range(0, count, 100)]
    lengths = np.concatenate([starter.coordinates(pooled[block])[1] for block in blocks])

    def make_basis() -> Matrix:
        """All that is fitted is a mix of the pages, scaled as their signatures are, and the starter's directions."""
        basis = np.empty((count + SHORT_LENGTH, pooled.shape[1]), np.float32)
        pages, basis[count:] = basis[:count], starter.directions
        for block in blocks:
            pages[block] = starter.centred(pooled[block]) / lengths[block, None]
        return basis

    gram = (basis := make_basis()) @ basis.T
    del basis  # it would be held at the peak of memory, and is quick to make again

    starter_damped = np.s_[count : count + len(starter.damping)]
    along = gram[:count, starter_damped]
    scores = gram[:count, :count] - along * (starter.damping * (2 - starter.damping)) @ along.T
    weights = (1 / (scores > ALIKE).sum(axis=1).clip(1)).astype(np.float32)
    centre = weights / (weights.sum() + STARTER_HANDS)
    centred = np.eye(count, dtype=np.float32) - np.outer(lengths.mean() / lengths, centre)

    # The covariance of what says nothing of the writer, beyond plain noise, in terms of the basis.
    within, shared = _differences(probable_hands(scores, weights.sum())), np.sqrt(weights)[:, None] * centred
    nuisance = np.zeros_like(gram)
    nuisance[:count, :count] = within.T @ within / WITHIN_RIDGE + shared.T @ shared / SHARED_RIDGE
    nuisance[starter_damped, starter_damped] = np.diag((1 - starter.damping) ** -2 - 1)
    variances, damped = _principal(_root(nuisance), gram, min(MAX_DAMPED, count + len(starter.damping) - 1))
    damping = 1 - np.sqrt((1 + variances[-1]) / (1 + variances))

    population = np.zeros_like(gram)
    population[:count, :count] = shared
    population[count:, count:] = np.diag(starter.spreads / lengths.mean() * STARTER_HANDS**0.5)
    population -= population @ gram @ damped.T * damping @ damped
    variances, principal = _principal(population, gram, SHORT_LENGTH)
    # Turned at random, which keeps every dot product: one hand's own direction would not fit in a byte.
    turned = np.linalg.qr(np.random.default_rng(0).normal(size=(SHORT_LENGTH,) * 2))[0].astype(np.float32) @ principal

    del gram, scores, centred, within, shared, nuisance, population
    release_freed_memory()
    basis = make_basis()
    rounded = np.vstack([quantise(mixes @ basis) for mixes in (damped, turned)])
    spreads = np.sqrt(variances / (weights.sum() + STARTER_HANDS))
    projection = Projection(starter.mean + lengths.mean() * centre @ basis[:count], rounded, spreads, damping)
    if not anchored:
        return projection
    del basis
    coordinates = [projection.coordinates(pooled[block])[0] for block in blocks]
    return replace(projection, anchors=Anchors.of(np.concatenate(coordinates)))


def probable_hands(scores: Matrix, hands: float) -> NDArray[np.bool_]:
    """(n, n): which pages are probably in one hand, from their signatures' scores. There are about `hands`."""
    plain = scores - scores.mean(axis=0) - scores.mean(axis=1)[:, None] + scores.mean()
    variances, axes = np.linalg.eigh(plain)
    level = variances[-1 - int(LEVELLED_SHARE * hands)]
    levelled = cosines_of(axes * variances.clip(0, level) @ axes.T)

    others = _without_self(levelled)
    best = others.max(axis=1)
    pools = np.exp((others - np.maximum(best[:, None], best)).clip(-30 * POOL_WIDTH) / POOL_WIDTH)
    np.fill_diagonal(pools, 1)
    pooled_levelled, pooled_plain = (cosines_of(pools @ each @ pools.T) for each in (levelled, cosines_of(plain)))
    likeness = pooled_levelled - PLAIN_PENALTY * pooled_plain

    background = -np.sort(-likeness, axis=1)[:, BACKGROUND].mean(axis=1)
    likeness = _without_self(likeness - (background[:, None] + background) / 2)
    near = likeness >= np.partition(likeness, -PARTNERS, axis=1)[:, -PARTNERS, None]
    return near & near.T


def _differences(partners: NDArray[np.bool_]) -> Matrix:
    """Mixes of the pages: each that has partners, less their mean."""
    counts = partners.sum(axis=1, keepdims=True)
    return (np.eye(len(partners)) - partners / counts.clip(1))[counts[:, 0] > 0].astype(np.float32)


def _principal(mixes: Matrix, gram: Matrix, count: int) -> tuple[Matrix, Matrix]:
    """The strongest directions of some mixes of the basis: their sums of squares, and themselves as unit mixes."""
    variances, axes = np.linalg.eigh(mixes @ gram @ mixes.T)
    variances, axes = variances[::-1][:count].clip(1e-6), axes[:, ::-1][:, :count]
    return variances, (axes / np.sqrt(variances)).T @ mixes


def _root(covariance: Matrix) -> Matrix:
    return np.linalg.cholesky(covariance + 1e-5 * np.eye(len(covariance))).T.astype(np.float32)


def _without_self(scores: Matrix) -> Matrix:
    return np.where(np.eye(len(scores), dtype=bool), -np.inf, scores)
