"""An archive's pages, divided into hands, under what people have said of them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from samehand.store.filters import fold
from samehand.writers.decisions import Rules

# The pages that stand for a hand. Four short ones fill a sample.
MAX_POOLED = 4


class Member(NamedTuple):
    """The little of a Page that grouping needs, since it holds them all. Entries sort by content."""

    fingerprint: str
    id: str
    ink_key: str
    writer: str | None
    group: str | None
    group_name: str | None


@dataclass(eq=False, slots=True)
class Hand:
    pages: list[int]
    typical: tuple[int, ...]  # its first few pages: by content, and so a fair sample
    names: frozenset[str] = frozenset()  # folded; from the catalogue or from people
    given_name: str | None = None
    barred: list[int] = field(default_factory=list)  # pages that it must not be joined to


class Partition:
    """Pages are numbered as in `entries`. They start alone, except as names and decisions say."""

    def __init__(self, entries: Sequence[Member], rules: Rules) -> None:
        self.entries = entries
        self.number = {entry.id: page for page, entry in enumerate(entries)}
        self.hand_of = [Hand([page], (page,)) for page in range(len(entries))]
        for hand, entry in zip(self.hand_of, entries, strict=True):
            hand.barred = self._numbers(rules.apart.get(entry.id, ()))
            if entry.writer:
                hand.names = frozenset([fold(entry.writer)])
        for ids, name in rules.together:
            if pages := self._numbers(ids):
                for page in pages:
                    hand = self.join(self.hand_of[pages[0]], self.hand_of[page])
                hand.given_name, hand.names = name, hand.names | {fold(name)} if name else hand.names
        first: dict[str, int] = {}
        for page in sorted(range(len(entries)), key=lambda page: entries[page].id in rules.apart):
            for name in self.hand_of[page].names:
                self.join_if_allowed(first.setdefault(name, page), page)

    def _numbers(self, ids: Any) -> list[int]:
        return sorted(self.number[page_id] for page_id in ids if page_id in self.number)

    def hands(self) -> list[Hand]:
        return list(dict.fromkeys(self.hand_of))

    def may_join(self, a: Hand, b: Hand) -> bool:
        if a is b or (a.names and b.names and not a.names & b.names):
            return False
        return not any(self.hand_of[page] is other for hand, other in ((a, b), (b, a)) for page in hand.barred)

    def join_if_allowed(self, one: int, other: int) -> None:
        if self.may_join(self.hand_of[one], self.hand_of[other]):
            self.join(self.hand_of[one], self.hand_of[other])

    def join(self, a: Hand, b: Hand) -> Hand:
        if a is not b:
            a, b = (a, b) if len(a.pages) >= len(b.pages) else (b, a)
            a.pages += b.pages
            a.barred += b.barred
            a.typical = tuple(sorted(a.typical + b.typical)[:MAX_POOLED])
            a.names, a.given_name = a.names | b.names, a.given_name or b.given_name
            for page in b.pages:
                self.hand_of[page] = a
        return a

    def changes(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The fields to store, for each page on which they differ."""
        groups = self._group_ids()
        for entry, hand in zip(self.entries, self.hand_of, strict=True):
            if (entry.group, entry.group_name) != (groups.get(hand), hand.given_name):
                yield entry.id, {"group": groups.get(hand), "group_name": hand.given_name}

    def _group_ids(self) -> dict[Hand, str]:
        """An id stays with the hand that has most of its pages."""
        overlaps = Counter((hand, entry.group) for entry, hand in zip(self.entries, self.hand_of, strict=True))
        groups: dict[Hand, str] = {}
        taken: set[str] = set()
        for (hand, group), _ in overlaps.most_common():
            if group and len(hand.pages) > 1 and hand not in groups and group not in taken:
                groups[hand] = group
                taken.add(group)
        taken |= {group for _, group in overlaps if group}
        for hand in self.hands():
            if len(hand.pages) > 1 and hand not in groups:
                group = self.entries[hand.typical[0]].fingerprint
                while (group := "g" + hashlib.sha256(group.encode()).hexdigest()[:8]) in taken:
                    continue
                groups[hand] = group
                taken.add(group)
        return groups
