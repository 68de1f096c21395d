"""Linking a query and some stored pages into hands, as `group` would."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from samehand.handwriting.model import Model
from samehand.handwriting.vectors import pool_signatures, quantise
from samehand.parallel import each_in_order
from samehand.store.filters import equal
from samehand.store.interface import Store
from samehand.verification.calibration import load_cohort
from samehand.verification.hits import Asked, verdict_of_hit
from samehand.verification.samples import Sample, Writing, closest_parts
from samehand.verification.stored import stored_parts
from samehand.verification.verdicts import DUPLICATE
from samehand.writers.decisions import read_rules
from samehand.writers.linking import Linker, short_signatures
from samehand.writers.partition import Member, Partition
from samehand.writers.rules import Rules

DECIDED = "a person has put it in this hand"


def with_decided(rules: Rules, ids: Collection[str]) -> set[str]:
    """These pages, and those that a person has put with any of them or given the same name."""
    hands = {rules.hand[id_] for id_ in ids if id_ in rules.hand}
    names = {rules.names[id_].key for id_ in ids if id_ in rules.names}
    together = (id_ for id_, hand in rules.hand.items() if hand in hands)
    return {*ids, *together, *(id_ for id_, name in rules.names.items() if name.key in names)}


def decided_apart(rules: Rules, ids: set[str]) -> set[str]:
    """The pages that a person has parted from any of these."""
    parted = (other for sides in rules.apart for one, other in (sides, sides[::-1]) if not ids.isdisjoint(one))
    return set().union(*parted) - ids


def link_pages(
    store: Store,
    model: Model,
    samples: Sequence[Sample],
    ids: Sequence[str],
    *,
    searched: int,
    query: str,
    earlier: Sequence[str],
    joined: Sequence[Sequence[str]],
) -> list[dict[str, Any]]:
    """The links that the pages `ids` bring: each has ends `a` and `b`, and a verdict as a hit has.

    `query` is the id under which the samples go. `joined` are the pairs already made among it and the `earlier` pages.
    A catalogue's names are not used: it may name a letter's author where a secretary wrote it.
    """
    cohort, asked, pages = load_cohort(store), Asked(samples), store.pages([*earlier, *ids])

    def is_copy(page_id: str) -> bool:
        parts = stored_parts(store, model, [pages[page_id]]) if page_id in pages else {}
        return page_id in parts and asked.is_scan_of(store, page_id, parts[page_id])

    def read(members: Sequence[Member]) -> dict[str, Writing]:
        parts = stored_parts(store, model, [member for member in members if member.id != query])
        own = {query: asked.parts[0]} if members[0].id == query else {}
        return own | {page_id: closest_parts(asked.parts[:1], each)[1] for page_id, each in parts.items()}

    copies = [page_id for page_id, copy in zip(ids, each_in_order(is_copy, ids), strict=True) if copy]
    members = sorted(Member.of(page)._replace(writer=None) for page in pages.values() if page.id not in copies)
    partition = Partition([Member("", query, "", None, None, None), *members], read_rules(store))
    ends = [member.id for member in partition.entries]
    decided = [(ends[hand.pages[0]], ends[page]) for hand in partition.hands() for page in hand.pages[1:]]
    for pair in joined:
        if all(end in partition.number for end in pair):
            partition.join_if_allowed(*(partition.number[end] for end in pair))

    shorts = short_signatures(store, model, partition, (equal("id", *pages),))
    described = [sample.description for sample in samples]
    amounts = [each.amount for each in described]
    shorts[0] = quantise(pool_signatures(np.stack([each.short[0] for each in described]), amounts))
    linker = Linker(partition, shorts, read, cohort, cohort.hands_among(searched))
    linker.join_hands([0, *(partition.number[page_id] for page_id in ids if page_id in partition.number)])
    return [
        *({"a": query, "b": page_id} | verdict_of_hit(DUPLICATE) for page_id in copies),
        *({"a": a, "b": b, "verdict": "same", "reason": DECIDED} for a, b in decided),
        *({"a": link.a, "b": link.b} | verdict_of_hit(link.finding) for link in (*linker.joins, *linker.doubts)),
    ]
