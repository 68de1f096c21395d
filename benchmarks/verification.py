"""What verification, calibration, grouping and tokens cost."""

import tempfile
import time
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np

from benchmarks.figures import Figure, labelled_pages
from samehand import Archive
from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.store.filters import INDEXED
from samehand.verification import stored
from samehand.verification.calibration import SUMMARY, calibrate, load_cohort
from samehand.verification.verdicts import judge

PAIR_TARGET = 5.0  # ms


def measure(quick: bool) -> list[Figure]:
    return [figure for name in ("english", "historical") for figure in costs(name, 60 if quick else 300)]


def costs(name: str, most: int) -> Iterator[Figure]:
    """CPU time, with nothing kept from one measurement to the next."""
    paths = list(islice(sorted(labelled_pages(name), key=labelled_pages(name).__getitem__), most))
    with tempfile.TemporaryDirectory() as folder, Archive(f"{folder}/archive") as archive:
        archive.ingest(paths)
        store, model = archive.store, archive.model
        pages = sorted(store.scan((INDEXED,)), key=lambda page: -page.amount)
        cohort = load_cohort(store)

        def milliseconds(work, *arguments) -> float:
            stored.cache.clear()
            start = time.process_time()
            work(*arguments)
            return 1000 * (time.process_time() - start)

        def verify(pair) -> None:
            judge(cohort, *stored.main_hands(store, model, pair).values())

        def tokens(outlines) -> None:
            cut = cut_graphemes(outlines)
            for level in LEVELS:
                model.vocabularies[level].assign(cut[level].shapes)

        times = [milliseconds(verify, pair) for pair in pairwise(pages)]
        densest = len(times) // 10
        yield Figure(f"{name}: verify a pair, read from the store", float(np.median(times)), "ms", PAIR_TARGET)
        yield Figure(f"{name}: the same, densest tenth", float(np.median(times[:densest])), "ms", PAIR_TARGET)
        times = [milliseconds(tokens, store.outlines([page.id])[page.id]) for page in pages]
        yield Figure(f"{name}: cut and assign three levels of tokens", float(np.mean(times)), "ms a page")
        store.put_state(SUMMARY, None)
        yield Figure(f"{name}: calibrate", milliseconds(calibrate, store, model) / len(pages), "ms a page")
        yield Figure(f"{name}: group", milliseconds(lambda: archive.regroup(workers=1)) / len(pages), "ms a page")
