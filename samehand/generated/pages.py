"""Lay a made-up writer's strokes out in lines and ink them on paper."""

import csv
from functools import cache
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.generated.hands import Hand, Stroke, hand_of, smooth, write_word
from samehand.generated.wording import endless_words

# Pixels, at a scale of 1.
WIDTH = 1500
MARGIN = 70
LINE_PITCH = 80
SUBPIXEL_BITS = 4
# The label is a watermark: readable, but too faint to be taken for ink.
LABEL_DEPTH = 9


def generate_page(
    writer: int, sheet: int, *, lines: int = 8, capitals: bool = False, scale: float = 1.0
) -> NDArray[np.uint8]:
    """A grey page in the hand of made-up writer number `writer`. The same arguments give the same page.

    The words, paper and ink belong to the sheet, so only the hand links a writer's pages.
    `scale` changes the resolution and nothing else.
    """
    hand = hand_of(writer)
    random = np.random.default_rng([1, writer, sheet])
    shape = (round((2 * MARGIN + lines * LINE_PITCH) * scale), round(WIDTH * scale))
    paper = _paper(shape, random)
    label = np.zeros(shape, np.uint8)
    corner = (round(MARGIN * scale), shape[0] - round(18 * scale))
    text = f"GENERATED HANDWRITING - made-up writer {writer}, sheet {sheet}"
    cv2.putText(label, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6 * scale, (255,), 1, cv2.LINE_AA)
    paper -= label // (255 // LABEL_DEPTH)
    if lines == 0:
        return paper
    darkness = random.uniform(0.68, 0.88)
    ink = _ink(hand, _lay_out(hand, lines, capitals, random), shape, scale)
    flow = _clouds(shape, (lines + 2, 24), random, mean=255 * darkness, spread=12)
    cover = cv2.multiply(ink, flow, scale=1 / 255)
    return np.asarray(cv2.multiply(paper, cv2.bitwise_not(cover), scale=1 / 255), np.uint8)


def write_pages(folder: str | PathLike[str], *, writers: int, pages_each: int) -> list[Path]:
    """Write JPEG pages for writers and sheets numbered from 1, with a `labels.csv` (`file,writer`) beside them."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    labels = {}
    for writer in range(1, writers + 1):
        for sheet in range(1, pages_each + 1):
            path = folder / f"generated-{writer:03}-{sheet:02}.jpg"
            _, encoded = cv2.imencode(".jpg", generate_page(writer, sheet), [cv2.IMWRITE_JPEG_QUALITY, 88])
            path.write_bytes(encoded.tobytes())
            labels[path] = f"Generated writer {writer}"
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("file", "writer"), *((path.name, name) for path, name in labels.items())])
    return list(labels)


def _lay_out(hand: Hand, lines: int, capitals: bool, random: np.random.Generator) -> list[Stroke]:
    """The page's strokes, in pixels at a scale of 1."""
    size = hand.size * random.normal(1, 0.03) * (0.8 if capitals else 1)
    slant, rise = hand.slant + random.normal(0, 0.025), random.normal(0, 0.005)
    words = (write_word(hand, word.upper() if capitals else word, random) for word in endless_words(random))
    strokes, width = next(words)
    placed = []
    for line in range(lines):
        left = MARGIN + random.uniform(0, 14)
        baseline, drift = MARGIN + (line + 0.65) * LINE_PITCH, rise + random.normal(0, 0.003)
        while left + width * size < WIDTH - MARGIN:
            tall = size * random.normal(1, 0.035)
            to_page = np.array([[size, size * random.normal(0, 0.012)], [tall * random.normal(slant, 0.03), -tall]])
            origin = (left, baseline + drift * (left - WIDTH / 2) + random.normal(0, 1.2))
            placed += [(points @ to_page + origin, turns) for points, turns in strokes]
            left += (width + hand.word_gap * random.uniform(0.8, 1.2)) * size
            strokes, width = next(words)
    return placed


def _ink(hand: Hand, strokes: list[Stroke], shape: tuple[int, int], scale: float) -> NDArray[np.uint8]:
    """How fully the pen covers each pixel. Drawn at twice the size, since OpenCV's lines are whole pixels wide."""
    points, ends = smooth(strokes, hand.roundness)
    fine = max(2 * scale, 2.0)
    canvas = np.zeros((round(shape[0] * fine / scale), round(shape[1] * fine / scale)), np.uint8)
    thickness = max(2, round(hand.pen_width * hand.size * fine) - 1)
    nib = hand.nib_width * hand.size * np.array([np.cos(hand.nib_angle), -np.sin(hand.nib_angle)])
    for across in (-0.5, 0, 0.5) if hand.nib_width else (0,):
        fixed = np.rint((points + across * nib) * fine * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(canvas, np.split(fixed, ends[:-1]), False, (255,), thickness, cv2.LINE_8, SUBPIXEL_BITS)
    ink = cv2.resize(canvas, shape[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(ink, (3, 3), 0.55), np.uint8)


def _paper(shape: tuple[int, int], random: np.random.Generator) -> NDArray[np.uint8]:
    tone = _clouds(shape, (4, 7), random, mean=random.uniform(214, 236), spread=3)
    grain = np.roll(_grain(), tuple(random.integers(256, size=2)), axis=(0, 1))
    return tone - np.tile(grain, (shape[0] // 256 + 1, shape[1] // 256 + 1))[: shape[0], : shape[1]]


def _clouds(
    shape: tuple[int, int], cells: tuple[int, int], random: np.random.Generator, *, mean: float, spread: float
) -> NDArray[np.uint8]:
    coarse = random.normal(mean, spread, cells).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_LINEAR), np.uint8)


@cache
def _grain() -> NDArray[np.uint8]:
    noise = cv2.GaussianBlur(np.random.default_rng(2).normal(5, 4, (256, 256)), (3, 3), 0.8)
    return np.asarray(noise.clip(0, 12), np.uint8)
