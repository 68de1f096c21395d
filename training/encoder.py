"""Training the network that turns neighbourhoods into a signature.

Two passages of one writer, from different scans, are pulled together and pushed away from other writers' (InfoNCE).
There are few real writers, so each is also mirrored, turned, slanted and stretched into others. That keeps the
network from leaning on Latin letters, too.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from samehand.handwriting.signature.encoder import ROOT_SOFTENING
from samehand.handwriting.signature.neighbourhoods import LENGTH, neighbourhoods
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import POINTS_PER_SIZE, Paths, smooth_paths
from training.corpus import Sheet
from training.learning import descend, exported, perceptron

HIDDEN, CELLS, VALUES = 192, 96, 64
# Each step draws on one kind of page, since telling a charter from a ballpoint teaches nothing.
KIND_SHARES = {"csafe": 0.5, "historical": 0.36, "penned": 0.1, "joined": 0.04}
WRITERS_A_STEP = 64
POINTS_A_PASSAGE = 320
PASSAGE_AMOUNTS = (120, 600)
DAMPED = 12
TEMPERATURE = 0.04


def _warp(rng: np.random.Generator, *, slant: float, stretch: float, scale: float = 0, turn: float = 0) -> np.ndarray:
    wide, angle = np.exp(rng.normal(0, stretch)), rng.normal(0, turn)
    return np.exp(rng.normal(0, scale)) * np.array([[wide, rng.normal(0, slant) - angle], [angle, 1]])


def _passage(paths: Paths, place: float, warp: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Neighbourhoods of a run of outlines. They come in reading order, so the run is a line or two."""
    wanted = min(int(rng.uniform(*PASSAGE_AMOUNTS) * POINTS_PER_SIZE), len(paths.points) // 2)
    first, last = np.searchsorted(
        paths.starts, place * (len(paths.points) - wanted) + np.array([0, wanted]), "right"
    ) - [1, 0]
    starts = paths.starts[first : last + 1]
    points, starts = paths.points[starts[0] : starts[-1]] @ warp.T.astype(np.float32), starts - starts[0]
    if np.linalg.det(warp) < 0:  # ink must stay on the same side of its outline
        points, starts = points[::-1].copy(), starts[-1] - starts[::-1]
    chosen = ((np.arange(POINTS_A_PASSAGE) + rng.random()) * (len(points) / POINTS_A_PASSAGE)).astype(np.int64)
    return neighbourhoods(Paths(points, starts), chosen)


def _batch(writers: Sequence[list[Paths]], rng: np.random.Generator) -> torch.Tensor:
    mirror = np.diag([[1, 1], [-1, 1], [1, -1], [-1, -1]][rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])])
    passages = []
    for writer in rng.permutation(len(writers))[:WRITERS_A_STEP]:
        style, place = mirror @ _warp(rng, slant=0.1, stretch=0.08), rng.random()
        for scan in rng.choice(len(writers[writer]), 2):
            day = _warp(rng, slant=0.05, stretch=0.05, scale=0.07, turn=0.015)
            passages.append(_passage(writers[writer][scan], place, day @ style, rng))
            place = (place + rng.uniform(0.4, 0.6)) % 1
    return torch.from_numpy(np.concatenate(passages))


def _damped(rows: torch.Tensor) -> torch.Tensor:
    """As an archive's projection will, so that the network cannot rest on a few strong directions."""
    with torch.no_grad():
        variances, mixes = torch.linalg.eigh(rows @ rows.T)
        gains = (variances[-DAMPED] / variances.clamp(min=variances[-DAMPED])).sqrt()
        directions = mixes[:, -DAMPED:].T @ rows / variances[-DAMPED:, None].sqrt()
    return functional.normalize(rows - (rows @ directions.T * (1 - gains[-DAMPED:])) @ directions)


def _writers_by_kind(sheets: Sequence[Sheet]) -> dict[str, list[list[Paths]]]:
    found: dict[str, dict[str, list[Paths]]] = {kind: defaultdict(list) for kind in KIND_SHARES}
    for sheet in sheets:
        if sheet.kind in found:
            for writing in sheet.scans:
                if writing.amount > 2 * PASSAGE_AMOUNTS[0]:
                    found[sheet.kind][sheet.writer].append(smooth_paths(writing))
    return {kind: list(writers.values()) for kind, writers in found.items()}


def train_network(sheets: Sequence[Sheet], *, steps: int = 4000) -> tuple[Network, np.ndarray]:
    """The encoder's network and cells, from sheets that hold only their handwriting."""
    kinds = _writers_by_kind(sheets)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    net = perceptron(LENGTH, HIDDEN, CELLS + VALUES)
    with torch.no_grad():
        net[-1].weight[:CELLS] *= 12  # each point starts out in few cells
    centres = torch.zeros(CELLS, VALUES, requires_grad=True)

    def loss() -> torch.Tensor:
        kind = rng.choice(list(KIND_SHARES), p=list(KIND_SHARES.values()))
        outputs = net(_batch(kinds[kind], rng)).view(-1, POINTS_A_PASSAGE, CELLS + VALUES)
        logits, values = outputs.split([CELLS, VALUES], 2)
        shares = logits.softmax(2)
        sums = ((shares.mT @ values).float() - shares.sum(1).float()[..., None] * centres).flatten(1) / POINTS_A_PASSAGE
        pooled = functional.normalize(sums / (sums**2 + ROOT_SOFTENING) ** 0.25)
        with torch.autocast("cpu", enabled=False):
            pooled = _damped(pooled - pooled.mean(0))
            scores = (pooled @ pooled.T / TEMPERATURE).fill_diagonal_(-torch.inf)
        return functional.cross_entropy(scores, torch.arange(len(scores)) ^ 1)

    descend([*net.parameters(), centres], loss, steps=steps, rate=5e-3)
    return exported(net), centres.detach().numpy()
