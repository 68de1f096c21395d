"""The fine detail of ink, from small patches of a scan: how blurred, shaken and mottled it is."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.contrast import Grey

# Blur is measured on patches, under these further blurs in pixels. Noise hides a wide blur from the finer pairs of
# them, and a coarser pair is believed once it finds more than its least.
PATCH, MAX_PATCHES = 15, 400
PROBES, LEAST_BELIEVED = np.array([0, 0.7, 1.2, 2]), np.array([0, 1.15, 1.7])
SHAKE_PROBES = (0.8, 1.6)
# In pixels: the Gaussian under which mottling is measured.
MOTTLE_SCALE = 1.2

Floats = NDArray[np.floating]


def patches_at(grey: Grey, where: NDArray[np.bool_]) -> Grey:
    """(n, PATCH²): round some of the places in `where`, which has every fourth pixel."""
    if min(grey.shape) < 4 * PATCH:
        return np.zeros((0, PATCH**2), np.uint8)
    patches = np.lib.stride_tricks.sliding_window_view(grey, (PATCH, PATCH))[1::4, 1::4]
    places = np.flatnonzero(where[2:, 2:][: patches.shape[0], : patches.shape[1]])
    return patches[np.divmod(places[:: 1 + len(places) // MAX_PATCHES], patches.shape[1])].reshape(-1, PATCH**2)


@cache
def _curvatures() -> NDArray[np.float32]:
    """(PATCH², 3): the mean of the Hessian's eigenvalues at the middle of a patch, and the parts of their spread."""
    y, x = (np.indices((PATCH, PATCH), np.float32).reshape(2, -1) - PATCH // 2) / MOTTLE_SCALE
    filters = np.exp(-(x * x + y * y) / 2) * np.array([x * x + y * y - 2, x * x - y * y, 2 * x * y])
    return np.asarray(filters.T - filters.mean(axis=1))


def mottling_of(on_strokes: Grey) -> float:
    """How much the ink's darkness curves along a stroke, as a share of how much it curves across it."""
    mean, *parts = (on_strokes @ _curvatures()).T
    mean, spread = abs(mean), np.hypot(*parts)
    return float(np.median(abs(mean - spread) / (mean + spread + 1e-3))) if len(mean) else 0.0


@cache
def _laplacians() -> NDArray[np.float32]:
    """(PATCH², 4): the Laplacian at the middle of a patch, after each of the further blurs."""
    point = np.pad(np.ones((1, 1), np.float32), PATCH)
    filters = [cv2.Laplacian(cv2.GaussianBlur(point, (0, 0), s) if s else point, -1) for s in PROBES]
    middle = np.s_[PATCH // 2 + 1 : -(PATCH // 2) - 1]
    return np.column_stack([(part := each[middle, middle].ravel()) - part.mean() for each in filters])


@cache
def _second_derivatives() -> NDArray[np.float32]:
    """(PATCH², 8): at the middle of a patch, in four directions under each of two Gaussians."""
    y, x = np.indices((PATCH, PATCH)).reshape(2, -1) - PATCH // 2
    sigma, angle = np.reshape(SHAKE_PROBES, (2, 1, 1)), np.arange(4)[:, None] * np.pi / 4
    along = (x * np.cos(angle) + y * np.sin(angle)) / sigma
    filters = (np.exp(-(x * x + y * y) / sigma**2 / 2) * (along**2 - 1) / sigma**4).reshape(8, -1)
    return np.asarray(filters.T - filters.mean(axis=1), np.float32)


def blur_of(inked: Grey, bare: Grey) -> float:
    """From how little of the ink's fine detail a further, known blur takes away. The paper's own detail is noise."""
    ink, noise = (_energies(patches, _laplacians()) for patches in (inked, bare))
    roots = np.sqrt((ink - noise).clip(1e-3))
    blurs = np.sqrt(_squared_blurs(roots[:-1], roots[1:], PROBES[:-1], PROBES[1:]))
    return float(blurs[(blurs >= LEAST_BELIEVED) & (roots[1:] ** 2 > noise[1:] / 2)].max(initial=0))


def shake_of(inked: Grey, bare: Grey) -> float:
    """How much more blur there is in the worst of four directions than in the best, or 0 if noise hides it."""
    ink, noise = (_energies(patches, _second_derivatives()).reshape(2, 4) for patches in (inked, bare))
    if (ink <= 4 * noise).any():
        return 0.0
    fine, coarse = np.sqrt(ink - noise)
    return float(np.ptp(_squared_blurs(fine, coarse, *SHAKE_PROBES)) ** 0.5)


def _energies(patches: Grey, filters: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(((patches @ filters) ** 2).sum(axis=0) / max(1, len(patches)))


def _squared_blurs(fine: Floats, coarse: Floats, less: Floats | float, more: Floats | float) -> Floats:
    """From the ink's amplitudes under less and more further blur. They fall about as the square of the whole blur."""
    ratios = (fine / coarse).clip(1.15)
    return np.asarray((more**2 - ratios * less**2) / (ratios - 1)).clip(0)
