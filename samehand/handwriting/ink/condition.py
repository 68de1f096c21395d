"""Measuring a scan's contrast, noise and blur on a sample of it, and undoing them where they are bad."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from samehand.handwriting.ink.borders import trace_ink
from samehand.handwriting.ink.contrast import Grey, darkness, find_ink, quantiles, square
from samehand.handwriting.ink.focus import blur_of, mottling_of, patches_at, shake_of
from samehand.handwriting.ink.measures import writing_size
from samehand.handwriting.outlines import LONGEST_SIDE

# The sample is upright strips that hold about this many pixels.
SAMPLE_PIXELS = 6e5
STRIP = 128
# One with no more points of outline has missed the writing, whose size in pixels is then taken to be usual.
MIN_POINTS, USUAL_SIZE = 300, 24.0
# In grey levels. Fainter ink is deepened to the usual depth. Less than the least is a paper's watermark, or set-off.
USUAL_DEPTH, MIN_DEPTH = 110, 18
# Less gain is not worth its time, and more would show the fibres of bare paper.
MIN_GAIN, MAX_GAIN = 1.3, 4.0
# Grain above this share of the ink's depth is smoothed, with the least of these Gaussians (in pixels) that does it.
NOISY = 0.13
SMOOTHINGS = (0.7, 1.1, 1.6, 2.4)
# Ink may be grainy if it has this many pinholes for each writing size of outline, or if writing of these sizes is
# this mottled. Small writing looks mottled in any ink, as does a scan with this much shake.
PITTED = 0.2
MOTTLED = (10, 20), (0.29, 0.21)
SHAKEN = 0.7
# It is if it has this many pinholes, or smoothing raises its size by this logarithm and past this many pixels; and if
# this many times the smoothing then adds only this share of the growth.
RIDDLED, GROWTH, MIN_MENDED_SIZE = 0.5, 0.14, 16
FURTHER, SETTLED = 1.6, 0.7
# It is smoothed by this much of a writing size, or this many pixels.
MENDING, MIN_MENDING = 0.04, 1.5
# Sharpening grows from none to full between these blurs: in pixels, and in writing sizes. Both must be passed.
BLURRED = (0.84, 0.95)
BLURRED_FOR_SIZE = (0.025, 0.04)
MIN_SHARPENING, FULL_SHARPENING = 0.3, 3.0
# The share of it that a smoothed scan gets: more would bring its grain back.
SMOOTHED_SHARPENING = 0.5
# Of the blur: the smoothing that keeps fine noise from growing with the strokes, if it shows or the blur is this wide.
PRESMOOTHING, VERY_BLURRED = 0.5, 1.3


@dataclass(frozen=True)
class Condition:
    size: float  # of the writing, in pixels: a first estimate
    depth: float  # of the darkest ink, in grey levels
    noise: float  # the paper's grain, as a share of the depth
    blur: float  # in pixels: roughly the standard deviation of a Gaussian. A crisp scan has 0.6.
    shake: float  # how much softer the edges are in one direction than another. Most hands have under 0.6.
    grain: float  # in the ink: the logarithm of the factor by which it made the writing look smaller, or 0
    smoothing: float  # in pixels: what takes the noise away

    def confirmed_by(self, other: Self) -> Self:
        """With only the damage that another measure of the same scan finds too."""
        least = {
            name: min(vars(self)[name], vars(other)[name]) for name in ("noise", "blur", "shake", "grain", "smoothing")
        }
        return replace(self, depth=max(self.depth, other.depth), **least)


class Repair(NamedTuple):
    smoothing: float = 0.0  # in pixels
    sharpening: float = 0.0  # the weight of an unsharp mask
    radius: float = 1.2  # of that mask, in pixels
    gain: float = 1.0  # in contrast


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
    inked, bare = (patches_at(smooth, where) for where in (peaks > depth / 2, peaks <= max(1.5 * grain, 2)))
    blur = max(0.0, blur_of(inked, bare) ** 2 - smoothing**2) ** 0.5
    size, pits = _size_and_pits(dark, depth)
    condition = Condition(size, depth, noise, blur, shake_of(inked, bare), 0.0, smoothing)
    on_strokes = patches_at(smooth, (peaks > depth / 3) & (dark[::4, ::4] > peaks // 2))
    if pits > PITTED or (mottling_of(on_strokes) > np.interp(size, *MOTTLED) and condition.shake < SHAKEN):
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


def _levels(grey: Grey) -> tuple[Grey, Grey, float, float]:
    """The darkness, its local peaks at every fourth pixel, and those of bare paper and of the darkest ink."""
    dark = darkness(grey)
    peaks = cv2.dilate(dark, square(5))[::4, ::4]
    grain, depth = quantiles(peaks, 0.3, 0.999)
    return dark, peaks, grain, max(1.0, depth)


def _gain(depth: float) -> float:
    return min(MAX_GAIN, max(1.0, USUAL_DEPTH / depth)) if depth >= MIN_DEPTH else 1.0


def _size_and_pits(dark: Grey, depth: float) -> tuple[float, float]:
    points, starts, holes = trace_ink(find_ink(cv2.convertScaleAbs(dark, alpha=_gain(depth))))
    size = writing_size(points, starts) if len(points) > MIN_POINTS else USUAL_SIZE
    pits = holes & (np.diff(starts) <= np.clip(size / 2, 8, 20))
    return size, float(pits.sum() * min(size, 40) / max(MIN_POINTS, len(points)))


def repair_for(condition: Condition, size: float) -> Repair | None:
    """None for a sound scan."""
    smoothing = max(condition.smoothing, _mending(size) if condition.grain else 0)
    blur, gain = float(np.hypot(condition.blur, smoothing)), _gain(condition.depth)
    sharpening = FULL_SHARPENING * np.interp(blur, BLURRED, [0, 1]) * np.interp(blur / size, BLURRED_FOR_SIZE, [0, 1])
    if smoothing:
        sharpening *= SMOOTHED_SHARPENING
    elif sharpening < MIN_SHARPENING and gain < MIN_GAIN:
        return None
    smoothing = max(smoothing, PRESMOOTHING * blur * (condition.noise > NOISY / 3 or blur > VERY_BLURRED))
    return Repair(smoothing, float(sharpening), max(Repair().radius, blur), gain)


def repaired(grey: Grey, repair: Repair | None) -> Grey:
    if repair is None:
        return grey
    smoothing, sharpening, radius, gain = repair
    fine = cv2.GaussianBlur(grey, (0, 0), smoothing) if smoothing else grey
    coarse = cv2.GaussianBlur(fine, (0, 0), radius)
    # Signed, and wider than bytes: clipping would cut the paper off under a bright lamp, or the ink in a shadow.
    return np.asarray(cv2.addWeighted(fine, gain * (1 + sharpening), coarse, -gain * sharpening, 0, dtype=cv2.CV_16S))
