"""A comparison as people see it: its findings in words, its shapes as pictures, and its place among other pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from more_itertools import map_reduce

from samehand.records import Citation
from samehand.reports import drawing, wording
from samehand.reports.citation import cite_comparison, cited_query
from samehand.reports.exhibits import Exhibit
from samehand.reports.plot import draw, score_plot
from samehand.reports.shapes import Members, Shapes, shape_evidence
from samehand.search.comparing import Comparison
from samehand.search.queries import Query
from samehand.verification.reference import amount_in_words, shipped_reference
from samehand.verification.verdicts import MIN_GRAPHEMES

SHAPE_SPAN = 2.6  # in writing sizes, at least
SHAPE_KINDS = {
    "shared": ("Shapes they share", "Made about as often on both sides. Different hands share some too."),
    "apart": (
        "Shapes that set them apart",
        "Far commoner on one side, by habit or through the words used. One hand has some too.",
    ),
}


def explained(comparison: Comparison) -> dict[str, Any]:
    """The record, with the evidence for it."""
    record, plot = comparison.record, score_plot(comparison)
    return {
        **record,
        "heading": wording.heading(record),
        "hypotheses": wording.hypotheses(record),
        "findings": wording.findings(record),
        "samples": _samples(comparison),
        **_shapes(comparison, shape_evidence(comparison)),
        "plot": plot and drawing.data_uri(draw(plot).encode(), "image/svg+xml"),
        "plot_caption": plot and wording.plot_caption(record, shipped_reference().population),
        "figures": wording.figures(record),
        "limits": wording.limits(record),
        "citation": cited(comparison),
    }


def queries_of(comparison: Comparison) -> list[Query]:
    """The questioned sample, and then each known one."""
    return [comparison.queries[0], *(each.queries[1] for each in comparison.known or [comparison])]


def cited(comparison: Comparison) -> Citation:
    return cite_comparison(comparison.record, list(map(cited_query, queries_of(comparison))))


def _samples(comparison: Comparison) -> list[dict[str, Any]]:
    def sample(label: str, single: Comparison, side: int, known: Mapping[str, Any]) -> dict[str, Any]:
        record, used = single.record, known.get("used", True)
        note = known.get("reason") and wording.sentence(f"{'used, but' if used else 'left out:'} {known['reason']}")
        alone = side == 1 and single.finding.information and not record["duplicate"]
        return {
            "label": label,
            **cited_query(single.queries[side]),
            "writing": _amount(record["graphemes"][side], len(single.sides[side].parts)),
            "quality": wording.quality(record["quality"][side], record["flaws"][side]),
            "flaw": record["flaws"][side],
            "verdict": record["verdict"] if alone else None,
            "finding": f"{wording.heading(record)}, {wording.ratio_figure(record)}" if alone else "Not weighed" * side,
            "used": used,
            "note": note,
        }

    singles = comparison.known or [comparison]
    records: Sequence[Mapping[str, Any]] = comparison.record.get("known") or [dict[str, Any]()]
    labels = [f"B{number}" for number in range(1, len(singles) + 1)] if len(singles) > 1 else ["B"]
    known = (sample(label, single, 1, record) for label, single, record in zip(labels, singles, records, strict=True))
    return [sample("A", comparison, 0, {}), *known]


def _amount(shapes: int, hands: int) -> str:
    words = amount_in_words(shapes) if shapes >= MIN_GRAPHEMES else "very little" if shapes else "none"
    return wording.sentence(words + (f", in one of its {hands} hands" if hands > 1 else ""))[:-1]


def _shapes(comparison: Comparison, shapes: Shapes) -> dict[str, Any]:
    """`shape_kinds` are in the order to show them: first those that point the way the ratio does."""
    queries, pairs = queries_of(comparison), [*shapes.shared, *shapes.apart]
    halves, pictures = [half for pair in pairs for half in pair], dict[Members, str]()
    # One scale for all the pictures, so that a taller letter looks taller.
    extents = [half.nearest[2:].max() / queries[half.sample].outlines.size + 0.5 for half in halves]
    span = max(SHAPE_SPAN, float(np.quantile(extents or [0], 0.9)))
    for sample, own in map_reduce(halves, lambda half: half.sample).items():
        drawn = Exhibit(queries[sample]).forms((tuple(half.nearest) for half in own), (span, span))
        pictures.update(zip(own, drawn, strict=True))

    def shown(half: Members) -> dict[str, Any]:
        boxes = queries[half.sample].outlines.page_boxes(half.boxes).tolist()
        picture, nearest = (pictures[half], None) if half.count else (None, pictures[half])
        return {"picture": picture, "nearest": nearest, "count": half.count, "sample": half.sample, "boxes": boxes}

    listed = {kind: [{"a": shown(a), "b": shown(b)} for a, b in getattr(shapes, kind)] for kind in SHAPE_KINDS}
    order = ("shared", "apart") if comparison.record["log10_lr"] > 0 else ("apart", "shared")
    kinds = [{"kind": kind, "title": SHAPE_KINDS[kind][0], "note": SHAPE_KINDS[kind][1]} for kind in order]
    counted = (
        "Counted among all {:,} shapes of A and {:,} of B. Where a side has none, its nearest is shown dimmed."
    ).format(*shapes.totals)
    return listed | {"shape_kinds": [each for each in kinds if listed[each["kind"]]], "shapes_counted": counted}
