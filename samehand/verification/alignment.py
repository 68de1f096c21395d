"""Laying one page's ink on another's, through any turn and scale, a camera's perspective and the curl of the paper.

Graphemes that look alike and agree on a place give a start. It grows into one smooth warp of the whole sheet, which is
then refined on the outlines by iterative closest points (Besl and McKay, 1992).

Places are complex numbers, x + iy, so that a turn with a scale is one factor. Lengths are in writing sizes.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.graphemes.cutting import Graphemes, cut_graphemes
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature.paths import POINTS_PER_SIZE, smooth_paths

Places = NDArray[np.complex128]

# Matches that must agree. Two pages of one writer reach 3 to 5 by chance.
MIN_AGREEING = 6
# Pairs of the surest matches propose a turn and scale, and more of them vote.
MAX_PROPOSING, MAX_VOTING = 32, 128
MAX_RESCALING = 2.5  # allows for a misjudged writing size, not for resolution
# A voter may miss by this much, and by this share of its distance from the proposer, since a photo is distorted.
SLACK, STRAIN = 0.3, 0.06
# Of writing: a sample of the smaller page is sought in all of the larger.
MAX_SOUGHT, MAX_SEARCHED = 8000.0, 20000.0
# In radians. Graphemes are still recognised after a smaller turn.
MIN_TURN = 0.15
# The L2 penalty on the warp's terms of each degree, over this span. It follows paper, but not single words.
PENALTIES = np.array([1e-6, 1e-3, 0.01, 0.04, 0.16, 0.64])
_RIDGE = np.diag(PENALTIES.repeat(np.arange(len(PENALTIES)) + 1))
SPAN = 30.0
GROWTH_STEPS = 12
MATCHED_WITHIN = 0.5  # where the warp is certain; further where it is not
MAX_MISS = 1.3
# How far each step of the refinement looks, and from how many points.
REACHES = np.geomspace(0.6, 0.25, 30)
MAX_REFINED = 1200
# Opposite headings count as twice this distance, so that one side of a stroke is not taken for the other.
HEADING_WEIGHT = 0.2


class Edges(NamedTuple):
    """Points along the outlines."""

    places: Places
    headings: Places  # of unit length

    @classmethod
    def of(cls, outlines: Outlines) -> "Edges":
        places = smooth_paths(replace(outlines, skew=0.0)).points.view(np.complex64).ravel().astype(complex)
        steps = np.diff(places)[::2]
        along = abs(abs(steps) * POINTS_PER_SIZE - 1) < 0.5  # not from one outline to the next
        return cls(places[:-1:2][along], steps[along] / abs(steps[along]))

    def nearest(self, others: "Edges", reach: float) -> NDArray[np.int64]:
        """For each point, the closest of the others in place and heading; -1 if none is within `reach`."""
        return _nearest(*self, *others, reach)


class Matches(NamedTuple):
    """The middles of graphemes on one page and of those most like them on another, the surest first."""

    here: Places
    there: Places

    @classmethod
    def of(cls, a: Graphemes, b: Graphemes, sizes: tuple[float, float]) -> "Matches":
        if min(len(a), len(b)) < MIN_AGREEING:
            return cls(np.zeros(0, complex), np.zeros(0, complex))
        correlations, rows = a.shapes @ b.shapes.T, np.arange(len(a))
        nearest = correlations.argmax(axis=1)
        best = correlations[rows, nearest]
        correlations[rows, nearest] = -1
        # Lowe's ratio test: a shape that the writer or a printer repeats is no landmark.
        order = np.argsort((1.001 - best) / (1.001 - correlations.max(axis=1)), kind="stable")
        middle = np.array([1, 1j, 0.5, 0.5j])
        return cls(a.boxes[order] @ middle / sizes[0], b.boxes[nearest[order]] @ middle / sizes[1])

    def agreeing(self) -> NDArray[np.int64]:
        """The most matches that one shift, turn and scale nearly brings together."""
        return _consensus(self.here[:MAX_VOTING], self.there[:MAX_VOTING])


@dataclass(frozen=True)
class _Warp:
    """A turn and scale, with a polynomial about `middle` for the rest."""

    middle: complex
    factor: complex

    @classmethod
    def through(cls, here: Places, there: Places) -> Self:
        offsets = here - here.mean()
        return cls(complex(here.mean()), complex(np.vdot(offsets, there) / np.vdot(offsets, offsets)))

    def terms(self, places: Places) -> NDArray[np.float64]:
        """(n, terms): the powers of x and y, by rising degree."""
        offsets = (places - self.middle) / SPAN
        powers = [np.ones((1, len(places)))]
        for _ in PENALTIES[1:]:
            powers.append(np.vstack([powers[-1] * offsets.real, powers[-1][-1] * offsets.imag]))
        return np.vstack(powers).T


def laid_together(a: Outlines, b: Outlines) -> tuple[Edges, Edges] | None:
    """Both pages' edges in the frame of the second, if enough graphemes agree. `a` should hold the less writing."""
    own, other, searched = Edges.of(a), Edges.of(b), _graphemes(b, 1, MAX_SEARCHED)
    trials = []
    for turn in _turns(own, other):
        here, there = Matches.of(_graphemes(a, turn, MAX_SOUGHT), searched, (a.size, b.size))
        matches = Matches(here / turn, there)
        trials.append((matches, matches.agreeing()))
    matches, agreeing = max(trials, key=lambda trial: len(trial[1]))
    return (_warped(own, other, matches, agreeing), other) if len(agreeing) >= MIN_AGREEING else None


def _turns(a: Edges, b: Edges, bins: int = 60) -> list[complex]:
    """No turn, and the two that bring the pages' slants together: either may have been traced the wrong way up."""
    own, other = (np.fft.rfft(np.histogram(np.angle(each.headings**2), bins, (-np.pi, np.pi))[0]) for each in (a, b))
    turn = np.exp(1j * np.pi / bins * np.fft.irfft(other * own.conj()).argmax())
    return [1, *(each for each in (turn, -turn) if abs(np.angle(each)) > MIN_TURN)]


def _graphemes(outlines: Outlines, turn: complex, max_writing: float) -> Graphemes:
    turned = outlines.points.astype(np.float32).view(np.complex64) * np.complex64(turn)
    points = np.rint(turned.view(np.float32)).astype(np.int16)
    return cut_graphemes(replace(outlines, points=points), ["graphemes"], max_writing=max_writing)["graphemes"]


def _warped(own: Edges, other: Edges, matches: Matches, agreeing: NDArray[np.int64]) -> Edges:
    warp = _Warp.through(matches.here[agreeing], matches.there[agreeing])
    terms, wanted = warp.terms(matches.here), matches.there - warp.factor * matches.here
    for _ in range(GROWTH_STEPS):
        covariance = _covariance(terms[agreeing])
        weights = _times(covariance, _times(terms[agreeing].T, wanted[agreeing]))
        doubt = np.sqrt(1 + (terms @ covariance * terms).sum(axis=1))
        before = agreeing
        agreeing = np.flatnonzero(abs(_times(terms, weights) - wanted) < np.minimum(MATCHED_WITHIN * doubt, MAX_MISS))
        if np.array_equal(before, agreeing):
            break

    places, headings = own.places * warp.factor, own.headings * warp.factor / abs(warp.factor)
    step = len(places) // MAX_REFINED + 1
    some, terms = Edges(places[::step].copy(), headings[::step].copy()), warp.terms(own.places[::step]).copy()
    for reach in REACHES:
        nearest = some._replace(places=some.places + _times(terms, weights)).nearest(other, reach)
        used = terms[found := np.flatnonzero(nearest >= 0)]
        weights = _times(_covariance(used), _times(used.T, other.places[nearest[found]] - some.places[found]))
    return Edges(places + _times(warp.terms(own.places), weights), headings)


def _times(matrix: NDArray[np.floating], vector: Places) -> Places:
    """`matrix @ vector`, which would first make a complex copy of the matrix."""
    return (matrix @ vector[:, None].view(float)).view(complex).ravel()


def _covariance(terms: NDArray[np.float64]) -> NDArray[np.floating]:
    """Of the weights of a ridge regression on these terms."""
    return np.linalg.inv(terms.T @ terms + _RIDGE)


@kernel
def _consensus(here: Places, there: Places) -> NDArray[np.int64]:
    agreeing, best, most = np.empty(len(here), np.int64), np.empty(len(here), np.int64), 0
    allowed = np.empty(len(here))
    for m in range(min(MAX_PROPOSING, len(here))):
        for k in range(len(here)):
            gap = here[k] - here[m]
            allowed[k] = min(SLACK + STRAIN * np.sqrt(gap.real**2 + gap.imag**2), 1.0) ** 2
        for n in range(m + 1, min(MAX_PROPOSING, len(here))):
            span, moved = abs(here[n] - here[m]), abs(there[n] - there[m])
            if 2 < span < SPAN and span / MAX_RESCALING < moved < span * MAX_RESCALING:
                back, count = (here[n] - here[m]) / (there[n] - there[m]), 0
                for k in range(len(here)):
                    miss = (there[k] - there[m]) * back - (here[k] - here[m])
                    agreeing[count] = k
                    count += miss.real**2 + miss.imag**2 < allowed[k]
                if count > most:
                    agreeing, best, most = best, agreeing, count
    return best[:most]


@kernel
def _nearest(
    places: Places, headings: Places, others: Places, other_headings: Places, reach: float
) -> NDArray[np.int64]:
    """The others are listed by the cells of a grid that wraps round, so that a place may lie anywhere."""
    first, following = np.full((256, 256), -1, np.int32), np.empty(len(others), np.int32)
    per_cell = 0.5 / reach
    for n in range(len(others)):
        row, column = int(np.floor(others[n].imag * per_cell)) & 255, int(np.floor(others[n].real * per_cell)) & 255
        following[n], first[row, column] = first[row, column], n
    found = np.full(len(places), -1, np.int64)
    for i in range(len(places)):
        top, left = int(np.floor(places[i].imag * per_cell - 0.5)), int(np.floor(places[i].real * per_cell - 0.5))
        least = reach**2
        for cell in range(4):
            n = first[(top + cell // 2) & 255, (left + cell % 2) & 255]
            while n >= 0:
                gap, turn = others[n] - places[i], other_headings[n] - headings[i]
                distance = gap.real**2 + gap.imag**2 + HEADING_WEIGHT**2 * (turn.real**2 + turn.imag**2)
                if distance < least:
                    least, found[i] = distance, n
                n = following[n]
    return found
