"""Every page in a query's hand: go down the ranking, linking pages to the hand, until a stretch adds none."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from samehand.handwriting.model import Model
from samehand.search.ranking import Ranked, rank
from samehand.store.filters import INDEXED, Filter, equal
from samehand.store.interface import Store
from samehand.verification.samples import MAX_POOLED, Sample
from samehand.writers.hand import with_decided
from samehand.writers.rules import Rules

# A verdict as a hit has it. A link also has ends, `a` and `b`.
Verdict = dict[str, Any]

# A stretch is twice as long as what the last one added, within these bounds.
MIN_STRETCH, MAX_STRETCH = 20, 400
# The id of a query that is not a page of the archive.
QUERY = "query"
ASKED = "it is one of the pages that were asked about"


def whole_hand(
    store: Store,
    model: Model,
    link: Callable[..., list[Verdict]],
    samples: Sequence[Sample],
    *,
    where: Filter,
    rules: Rules,
    query: str = QUERY,
    given: Sequence[str] = (),
) -> list[tuple[Ranked, Verdict]]:
    """The pages judged `same`, then other scans of the query, then the doubtful ones.

    `query` is the id of the page that the sample is, and `given` are pages that the samples stand for.
    """
    searched, met = store.count((INDEXED, *where)), dict[str, Ranked]()
    links: list[Verdict] = [{"a": query, "b": page_id, "verdict": "same", "reason": ASKED} for page_id in given]
    hand, copies, stretch = _reached(query, links), dict[str, Verdict](), MIN_STRETCH
    while True:
        typical = sorted((met[id_].page for id_ in hand if id_ in met), key=lambda page: page.fingerprint)[:MAX_POOLED]
        probe = [sample.description for sample in samples]
        probe += store.descriptions(model.id, [page.id for page in typical]).values()
        unmet = (*where, ~equal("id", *met))
        new = rank(store, model, probe, where=unmet, top=stretch)
        placed = with_decided(rules, hand) - {query, *met, *(hit.page.id for hit in new)}
        fetched = rank(store, model, probe, where=(*unmet, equal("id", *placed)), top=len(placed)) if placed else []
        if not (new := new + fetched):
            break
        earlier = [id_ for id_ in met if id_ not in copies]
        joined = [[each["a"], each["b"]] for each in links if each["verdict"] == "same"]
        met |= {hit.page.id: hit for hit in new}
        ids = [hit.page.id for hit in new]
        links += link(store, model, samples, ids, searched=searched, query=query, earlier=earlier, joined=joined)
        copies = {each["b"]: _without_ends(each) for each in links if each.get("duplicate")}
        before, hand = hand, _reached(query, links)
        if not (gained := len(hand) - len(before)) and not fetched:
            break
        stretch = min(max(2 * gained, MIN_STRETCH), MAX_STRETCH)

    kinds = hand, {id_: copy for id_, copy in copies.items() if id_ not in hand}, _doubtful(hand, links)
    return [(hit, kind[id_]) for kind in kinds for id_, hit in met.items() if id_ in kind]


def _reached(start: str, links: Iterable[Verdict], so_far: Verdict | None = None) -> dict[str, Verdict]:
    """The pages joined to this one, each with the pages in between and the verdict of the weakest link among them."""
    joins: dict[str, list[tuple[str, Verdict]]] = defaultdict(list)
    for link in links:
        if link["verdict"] == "same":
            joins[link["a"]].append((link["b"], link))
            joins[link["b"]].append((link["a"], link))
    found, waiting = {start: so_far or {"via": []}}, deque([start])
    while waiting:
        here = waiting.popleft()
        via = [*found[here]["via"], here] if "verdict" in found[here] else []
        for there, link in joins[here]:
            if there not in found:
                found[there] = min(_without_ends(link), found[here], key=_strength) | {"via": via}
                waiting.append(there)
    return found


def _doubtful(hand: Mapping[str, Verdict], links: Sequence[Verdict]) -> dict[str, Verdict]:
    """The pages that one doubtful link would bring."""
    found: dict[str, Verdict] = {}
    for link in sorted((each for each in links if each["verdict"] == "inconclusive"), key=_strength, reverse=True):
        for near, far in (link["a"], link["b"]), (link["b"], link["a"]):
            if near in hand and far not in hand and far not in found:
                via = [*hand[near]["via"], near] if "verdict" in hand[near] else []
                found |= _reached(far, links, _without_ends(link) | {"via": via})
    return found


def _strength(link: Verdict) -> tuple[bool, float]:
    """What people have said is not measured, and counts as the strongest."""
    return link.get("verdict") != "inconclusive", link.get("log10_lr") or float("inf")


def _without_ends(link: Verdict) -> Verdict:
    return {key: value for key, value in link.items() if key not in ("a", "b")}
