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
# In pixels: the Gaussians under which mottling and shake are measured.
MOTTLE_SCALE, SHAKE_SCALE = 1.2, 1.0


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
def _derivatives() -> NDArray[np.float32]:
    """(PATCH², 8): the first and the second at the middle of a patch, in four directions."""
    y, x = (np.indices((PATCH, PATCH)).reshape(2, -1) - PATCH // 2) / SHAKE_SCALE
    angles = np.arange(4)[:, None] * np.pi / 4
    along = x * np.cos(angles) + y * np.sin(angles)
    filters = np.exp(-(x * x + y * y) / 2) * np.vstack([along, along**2 - 1])
    return np.asarray(filters.T - filters.mean(axis=1), np.float32)


def blur_of(inked: Grey, bare: Grey) -> float:
    """From how little of the ink's fine detail a further, known blur takes away. The paper's own detail is noise."""
    ink, noise = (_energies(patches, _laplacians()) for patches in (inked, bare))
    roots = np.sqrt((ink - noise).clip(1e-3))
    ratios = (roots[:-1] / roots[1:]).clip(1.15)  # the roots fall about as the square of the whole blur
    blurs = np.sqrt(((PROBES[1:] ** 2 - ratios * PROBES[:-1] ** 2) / (ratios - 1)).clip(0))
    return float(blurs[(blurs >= LEAST_BELIEVED) & (roots[1:] ** 2 > noise[1:] / 2)].max(initial=0))


def shake_of(inked: Grey, bare: Grey) -> float:
    """The log ratio of the edges' sharpness in the best of four directions and the worst, or 0 if noise hides it."""
    ink, noise = (_energies(patches, _derivatives()).reshape(2, 4) for patches in (inked, bare))
    if (ink <= 2 * noise).any():
        return 0.0
    slopes, curves = np.log(ink - noise)
    return float(np.ptp(curves - slopes))


def _energies(patches: Grey, filters: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(((patches @ filters) ** 2).sum(axis=0) / max(1, len(patches)))
