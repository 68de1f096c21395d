"""An archive's pages, divided into hands, under what people have said of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from samehand.page import Page
from samehand.writer_names import writer_key
from samehand.writers.applying import new_group
from samehand.writers.rules import Rules


class Member(NamedTuple):
    """The little of a Page that grouping needs, since it holds them all. Entries sort by content."""

    fingerprint: str
    id: str
    ink_key: str
    writer: str | None  # the catalogue's
    group: str | None
    group_name: str | None
    shelfmark: str | None = None

    @classmethod
    def of(cls, page: Page) -> Self:
        content = page.fingerprint or page.id
        return cls(content, page.id, page.ink_key, page.writer, page.group, page.group_name, page.shelfmark)


@dataclass(eq=False, slots=True)
class Hand:
    pages: list[int]
    names: frozenset[str] = frozenset()  # the keys of its pages' attested writers
    given_name: str | None = None
    barred: list[int] = field(default_factory=list)  # pages that it must not be joined to


class Partition:
    """Pages are numbered as in `entries`. They start alone, except as names and decisions say."""

    def __init__(self, entries: Sequence[Member], rules: Rules) -> None:
        self.entries = entries
        self.number = {entry.id: page for page, entry in enumerate(entries)}
        self.hand_of = [Hand([page]) for page in range(len(entries))]
        for hand, entry in zip(self.hand_of, entries, strict=True):
            if name := rules.names.get(entry.id):
                hand.given_name, hand.names = name.text, frozenset([name.key])
            elif entry.writer:
                hand.names = frozenset([writer_key(entry.writer, entry.shelfmark)]) - rules.rejected.get(
                    entry.id, set()
                )
        for pages in map(self._numbers, rules.together()):
            for page in pages:
                self.join(self.hand_of[pages[0]], self.hand_of[page])
        taken_out: set[int] = set()
        for out, left in (map(self._numbers, sides) for sides in rules.apart):
            taken_out.update(out)
            for hand in {self.hand_of[page] for page in out}:
                hand.barred += left
        first: dict[str, int] = {}
        for page in sorted(range(len(entries)), key=taken_out.__contains__):
            for key in self.hand_of[page].names:
                self.join_if_allowed(first.setdefault(key, page), page)

    def _numbers(self, ids: Iterable[str]) -> list[int]:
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
                groups[hand] = new_group(self.entries[min(hand.pages)].fingerprint, taken)
                taken.add(groups[hand])
        return groups
