"""Measuring a scan's contrast, noise and blur on a sample of it, and undoing them where they are bad."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.borders import trace_ink
from samehand.handwriting.ink.contrast import Grey, darkness, find_ink, quantiles, square
from samehand.handwriting.ink.measures import writing_size
from samehand.handwriting.outlines import LONGEST_SIDE

# The sample is upright strips that hold about this many pixels.
SAMPLE_PIXELS = 6e5
STRIP = 128
# In grey levels. Fainter ink is deepened to this, but by no more than MAX_GAIN, or bare paper would show its fibres.
USUAL_DEPTH = 110
MAX_GAIN = 4.0
# Grain above this share of the ink's depth is smoothed, with the least of these Gaussians (in pixels) that does it.
NOISY = 0.13
SMOOTHINGS = (0.7, 1.1, 1.6, 2.4)
# Ink may be grainy if it has this many pinholes for each writing size of outline, or is this mottled under a Gaussian
# of this many pixels.
PITTED = 0.2
MOTTLED, MOTTLE_SCALE = 0.21, 1.2
# It is if it has this many pinholes, or smoothing raises its size by this logarithm and past this many pixels; and if
# this many times the smoothing then adds only this share of the growth.
RIDDLED, GROWTH, MIN_MENDED_SIZE = 0.5, 0.14, 16
FURTHER, SETTLED = 1.6, 0.7
# It is smoothed by this much of a writing size, or this many pixels.
MENDING, MIN_MENDING = 0.04, 1.5
# Sharpening grows from none to full between these blurs: in pixels, and in writing sizes. Both must be passed.
BLURRED = (0.84, 0.95)
BLURRED_FOR_SIZE = (0.025, 0.04)
FULL_SHARPENING = 3.0
SMOOTHED_SHARPENING = 0.5
# Of the blur: the smoothing that keeps the finest noise from growing with the strokes.
PRESMOOTHING = 0.5
# Blur is measured on patches, under these further blurs in pixels. Noise hides a wide blur from the finer pairs of
# them, and a coarser pair is believed once it finds more than its least.
PATCH, MAX_PATCHES = 15, 600
PROBES, LEAST_BELIEVED = np.array([0, 0.7, 1.2, 2]), np.array([0, 1.15, 1.7])
SHAKE_PROBES = (0.8, 1.6)

Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Condition:
    size: float  # of the writing, in pixels: a first estimate
    depth: float  # of the darkest ink, in grey levels
    noise: float  # the paper's grain, as a share of the depth
    blur: float  # in pixels: roughly the standard deviation of a Gaussian. A crisp scan has 0.6.
    shake: float  # in pixels: the further blur in its worst direction
    grain: float  # in the ink: the logarithm of the factor by which it made the writing look smaller, or 0
    smoothing: float  # in pixels: what takes the noise away


def condition_of(grey: Grey) -> Condition:
    step, width = STRIP * max(1, round(grey.size / SAMPLE_PIXELS)), grey.shape[1]
    strips = [grey[:LONGEST_SIDE, left : left + STRIP] for left in range(min(step, width) // 3, width, step)]
    sample = np.hstack(strips)[:, :LONGEST_SIDE]
    dark, peaks, grain, depth = _levels(sample)
    noise, smoothing, smooth = grain / depth, 0.0, sample
    for sigma in SMOOTHINGS:
        if grain / depth <= NOISY:
            break
        smoother = _levels(blurred := cv2.GaussianBlur(sample, (0, 0), sigma))
        if smoother[2] > 0.85 * grain:  # not noise, then, but crowded marks
            break
        (dark, peaks, grain, depth), smoothing, smooth = smoother, sigma, blurred
    inked, bare = (_patches(smooth, where) for where in (peaks > depth / 2, peaks <= max(1.5 * grain, 2)))
    blur = max(0.0, _blur(inked, bare) ** 2 - smoothing**2) ** 0.5
    size, pits = _size_and_pits(dark, depth)
    condition = Condition(size, depth, noise, blur, _shake(inked, bare), 0.0, smoothing)
    if pits > PITTED or _mottling(_patches(smooth, (peaks > depth / 3) & (dark[::4, ::4] > peaks // 2))) > MOTTLED:
        # Grainy strokes fall to pieces and look like small writing. Smoothing mends them, and the size then settles.
        # Writing that is really small runs together, and goes on growing.
        mended, mended_depth = _smoothed(sample, np.hypot(smoothing, _mending(size)))
        if mended > MIN_MENDED_SIZE and ((growth := np.log(mended / size)) > GROWTH or pits > RIDDLED):
            further = _smoothed(sample, np.hypot(smoothing, FURTHER * _mending(size)))[0]
            if np.log(further / mended) < SETTLED * max(GROWTH, growth):
                return replace(condition, size=mended, depth=mended_depth, grain=float(max(GROWTH, growth)))
    return condition


def _mending(size: float) -> float:
    return max(MIN_MENDING, MENDING * size)


def _smoothed(sample: Grey, sigma: float) -> tuple[float, float]:
    """The size and the depth."""
    dark, _, _, depth = _levels(cv2.GaussianBlur(sample, (0, 0), sigma))
    return _size_and_pits(dark, depth)[0], depth


def _patches(grey: Grey, where: NDArray[np.bool_]) -> Grey:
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


def _mottling(on_strokes: Grey) -> float:
    """How much the ink's darkness curves along a stroke, as a share of how much it curves across it."""
    mean, *parts = (on_strokes @ _curvatures()).T
    mean, spread = abs(mean), np.hypot(*parts)
    return float(np.median(abs(mean - spread) / (mean + spread + 1e-3))) if len(mean) else 0.0


def _levels(grey: Grey) -> tuple[Grey, Grey, float, float]:
    """The darkness, its local peaks at every fourth pixel, and those of bare paper and of the darkest ink."""
    dark = darkness(grey)
    peaks = cv2.dilate(dark, square(5))[::4, ::4]
    grain, depth = quantiles(peaks, 0.3, 0.999)
    return dark, peaks, grain, max(1.0, depth)


def _gain(depth: float) -> float:
    return min(MAX_GAIN, max(1.0, USUAL_DEPTH / depth))


def _size_and_pits(dark: Grey, depth: float) -> tuple[float, float]:
    points, starts, holes = trace_ink(find_ink(cv2.convertScaleAbs(dark, alpha=_gain(depth))))
    size = writing_size(points, starts)
    return size, float(
        (holes & (np.diff(starts) <= np.clip(size / 2, 8, 20))).sum() * min(size, 40) / max(1, len(points))
    )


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


def _blur(inked: Grey, bare: Grey) -> float:
    """From how little of the ink's fine detail a further, known blur takes away. The paper's own detail is noise."""
    ink, noise = (_energies(patches, _laplacians()) for patches in (inked, bare))
    roots = np.sqrt((ink - noise).clip(1e-3))
    blurs = np.sqrt(_squared_blurs(roots[:-1], roots[1:], PROBES[:-1], PROBES[1:]))
    return float(blurs[(blurs >= LEAST_BELIEVED) & (roots[1:] ** 2 > noise[1:] / 2)].max(initial=0))


def _shake(inked: Grey, bare: Grey) -> float:
    """The same, in each of four directions."""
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


def restored(grey: Grey, condition: Condition, size: float) -> Grey:
    """The scan smoothed, sharpened and deepened as it needs. A sound one comes back untouched."""
    smoothing = max(condition.smoothing, _mending(size) if condition.grain else 0)
    blur, gain = float(np.hypot(condition.blur, smoothing)), min(MAX_GAIN, USUAL_DEPTH / condition.depth)
    sharpening = FULL_SHARPENING * np.interp(blur, BLURRED, [0, 1]) * np.interp(blur / size, BLURRED_FOR_SIZE, [0, 1])
    sharpening *= SMOOTHED_SHARPENING if smoothing else 1
    if not smoothing and sharpening < 0.3 and gain < 1.3:
        return grey
    sigma = max(smoothing, PRESMOOTHING * blur * (condition.noise > NOISY / 3 or blur > 1.3))
    fine = cv2.GaussianBlur(grey, (0, 0), sigma) if sigma else grey
    coarse = cv2.GaussianBlur(fine, (0, 0), max(1.2, blur))
    # Signed, and wider than bytes: clipping would cut the paper off under a bright lamp, or the ink in a shadow.
    return np.asarray(cv2.addWeighted(fine, gain * (1 + sharpening), coarse, -gain * sharpening, 0, dtype=cv2.CV_16S))
