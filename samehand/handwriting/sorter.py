"""Sorting a page's marks into handwriting, print and clutter, and finding which way up they are."""

from functools import cache
from importlib import resources

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.neighbourhoods import evenly, neighbourhoods
from samehand.handwriting.network import Network
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.paths import Paths, smooth_paths

# The network's outputs: the kind of mark, then the quarter turns clockwise that it has been given.
HAND, PRINT, CLUTTER = range(3)
TURNS = slice(3, 7)

MOST_VOTES = 3000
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
# Mean log odds in favour of the way up that a page was scanned. Less turns more upside-down pages, and upright ones.
AS_SCANNED = 0.3


@cache
def shipped_network() -> Network:
    with resources.files(__package__).joinpath("sorter.npz").open("rb") as file:
        return Network.from_arrays(np.load(file))


def sort_marks(marks: Outlines) -> tuple[Outlines, int]:
    """The handwriting among the marks, and the quarter turns anticlockwise that would set it upright."""
    paths = smooth_paths(marks)
    chosen = evenly(paths, min(MOST_VOTES, len(paths.points) // 3))
    if not len(chosen):
        return marks.select(np.zeros(len(marks), bool)), 0
    outputs = shipped_network()(neighbourhoods(paths, chosen))
    votes = (outputs[:, HAND] - np.logaddexp(outputs[:, PRINT], outputs[:, CLUTTER])).clip(-SUREST, SUREST)
    components = marks.components()
    owners = np.repeat(components, np.diff(paths.starts))
    counts = np.bincount(owners[::4], minlength=len(marks))
    odds = np.bincount(owners[::4], _averaged(paths, chosen, votes), len(marks)) / counts.clip(1)
    odds -= TALL_HANDICAP * (marks.boxes()[:, 3] > TALL * marks.size)
    best = np.quantile(odds[owners[chosen]], max(0.5, 1 - max(0.1, BEST_WRITING / marks.amount)))
    keep = (counts > 0) & (odds > np.clip(best - LEEWAY, WORST_ODDS, 0))
    return marks.select(keep[components]), _turn(outputs[keep[owners[chosen]], TURNS])


def _turn(outputs: NDArray[np.float32]) -> int:
    if not len(outputs):
        return 0
    support = (outputs - outputs.max(axis=1, keepdims=True)).clip(-SUREST).mean(axis=0)
    support[0] += AS_SCANNED + 3 / len(outputs) ** 0.5
    return int(support.argmax())


def _averaged(paths: Paths, chosen: NDArray[np.int64], odds: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of the nearby votes, at every fourth point."""
    x, y = (paths.points[::4].T * np.float32([[2 / REACH[0]], [2 / REACH[1]]])).astype(np.intp)
    x, y = x - x.min(), y - y.min()
    shape = y.max() + 1, x.max() + 1
    cells = y * shape[1] + x
    total, count = (
        cv2.GaussianBlur(
            np.bincount(cells[chosen // 4], weights, np.prod(shape)).reshape(shape).astype(np.float32), (0, 0), 2
        )
        for weights in (odds, None)
    )
    return (total / (count + 1e-3)).take(cells)
