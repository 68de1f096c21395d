"""What every benchmark shares: the Figure, the real pages, the clocks and the baselines."""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

# The labelled sets of real handwriting, which are not part of the project.
SETS = Path(os.environ.get("SAMEHAND_SETS") or Path(__file__).resolve().parents[2] / "shared/handwriting").resolve()
SAMEHAND = [sys.executable, "-m", "samehand"]
# Without these, page faults double the baseline's time.
BASELINE_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "17179869184"}
BASELINE_PAGES = 12


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    target: float | None = None
    direction: Literal["at least", "at most"] = "at most"

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        return bool(self.value >= self.target if self.direction == "at least" else self.value <= self.target)


class Unavailable(Exception):
    """The benchmark needs something that this machine lacks."""


def labelled_pages(name: str) -> dict[Path, str]:
    """Each page of a set, with its writer."""
    if not (labels := SETS / name / "labels.csv").exists():
        raise Unavailable(f"{labels} is missing. Set SAMEHAND_SETS to the folder that holds the sets.")
    with labels.open() as file:
        return dict(sorted((SETS / name / row["file"], row["writer"]) for row in csv.DictReader(file)))


def set_pages(name: str) -> list[Path]:
    return list(labelled_pages(name))


def median_seconds(work: Callable[[object], object], items: Iterable[object]) -> float:
    """Wall time of one call."""
    times = []
    for item in items:
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, of the process and all its children
    memory: float  # megabytes, at the peak of the largest of them


def run_command(*arguments: object, cores: Sequence[int] | None = None, command: Sequence[str] = SAMEHAND) -> Cost:
    """Run `samehand` in a fresh process, on the given cores if any."""
    # By way of a small parent, because a process starts with the peak memory of the one that started it.
    measured = [
        sys.executable,
        "-S",
        "-P",
        str(Path(__file__).with_name("stopwatch.py")),
        *command,
        *map(str, arguments),
    ]
    with tempfile.TemporaryFile("w+") as errors:
        pin = (lambda: os.sched_setaffinity(0, cores)) if cores else None
        done = subprocess.run(measured, stdout=subprocess.PIPE, stderr=errors, preexec_fn=pin)
        if done.returncode:
            errors.seek(0)
            raise RuntimeError(f"samehand {arguments[0]} exited with {done.returncode}: {errors.read()[-2000:]}")
    return Cost(*json.loads(done.stdout))


@dataclass(frozen=True)
class Baseline:
    """CPU seconds a page, on one thread."""

    sift: float
    decoding: float


@cache
def baseline(name: str, quick: bool = False) -> Baseline:
    """For a set: SIFT on pages spread evenly over it, and decoding alone on many more."""
    pages = set_pages(name)
    by_size = sorted(pages, key=lambda page: page.stat().st_size)
    count = BASELINE_PAGES // 4 if quick else BASELINE_PAGES
    sample = [by_size[(2 * at + 1) * len(pages) // (2 * count)] for at in range(count)]
    request = json.dumps({"sift": list(map(str, sample)), "decoding": list(map(str, pages[:200]))})
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.sift"],
        input=request.encode(),
        env=os.environ | BASELINE_ALLOCATOR,
        cwd=Path(__file__).resolve().parents[1],
        stdout=subprocess.PIPE,
        check=True,
    )
    return Baseline(**json.loads(done.stdout))
