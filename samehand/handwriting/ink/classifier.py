"""Sorting a page's marks into handwriting, print and clutter, and judging the handwriting's size and way up."""

from dataclasses import replace
from functools import cache
from importlib import resources
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.contrast import Grey
from samehand.handwriting.ink.measures import measured
from samehand.handwriting.ink.repeats import repeated
from samehand.handwriting.outlines import LARGEST_SIZE, SMALLEST_SIZE, Outlines
from samehand.handwriting.signature.neighbourhoods import evenly, neighbourhoods
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import Paths, smooth_paths

# The network's outputs: the kind of mark, the quarter turns clockwise that it has been given, and the logarithm
# of the factor by which the writing size that it was measured in is too large, and the log odds that it is mirrored.
HAND, PRINT, CLUTTER = range(3)
TURNS = slice(3, 7)
SIZE_ERROR, MIRRORED = 7, 8

MAX_VOTES = 1200
# Votes are averaged this far along and across the line, in writing sizes.
REACH = (5.0, 1.0)
# One neighbourhood counts for no more than these log odds.
SUREST = 4.0
# Pictures and page edges are taller than this, in writing sizes. So are a few lines of crowded writing.
TALL = 12.0
TALL_HANDICAP = 1.5
# Neat capitals and book hands come near to print, so marks are judged against the page's most hand-like writing:
# this share of the marks, or this much outline. They may fall short of it by LEEWAY in log odds, within LEAST_ODDS.
BEST_SHARE, BEST_WRITING = 0.03, 100.0
LEEWAY = 3.0
LEAST_ODDS = (-2.5, 1.0)
# Writing that shows through the leaf is mirrored. So, to the network, are Arabic and backhand, but it is also fainter
# than this share of the darkest writing.
PLAINLY_MIRRORED, FAINTER = 1.0, 0.7
# A page this far on the side of print is an empty form, unless what is kept of it is plainly handwriting.
PLAINLY_PRINT = -1.5
PLAINLY_HAND = 1.0
# Stamps and ornament can pass for handwriting, but do not run in lines. On a page whose levelness is plain, marks
# need this share of it. Those that are surely handwriting need only not run the other way.
PLAINLY_LINED = 1.5
MIN_LEVELNESS = 0.35
SURELY_HAND = 2.8
# Mean log odds in favour of the way up that a page was scanned. Less turns more upside-down pages, and upright ones.
AS_SCANNED = 0.33
# Marks are judged again if the handwriting's size differs from that of all marks by more than this logarithm.
SETTLED = 0.2
# They are also judged again if it had less than this share of the votes.
OUTVOTED = 0.4
# With this share it is not even measured again.
NEARLY_ALL = 0.95
# One neighbourhood says little about size, so the network's estimates shrink towards 0 by about this factor.
SIZE_GAIN = 1.9
# Keeps the sizes level with those of ink version 3, whose pages are still compared with these.
SIZE_OFFSET = 0.038
# Of the final size, the share that comes from the network rather than from vertical runs.
SHAPES_SHARE = 0.85


class Votes(NamedTuple):
    places: NDArray[np.intp]  # (n, 2): x and y of points on the outlines
    outputs: NDArray[np.float32]  # (n, 9): the network's
    kept: NDArray[np.bool_]  # (n,): on a mark that was kept


class Sorted(NamedTuple):
    writing: Outlines
    turns: int  # quarter turns anticlockwise that would set it upright
    levelness: float  # mean log odds that its lines run across, not down: 3 for plain writing, 0 for a stamp
    odds: float  # mean log odds that it is handwriting and not print
    confidence: float  # mean log odds that it is handwriting and nothing else
    votes: Votes  # on all the marks

    @property
    def share(self) -> float:
        """Of the marks, by length."""
        return float(self.votes.kept.sum()) / max(1, len(self.votes.kept))

    @property
    def lettering(self) -> float:
        """Mean log odds that it is handwriting and not clutter."""
        return _odds(self.votes.outputs[self.votes.kept], CLUTTER)

    @property
    def mirrored(self) -> float:
        """Mean log odds that it is seen from the back of the leaf. They mean nothing if its lines are not level."""
        return float(self.votes.outputs[self.votes.kept, MIRRORED].sum()) / max(1, self.votes.kept.sum())


@cache
def shipped_network() -> Network:
    with resources.files(__package__).joinpath("classifier.npz").open("rb") as file:
        return Network.from_arrays(np.load(file))


def handwriting_of(marks: Outlines, dark: Grey | None = None) -> Sorted:
    """The handwriting among the marks, measured afresh. `dark`, their frame, tells what shows through the leaf."""
    keep, votes = _sort(marks, dark)
    judged_at, outputs, marks = marks.size, votes.outputs[votes.kept], marks.select(keep)
    marks = marks if len(outputs) > NEARLY_ALL * len(votes.kept) else measured(marks)
    if len(outputs) and (abs(np.log(marks.size / judged_at)) > SETTLED or votes.kept.mean() < OUTVOTED):
        keep, again = _sort(marks, dark)
        judged_at, outputs, marks = marks.size, again.outputs[again.kept], measured(marks.select(keep))
    if not len(outputs):
        return Sorted(marks, 0, 0.0, 0.0, 0.0, votes)
    by_shapes = judged_at * np.exp(SIZE_OFFSET - SIZE_GAIN * float(outputs[:, SIZE_ERROR].mean()))
    size = float(np.clip(by_shapes**SHAPES_SHARE * marks.size ** (1 - SHAPES_SHARE), SMALLEST_SIZE, LARGEST_SIZE))
    levelness, confidence = float(_levelness(outputs).mean()), float(hand_odds(outputs).mean())
    return Sorted(
        replace(marks, size=size), _turn(outputs[:, TURNS]), levelness, _odds(outputs, PRINT), confidence, votes
    )


def hand_odds(outputs: NDArray[np.float32]) -> NDArray[np.float32]:
    return (outputs[:, HAND] - np.logaddexp(outputs[:, PRINT], outputs[:, CLUTTER])).clip(-SUREST, SUREST)


def _sort(marks: Outlines, dark: Grey | None) -> tuple[NDArray[np.bool_], Votes]:
    """Which outlines are handwriting, and the votes that say so."""
    paths = smooth_paths(marks)
    chosen = evenly(paths, min(MAX_VOTES, len(paths.points) // 3))
    outputs = shipped_network()(neighbourhoods(paths, chosen))
    cos, sin = marks.size * np.cos(marks.skew), marks.size * np.sin(marks.skew)
    places = (paths.points[chosen] @ [[cos, sin], [-sin, cos]]).round().astype(np.intp)
    if not len(chosen):
        return np.zeros(len(marks), bool), Votes(places, outputs, np.zeros(0, bool))
    components = marks.components()
    owners = np.repeat(components, np.diff(paths.starts))
    voters, copies = owners[chosen], repeated(marks)
    outputs[copies[voters], :3] = -SUREST, 0, 0
    votes = hand_odds(outputs)
    counts = np.bincount(owners[::4], minlength=len(marks))
    depths = np.ones(len(places), np.float32) if dark is None else _depths(dark, places)
    odds, levelness, mirrored, depth = (
        np.bincount(owners[::4], around, len(marks)) / counts.clip(1)
        for around in _averaged(
            paths, chosen, [votes, _levelness(outputs), outputs[:, MIRRORED].clip(-SUREST, SUREST), depths]
        )
    )
    odds -= TALL_HANDICAP * (marks.boxes()[:, 3] > TALL * marks.size)
    merit = (odds + abs(levelness) / 2 - mirrored.clip(0))[voters]
    share = np.clip(BEST_WRITING / marks.amount, BEST_SHARE, 0.5)
    best = voters[np.argsort(-merit)[: max(1, round(share * len(voters)))]]
    keep = (counts > 0) & ~copies & (odds > np.clip(odds[best].mean() - LEEWAY, *LEAST_ODDS))
    if abs(usual := levelness[best].mean()) > PLAINLY_LINED:
        keep &= levelness / usual > np.where(odds > SURELY_HAND, -MIN_LEVELNESS, MIN_LEVELNESS)
    faint = keep & (depth < FAINTER * _darkest(depth[voters[keep[voters] & (votes > PLAINLY_HAND)]], len(best)))
    if faint[voters].any() and mirrored[voters[faint[voters]]].mean() > PLAINLY_MIRRORED:
        keep &= ~faint | (mirrored < 0)
    kept = outputs[keep[voters]]
    only_stains = _odds(kept, CLUTTER) <= 0
    only_print = _odds(outputs, PRINT) < PLAINLY_PRINT and _odds(kept, PRINT) < PLAINLY_HAND
    keep &= not (only_stains or only_print)
    return keep[components], Votes(places, outputs, keep[voters])


def _darkest(depths: NDArray[np.float64], count: int) -> float:
    """The depth that `count` of them reach."""
    return float(np.sort(depths)[-count:].min(initial=255))


def _depths(dark: Grey, places: NDArray[np.intp]) -> NDArray[np.float32]:
    """Of the strokes on whose edges these places lie."""
    around = np.array([[0], [2], [-2], [2 * dark.shape[1]], [-2 * dark.shape[1]]])
    return np.asarray(dark.take(around + places @ [1, dark.shape[1]], mode="clip").max(axis=0), np.float32)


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
