"""Rebuild ink/classifier.npz, which tells handwriting from print and clutter, and which way up it is.

    uv run --with torch python -m training.classifier SETS

SETS holds the folders `csafe` and `historical`, each with a labels.csv of `file,writer`. NOTICE credits them.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from samehand.handwriting import ink
from samehand.handwriting.ink.classifier import CLUTTER, HAND, MIRRORED, PRINT, SIZE_ERROR, TALL, TURNS
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature.neighbourhoods import LENGTH, neighbourhoods
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import Paths
from training.corpus import REAL_SETS, Sheet, load_corpus
from training.learning import descend, exported, perceptron, warped_paths

RESCANS = 2
# Neighbourhoods from each view of a scan, and what they are unless their place says otherwise.
SAMPLES = {
    "csafe": (280, HAND),
    "historical": (330, HAND),
    "joined": (80, HAND),
    "penned": (110, HAND),
    "printed": (190, PRINT),
    "watermark": (380, PRINT),
    "clutter": (90, CLUTTER),
    "marked": (120, CLUTTER),
    "margin": (150, CLUTTER),
}
# Marks this near the edge of a historical scan, as a share of its side, are mostly not writing.
MARGIN = 0.04
# In place of a number of turns: the view teaches only the kind of mark, or shows writing from the back of the leaf.
ASKEW, FROM_BEHIND = -1, -2


def _kinds(sheet: Sheet, marks: Outlines) -> np.ndarray:
    """A label for each outline. Those of the real pages come from place and height, so a few are wrong."""
    kinds = np.full(len(marks), SAMPLES[sheet.kind][1])
    if sheet.kind == "historical":
        boxes = marks.boxes()[marks.components()]
        on_page = marks.page_boxes(boxes)
        middles = (on_page[:, :2] + on_page[:, 2:] / 2) / (marks.width, marks.height)
        kinds[(abs(middles - 0.5) > 0.5 - MARGIN).any(axis=1) | (boxes[:, 3] > 2 * TALL * marks.size)] = CLUTTER
    return kinds


def _views(sheet: Sheet, rng: np.random.Generator) -> Iterator[tuple[int, float, float]]:
    """Quarter turns, angle and the logarithm of the error in size. Other marks are seen at the size of the writing."""
    written = SAMPLES[sheet.kind][1] == HAND
    for turn in range(4):
        if written or turn == 0 or rng.random() < 0.4:
            yield turn, turn * np.pi / 2, rng.normal(0, 0.28)
        if not written:
            larger = {"marked": 1.5, "watermark": 0.3}.get(sheet.kind, 0.8)
            yield ASKEW, rng.choice([0, rng.uniform(-1, 1), rng.uniform(0, 2 * np.pi)]), rng.uniform(-1, larger)
    if written:
        yield ASKEW, rng.uniform(0, 2 * np.pi), rng.normal(0, 0.4)
        yield FROM_BEHIND, 0, rng.normal(0, 0.28)


def _examples(sheets: Sequence[Sheet], rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    for sheet in sheets:
        for marks in sheet.scans[: 1 + RESCANS] if sheet.kind in REAL_SETS else sheet.scans:
            kinds = _kinds(sheet, marks)
            for turn, angle, error in _views(sheet, rng):
                rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
                paths = warped_paths(marks, rotation, size_error=np.exp(error))
                owners = np.repeat(kinds, np.diff(paths.starts))
                if turn == FROM_BEHIND:  # outlines keep the ink on the same side
                    paths = Paths(paths.points[::-1] * np.float32([-1, 1]), len(owners) - paths.starts[::-1])
                    owners = owners[::-1]
                if len(paths.points):
                    count = min(SAMPLES[sheet.kind][0], len(paths.points) // 4 + 1)
                    chosen = np.sort(rng.integers(len(paths.points), size=count))
                    found = neighbourhoods(paths, chosen).astype(np.float16)
                    yield found, owners[chosen], np.full(count, turn), np.full(count, error, np.float32)


def train_classifier(sheets: Sequence[Sheet]) -> Network:
    torch.manual_seed(0)
    examples = zip(*_examples(sheets, np.random.default_rng(0)), strict=True)
    found, kinds, turns, errors = (torch.from_numpy(np.concatenate(column)) for column in examples)
    net = perceptron(LENGTH, 192, 96, MIRRORED + 1)

    def loss() -> torch.Tensor:
        batch = torch.randint(len(found), (1024,))
        with torch.autocast("cpu", enabled=False):  # a net this small gains nothing from half precision
            outputs = net(found[batch].float())
        level = (kinds[batch] == HAND) & (turns[batch] >= 0)
        mirrored = turns[batch] == FROM_BEHIND
        sided = (kinds[batch] == HAND) & (mirrored | (turns[batch] == 0))
        # Generalised cross entropy gives up on wrong labels (Zhang and Sabuncu, 2018).
        right = outputs[:, : TURNS.start].softmax(1).gather(1, kinds[batch, None])
        return (
            2.5 * ((1 - (right + 1e-6) ** 0.15) / 0.15).mean()
            + 0.7 * functional.cross_entropy(outputs[level, TURNS], turns[batch][level])
            + 3 * functional.mse_loss(outputs[level, SIZE_ERROR], errors[batch][level])
            + 0.15 * functional.binary_cross_entropy_with_logits(outputs[sided, MIRRORED], mirrored[sided].float())
        )

    descend(net.parameters(), loss, steps=30_000, rate=4e-3)
    return exported(net)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "samehand-training")
    options = parser.parse_args()
    torch.set_num_threads(1)  # so that sums are taken in the same order on every machine
    torch.set_flush_denormal(True)

    layers = train_classifier(load_corpus(options.sets, options.cache, rescans=RESCANS)).arrays()
    halved = {name: layer.astype(np.float16) for name, layer in layers.items()}
    np.savez(Path(ink.__file__).parent / "classifier.npz", **halved)


if __name__ == "__main__":
    main()
