"""Generated pages of what lies on a sheet besides its writing: pictures, screens, ornament, stamps and textures."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from training.rescans import Grey
from training.typeset import HEIGHT, LATIN, PRINT_FAMILIES, WIDTH, fonts, smooth_noise

SHAPE = HEIGHT, WIDTH
# Code points of arrows, geometric shapes, emblems and printers' flowers.
ORNAMENTS = [*range(0x25A0, 0x25D8), *range(0x2600, 0x2670), *range(0x2720, 0x2768)]


def _black(ink: np.ndarray) -> Grey:
    return np.where(ink, 0, 255).astype(np.uint8)


def _font(pixels: float, rng: np.random.Generator) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(rng.choice(fonts("en", PRINT_FAMILIES)), int(pixels))


def _emblems(pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype("DejaVuSans.ttf", pixels)


def _words(rng: np.random.Generator, count: int) -> str:
    text = " ".join("".join(rng.choice(list(LATIN), rng.integers(2, 9))) for _ in range(count))
    return [text, text.title(), text.upper()][rng.integers(3)]


def _worn(page: Grey, rng: np.random.Generator) -> Grey:
    page[smooth_noise(SHAPE, rng.uniform(3, 20), rng) > rng.uniform(0.6, 3)] = 255
    return page


def _picture(rng: np.random.Generator) -> np.ndarray:
    """Tones from about −1 to 1, with edges at several scales."""
    tones = sum(smooth_noise(SHAPE, reach, rng) * (reach / 200) ** rng.uniform(0.4, 1.5) for reach in (12, 45, 200))
    return np.tanh(tones * rng.uniform(0.3, 0.9) + 0.7 * rng.random() * np.sign(smooth_noise(SHAPE, 120, rng)))


def _axes(rng: np.random.Generator, pitch: float, waver: float) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.indices(SHAPE, np.float32) * np.float32(2 * np.pi / pitch)
    angle = float(rng.choice([0, np.pi / 4, rng.uniform(0, np.pi)]))
    cos, sin = np.float32([np.cos(angle), np.sin(angle)])
    bend = smooth_noise(SHAPE, rng.uniform(40, 250), rng) * waver
    return cos * x + sin * y + bend, cos * y - sin * x + bend[::-1]


def halftone(rng: np.random.Generator) -> Grey:
    u, v = _axes(rng, rng.uniform(5, 22), 0)
    screen = [np.sin(u) * np.sin(v), (np.sin(u) + np.sin(v)) / 2, np.sin(u)][rng.choice(3, p=[0.35, 0.5, 0.15])]
    return np.clip(128 + 500 * (screen - _picture(rng)), 0, 255).astype(np.uint8)


def engraving(rng: np.random.Generator) -> Grey:
    tones, ink = _picture(rng), np.zeros(SHAPE, bool)
    for _ in range(rng.integers(1, 4)):
        lines = np.sin(_axes(rng, rng.uniform(7, 24), rng.uniform(0, 14))[0]) > 0.55 - 0.4 * tones
        ink |= lines & (smooth_noise(SHAPE, rng.uniform(25, 150), rng) > rng.uniform(-1, 0.5))
    return _black(ink)


def photograph(rng: np.random.Generator) -> Grey:
    grey = (128 + 120 * _picture(rng)).astype(np.uint8)
    if rng.random() < 0.5:
        return grey
    scale = rng.uniform(1, 3)
    dots = np.array(Image.fromarray(grey).convert("1").convert("L"))
    return cv2.resize(dots[: int(HEIGHT / scale), : int(WIDTH / scale)], SHAPE[::-1])


def texture(rng: np.random.Generator) -> Grey:
    """Grain, cloth, wood, leather or marbling."""
    grain = smooth_noise(SHAPE, np.exp(rng.uniform(0.2, 2.8)), rng)
    kind = rng.integers(4)
    if kind == 1:
        u, v = _axes(rng, rng.uniform(4, 14), rng.uniform(0, 3))
        grain += rng.uniform(0.5, 2) * np.sin(u) * np.sin(v)
    elif kind == 2:
        grain = cv2.blur(grain, (int(rng.integers(5, 60)), 1))
    elif kind == 3:
        grain = 0.3 * grain + np.sin(smooth_noise(SHAPE, rng.uniform(40, 150), rng) * rng.uniform(3, 12))
    return np.clip(200 - 60 * (grain / grain.std() - rng.uniform(-1, 1.5)).clip(0), 0, 255).astype(np.uint8)


def ornament(rng: np.random.Generator) -> Grey:
    """Rows of printers' flowers, and the woven curves of a banknote."""
    page = Image.new("L", SHAPE[::-1], 255)
    draw, top = ImageDraw.Draw(page), 10
    while top < HEIGHT - 40:
        side = int(rng.integers(25, 130))
        if rng.random() < 0.5:
            motif = "".join(map(chr, rng.choice(ORNAMENTS, rng.integers(1, 3))))
            draw.text((10, top), motif * 60, 0, _emblems(side))
        else:
            turn, harmonic = np.linspace(0, 400, 9000), rng.integers(2, 6)
            pitch, loop, petal = side * rng.uniform([0.05, 0, 0], [0.3, 0.5, 0.25])
            for phase in np.linspace(0, 2 * np.pi, rng.integers(1, 4), endpoint=False):
                x = pitch * turn + loop * np.cos(turn + phase) + petal * np.cos(harmonic * turn)
                y = top + side * (0.5 + 0.35 * np.sin(turn + phase)) + petal * np.sin(harmonic * turn)
                draw.line(np.column_stack([x, y])[x < WIDTH].ravel().tolist(), 0, 2 + side // 60)
        top += int(side * rng.uniform(1.1, 2))
    return _worn(np.array(page), rng)


def stamps(rng: np.random.Generator) -> Grey:
    """Round seals with lettering on their rims, boxed stamps, bar codes and rulers."""
    page = np.full(SHAPE, 255, np.uint8)
    for top, left in np.ndindex(2, 3):
        tile, kind, weight = Image.new("L", (400, 400), 255), rng.integers(5), int(rng.integers(2, 7))
        draw, font = ImageDraw.Draw(tile), _font(rng.uniform(24, 50), rng)
        if kind < 3:
            rim = Image.new("L", (1000, 200), 255)
            ImageDraw.Draw(rim).text((0, 12), _words(rng, 14), 0, font)
            polar, flags = np.rot90(np.array(rim), -1).copy(), cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
            rings = cv2.warpPolar(255 - polar, (400, 400), (200, 200), 200, flags | cv2.WARP_FILL_OUTLIERS)
            draw = ImageDraw.Draw(tile := Image.fromarray(255 - rings))
            for inset in (2, 25 + font.size)[: rng.integers(1, 3)]:
                draw.ellipse((inset, inset, 399 - inset, 399 - inset), None, 0, weight)
            emblem = _emblems(170)
            draw.text(
                (200, 200), *((chr(rng.choice(ORNAMENTS)), 0, emblem) if kind else (_words(rng, 1), 0, font)), "mm"
            )
        elif kind == 3:
            draw.rectangle((5, 80, 395, 320), None, 0, weight)
            draw.multiline_text((200, 200), "\n".join(_words(rng, 2) for _ in range(3)), 0, font, "mm")
        else:
            for x in range(10, 390, int(rng.integers(8, 20))):
                draw.line((x, 20, x, 150), 0, int(rng.integers(1, 8)))
                draw.line((x, 250, x, 280 + 25 * (x % 50 < 10)), 0, 2)
        page[400 * top :, 460 * left :][:400, :400] = tile
    return _worn(page, rng)


def watermark(rng: np.random.Generator) -> Grey:
    """Large lettering, solid or hollow. It counts as print."""
    page, pixels = Image.new("L", SHAPE[::-1], 255), int(rng.integers(50, 170))
    font, hollow = _font(pixels, rng), rng.random() < 0.2
    for top in range(10, HEIGHT - pixels, int(pixels * rng.uniform(1.3, 2.5))):
        edge = {"stroke_width": 2, "stroke_fill": 0} if hollow else {}
        ImageDraw.Draw(page).text((10, top), _words(rng, 10), 255 * hollow, font, **edge)
    return np.array(page)


def marked_page(rng: np.random.Generator) -> Grey:
    kinds = [halftone, halftone, engraving, photograph, texture, texture, ornament, ornament, stamps, stamps]
    kind = kinds[rng.integers(len(kinds))]
    return kind(rng) if kind in (ornament, stamps) else kind(rng)[:500, :700].copy()
