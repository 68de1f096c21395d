"""Sorting a page's marks into handwriting, print and clutter, and judging the handwriting's size and way up."""

from dataclasses import replace
from functools import cache
from importlib import resources
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.measures import measured
from samehand.handwriting.outlines import SMALLEST_SIZE, Outlines
from samehand.handwriting.signature.neighbourhoods import evenly, neighbourhoods
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import Paths, smooth_paths

# The network's outputs: the kind of mark, the quarter turns clockwise that it has been given, and the logarithm
# of the factor by which the writing size that it was measured in is too large.
HAND, PRINT, CLUTTER = range(3)
TURNS = slice(3, 7)
SIZE_ERROR = 7

MAX_VOTES = 2000
# Votes are averaged this far along and across the line, in writing sizes.
REACH = (5.0, 1.0)
# One neighbourhood counts for no more than these log odds.
SUREST = 4.0
# Pictures and page edges are taller than this, in writing sizes. So are a few lines of crowded writing.
TALL = 12.0
TALL_HANDICAP = 1.5
# Neat capitals and book hands come near to print, so marks are judged against the page's most hand-like writing:
# its best tenth, or this much outline. They may fall short of it by LEEWAY in log odds, but not below WORST_ODDS.
BEST_WRITING = 100.0
LEEWAY = 3.0
WORST_ODDS = -2.5
# A page this far on the side of print is an empty form, unless what is kept of it is plainly handwriting.
PLAINLY_PRINT = -1.5
PLAINLY_HAND = 1.0
# Stamps and ornament can pass for handwriting, but do not run in lines. On a page whose levelness is plain, marks
# need this share of it.
PLAINLY_LINED = 1.5
MIN_LEVELNESS = 0.35
# Mean log odds in favour of the way up that a page was scanned. Less turns more upside-down pages, and upright ones.
AS_SCANNED = 0.33
# Marks are judged again if the handwriting's size differs from that of all marks by more than this logarithm.
SETTLED = 0.2
# One neighbourhood says little about size, so the network's estimates shrink towards 0 by about this factor.
SIZE_GAIN = 1.9
# Of the final size, the share that comes from the network rather than from vertical runs.
SHAPES_SHARE = 0.85


class Sorted(NamedTuple):
    writing: Outlines
    turns: int  # quarter turns anticlockwise that would set it upright
    levelness: float  # mean log odds that its lines run across, not down: 3 for plain writing, 0 for a stamp
    odds: float  # mean log odds that it is handwriting and not print


@cache
def shipped_network() -> Network:
    with resources.files(__package__).joinpath("classifier.npz").open("rb") as file:
        return Network.from_arrays(np.load(file))


def handwriting_of(marks: Outlines) -> Sorted:
    """The handwriting among the marks, measured afresh."""
    for _ in range(2):
        judged_at = marks.size
        keep, outputs = _sort(marks)
        marks = measured(marks.select(keep))
        if not len(outputs) or abs(np.log(marks.size / judged_at)) < SETTLED:
            break
    if not len(outputs):
        return Sorted(marks, 0, 0.0, 0.0)
    by_shapes = judged_at * np.exp(-SIZE_GAIN * float(outputs[:, SIZE_ERROR].mean()))
    size = max(SMALLEST_SIZE, by_shapes**SHAPES_SHARE * marks.size ** (1 - SHAPES_SHARE))
    levelness = float(_levelness(outputs).mean())
    return Sorted(replace(marks, size=float(size)), _turn(outputs[:, TURNS]), levelness, _odds(outputs, PRINT))


def _sort(marks: Outlines) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Which outlines are handwriting, and the network's outputs along them."""
    paths = smooth_paths(marks)
    chosen = evenly(paths, min(MAX_VOTES, len(paths.points) // 3))
    outputs = shipped_network()(neighbourhoods(paths, chosen))
    if not len(chosen):
        return np.zeros(len(marks), bool), outputs
    votes = (outputs[:, HAND] - np.logaddexp(outputs[:, PRINT], outputs[:, CLUTTER])).clip(-SUREST, SUREST)
    components = marks.components()
    owners = np.repeat(components, np.diff(paths.starts))
    counts = np.bincount(owners[::4], minlength=len(marks))
    odds, levelness = (
        np.bincount(owners[::4], around, len(marks)) / counts.clip(1)
        for around in _averaged(paths, chosen, [votes, _levelness(outputs)])
    )
    odds -= TALL_HANDICAP * (marks.boxes()[:, 3] > TALL * marks.size)
    voters = owners[chosen]
    best = np.quantile(odds[voters], max(0.5, 1 - max(0.1, BEST_WRITING / marks.amount)))
    keep = (counts > 0) & (odds > np.clip(best - LEEWAY, WORST_ODDS, 0))
    if keep[voters].any() and abs(usual := np.median(levelness[voters[keep[voters]]])) > PLAINLY_LINED:
        keep &= levelness / usual > MIN_LEVELNESS
    kept = outputs[keep[voters]]
    only_stains = _odds(kept, CLUTTER) <= 0
    only_print = _odds(outputs, PRINT) < PLAINLY_PRINT and _odds(kept, PRINT) < PLAINLY_HAND
    return (np.zeros(len(marks), bool), kept[:0]) if only_stains or only_print else (keep[components], kept)


def _odds(outputs: NDArray[np.float32], against: int) -> float:
    return float((outputs[:, HAND] - outputs[:, against]).clip(-SUREST, SUREST).sum()) / max(1, len(outputs))


def _levelness(outputs: NDArray[np.float32]) -> NDArray[np.float32]:
    upright, right, inverted, left = outputs[:, TURNS].T
    return (np.logaddexp(upright, inverted) - np.logaddexp(right, left)).clip(-SUREST, SUREST)


def _turn(outputs: NDArray[np.float32]) -> int:
    support = (outputs - outputs.max(axis=1, keepdims=True)).clip(-SUREST).mean(axis=0)
    support[0] += AS_SCANNED + 3 / len(outputs) ** 0.5
    return int(support.argmax())


def _averaged(paths: Paths, chosen: NDArray[np.int64], votes: list[NDArray[np.float32]]) -> list[NDArray[np.float32]]:
    """For each kind of vote, the mean of those nearby, at every fourth point."""
    x, y = ((paths.points[::4, axis] * (2 / REACH[axis])).astype(np.intp) for axis in (0, 1))
    x, y = x - x.min(), y - y.min()
    shape = y.max() + 1, x.max() + 1
    cells = y * shape[1] + x
    grids = (np.bincount(cells[chosen // 4], weights, np.prod(shape)).reshape(shape) for weights in (None, *votes))
    count, *totals = (cv2.GaussianBlur(grid.astype(np.float32), (0, 0), 2) for grid in grids)
    return [(total / (count + 1e-3)).take(cells) for total in totals]
