"""Every page in a query's hand: go through its neighbours, linking them as `group` would, until a stretch adds none."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from samehand.handwriting.description import pooled_short
from samehand.handwriting.model import Model
from samehand.handwriting.vectors import quantise
from samehand.parallel import each_in_order
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store
from samehand.verification.calibration import load_cohort
from samehand.verification.hits import Asked, verdict_of_hit
from samehand.verification.samples import Sample, closest_parts
from samehand.verification.sketches import Sketches
from samehand.verification.verdicts import DUPLICATE
from samehand.writers.chains import Chains, Judged
from samehand.writers.decisions import read_rules
from samehand.writers.linking import Hand, Linker
from samehand.writers.rules import Rules

# A stretch is twice as long as what the last one added, within these bounds.
MIN_STRETCH, MAX_STRETCH = 20, 400
# The query's id among the pages. It sorts first, and so is always pooled.
QUERY = ""
ASKED = "it is one of the pages that were asked about"
DECIDED = "a person has put it in this hand"


def link_pages(
    store: Store,
    model: Model,
    samples: Sequence[Sample],
    ids: Sequence[str],
    *,
    searched: int,
    page: str | None,
    given: Sequence[str],
    excluded: Sequence[str],
) -> list[dict[str, Any]]:
    """The `id` and the verdict of each page in the hand, each doubtful page, and each other scan of the query.

    `ids` lead the query's ranking. The samples are the stored `page`, or stand for the `given` pages, if either.
    A catalogue's names are not used: it may name a letter's author where a secretary wrote it.
    """
    cohort, asked, rules = load_cohort(store), Asked(samples), read_rules(store)
    sketches = Sketches(store, model, cohort, lambda parts: closest_parts(asked.parts[:1], parts)[1])
    sketches.add(QUERY, asked.parts[0], pooled_short([sample.description for sample in samples]))
    linker = Linker(sketches, cohort.hands_among(searched))
    placing = Placing(linker, rules)
    placing.add(QUERY, page or QUERY)

    parts = sketches.parts(ids)
    copies = list(compress(parts, each_in_order(lambda id_: asked.is_scan_of(store, id_, parts[id_]), parts)))
    met, new, leading = {*excluded, *copies}, [id_ for id_ in ids if id_ not in copies], True
    while True:
        before = len(hand := linker.hand_of[QUERY].pages)
        unmet = rules.with_decided([page or QUERY, *hand, *given]) - {QUERY, *met, *new}
        placed = sorted(store.ids((INDEXED, equal("id", *unmet)))) if unmet else []
        for id_ in (*new, *placed):
            placing.add(id_, id_)
        for id_ in sorted(given) if leading else ():
            if id_ in linker.hand_of and linker.may_join(QUERY, id_):
                linker.join(QUERY, id_)
        met.update(new, unmet)
        # The leading pages are tested, as in a plain search. Most hands have no others.
        linker.link([(QUERY, id_) for id_ in new], [], test_all=leading)
        linker.link([], [QUERY, *new, *placed], test_all=leading)
        if not (gained := len(linker.hand_of[QUERY].pages) - before) and not placed:
            break
        centre = quantise(linker.centres([linker.hand_of[QUERY].side]))
        stretch = min(max(2 * gained, MIN_STRETCH), MAX_STRETCH)
        nearest = store.nearest_by_signature(model.id, centre, (~equal("id", *met),), stretch)
        new, leading = [each.page.id for each in nearest], False
    links: list[Judged] = [(QUERY, id_, {"verdict": "same", "reason": ASKED}) for id_ in given]
    links += [(a, b, {"verdict": "same", "reason": DECIDED}) for a, b in placing.decided]
    links += [(a, b, verdict_of_hit(finding)) for a, b, finding in (*linker.joins, *linker.doubts)]
    found = dict.fromkeys(copies, verdict_of_hit(DUPLICATE)) | Chains(links, linker.likeness).hits(QUERY)
    return [{"id": id_} | verdict for id_, verdict in found.items()]


class Placing:
    """Gives a linker its pages, joined as people have decided."""

    def __init__(self, linker: Linker, rules: Rules) -> None:
        self._linker, self._rules, self._firsts = linker, rules, dict[str, str]()
        self.decided: list[tuple[str, str]] = []

    def add(self, id_: str, stored_id: str) -> None:
        self._linker.add(Hand([id_], ties := self._rules.ties(stored_id)))
        for bond in self._rules.bonds(stored_id, ties):
            first = self._firsts.setdefault(bond.label, id_)
            if first != id_ and (bond.binding or self._linker.may_join(first, id_)):
                self._linker.join(first, id_)
                self.decided.append((first, id_))
