"""The steps of grouping and matching that run on a worker, local or remote. Arguments and results are plain JSON.

Each reads a bounded number of pages, and running one twice does no harm.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from more_itertools import map_reduce
from numpy.typing import NDArray

from samehand.handwriting.model import Model
from samehand.handwriting.vectors import quantise
from samehand.parallel import one_blas_thread
from samehand.store.filters import INDEXED, equal
from samehand.store.hand_terms import RELIED_ON
from samehand.store.interface import Match, Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import load_cohort
from samehand.verification.duplicates import may_be_same_sheet, same_sheet
from samehand.verification.samples import Writing, closest_parts
from samehand.verification.sketches import Sketches
from samehand.verification.stored import stored_parts
from samehand.verification.verdicts import judge, may_be_same
from samehand.writers.linking import NEIGHBOURS, Hand, Link, Linker
from samehand.writers.rules import Ties

Json = dict[str, Any]
# Two page ids, and the dot product of their short signatures.
Lead = tuple[str, str, float]

# What pooling a page with the rest of its hand may add to a score.
POOLING_GAIN = 0.5


def find_neighbours(store: Store, model: Model, ids: Sequence[str]) -> list[Lead]:
    """From each of these pages to its nearest."""
    described = sorted(store.descriptions(model.id, ids).items())
    return _nearest(store, model, [[id_] for id_, _ in described], np.array([each.short[0] for _, each in described]))


def link_hands(
    store: Store, model: Model, hands: Sequence[Json], pairs: Sequence[Sequence[str]], rivals: float
) -> Json:
    """Judge these pairs of a block's hands, and go on from those that grow. It writes nothing.

    Gives the `joins` made, the `doubts`, and the `leads` to pages outside the block whose hands are worth judging.
    """
    linker = Linker(Sketches(store, model, load_cohort(store)), rivals)
    first = {hand["key"]: hand["pages"][0] for hand in hands}
    for hand in hands:
        linker.add(Hand(list(hand["pages"]), Ties.from_json(hand["ties"])))
    fresh = [hand["pages"] for hand in hands if hand["fresh"]]
    # The neighbours of a lone page are among the pairs.
    linker.link([(first[a], first[b]) for a, b in pairs], [pages[0] for pages in fresh if len(pages) > 1])

    changed = linker.hands([*(pages[0] for pages in fresh), *(link.a for link in linker.joins)])
    asking, leads = [hand for hand in changed if len(hand.pages) > 1], []
    shorts = quantise(linker.centres([hand.side for hand in asking]))
    nearest = _nearest(store, model, [hand.pages for hand in asking], shorts)
    nearest += [lead for hand in hands for lead in hand["near"] if len(linker.hand_of[lead[0]].pages) == 1]
    outside = [lead for lead in nearest if lead[1] not in linker.hand_of]
    linker.sketches.of([other for _, other, _ in outside])  # in a few reads
    for page, other, likeness in outside:
        if found := linker.bounds(side := linker.hand_of[page].side, (other,)):
            if found.most + POOLING_GAIN >= found.least.threshold:
                leads.append((page, other, likeness))
            elif found.least.doubtful:
                linker.doubts.append(linker.link_between(side, (other,), found.least))
    joins, doubts = [(link.a, link.b) for link in linker.joins], list(map(_doubt, linker.doubts))
    return {"block": hands[0]["key"], "hands": len(hands), "joins": joins, "doubts": doubts, "leads": leads}


def match_pages(store: Store, model: Model, ids: Sequence[str]) -> int:
    """Verify each page against its nearest, store the matches that are not rejected, and mark the pages."""
    pairs = sorted({(min(a, b), max(a, b)) for a, b, _ in find_neighbours(store, model, ids)})
    store.put_matches(list(_matches(store, model, pairs)))
    store.update({id_: {"matched": True} for id_ in ids})
    return len(ids)


STEPS: Mapping[str, Callable[..., Any]] = {"neighbours": find_neighbours, "link": link_hands, "match": match_pages}


def run_step(store: Store, step: str, **arguments: Any) -> Any:
    with one_blas_thread():  # sums split over threads round differently
        return under_current_model(store, partial(STEPS[step], store, **arguments))


def _nearest(store: Store, model: Model, hands: Sequence[Sequence[str]], shorts: NDArray[np.int8]) -> list[Lead]:
    """From the first page of each hand to the pages nearest its short signature, other than its own."""
    leads: list[Lead] = []
    # Hands of about one size ask together, for enough pages to get past their own.
    for size, rows in map_reduce(range(len(hands)), lambda row: 1 << (len(hands[row]) - 1).bit_length()).items():
        if size + NEIGHBOURS <= RELIED_ON:
            found = store.neighbours(model.id, shorts[rows], size + NEIGHBOURS)
        else:
            found = [_nearest_others(store, model, hands[row], shorts[row]) for row in rows]
        for row, nearest in zip(rows, found, strict=True):
            own = set(hands[row])
            leads += islice(((hands[row][0], id_, score) for id_, score in nearest if id_ not in own), NEIGHBOURS)
    return leads


def _nearest_others(store: Store, model: Model, own: Sequence[str], short: NDArray[np.int8]) -> list[tuple[str, float]]:
    """For a hand with more pages than the inverted index would give."""
    nearest = store.nearest_by_signature(model.id, short[None], (~equal("id", *own),), NEIGHBOURS)
    return [(each.page.id, each.score) for each in nearest]


def _doubt(link: Link) -> tuple[float, str, str, str | None]:
    return link.finding.log10_lr, link.a, link.b, link.finding.reason


def _matches(store: Store, model: Model, pairs: Sequence[tuple[str, str]]) -> Iterator[Match]:
    cohort = load_cohort(store)
    rivals = cohort.hands_among(store.count((INDEXED,)) - 1)
    parts = stored_parts(store, model, list(store.pages(list(set(chain(*pairs)))).values()))
    for a, b in pairs:
        if a in parts and b in parts and may_be_same(cohort, *(pair := closest_parts(parts[a], parts[b]))):
            finding = judge(cohort, *pair, rivals=rivals)
            if finding.measured and finding.verdict != "different":
                verdict = "duplicate" if _one_sheet(store, a, b, pair) else finding.verdict
                yield Match(a, b, finding.score, verdict, finding.log10_lr, model.id)


def _one_sheet(store: Store, a: str, b: str, pair: tuple[Writing, Writing]) -> bool:
    found = store.outlines([a, b]) if may_be_same_sheet(pair[0].graphemes, pair[1].graphemes) else {}
    return len(found) == 2 and same_sheet(found[a], found[b])
