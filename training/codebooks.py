"""Fitting the parts of the starter model that need no gradient: codebook, scales, styles and projection."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH
from samehand.handwriting.fitting import learn_vocabularies
from samehand.handwriting.model import Model
from samehand.handwriting.signature.encoder import Encoder, nearest_centres, residuals
from samehand.handwriting.signature.neighbourhoods import FRAGMENT_LENGTH, PATCH_LENGTH, evenly, neighbourhoods
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import smooth_paths
from samehand.handwriting.signature.projection import Projection
from samehand.handwriting.vectors import quantise, unit
from training.corpus import REAL_SETS, Sheet

FEATURES, CENTRES, STYLES = 48, 160, 32
# Styles are fitted on passages of this many points.
PASSAGE_POINTS = 400
# The narrow patch says most about a hand.
EMPHASIS = np.repeat([0.5, 1, 0.6], [FRAGMENT_LENGTH, PATCH_LENGTH, PATCH_LENGTH])
# 0.5 would whiten the plain features fully, noise included.
WHITENING = 0.3
LEARNT_WEIGHT = 1.15
# The strongest directions are levelled down to the next: they say more of the script than of the hand.
DAMPED = 96


def fit_model(sheets: Sequence[Sheet], network: Network, cells: NDArray[np.float32]) -> Model:
    """`sheets` hold only their handwriting. Rescans take part, so that what scanners change is damped too."""
    sheets = [sheet for sheet in sheets if min(scan.amount for scan in sheet.scans[:2]) > PASSAGE_POINTS]
    pages = [sheet.scans[0] for sheet in sheets]
    scans = [smooth_paths(scan) for sheet in sheets for scan in sheet.scans[:2]]
    samples = [150 if sheet.kind in REAL_SETS else 25 for sheet in sheets]
    found = np.concatenate(
        [neighbourhoods(paths, evenly(paths, n)) for paths, n in zip(scans[::2], samples, strict=True)]
    )
    reduction = _reduction(found)
    plain_styles = np.eye(sum(cells.shape) + FEATURES, dtype=np.float32)
    nothing = np.zeros(0, np.float32)
    encoder = Encoder(network, cells, reduction, _k_means(unit(reduction(found))), nothing, nothing, plain_styles)

    halves, passages = [], []
    for paths in scans:
        halves.append(encoder.halves(reading := encoder.read(paths)))
        styles = encoder.styles(reading)
        passages.append(
            styles[: len(styles) // PASSAGE_POINTS * PASSAGE_POINTS]
            .reshape(-1, PASSAGE_POINTS, len(plain_styles))
            .mean(axis=1)
        )
    mean = np.mean(halves, axis=0)
    centred = np.array(halves) - mean
    learnt, plain = (np.linalg.norm(half, axis=1).mean() for half in np.split(centred, [cells.size], axis=1))
    gains = np.where(np.arange(len(mean)) < cells.size, LEARNT_WEIGHT / learnt, 1 / plain).astype(np.float32)
    encoder = replace(encoder, mean=mean, gains=gains, style=_discriminants(passages))
    projection = _projection(unit(centred * gains))
    return Model.of(learn_vocabularies(pages, len(pages)), encoder, projection)


def _projection(pooled: NDArray[np.float32]) -> Projection:
    """The population's principal directions. There must be SHORT_LENGTH rows or more."""
    mean = pooled.mean(axis=0)
    rows = (pooled - mean) / np.float32(len(pooled) ** 0.5)
    variances, mixes = np.linalg.eigh(rows @ rows.T)
    spreads = np.sqrt(variances[::-1][:SHORT_LENGTH].clip(1e-12))
    directions = np.ascontiguousarray(mixes[:, ::-1][:, :SHORT_LENGTH].T) @ rows
    return Projection(mean, quantise(directions), spreads, 1 - spreads[DAMPED] / spreads[:DAMPED])


def _reduction(found: NDArray[np.float32]) -> Network:
    variances, axes = np.linalg.eigh(np.cov((found * EMPHASIS).T))
    basis = EMPHASIS[:, None] * axes[:, -FEATURES:] * variances[-FEATURES:] ** -WHITENING
    return Network([np.vstack([basis, -found.mean(axis=0) @ basis]).astype(np.float32)])


def _k_means(features: NDArray[np.float32]) -> NDArray[np.float32]:
    centres = features[np.random.default_rng(0).choice(len(features), CENTRES, replace=False)]
    for _ in range(15):
        nearest = nearest_centres(features, centres)
        centres += residuals(features, nearest, centres) / np.bincount(nearest, minlength=CENTRES).clip(1)[:, None]
    return centres


def _discriminants(pages: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    """The directions in which pages differ most, for the variation between the passages of one."""
    within = np.cov(np.concatenate([passages - passages.mean(axis=0) for passages in pages]).T)
    between = np.cov(np.array([passages.mean(axis=0) for passages in pages]).T)
    ridge = np.diag(0.02 * within.diagonal() + 1e-7)
    return scipy.linalg.eigh(between, within + ridge)[1][:, -STYLES:].astype(np.float32)
