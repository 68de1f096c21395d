"""What each part of the ranking and each term of the verdict adds: the figure without it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.accuracy import TASKS
from benchmarks.figures import Figure
from benchmarks.tasks import Task, equal_error_rate
from samehand import Archive
from samehand.handwriting.graphemes.tokens import cosines
from samehand.handwriting.model import Model
from samehand.handwriting.signature.adaptation import adapt_projection
from samehand.handwriting.signature.anchors import Anchors
from samehand.handwriting.signature.projection import Projection
from samehand.search.ranking import fuse, make_probe, signature_scores
from samehand.store.filters import INDEXED
from samehand.verification.calibration import load_cohort
from samehand.verification.cohort import NO_COHORT, USUAL_LOOKALIKES
from samehand.verification.reference import shipped_reference
from samehand.verification.stored import main_hands
from samehand.verification.verdicts import judge

# What stands in for a term that is left out.
TERMS: dict[str, dict[str, Any]] = {
    "every term": {},
    "without the correlation": {"correlation": 0},
    "without mutual information": {"information": 1},
    "without lookalikes": {"lookalikes": USUAL_LOOKALIKES},
}


def measure(quick: bool) -> Iterator[Figure]:
    for name in ["scribes"] if quick else ["letters", "scribes", "two-scripts", "english", "arabic"]:
        task = Task.of(name, **TASKS[name])
        with task.ingested() as archive:
            yield from (Figure(f"{name}: mAP, {part}", value) for part, value in ranking_parts(task, archive))
            yield from (Figure(f"{name}: equal error rate, {term}", value) for term, value in terms(task, archive))


def ranking_parts(task: Task, archive: Archive) -> Iterator[tuple[str, float]]:
    """By exact scores of every page."""
    store, model, starter = archive.store, archive.model, Model.starter().projection
    pages = sorted(store.scan((INDEXED,)), key=lambda page: page.fingerprint)
    sources, described = [page.source for page in pages], store.descriptions(model.id, [page.id for page in pages])
    learnt = np.arange(len(starter.mean)) < model.encoder.cells.size

    def precision(projection: Projection | None, kept: Any = True, tokens: bool = True) -> float:
        pooled = [described[page.id].pooled * kept for page in pages]
        halved = replace(starter, mean=starter.mean * kept)
        projection = projection or adapt_projection(np.stack([rows[0] for rows in pooled]), halved)
        other, pages_now = replace(model, projection=projection), []
        for page, rows in zip(pages, pooled, strict=True):
            short, lengths = projection.shortened(rows)
            pages_now.append(replace(described[page.id], pooled=rows, short=short, lengths=lengths))
        starts, rankings = np.cumsum([0, *map(len, pooled)])[:-1], {}
        for query in filter(sources.__contains__, task.queries):
            probe = make_probe(store, other, [pages_now[sources.index(query)]], "graphemes")
            scores = np.maximum.reduceat(signature_scores(other, probe, pages_now), starts)
            if tokens:
                scores = fuse(
                    scores, cosines(probe.tokens, [page.tokens["graphemes"] for page in pages_now], probe.idf)
                )
            rankings[query] = [sources[at] for at in np.argsort(-scores)]
        return task.ranking_figures(rankings)["mAP"]

    yield "every part", precision(model.projection)
    yield "not adapted", precision(starter)
    yield "without neighbours", precision(replace(model.projection, anchors=Anchors.none()))
    yield "without tokens", precision(model.projection, tokens=False)
    yield "without the learnt half", precision(None, ~learnt)
    yield "without the plain half", precision(None, learnt)


def terms(task: Task, archive: Archive) -> Iterator[tuple[str, float]]:
    """On same-writer pairs, against each query's nearest strangers: the pairs that a search has to tell apart."""
    store, cohort = archive.store, load_cohort(archive.store)
    pages = {page.source: page for page in store.scan((INDEXED,))}
    hands = main_hands(store, archive.model, list(pages.values()))
    pairs = [(a, b) for a, b in task.pairs() if task.writers[a] == task.writers[b] and a in pages and b in pages]
    for query in {a for a, _ in pairs}:
        hits = archive.search(pages[query].id, top=200, verify=False)[0]["hits"]
        pairs += [(query, hit["source"]) for hit in hits if task.writers[hit["source"]] != task.writers[query]][:3]

    def measured(among: Any) -> list[tuple[bool, Any]]:
        findings = (judge(among, hands[pages[a].id], hands[pages[b].id]).measured for a, b in pairs)
        return [
            (task.writers[a] == task.writers[b], each) for (a, b), each in zip(pairs, findings, strict=True) if each
        ]

    def rate(found: list[tuple[bool, Any]], fixed: dict[str, Any]) -> float:
        scores = [shipped_reference().score(replace(each, **fixed)) for _, each in found]
        return equal_error_rate([same for same, _ in found], scores)

    with_cohort = measured(cohort)
    yield from ((name, rate(with_cohort, fixed)) for name, fixed in TERMS.items())
    yield "without the cohort", rate(measured(NO_COHORT), {})
