"""What befalls a scan, and what else lies on a page. Each takes a grey page and a seeded generator."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from samehand.generated import generate_page
from samehand.handwriting.ink.contrast import Grey, darkness
from training import marks
from training.typeset import smooth_noise

Change = Callable[[Grey, Generator], Grey]


def _bytes(levels: np.ndarray) -> Grey:
    return levels.clip(0, 255).astype(np.uint8)


def _paper(page: Grey) -> int:
    return int(np.median(page[::9, ::9]))


def _cover(page: Grey) -> np.ndarray:
    """From 0 on paper to 1 in the darkest ink."""
    dark = darkness(page).astype(np.float32)
    return ((dark / max(1, np.quantile(dark[::3, ::3], 0.995)) - 0.1) / 0.9).clip(0, 1)


def _noisy(page: np.ndarray, rng: Generator, spread: float) -> Grey:
    return _bytes(page + spread * rng.standard_normal(page.shape, np.float32))


def _scaled(page: Grey, scale: float) -> Grey:
    return cv2.resize(page, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def on_film(page: Grey, rng: Generator) -> Grey:
    film = np.pad(page * np.float32(0.8) + 25, rng.integers(150, 600, (2, 2)), constant_values=12)
    return _noisy(cv2.GaussianBlur(film, (0, 0), 0.8), rng, 7)


def turned(page: Grey, rng: Generator) -> Grey:
    degrees = rng.uniform(10, 80) + 90 * rng.integers(4)
    return np.array(Image.fromarray(page).rotate(degrees, Image.Resampling.BICUBIC, True, fillcolor=_paper(page)))


def photographed(page: Grey, rng: Generator) -> Grey:
    """On a desk, leaning away, in uneven light."""
    size, lean = np.array(page.shape[::-1]), rng.uniform(0.1, 0.17)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    seen = corners + np.outer([1, -1, 0, 0], [lean, 0]) + rng.uniform(0.07, 0.13, (4, 2))
    warp = cv2.getPerspectiveTransform(*((each * size).astype(np.float32) for each in (corners, seen)))
    photo = cv2.warpPerspective(page, warp, (size * 1.2).astype(int), flags=cv2.INTER_CUBIC, borderValue=(90,))
    light = cv2.resize(rng.uniform(0.7, 1, (3, 3)).astype(np.float32), photo.shape[::-1])
    return _noisy(cv2.GaussianBlur(photo, (0, 0), 0.7) * light, rng, 2)


def soft(page: Grey, rng: Generator) -> Grey:
    return _noisy(cv2.GaussianBlur(_scaled(page, 0.7), (0, 0), 1), rng, 1)


def out_of_focus(page: Grey, rng: Generator) -> Grey:
    return _noisy(cv2.GaussianBlur(page, (0, 0), 2.2), rng, 1)


def shaken(page: Grey, rng: Generator) -> Grey:
    return _noisy(cv2.filter2D(page, -1, [np.ones((1, 7)), np.ones((7, 1))][rng.integers(2)] / 7), rng, 1)


def coarse(page: Grey, _: Generator) -> Grey:
    return _scaled(page, 0.28)


def dithered(page: Grey, _: Generator) -> Grey:
    return np.array(Image.fromarray(_bytes(230 - 200 * _cover(page))).convert("1").convert("L"))


def faded(page: Grey, rng: Generator) -> Grey:
    return _noisy(210 - 30 * _cover(page), rng, 2)


def grainy(page: Grey, rng: Generator) -> Grey:
    """A sharp master of ink that lies unevenly."""
    cover = _cover(_scaled(page, 2))
    return _bytes(220 - 170 * cover * (0.7 + 0.3 * smooth_noise(cover.shape, 3, rng)).clip(0, 1))


def shown_through(page: Grey, rng: Generator) -> Grey:
    """A made-up writer has filled the back of the leaf."""
    back = generate_page(int(rng.integers(100, 200)), 1, lines=1 + 18 * len(page) // page.shape[1])
    back = cv2.GaussianBlur(cv2.resize(back[:, ::-1], page.shape[::-1]), (0, 0), 1.3)
    return _bytes(page * (1 - 0.3 * _cover(back)))


def cancelled(page: Grey, rng: Generator) -> Grey:
    page, along = page.copy(), np.linspace(0.05, 0.95, 50)
    for across in (along, 1 - along) * 3:
        path = np.column_stack([across + rng.uniform(-0.25, 0.25) + 0.01 * np.sin(6 * along), along]) * page.shape[::-1]
        cv2.polylines(page, [path.astype(np.int32)], False, (np.quantile(page, 0.01),), 3, cv2.LINE_AA)
    return page


def watermarked(page: Grey, _: Generator) -> Grey:
    side = 2 * max(page.shape)
    words = Image.new("L", (side, side))
    for row, top in enumerate(range(0, side, 260)):
        ImageDraw.Draw(words).text((-170 * row, top), "County Record Office      " * 12, 80, ImageFont.load_default(70))
    turned = np.array(words.rotate(25, Image.Resampling.BICUBIC))[side // 4 :, side // 4 :]
    return _bytes(page * (1 - turned[: len(page), : page.shape[1]] / np.float32(300)))


def _above(picture: Callable[[Generator], Grey]) -> Change:
    def illustrated(page: Grey, rng: Generator) -> Grey:
        plate = picture(rng)[:500, : min(900, page.shape[1] - 100)] * (_paper(page) / 255)
        margins = (60, 40), (50, page.shape[1] - 50 - plate.shape[1])
        return np.vstack([page, np.pad(_bytes(plate), margins, constant_values=_paper(page))])

    return illustrated


DAMAGE: dict[str, Change] = {
    change.__name__.replace("_", " "): change
    for change in (
        *(on_film, turned, photographed, soft, dithered, faded, grainy, shown_through, cancelled),
        *(out_of_focus, shaken, coarse),
    )
}
PICTURES = {"halftone": marks.halftone, "engraving": marks.engraving, "photograph": marks.photograph}
MARKS = {"watermarked": watermarked} | {f"with {name}": _above(picture) for name, picture in PICTURES.items()}
