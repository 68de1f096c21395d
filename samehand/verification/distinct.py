"""Find a sample's distinct hands without labels, and without assuming that two pages have two writers."""

from collections.abc import Sequence

import numpy as np

from samehand.verification.information import mutual_information
from samehand.verification.samples import Writing, pool

# Adjusted mutual information under which two samples are taken for one hand. A hand counted twice does little
# harm. Two hands counted as one take a hard case out of the cohort.
ONE_HAND = 0.11
# Beside a hand with many pages, a fairly close sample is likelier to be one of its odd pages than another writer's.
ODD_PAGE = 0.45
ODD_RUN = 0.26  # if that sample has many pages itself
# "Many" is this share of all the pages, and at least this number.
PROLIFIC = (0.03, 8)
MAX_POOLED = 4
MAX_ROUNDS = 12  # each can halve the number of hands


def is_prolific(pages: int, of: int) -> bool:
    return pages >= max(PROLIFIC[0] * of, PROLIFIC[1])


def distinct_hands(writings: Sequence[Writing], writers: Sequence[str | None]) -> list[list[int]]:
    """The indices of each hand's pages, in order. Writers' names decide where there are any."""
    by_name: dict[str | int, list[int]] = {}
    for index, writer in enumerate(writers):
        by_name.setdefault(writer or index, []).append(index)
    hands = list(by_name.values())
    signatures = np.stack([writing.signature for writing in writings])
    signatures -= signatures.mean(axis=0)
    products = signatures @ signatures.T
    tried: set[tuple[int, ...]] = set()
    for _ in range(MAX_ROUNDS):
        members = np.zeros((len(hands), len(writings)), np.float32)
        for row, hand in zip(members, hands, strict=True):
            row[hand] = 1
        sums = members @ products @ members.T
        lengths = np.sqrt(sums.diagonal().clip(1e-9))
        likeness = sums / np.outer(lengths, lengths)
        named = np.array([any(writers[index] for index in hand) for hand in hands])
        likeness[np.outer(named, named) | np.eye(len(hands), dtype=bool)] = -np.inf
        joined: dict[int, int] = {}
        for one in np.argsort(-likeness.max(axis=1), kind="stable").tolist():
            other = int(likeness[one].argmax())
            while other in joined:
                other = joined[other]
            pair = sorted([hands[one], hands[other]])
            key = (pair[0][0], len(pair[0]), pair[1][0], len(pair[1]))
            if one == other or key in tried or (named[one] and named[other]):
                continue
            tried.add(key)
            a, b = (pool([writings[index] for index in hand[:MAX_POOLED]]).graphemes.shapes for hand in pair)
            limit = (ONE_HAND, ODD_PAGE, ODD_RUN)[sum(is_prolific(len(hand), len(writings)) for hand in pair)]
            if mutual_information(a, b, orders=1).adjusted < limit:
                joined[one], hands[other] = other, sorted(hands[one] + hands[other])
                named[other] |= named[one]
        if not joined:
            break
        hands = [hand for index, hand in enumerate(hands) if index not in joined]
    return sorted(hands)
