"""Find a sample's distinct hands without labels, and without assuming that two pages have two writers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from samehand.handwriting.vectors import cosines_of, unit
from samehand.verification.cohort import NO_COHORT, Cohort, partial_correlations, relevance_of_size, ridge_inverse
from samehand.verification.information import mutual_information
from samehand.verification.reference import Measurements, shipped_reference
from samehand.verification.samples import MAX_POOLED, Writing, pool_writings
from samehand.verification.verdicts import measure

# A writer's pages explain each other away until they are counted as one hand. So those whose adjusted mutual
# information is below this, as in one sitting, are joined whatever their signatures' partial correlation.
SITTING = 0.11
# The log10 likelihood ratio from which others are. Lower takes the hard cases out of the cohort.
JOINING = 2.1
# Signatures with a lower cosine are not worth the mutual information test.
MIN_COSINE = 0.25
MAX_ROUNDS = 16  # each can halve the number of hands


def find_cohort(writings: Sequence[Writing], writers: Sequence[str | None]) -> Cohort:
    """From a fair sample of an archive's pages. Writers' names decide where there are any."""
    hands = distinct_hands(writings, writers)
    members = np.stack([np.sum([writings[page].signature for page in hand], axis=0) for hand in hands])
    return Cohort.of(unit(members), len(hands) / len(writings))


def distinct_hands(writings: Sequence[Writing], writers: Sequence[str | None]) -> list[tuple[int, ...]]:
    """The indices of each hand's pages, in order."""
    by_name: dict[str | int, tuple[int, ...]] = {}
    for index, writer in enumerate(writers):
        by_name[writer or index] = (*by_name.get(writer or index, ()), index)
    hands = list(by_name.values())
    signatures = np.stack([writing.signature for writing in writings])
    products = signatures @ signatures.T

    @cache
    def alone(*pair: tuple[int, ...]) -> Measurements:
        a, b = (pool_writings([writings[page] for page in pages]) for pages in pair)
        return measure(NO_COHORT, a, b, mutual_information(a.graphemes.shapes, b.graphemes.shapes, orders=1))

    for _ in range(MAX_ROUNDS):
        members = np.zeros((len(hands), len(writings)), np.float32)
        for row, hand in zip(members, hands, strict=True):
            row[list(hand)] = 1
        cosines = cosines_of(members @ products @ members.T)
        correlations = partial_correlations(ridge_inverse(cosines))
        named = np.array([any(writers[page] for page in hand) for hand in hands])
        correlations[np.outer(named, named) | (cosines < MIN_COSINE)] = -1
        gone, grown = set[int](), set[int]()
        for one in np.argsort(-correlations.max(axis=1), kind="stable").tolist():
            other = int(correlations[one].argmax())
            if correlations[one, other] <= 0 or {one, other} & gone or one in grown or named[[one, other]].all():
                continue
            measured = replace(
                alone(*sorted(hands[at][:MAX_POOLED] for at in (one, other))),
                correlation=correlations[one, other],
                relevance=relevance_of_size(len(hands)),
            )
            if measured.information < SITTING or shipped_reference().score(measured) >= JOINING:
                hands[other], named[other] = tuple(sorted(hands[one] + hands[other])), named[[one, other]].any()
                gone.add(one)
                grown.add(other)
        if not gone:
            break
        hands = [hand for at, hand in enumerate(hands) if at not in gone]
    return sorted(hands)
