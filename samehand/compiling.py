"""Compiling the inner loops on several cores, the first time that they are needed.

Numba compiles one loop at a time, as each is first called. So each stage below calls a different share of them, in a
process of its own, and leaves them on disk for all. A loop that no stage reaches is compiled when it is called.
"""

import gc
import sys
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting import chains
from samehand.handwriting.compiled import is_compiled
from samehand.handwriting.outlines import Outlines, starts_of
from samehand.parallel import cores
from samehand.processes import start_module


def compile_ahead(meanwhile: Callable[[], object] = lambda: None) -> None:
    """After the first run, this only calls `meanwhile`."""
    if cores() == 1 or is_compiled(chains.gather):
        meanwhile()
        return
    others = [start_module(__name__, stage) for stage in STAGES]
    try:
        meanwhile()
        _comparing()  # in this process, which will need them
        for process in others:
            process.communicate()
    finally:
        for process in others:
            with process:
                process.kill()


def _page() -> NDArray[np.uint8]:
    from samehand.generated import generate_page

    return generate_page(1, 1)


def _outlines() -> Outlines:
    """By OpenCV, so as not to wait for the tracing stage."""
    contours, _ = cv2.findContours((_page() < 128).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points, starts = np.vstack(contours)[:, 0].astype(np.int16), starts_of(np.array(list(map(len, contours))))
    return Outlines(points, starts, np.zeros(len(contours), bool), 20.0, 0.0, np.eye(3), 1500, 780)


def _tracing() -> None:
    from samehand.handwriting.graphemes.clusters import sequential_clusters
    from samehand.handwriting.ink.measures import line_angle
    from samehand.handwriting.ink.tracing import trace_marks
    from samehand.handwriting.vectors import along_rows

    line_angle(Outlines.from_bytes(trace_marks(_page()).to_bytes()))
    # No part of tracing, but this stage would end first.
    sequential_clusters(np.eye(2, dtype=np.float32), 0.5)
    along_rows(np.eye(2, dtype=np.int8), np.ones(2, np.float32))


def _encoding() -> None:
    from samehand.handwriting.ink.repeats import repeated
    from samehand.handwriting.model import Model
    from samehand.handwriting.parts import find_hands
    from samehand.handwriting.signature.paths import smooth_paths

    outlines, encoder = _outlines(), Model.starter().encoder
    reading = encoder.read(paths := smooth_paths(outlines))
    encoder.pool(reading)
    find_hands(outlines, paths, reading, encoder)
    repeated(outlines)


def _comparing() -> None:
    from samehand.handwriting.graphemes.cutting import cut_graphemes
    from samehand.verification.alignment import laid_together
    from samehand.verification.information import mutual_information

    shapes = cut_graphemes(outlines := _outlines())["graphemes"].shapes
    mutual_information(shapes, shapes)
    laid_together(outlines, outlines)


STAGES = {"tracing": _tracing, "encoding": _encoding}

if __name__ == "__main__":
    gc.disable()
    STAGES[sys.argv[1]]()
    gc.freeze()
