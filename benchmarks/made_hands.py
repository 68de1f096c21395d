"""Made hands for a large archive. Each page is drawn and traced, so it has outlines of its own.

A hand takes its words from two real writers, and slants, stretches, bends and perhaps mirrors them in a way of its own.
That leaves it near enough to real hands to be their lookalike. A few hands come from the page generator instead.
Its pages differ in their words and a little in slant, but not as a person's do over the years.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.generated.pages import generate_page
from samehand.handwriting.ink.borders import trace_ink
from samehand.handwriting.ink.measures import writing_size
from samehand.handwriting.outlines import Outlines

GENERATED_SHARE, MIRRORED_SHARE = 0.05, 0.2
# A hand's two writers are within so many of each other, and so mostly of one script.
NEAR = 60
# In pixels: the writing size that words are drawn at, and the page that they fill.
SIZE, WIDTH, MARGIN, LINE_PITCH = 22, 1500, 40, 4 * 22
# In writing sizes. Marks nearer than the gap are one word; taller or wider runs of marks are lines that touch.
WORD_GAP, TALLEST_WORD, WIDEST_WORD = 0.6, 5, 25
# The amount of writing on a typical page: five short lines.
USUAL_AMOUNT = 700
SUBPIXEL_BITS = 3


@dataclass(frozen=True)
class Word:
    points: NDArray[np.float32]  # level, in writing sizes, about their mean
    lengths: list[int]  # of its outlines
    amount: float


def words_of(outlines: Outlines) -> list[Word]:
    cos, sin = np.cos(outlines.skew), np.sin(outlines.skew)
    points = (outlines.points @ np.array([[cos, -sin], [sin, cos]]) / outlines.size).astype(np.float32)
    rings = [points[start:end:2] for start, end in pairwise(outlines.starts)]
    cells = ((points - points.min(axis=0)) * 8).astype(np.int32)
    ink = np.zeros(cells.max(axis=0)[::-1] + 1, np.uint8)
    ink[cells[:, 1], cells[:, 0]] = 1
    labels = cv2.connectedComponents(cv2.dilate(ink, np.ones((1, round(8 * WORD_GAP)), np.uint8)))[1]
    owners = labels[*cells[outlines.starts[outlines.components()]].T[::-1]]
    words = []
    for owner in np.unique(owners):
        own = [rings[at] for at in np.flatnonzero(owners == owner)]
        joined = np.concatenate(own)
        width, height = np.ptp(joined, axis=0)
        if 0.5 < height < TALLEST_WORD and width < WIDEST_WORD:
            words.append(Word(joined - joined.mean(axis=0), list(map(len, own)), 2 * len(joined) / outlines.size))
    return words


def made_page(writers: Sequence[Sequence[Word]], hand: int, sheet: int) -> Outlines:
    """`writers` are real ones' words, with writers of one kind next to each other."""
    habit, random = np.random.default_rng([2, hand]), np.random.default_rng([3, hand, sheet])
    amount = USUAL_AMOUNT * random.lognormal(0, 0.35)
    if habit.random() < GENERATED_SHARE:
        ink = (generate_page(hand, sheet, lines=max(2, round(amount / 250))) < 140).view(np.uint8)
    else:
        one = habit.integers(len(writers))
        words: list[Word] = []
        for source in writers[one], writers[one - habit.integers(1, min(NEAR, len(writers)))]:
            drawn = [source[at] for at in random.integers(len(source), size=200)]
            words += drawn[: 1 + np.searchsorted(np.cumsum([word.amount for word in drawn]), amount / 2)]
        ink = _written([words[at] for at in random.permutation(len(words))], habit, random)
    traced = Outlines(*trace_ink(ink), SIZE, 0.0, np.eye(3), *ink.shape[::-1])
    return replace(traced, size=writing_size(traced.points, traced.starts))


def _written(words: Sequence[Word], habit: np.random.Generator, random: np.random.Generator) -> NDArray[np.uint8]:
    """`habit` draws what is the hand's, and `random` what differs from page to page and from word to word."""
    mirror, nib = -1 if habit.random() < MIRRORED_SHARE else 1, habit.integers(1, 3, size=2)
    stretch, tip, slant, bow = habit.normal(0, [0.2, 0.05, 0.3, 0.07]) + random.normal(0, [0.03, 0.01, 0.03, 0.01])
    counts = [len(word.points) for word in words]
    x, y = np.concatenate([word.points for word in words]).T
    a, b, c, d = np.repeat(random.normal(0, 0.035, (4, len(words))).astype(np.float32), counts, axis=1)
    x, y = x * (mirror * np.exp(stretch) + a) + y * (slant + b + bow * y), x * (tip + c) + y * (1 + d)
    points = SIZE * np.column_stack([x + 0.04 * np.sin(2 * y + 90 * a), y + 0.04 * np.sin(2 * x + 90 * b)])
    starts, left, line = np.cumsum([0, *counts[:-1]]), MARGIN, 0
    shifts = []
    for first, last in zip(*(end.reduceat(points[:, 0], starts) for end in (np.minimum, np.maximum)), strict=True):
        if left + last - first > WIDTH - MARGIN:
            left, line = MARGIN, line + 1
        shifts.append((left - first, MARGIN + (line + 0.5) * LINE_PITCH))
        left += last - first + SIZE * random.uniform(0.7, 1.4)
    fixed = ((points + np.repeat(shifts, counts, axis=0)) * 2**SUBPIXEL_BITS).astype(np.int32)
    ends = np.cumsum([0, *(length for word in words for length in word.lengths)]).tolist()
    ink = np.zeros((2 * MARGIN + (line + 1) * LINE_PITCH, WIDTH), np.uint8)
    cv2.fillPoly(ink, [fixed[start:end] for start, end in pairwise(ends)], (1,), shift=SUBPIXEL_BITS)
    return cv2.dilate(ink, np.ones(nib, np.uint8))
