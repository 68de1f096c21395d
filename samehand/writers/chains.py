"""From the links among some pages to a verdict on each: how it is reached from the query, and how surely."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any

# As a hit has it. One that people have given has no `log10_lr`.
Verdict = dict[str, Any]
# Two page ids, and the verdict on the hands that they were in.
Judged = tuple[str, str, Verdict]


class Chains:
    def __init__(self, links: Iterable[Judged], likeness: Callable[[str, str], float]) -> None:
        self._likeness = likeness
        self._joins: dict[str, list[tuple[str, Verdict]]] = defaultdict(list)
        self._doubts: list[Judged] = []
        for a, b, verdict in links:
            if verdict["verdict"] == "same":
                self._joins[a].append((b, verdict))
                self._joins[b].append((a, verdict))
            else:
                self._doubts.append((a, b, verdict))

    def hits(self, query: str) -> dict[str, Verdict]:
        """The pages of its hand, and then those that one doubtful link would bring."""
        hand = self._reached(query, {"chain": [query]})
        found = dict(hand)
        for a, b, doubt in sorted(self._doubts, key=lambda link: _strength(link[2]), reverse=True):
            for near, far in (a, b), (b, a):
                if near in hand and far not in found:
                    found |= self._reached(far, self._step(hand[near], far, doubt))
        del found[query]
        for verdict in found.values():
            verdict["via"] = verdict.pop("chain")[1:-1]
        return found

    def _reached(self, start: str, verdict: Mapping[str, Any]) -> dict[str, Verdict]:
        found, waiting = {start: dict(verdict)}, deque([start])
        while waiting:
            for there, link in self._joins[here := waiting.popleft()]:
                if there not in found:
                    found[there] = self._step(found[here], there, link)
                    waiting.append(there)
        return found

    def _step(self, here: Verdict, there: str, link: Verdict) -> Verdict:
        """The verdict is that of the weakest link. The chain skips pages where no step gets longer by that."""
        chain = here["chain"]
        if len(chain) > 1 and "log10_lr" in link:
            steps = [self._likeness(*pair) for pair in pairwise([*chain, there])]
            last = next(at for at, page in enumerate(chain) if self._likeness(page, there) >= min(steps[at:]))
            chain = chain[: last + 1]
        return min(link, here, key=_strength) | {"chain": [*chain, there]}


def _strength(link: Verdict) -> tuple[bool, float]:
    """What people have said is not measured, and counts as the strongest."""
    return link.get("verdict") != "inconclusive", link.get("log10_lr") or float("inf")
