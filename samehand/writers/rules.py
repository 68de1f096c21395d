"""What a log of decisions comes to. A later decision outranks an earlier one."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from samehand.writers.log import Decision, withdrawals

# Typical pages that are tied to an assigned one. Pooled with it they must outweigh it, since it may be far from them,
# or the rest of the group would no longer match.
MAX_ANCHORS = 3


class Name(NamedTuple):
    text: str
    key: str


class Ties(NamedTuple):
    """What names and decisions say of the pages of one hand."""

    names: frozenset[str] = frozenset()  # the keys of their attested writers
    given_name: str | None = None
    # Places in `Rules.apart`: where they were taken out, and where they were left.
    out: frozenset[int] = frozenset()
    left: frozenset[int] = frozenset()

    def allow(self, other: "Ties") -> bool:
        """Whether the two hands may be joined."""
        if self.names and other.names and self.names.isdisjoint(other.names):
            return False
        return self.out.isdisjoint(other.left) and self.left.isdisjoint(other.out)

    def __or__(self, other: "Ties") -> "Ties":
        name = self.given_name or other.given_name
        return Ties(self.names | other.names, name, self.out | other.out, self.left | other.left)

    def to_json(self) -> str | None:
        return json.dumps(self, default=sorted) if any(self) else None

    @classmethod
    def from_json(cls, text: str | None) -> "Ties":
        names, given_name, out, left = json.loads(text) if text else cls()
        return cls(frozenset(names), given_name, frozenset(out), frozenset(left))


class Bond(NamedTuple):
    """Pages with one label start in one hand. Bonds are followed by rising rank."""

    rank: int
    label: str
    binding: bool = False  # even where their ties do not allow it


@dataclass
class Rules:
    """All by page id, and for pages that have been removed too."""

    hand: dict[str, int] = field(default_factory=dict)  # equal for pages that a person has put together
    names: dict[str, Name] = field(default_factory=dict)
    rejected: dict[str, set[str]] = field(default_factory=dict)  # keys of writers who did not write it
    apart: list[tuple[set[str], set[str]]] = field(default_factory=list)  # pages taken out, and those they left
    set_aside: set[str] = field(default_factory=set)  # not handwriting
    accepted: set[str] = field(default_factory=set)  # assigned one by one
    seen: set[str] = field(default_factory=set)  # in a group when something was decided about it
    latest: dict[str, int] = field(default_factory=dict)  # the last decision that says something of it

    def together(self) -> list[list[str]]:
        hands: dict[int, list[str]] = {}
        for page, hand in self.hand.items():
            hands.setdefault(hand, []).append(page)
        return list(hands.values())

    def put_with(self, pages: Collection[str]) -> list[str]:
        """The other pages that a person has put with any of these. Some may have been removed, and may return."""
        hands = {self.hand[page] for page in pages if page in self.hand}
        return [page for page, hand in self.hand.items() if hand in hands and page not in pages] if hands else []

    def with_decided(self, pages: Iterable[str]) -> set[str]:
        """These pages, and those that a person has put with any of them or given the same name."""
        own = set(pages)
        keys = {self.names[page].key for page in own if page in self.names}
        return {*own, *self.put_with(own), *(page for page, name in self.names.items() if name.key in keys)}

    def decided_apart(self, pages: set[str]) -> set[str]:
        """The pages that a person has parted from any of these."""
        sides = (each for pair in self.apart for each in (pair, pair[::-1]))
        return set().union(*(other for one, other in sides if not pages.isdisjoint(one))) - pages

    def ties(self, page: str, catalogued: str | None = None) -> Ties:
        """Of a page by itself. `catalogued` is the key of the writer that its catalogue names."""
        out, left = (frozenset(side.get(page, ())) for side in self._partings)
        if name := self.names.get(page):
            return Ties(frozenset([name.key]), name.text, out, left)
        return Ties(frozenset([catalogued] if catalogued else []) - self.rejected.get(page, set()), None, out, left)

    def bonds(self, page: str, ties: Ties) -> list[Bond]:
        """A page that was taken out comes last to its name, so that the name stays with the pages that it left."""
        decided = [Bond(0, f"hand {self.hand[page]}", binding=True)] if page in self.hand else []
        return decided + [Bond(2 if ties.out else 1, f"name {key}") for key in ties.names]

    @cached_property
    def _partings(self) -> list[dict[str, list[int]]]:
        """`Ties.out` and `Ties.left`."""
        places: list[dict[str, list[int]]] = [defaultdict(list), defaultdict(list)]
        for place, sides in enumerate(self.apart):
            for side, of_page in zip(sides, places, strict=True):
                for page in side:
                    of_page[page].append(place)
        return places

    def fields(self, page: str) -> dict[str, Any]:
        """Those of Page."""
        text, key = self.names.get(page, (None, None))
        return {"decided_writer": text, "decided_key": key, "rejected_writers": sorted(self.rejected.get(page, ()))}

    def first_name(self, pages: Iterable[str]) -> Name | None:
        return next((self.names[page] for page in pages if page in self.names), None)

    def anchor(self, pages: list[str]) -> str:
        """The first that a person has named, or else placed, or else the first of all."""
        return next((page for known in (self.names, self.hand) for page in pages if page in known), pages[0])

    def follow(self, decision: Decision, pages: list[str], others: list[str]) -> None:
        """`pages` and `others` are the decision's, or as many of them as still count."""
        given = Name(decision.name, decision.key) if decision.name and decision.key else None
        if decision.kind == "keep apart":
            self.apart.append((set(others), set(pages)))
            return
        self.seen.update(pages, others)
        subjects = pages + others if decision.kind in ("name", "merge") else others
        self.latest |= dict.fromkeys(subjects, decision.id)
        if decision.kind == "not handwriting":
            self.set_aside.update(decision.others)
            return
        if decision.kind == "take out":
            self._part(set(others), set(pages), decision.key)
            self._bind(others, decision.id)
            self._name(others, None)
            return
        self._reunite({*pages, *others})
        if decision.kind == "assign":
            # To assign a page is not to vouch for its whole group. A few pages hold it there.
            if pages and self.anchor(pages) not in self.hand:
                self._bind(pages[: min(MAX_ANCHORS, (len(pages) + 1) // 2)], decision.id)
            self._bind(others, self.hand[self.anchor(pages)] if pages else decision.id)
            self.accepted.update(others)
        else:
            self._bind(pages + others, decision.id)
        carried = self.first_name(pages) or given or self.first_name(others)
        self._name(subjects, given if decision.kind == "name" else carried)
        for page in subjects if decision.kind == "assign" else ():
            self.rejected.get(page, set()).discard(decision.key or "")

    def _bind(self, pages: list[str], hand: int) -> None:
        self.hand |= dict.fromkeys(pages, hand)

    def _name(self, pages: list[str], name: Name | None) -> None:
        for page in pages:
            if name:
                self.names[page] = name
            else:
                self.names.pop(page, None)

    def _part(self, out: set[str], left: set[str], key: str | None) -> None:
        # Pages that are taken out of one group in turn may well be in one hand.
        for _, earlier in self.apart:
            if not earlier.isdisjoint(out) and not earlier.isdisjoint(left):
                earlier -= out
        self.apart.append((out, left))
        for page in out if key else ():
            self.rejected.setdefault(page, set()).add(key or "")

    def _reunite(self, pages: set[str]) -> None:
        for out, left in list(self.apart):
            if (back := out & pages) and not left.isdisjoint(pages):
                out -= back
                self.apart.append((back, left - pages))


# Every search asks for the rules, and the log seldom changes in between.
_last_replayed: list[tuple[list[Decision], Rules]] = [([], Rules())]


def replay(log: list[Decision]) -> Rules:
    """The rules are shared, and must not be changed."""
    replayed, rules = _last_replayed[0]
    if log != replayed:
        _last_replayed[0] = list(log), (rules := _replay(log))
    return rules


def _replay(log: list[Decision]) -> Rules:
    """As if the withdrawn decisions had never been made.

    While a merge stood, a decision about the group took in the merged pages too. Without the merge, it would not have.
    """
    rules, withdrawn = Rules(), withdrawals(log)
    lapsed: list[tuple[int, set[str], set[str]]] = []  # when each was withdrawn, its group, and the pages it brought
    for decision in log:
        pages, others = decision.pages, decision.others
        if decision.id in withdrawn:
            if decision.kind in ("merge", "assign"):
                lapsed.append((withdrawn[decision.id].id, set(pages), decision.before.keys() & others))
        elif decision.kind != "withdraw":
            lapsed = [each for each in lapsed if each[0] > decision.id]
            for _, group, brought in reversed(lapsed):
                pages, others = (
                    side if group.isdisjoint(side) else [page for page in side if page not in brought]
                    for side in (pages, others)
                )
                brought.difference_update(others)
            rules.follow(decision, pages, others)
    return rules
