"""Labelled samples for the reference: two sides for each writer, in each of the states that samples come in."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from samehand.handwriting.description import Description
from samehand.handwriting.ink.tracing import INK_VERSION, trace_page
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.verification.samples import Sample, Writing, pool_writings
from samehand.verification.verdicts import unusable
from training.drift import FOREIGN, drifted, passage, redrawn
from training.rescans import poor_copy, rescan

# The only writers of the `letters` set that a shipped model may learn from, and that have several documents.
PEOPLE = ("cursive-peraire", "cursive-zola")
CASES_A_PERSON = 12
# In writing sizes of outline. More than a few paragraphs would only cost time.
LINE, PARAGRAPHS = 210.0, 3500.0


@dataclass(frozen=True)
class Case:
    """One writer's two sides: different documents where there are any, else different pages, else a page's halves."""

    writer: str
    split: str  # "documents", "pages" or "halves"
    first: dict[str, Writing]  # by state
    second: dict[str, Writing]
    page: Sample  # the first side's first page
    other: Sample  # the second side's


@dataclass(frozen=True)
class Maker:
    cache: Path

    def populations(self, sets: Path) -> dict[str, list[Case]]:
        """Writers are only compared within a population."""
        csafe, manuscripts = list(_splits(sets / "csafe")), list(_splits(sets / "historical"))
        manuscripts += [split for split in _splits(sets / "letters", CASES_A_PERSON) if split[0] in PEOPLE]
        return {
            "csafe": [self._case(*split) for split in csafe],
            "foreign": [self._case(*split, foreign=True) for split in csafe],
            "manuscripts": [self._case(*split) for split in manuscripts],
        }

    def _case(self, writer: str, split: str, *sides: Sequence[Path], foreign: bool = False) -> Case:
        def page(path: Path, side: int) -> Sample:
            sample = self._made(path.name, lambda: trace_page(_read(path)))
            if split == "halves":
                half = sample.outlines.amount / 2
                sample = self._made(f"{path.name} half {side}", lambda: passage(sample.outlines, side / 2, half))
            return self._from(sample, "foreign", lambda page: redrawn(page, FOREIGN)) if foreign else sample

        def rng(purpose: str) -> np.random.Generator:
            return np.random.default_rng(zlib.crc32(f"{purpose} {sides[1][0].name}".encode()))

        def line(sample: Sample) -> Sample:
            return self._from(sample, "line", lambda page: passage(page, 0.3, LINE))

        def copied(side: int, name: str, copy: Callable[..., np.ndarray]) -> Sample:
            path = sides[side][0]
            size = page(path, side).outlines.size_on_page
            return self._made(f"{path.name} {name}", lambda: trace_page(copy(_read(path), size, rng(name))))

        first, second = ([page(path, side) for path in paths] for side, paths in enumerate(sides))
        # One drift for all of a side's pages, as in one later document.
        later = [self._from(each, "drift", lambda page: drifted(page, rng("drift"))) for each in second]
        states = {
            "page": second[:1],
            "drift": later[:1],
            "line": [line(second[0])],
            "pool": second,
            "drifted pool": later,
        }
        asked = {"page": first[:1], "line": [line(first[0])], "pool": first}
        if split != "halves" and not foreign:
            states |= {"rescan": [copied(1, "rescan", rescan)], "poor": [copied(1, "poor", poor_copy)]}
            asked["poor"] = [copied(0, "poor", poor_copy)]
            states["poor line"], asked["poor line"] = [line(states["poor"][0])], [line(asked["poor"][0])]
        return Case(writer, split, _writings(asked), _writings(states), first[0], second[0])

    def _from(self, sample: Sample, name: str, change: Callable[[Outlines], Outlines]) -> Sample:
        page = sample.outlines
        key = f"{zlib.crc32(sample.description.pooled.tobytes())} {name}"
        return self._made(key, lambda: change(passage(page, 0, PARAGRAPHS))) if len(page) else sample

    def _made(self, name: str, make: Callable[[], Outlines]) -> Sample:
        traced, described = (self.cache / f"{INK_VERSION} {name}.{part}" for part in ("outlines", "description"))
        if not described.exists():
            outlines = make()
            traced.write_bytes(outlines.to_bytes())
            described.write_bytes(Model.starter().describe(outlines).to_bytes())
        return Sample(Outlines.from_bytes(traced.read_bytes()), Description.from_bytes(described.read_bytes()))


def _splits(folder: Path, most: int = 1) -> Iterator[tuple[str, str, list[Path], list[Path]]]:
    documents: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    with (folder / "labels.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            documents[row["writer"]][row["document"]].append(folder / row["file"])
    for writer, own in documents.items():
        (pages, *others), pairs = own.values(), list(combinations(own.values(), 2))
        if others:
            for at in np.random.default_rng(0).permutation(len(pairs))[:most]:
                yield writer, "documents", pairs[at][0][:4], pairs[at][1][:4]
        elif len(pages) > 1:
            yield writer, "pages", pages[0::2][:4], pages[1::2][:4]
        else:
            yield writer, "halves", pages, pages


def _writings(states: dict[str, list[Sample]]) -> dict[str, Writing]:
    """Those that a verdict can rest on. A pool of one page would only repeat that page."""
    pooled = {
        state: pool_writings([sample.parts()[0] for sample in samples])
        for state, samples in states.items()
        if len(samples) > 1 or "pool" not in state
    }
    return {state: writing for state, writing in pooled.items() if not unusable(writing)}


def _read(path: Path) -> np.ndarray:
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
