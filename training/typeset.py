"""Generated pages in many scripts: as print, and redrawn with an unsteady pen to stand for handwriting."""

import subprocess
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.morphology import skeletonize

from training.rescans import Grey

WIDTH, HEIGHT = 1400, 800
# Latin letters at about their frequency. Other scripts are a range of code points and their vowel signs.
LATIN = "eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnssssssrrrrrrhhhhllllldddduuuucccmmmffwggppybbvkqxé,."
SCRIPTS = {
    "ar": (0x628, 0x63A, "اااللللمممننهوويييفقكة"),
    "he": (0x5D0, 0x5EA, "יווהל"),
    "el": (0x3B1, 0x3C9, "αάεέοόιν"),
    "ru": (0x430, 0x44F, "оеаинт"),
    "hy": (0x561, 0x586, "անոր"),
    "ka": (0x10D0, 0x10F0, "აიე"),
    "hi": (0x915, 0x939, "ाािीुेेों"),
    "bn": (0x995, 0x9A8, "ািীুেরলমস"),
    "th": (0xE01, 0xE2E, "าาีิเ"),
    "am": (0x1200, 0x1247, "በተነየ"),
    "zh-cn": (0x4E00, 0x9FA5, "的一是不了人"),
    "ko": (0xAC00, 0xD7A3, "이다는의"),
}
PRINT_FAMILIES = (
    "CMU S",
    "CMU T",
    "CMU B",
    "DejaVu S",
    "Liberation",
    "Nimbus",
    "URW",
    "C059",
    "P052",
    "EB Garamond 12",
)
PEN_FAMILIES = ("DkgHandwriting", "Breip", "Dancing", "Ecolier", "Joscelyn", "Kristi", "Rufscript", "Steve", "Delphine")


@cache
def fonts(language: str, families: tuple[str, ...] = ("",)) -> list[str]:
    listing = subprocess.run(
        ["fc-list", f":lang={language}", "-f", "%{family}\t%{file}\n"], capture_output=True, text=True, check=True
    )
    rows = [line.split("\t") for line in listing.stdout.splitlines()]
    found = sorted({file for family, file in rows if family.startswith(families) and file.endswith(("tf", "ttc"))})
    if not found:
        raise SystemExit(f"No font for {language} {families}. docs/method.md lists the font packages.")
    return found


def _set_page(language: str, font_file: str, pixels: int, rng: np.random.Generator) -> Grey:
    letters = LATIN
    if language in SCRIPTS:
        first, last, common = SCRIPTS[language]
        letters = "".join(map(chr, rng.integers(first, last + 1, 200))) + common * (120 // len(common))
    font = ImageFont.truetype(font_file, pixels)
    page = Image.new("L", (WIDTH, HEIGHT), 255)
    capitals = language == "en" and rng.random() < 0.1
    for top in np.arange(20, HEIGHT - 2 * pixels, pixels * rng.choice([1.15, 1.2, 1.4, 1.8, 3])):
        words = ["".join(rng.choice(list(letters), rng.integers(2, 9))) for _ in range(WIDTH // (2 * pixels))]
        words = [word.title() if rng.random() < 0.15 else word for word in words]
        line = " ".join(str(rng.integers(2000)) if language == "en" and rng.random() < 0.04 else word for word in words)
        ImageDraw.Draw(page).text((20, top), line.upper() if capitals else line, font=font, fill=0)
    return np.array(page)


def printed_page(rng: np.random.Generator) -> Grey:
    language = "en" if rng.random() < 0.85 else rng.choice(["ru", "el", "ar", "he", "zh-cn"])
    choices = fonts(language, PRINT_FAMILIES if language == "en" else ("",))
    upright = [file for file in choices if "talic" not in file and "blique" not in file]
    return _set_page(language, rng.choice(upright if rng.random() < 0.7 else choices), int(rng.integers(22, 56)), rng)


def smooth_noise(shape: tuple[int, ...], reach: float, rng: np.random.Generator) -> np.ndarray:
    coarse = rng.standard_normal((int(shape[0] / reach) + 2, int(shape[1] / reach) + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def penned_page(rng: np.random.Generator) -> Grey:
    language = "en" if rng.random() < 0.15 else rng.choice([*SCRIPTS, "ar", "ar", "zh-cn"])
    pixels = int(rng.integers(48, 68))
    page = _set_page(language, rng.choice(fonts(language, PEN_FAMILIES if language == "en" else ("",))), pixels, rng)
    if rng.random() < 0.75:
        nib = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(rng.integers(2, 5)), int(rng.integers(2, 5))))
        page = 255 - cv2.dilate(skeletonize(page < 128).astype(np.uint8) * 255, nib)
    y, x = np.indices(page.shape, np.float32)
    x += (y - HEIGHT / 2) * rng.normal(0.1, 0.15)
    for axis in x, y:
        for reach in 0.3, 0.8, 2.5:
            axis += smooth_noise(page.shape, reach * pixels, rng) * (reach**0.7 * pixels * rng.uniform(0.04, 0.09))
    return cv2.remap(page, x, y, cv2.INTER_LINEAR, borderValue=255)


def cluttered_page(rng: np.random.Generator) -> Grey:
    """Marks that are not writing: grain, stains, page edges, what is left of rules, hatching and stamps."""
    page = np.full((HEIGHT, WIDTH), 255, np.uint8)
    kind = rng.integers(4)
    if kind < 2:
        noise = sum(smooth_noise(page.shape, reach, rng) * reach ** rng.uniform(0, 0.6) for reach in (2.5, 6, 15, 40))
        if kind:
            noise = cv2.blur(noise, (int(rng.integers(10, 90)), 1)[:: rng.choice([1, -1])])
        return np.clip(235 - 110 * (noise / noise.std() - rng.uniform(-0.5, 1.5)).clip(0), 0, 255).astype(np.uint8)
    for _ in range(rng.integers(15, 50)):
        centre, weight = rng.integers(0, (WIDTH, HEIGHT)), int(rng.integers(1, 5))
        radius, count, pitch = rng.integers(30, 250), rng.integers(1, 9), rng.integers(5, 22)
        angle = rng.uniform(0, np.pi) if rng.random() < 0.4 else rng.choice([0, 0, np.pi / 2]) + rng.normal(0, 0.03)
        along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        for k in range(count):
            if kind == 2:
                ends = (centre + k * pitch * across + np.outer([-1, 1], radius * along)).astype(int)
                cv2.line(page, *map(tuple, ends.tolist()), 0, weight, cv2.LINE_AA)
            elif k < 3:
                cv2.circle(page, tuple(centre.tolist()), int(radius + k * pitch), 0, weight + 1, cv2.LINE_AA)
    page[smooth_noise(page.shape, rng.uniform(4, 25), rng) > rng.uniform(-0.3, 2)] = 255
    return page
