"""What a verdict was computed from, in a form that can be drawn or said."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.graphemes.cutting import Graphemes
from samehand.search.comparing import Comparison
from samehand.verification.published import normals
from samehand.verification.reference import PLOT_EDGES, shipped_reference


@dataclass(frozen=True, eq=False)
class ShapeCluster:
    count_a: int
    count_b: int
    weight: float  # in bits: above 0 it is shared more evenly than by chance, and below 0 it sets the two apart
    boxes_a: NDArray[np.int32]  # (k, 4) in the traced frame, the most typical first
    boxes_b: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class ScorePlot:
    label: str  # of the axis
    axis: NDArray[np.float64]
    same: NDArray[np.float64]  # the share of the reference's same-writer pairs at each point of the axis
    different: NDArray[np.float64]
    score: float


def shape_evidence(comparison: Comparison) -> list[ShapeCluster]:
    """The clusters of the first clustering that the pair's mutual information is the mean of, by falling weight."""
    if (information := comparison.finding.information) is None:
        return []
    joint, (a, b) = information.clusterings[0], (writing.graphemes for writing in comparison.writings)
    weights = joint.bits_by_chance() - joint.bits()
    clusters = []
    for cluster in np.argsort(-weights, kind="stable"):
        if joint.counts[cluster].sum() > 1:
            in_a, in_b = a[np.flatnonzero(joint.a == cluster)], b[np.flatnonzero(joint.b == cluster)]
            centre = in_a.shapes.sum(axis=0) + in_b.shapes.sum(axis=0)
            boxes = _typical_first(in_a, centre), _typical_first(in_b, centre)
            clusters.append(ShapeCluster(len(in_a), len(in_b), float(weights[cluster]), *boxes))
    return clusters


def score_plot(comparison: Comparison) -> ScorePlot | None:
    """Where the pair falls among labelled pairs with as much writing. None if it could not be scored."""
    finding = comparison.finding
    if finding.measured:
        outcomes = shipped_reference().outcomes_of(finding.measured)
        axis = np.convolve(PLOT_EDGES, [0.5, 0.5], "valid")
        score = float(np.clip(finding.score, axis[0], axis[-1]))
        return ScorePlot("score", axis, np.array(outcomes["same"]), np.array(outcomes["different"]), score)
    if finding.information is None or finding.duplicate:
        return None
    axis = np.linspace(-0.2, 1, 61)
    same, different = (
        np.array([each.pdf(x) for x in axis]) * (axis[1] - axis[0]) for each in normals(comparison.level)
    )
    return ScorePlot("adjusted mutual information", axis, same, different, max(finding.information.adjusted, axis[0]))


def ratio_in_words(log10_lr: float) -> str:
    likelier, other = ("one writer", "two") if log10_lr > 0 else ("two writers", "one")
    times = float(f"{10 ** abs(log10_lr):.2g}")
    return f"what was measured is about {times:,.10g} times as likely with {likelier} as with {other}"


def _typical_first(members: Graphemes, centre: NDArray[np.float32]) -> NDArray[np.int32]:
    return members.boxes[np.argsort(-(members.shapes @ centre), kind="stable")]
