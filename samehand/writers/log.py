"""The log of people's decisions. It only grows: to withdraw a decision is to add an entry that says so.

An entry holds the ids of the pages that it was about, and so outlives regrouping, refitting and removal.
"""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, Literal, Self

from cachetools import LRUCache, cached
from more_itertools import chunked

from samehand.errors import ArchiveError
from samehand.store.filters import equal
from samehand.store.interface import Store
from samehand.writer_names import writer_key

FORMAT = 2
PREFIX = "decision-"
# Page ids in the entries that are kept in memory: about 100 bytes each.
MAX_CACHED_IDS = 1_000_000
IDS_PER_LOOK_UP = 10_000
ALIASED = equal("aliased", "yes")

Groups = dict[str, str | None]  # by page id


@dataclass(frozen=True, kw_only=True)
class Decision:
    id: int = 0  # from 1, in the order of the log
    kind: Literal["name", "merge", "assign", "take out", "keep apart", "not handwriting", "withdraw"]
    description: str
    when: str | None = None
    note: str = ""
    group: str | None = None
    pages: list[str] = field(
        default_factory=list
    )  # the group's, less the `others`; for `assign`, the best anchors first, and a few may do
    others: list[str] = field(default_factory=list)  # merged into it, assigned to it, taken out of it or set aside
    name: str | None = None  # given to `pages`, or to `others` that are assigned to a catalogued writer
    key: str | None = None  # of that name; or of the catalogued writer that `others` are taken from
    withdraws: int | None = None
    # The pages whose group it changed, with their groups before and after.
    before: Groups = field(default_factory=dict)
    after: Groups = field(default_factory=dict)

    @property
    def subjects(self) -> list[str]:
        """The pages that it says something of."""
        return self.pages + self.others if self.kind in ("name", "merge", "keep apart") else self.others

    def under(self, ids: Mapping[str, str]) -> Self:
        """With some page ids replaced. A page that is then on both sides counts as one of the `others`."""
        others = dict.fromkeys(ids.get(page, page) for page in self.others)
        pages = [page for page in dict.fromkeys(ids.get(page, page) for page in self.pages) if page not in others]
        before, after = ({ids.get(page, page): each[page] for page in each} for each in (self.before, self.after))
        return replace(self, pages=pages, others=list(others), before=before, after=after)


def read_log(store: Store) -> list[Decision]:
    """With the ids that the pages have now: two pages may since have turned out to be one sheet."""
    log = [_read(store, name) for name in sorted(store.state_names()) if name.startswith(PREFIX)]
    if not (log and store.find((ALIASED,), limit=1)):
        return log
    batches = chunked(mentioned(log), IDS_PER_LOOK_UP)
    now = {old: page.id for ids in batches for page in store.scan((ALIASED, equal("id", *ids))) for old in page.aliases}
    return [entry.under(now) for entry in log]


def mentioned(entries: Iterable[Decision]) -> set[str]:
    return {page for entry in entries for page in (*entry.pages, *entry.others)}


def append(store: Store, decision: Decision) -> None:
    store.put_state(
        f"{PREFIX}{decision.id:08d}", zlib.compress(json.dumps({"format": FORMAT} | vars(decision)).encode())
    )


def withdrawals(log: list[Decision]) -> dict[int, Decision]:
    """By the id of the decision withdrawn."""
    return {entry.withdraws: entry for entry in log if entry.withdraws}


@cached(LRUCache(MAX_CACHED_IDS, lambda entry: 1 + len(entry.pages) + 3 * len(entry.others)), lock=Lock())
def _read(store: Store, name: str) -> Decision:
    try:
        fields = json.loads(zlib.decompress(store.state(name) or b""))
        format = fields.pop("format")
        if format > FORMAT:
            raise ArchiveError(f"{store.location}: {name} was stored by a later release of samehand. Use that one.")
        return Decision(**fields) if format == FORMAT else _from_format_1(int(name.removeprefix(PREFIX)), fields)
    except (zlib.error, ValueError, KeyError, TypeError) as error:
        raise ArchiveError(f"{store.location}: {name} is damaged. Restore the archive from a copy.") from error


def _from_format_1(id_: int, fields: dict[str, Any]) -> Decision:
    """It kept no times or notes, and its `pages` were the group's afterwards."""
    moved = dict.fromkeys(fields["moved"], fields["moved_from"])
    name = fields["name"] if fields["kind"] == "name" else None
    return Decision(
        id=id_,
        kind=fields["kind"],
        description=fields["description"],
        group=fields["group"],
        pages=[page for page in fields["pages"] if page not in moved],
        others=list(moved),
        name=name,
        key=name and writer_key(name, None),
        before=moved,
    )
