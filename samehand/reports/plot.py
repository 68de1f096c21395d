"""Where a comparison falls among the reference's labelled pairs, by one writer and by two, as an SVG picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samehand.reports.rendering import templates
from samehand.search.comparing import Comparison
from samehand.verification.published import normals
from samehand.verification.reference import PLOT_EDGES, shipped_reference
from samehand.verification.verdicts import DIFFERENT

# The frame, as in templates/plot.svg.
LEFT, RIGHT, TOP, BOTTOM = 20, 420, 34, 170


@dataclass(frozen=True, eq=False)
class ScorePlot:
    label: str  # of the axis
    axis: NDArray[np.float64]
    same: NDArray[np.float64]  # the share of the reference's same-writer pairs at each point of the axis
    different: NDArray[np.float64]
    score: float
    singles: list[float]  # the score of each known sample by itself
    undecided: tuple[float, float] | None = None  # the scores that give no verdict


def score_plot(comparison: Comparison) -> ScorePlot | None:
    """Among pairs with as much writing. None if the comparison could not be scored."""
    finding = comparison.finding
    singles = [each.finding for each in comparison.known if len(comparison.known) > 1 and not each.finding.duplicate]
    if finding.measured:
        outcomes = shipped_reference().outcomes_of(finding.measured)
        axis, scores = np.convolve(PLOT_EDGES, [0.5, 0.5], "valid"), [each.score for each in singles if each.measured]
        same, different = np.array(outcomes["same"]), np.array(outcomes["different"])
        undecided = DIFFERENT, comparison.record["threshold"]
        return ScorePlot("log₁₀ ratio, before its cap", axis, same, different, finding.score, scores, undecided)
    if finding.information is None or finding.duplicate:
        return None
    axis, scores = np.linspace(-0.2, 1, 61), [each.information.adjusted for each in singles if each.information]
    same, different = (np.array([each.pdf(x) for x in axis]) for each in normals(comparison.level))
    return ScorePlot("adjusted mutual information", axis, same, different, finding.information.adjusted, scores)


def draw(plot: ScorePlot) -> str:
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
        ticks=[(across(tick), f"{tick + 0:g}".replace("-", "−")) for tick in ticks],
        label=plot.label,
        pair=across(plot.score),
        beyond=not plot.axis[0] <= plot.score <= plot.axis[-1],
        singles=across(plot.singles).tolist(),
        undecided=plot.undecided and across(plot.undecided).tolist(),
    )
