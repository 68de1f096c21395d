"""Training the network that tells handwriting from print and clutter, and which way up it is."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from samehand.handwriting.ink.classifier import CLUTTER, HAND, PRINT, SIZE_ERROR, TALL, TURNS
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature.neighbourhoods import LENGTH, neighbourhoods
from samehand.handwriting.signature.network import Network
from training.corpus import Sheet
from training.learning import descend, exported, perceptron, warped_paths

QUARTER_TURN = np.array([[0, -1], [1, 0]])
SAMPLES = {"csafe": 220, "historical": 200, "joined": 100, "penned": 200, "printed": 200, "clutter": 200, "margin": 200}
# Marks this near the edge of a historical scan, as a share of its side, are mostly not writing.
MARGIN = 0.04


def _kinds(sheet: Sheet, marks: Outlines) -> np.ndarray:
    """A label for each outline. Those of the real pages come from place and height, so a few are wrong."""
    kinds = np.full(len(marks), {"printed": PRINT, "clutter": CLUTTER, "margin": CLUTTER}.get(sheet.kind, HAND))
    if sheet.kind == "historical":
        boxes = marks.boxes()[marks.components()]
        on_page = marks.page_boxes(boxes)
        middles = (on_page[:, :2] + on_page[:, 2:] / 2) / (marks.width, marks.height)
        kinds[(abs(middles - 0.5) > 0.5 - MARGIN).any(axis=1) | (boxes[:, 3] > 2 * TALL * marks.size)] = CLUTTER
    return kinds


def _examples(sheets: Sequence[Sheet], rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    for sheet in sheets:
        for marks in sheet.scans:
            kinds = _kinds(sheet, marks)
            for turn in range(4):
                # A page has one size, which fits the hand or the print on it but not both.
                error = rng.normal(0, 0.28)
                paths = warped_paths(marks, np.linalg.matrix_power(QUARTER_TURN, turn), size_error=np.exp(error))
                if len(paths.points):
                    chosen = np.sort(
                        rng.integers(len(paths.points), size=min(SAMPLES[sheet.kind], len(paths.points) // 4 + 1))
                    )
                    labels = kinds[np.searchsorted(paths.starts, chosen, "right") - 1]
                    found = neighbourhoods(paths, chosen).astype(np.float16)
                    yield found, labels, np.full(len(chosen), turn), np.full(len(chosen), error, np.float32)


def train_classifier(sheets: Sequence[Sheet]) -> Network:
    torch.manual_seed(0)
    examples = zip(*_examples(sheets, np.random.default_rng(0)), strict=True)
    found, kinds, turns, errors = (torch.from_numpy(np.concatenate(column)) for column in examples)
    net = perceptron(LENGTH, 192, 96, SIZE_ERROR + 1)

    def loss() -> torch.Tensor:
        batch = torch.randint(len(found), (2048,))
        outputs, hand = net(found[batch].float()).float(), kinds[batch] == HAND
        # Generalised cross entropy gives up on wrong labels (Zhang and Sabuncu, 2018).
        right = outputs[:, : TURNS.start].softmax(1).gather(1, kinds[batch, None])
        return (
            ((1 - (right + 1e-6) ** 0.3) / 0.3).mean()
            + 0.7 * functional.cross_entropy(outputs[hand, TURNS], turns[batch][hand])
            + 3 * functional.mse_loss(outputs[hand, SIZE_ERROR], errors[batch][hand])
        )

    descend(net.parameters(), loss, steps=20_000, rate=4e-3)
    return exported(net)
