"""The protocol of Bensefia, Paquet and Heutte: one page a writer, two thirds as reference and one third as query."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samehand.errors import InputError
from samehand.evaluation.figures import percent, top_rates
from samehand.evaluation.labels import Labelled
from samehand.handwriting.graphemes.clusters import learn_vocabulary
from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.graphemes.tokens import LEVELS, cosines, document_frequency, inverse_document_frequency
from samehand.handwriting.outlines import MIN_WRITING, Outlines
from samehand.parallel import each_in_order
from samehand.progress import Progress
from samehand.sources.reading import read_page
from samehand.sources.tracing import trace_scan
from samehand.verification.published import paper_error_rates

log = logging.getLogger(__name__)

Shapes = NDArray[np.float32]

SHORT_QUERY = 50
IMPOSTORS = 10  # other writers that each query is verified against
FIGURES = ("top1", "top5", "top10", "top1_of_50", "false_rejection", "false_acceptance")
# On 150 IAM writers.
PUBLISHED = {
    "graphemes": (86.66, 96.66, 98.66, 66.67, 4.0, 4.0),
    "bigrams": (76.0, 93.33, 94.66, 55.33, 10.66, 3.34),
    "trigrams": (41.33, 68.66, 76.0, 30.0, None, None),
}


@dataclass(frozen=True)
class Split:
    """One writer's shapes, by level."""

    reference: dict[str, Shapes]
    query: dict[str, Shapes]


def paper_table(labelled: Sequence[Labelled], progress: Progress) -> Iterator[dict[str, Any]]:
    """A record for each level, with the published figures beside ours."""
    pages = defaultdict(list)
    for each in labelled:
        pages[each.writer].append(each)
    splits = []
    for done, split in enumerate(each_in_order(_first_usable, pages.values()), 1):
        splits += [split] if split else []
        progress("Reading pages", done, len(pages))
    if len(splits) < 2:
        raise InputError("Fewer than two writers have a page with enough writing to cut into thirds.")
    for done, level in enumerate(LEVELS):
        progress("Clustering", done, len(LEVELS))
        references, queries = [split.reference[level] for split in splits], [split.query[level] for split in splits]
        published = dict(zip(FIGURES, PUBLISHED[level], strict=True))
        figures = _identification(references, queries, level)
        if published["false_rejection"] is not None:
            figures |= _verification(references, queries, level)
        ours = dict.fromkeys(FIGURES) | figures
        yield {"protocol": "paper", "level": level, "writers": len(splits), **ours, "published": published}


def thirds(outlines: Outlines) -> tuple[Outlines, Outlines]:
    """The upper two thirds of the writing, and the rest. No component is divided."""
    boxes = outlines.boxes()[outlines.components()]
    x, y = (boxes[:, :2] + boxes[:, 2:] / 2).T
    down = y * np.cos(outlines.skew) - x * np.sin(outlines.skew)
    upper = down <= np.quantile(down, 2 / 3, weights=outlines.lengths(), method="inverted_cdf")
    return outlines.select(upper), outlines.select(~upper)


def _first_usable(pages: Sequence[Labelled]) -> Split | None:
    for each in pages:
        try:
            outlines = trace_scan(read_page(each.page))
        except InputError as error:
            log.warning("%s", error)
            continue
        if outlines.amount >= 3 * MIN_WRITING:
            parts = [{level: cut.shapes for level, cut in cut_graphemes(part).items()} for part in thirds(outlines)]
            return Split(*parts)
    log.warning("%s is left out: none of their pages has enough writing.", pages[0].writer)
    return None


def _identification(references: list[Shapes], queries: list[Shapes], level: str) -> dict[str, float]:
    """The vocabulary is learnt on the references alone."""
    if not any(map(len, references)):  # letters that are never joined make no bigrams
        return {**top_rates([None]), "top1_of_50": 0.0}
    vocabulary = learn_vocabulary(np.concatenate(references), level)
    pages = [vocabulary.assign(shapes) for shapes in references]
    idf = inverse_document_frequency(document_frequency(pages, vocabulary.size), len(pages))

    def rank_of(writer: int, tokens: NDArray[np.uint16]) -> int | None:
        scores = cosines(tokens, pages, idf)
        return int((scores >= scores[writer]).sum()) if scores[writer] > 0 else None  # a tie goes against us

    streams = [vocabulary.assign(shapes) for shapes in queries]
    short = [rank_of(writer, tokens[:SHORT_QUERY]) == 1 for writer, tokens in enumerate(streams)]
    return {
        **top_rates([rank_of(writer, tokens) for writer, tokens in enumerate(streams)]),
        "top1_of_50": percent(short),
    }


def _verification(references: list[Shapes], queries: list[Shapes], level: str) -> dict[str, float]:
    """Each query against its own reference and those of the next writers, at the shipped threshold."""
    pairs = (
        (query, references[(writer + step) % len(references)], step == 0)
        for writer, query in enumerate(queries)
        for step in range(min(IMPOSTORS + 1, len(references)))
    )
    rejected, accepted = paper_error_rates(pairs, level)
    return {"false_rejection": percent([rejected]), "false_acceptance": percent([accepted])}
