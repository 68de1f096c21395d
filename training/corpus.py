"""The pages that shipped arrays learn from, traced once and kept in a cache folder."""

import csv
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import INK_VERSION, trace_marks
from samehand.handwriting.outlines import Outlines
from training.marks import marked_page, watermark
from training.rescans import Grey, rescan
from training.typeset import cluttered_page, penned_page, printed_page

# The sets whose licence lets a shipped model learn from them.
REAL_SETS = ("csafe", "historical")
RESCANS = 5


def _joined_page(rng: np.random.Generator) -> Grey:
    return generate_page(int(rng.integers(10_000, 1_000_000)), 1, capitals=rng.random() < 0.2)


# How each kind of generated page is made, and how many.
GENERATED = {
    "joined": (_joined_page, 100),
    "penned": (penned_page, 300),
    "printed": (printed_page, 500),
    "watermark": (watermark, 100),
    "clutter": (cluttered_page, 200),
    "marked": (marked_page, 350),
}


@dataclass(frozen=True)
class Sheet:
    kind: str  # a real set, a kind of generated page, or the bare "margin" of a historical page
    name: str
    writer: str
    scans: list[Outlines]  # the first is the page as it came; all marks are still on it


def is_held_out(writer: str) -> bool:
    """Half the historical writers are kept from the starter model, so that it can be tested on them."""
    return zlib.crc32(writer.encode()) % 2 == 1


def load_corpus(sets: Path, cache: Path, *, rescans: int = RESCANS) -> list[Sheet]:
    sheets = [(kind, str(n), f"{kind}-{n}") for kind, (_, count) in GENERATED.items() for n in range(count)]
    for kind in REAL_SETS:
        with (sets / kind / "labels.csv").open(newline="") as file:
            sheets += [(kind, row["file"], row["writer"]) for row in csv.DictReader(file)]
    sheets += [("margin", name, writer) for kind, name, writer in sheets if kind == "historical"]
    sheets = [sheet for sheet in sheets if sheet[0] not in ("historical", "margin") or not is_held_out(sheet[2])]
    cache.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        return list(pool.map(partial(_sheet, sets, cache, rescans), *zip(*sheets, strict=True), chunksize=8))


def _bare_margin(grey: Grey) -> Grey:
    """The emptiest side of a page, which stands for a blank leaf. If each side holds writing, a plain white one."""
    marks = trace_marks(grey)
    writing = marks.select(marks.boxes()[:, 3] < 5 * marks.size)
    x, y = (writing.points * marks.to_page.diagonal()[:2] / grey.shape[::-1]).T
    height, width = np.array(grey.shape) // 6
    sides = [
        (y < 1 / 6, grey[:height]),
        (y > 5 / 6, grey[-height:]),
        (x < 1 / 6, grey[:, :width]),
        (x > 5 / 6, grey[:, -width:]),
    ]
    inked, side = min(sides, key=lambda side: side[0].sum())
    return np.ascontiguousarray(side) if inked.mean() < 0.004 else np.full_like(side, 255)


def _sheet(sets: Path, cache: Path, rescans: int, kind: str, name: str, writer: str) -> Sheet:
    files = [cache / f"{INK_VERSION}-{kind}-{name}-{n}" for n in range(1 + (rescans if kind in REAL_SETS else 1))]
    if not files[-1].exists():
        rng = np.random.default_rng(zlib.crc32(f"{kind}-{name}".encode()))
        if kind in GENERATED:
            grey = GENERATED[kind][0](rng)
        elif kind == "margin":
            grey = _bare_margin(cv2.imread(str(sets / "historical" / name), cv2.IMREAD_GRAYSCALE))
        else:
            grey = cv2.imread(str(sets / kind / name), cv2.IMREAD_GRAYSCALE)
        first = trace_marks(grey)
        files[0].write_bytes(first.to_bytes())
        for file in files[1:]:
            file.write_bytes(trace_marks(rescan(grey, first.size_on_page, rng)).to_bytes())
    return Sheet(kind, name, writer, [Outlines.from_bytes(file.read_bytes()) for file in files])
