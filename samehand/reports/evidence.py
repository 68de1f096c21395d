"""A comparison as people see it: its shapes as pictures, its place among other pairs, and its figures in words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.outlines import Outlines
from samehand.records import VerifyRecord
from samehand.reports import drawing
from samehand.reports.rendering import templates
from samehand.reports.shapes import ScorePlot, ShapeCluster, ratio_in_words, score_plot, shape_evidence
from samehand.search.comparing import CAUTION, Comparison

MAX_SHARED, MAX_APART = 8, 6
SHAPE_SIDE = 150  # pixels
# The plot's frame, as in templates/plot.svg.
LEFT, RIGHT, TOP, BOTTOM = 20, 420, 34, 170

LIMITS = [
    CAUTION,
    "The ratio weighs the handwriting alone. It is not the probability that one person wrote both.",
    "Scribes of one school can be more alike than the reference population, and one hand changes over the years.",
    "Check the ink that was used: print, stamps or a second hand in it weaken the result.",
]
SHAPES_ARE_A_PART = (
    "The shapes shown explain the mutual information. The signature counts too, and measures all the ink."
)


def explained(comparison: Comparison) -> dict[str, Any]:
    """The record, with the evidence that it was computed from."""
    clusters, plot = shape_evidence(comparison), score_plot(comparison)
    shared = [cluster for cluster in clusters if cluster.weight > 0 and cluster.count_a and cluster.count_b]
    shared.sort(key=_confusion, reverse=True)
    apart = [cluster for cluster in reversed(clusters) if cluster.weight < 0]
    return in_words(comparison.record) | {
        "shared": [_shape(comparison, cluster) for cluster in shared[:MAX_SHARED]],
        "apart": [_shape(comparison, cluster) for cluster in apart[:MAX_APART]],
        "limits": [*LIMITS, SHAPES_ARE_A_PART] if comparison.record["method"] == "best" else LIMITS,
        "plot": plot and drawing.data_uri(_plot(plot).encode(), "image/svg+xml"),
    }


def in_words(record: VerifyRecord) -> dict[str, Any]:
    findings = [record["reason"]] if record["reason"] else []
    if ratio := record["log10_lr"]:
        findings.append(f"{record['strength']}: {ratio_in_words(ratio)}")
    rates, bits, standing = record["error_rates"], record["mutual_information"], record["signature_standing"]
    figures = {
        "Likelihood ratio": f"{ratio:+.1f} (log₁₀)",
        "Mutual information": bits is not None
        and f"{bits:.3f} bits; {record['adjusted_information']:.3f} adjusted for chance",
        "Signature": standing is not None and f"{standing:+.1f} standard deviations from the archive’s other hands",
        "Shapes compared": "{:,} of A and {:,} of B".format(*record["graphemes"]),
        "Population": record["reference"],
        "Error rates": rates
        and f"On labelled pairs with {rates['amount']} of writing: {rates['false_same']:.2%} falsely same, "
        f"{rates['false_different']:.1%} falsely different, {rates['inconclusive']:.0%} inconclusive",
        "Model": f"{record['model']}, calibration {record['calibration']}, method {record['method']}",
    }
    return {
        **record,
        "findings": [sentence(finding) for finding in findings],
        "figures": {name: value for name, value in figures.items() if value},
        "limits": LIMITS,
    }


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}."


def _confusion(cluster: ShapeCluster) -> float:
    """In proportion to the cluster's share of H(S|G), which is what it takes off I(G;S) = H(S) − H(S|G)."""
    counts = np.array([cluster.count_a, cluster.count_b])
    return float(counts @ np.log2(counts.sum() / counts))


def _shape(comparison: Comparison, cluster: ShapeCluster) -> dict[str, Any]:
    sides = [(comparison.a.outlines, cluster.boxes_a), (comparison.b.outlines, cluster.boxes_b)]
    # One scale for both pictures, so that a taller letter looks taller.
    reach = max(1.2 * boxes[0, 2:].max() / outlines.size for outlines, boxes in sides if len(boxes))
    a, b = (_half(outlines, boxes, reach) for outlines, boxes in sides)
    return {"a": a, "b": b}


def _half(outlines: Outlines, boxes: NDArray[np.int32], reach: float) -> dict[str, Any]:
    """The most typical member's picture, and every member's box in pixels of the page."""
    if not len(boxes):
        return {"picture": None, "boxes": []}
    picture = drawing.encode(drawing.letter_shape(outlines, boxes[0], SHAPE_SIDE, reach=reach))
    return {"picture": drawing.data_uri(picture), "boxes": outlines.page_boxes(boxes).tolist()}


def _plot(plot: ScorePlot) -> str:
    def across(values: Any) -> Any:
        return np.interp(values, (plot.axis[0], plot.axis[-1]), (LEFT, RIGHT)).round(1)

    def curve(kind: str, label: str, shares: NDArray[np.float64], left: bool) -> dict[str, Any]:
        heights = BOTTOM - (BOTTOM - TOP) * shares / max(plot.same.max(), plot.different.max())
        points = " ".join(f"{x},{y:.1f}" for x, y in zip(across(plot.axis), heights, strict=True))
        return {"kind": kind, "label": label, "left": left, "points": f"{LEFT},{BOTTOM} {points} {RIGHT},{BOTTOM}"}

    same_on_left = bool(plot.axis @ plot.same / plot.same.sum() < plot.axis @ plot.different / plot.different.sum())
    rough = (plot.axis[-1] - plot.axis[0]) / 8
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10 ** np.floor(np.log10(rough))) >= rough)
    ticks = np.arange(np.ceil(plot.axis[0] / step), np.floor(plot.axis[-1] / step) + 1) * step
    return templates.get_template("plot.svg").render(
        curves=[
            curve("different", "Two writers", plot.different, not same_on_left),
            curve("same", "One writer", plot.same, same_on_left),
        ],
        ticks=[(across(tick), f"{tick + 0:g}") for tick in ticks],
        label=plot.label,
        pair=across(plot.score),
    )
