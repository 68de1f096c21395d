"""Who wrote which leaves: each volume's runs of consecutive pages in one hand, for TEI and for IIIF ranges."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, pairwise
from sqlite3 import Connection

from more_itertools import split_when

from samehand.page import Page
from samehand.places import Place, places_of
from samehand.reports.names import base_name, hand_name
from samehand.reports.wording import ATTRIBUTIONS
from samehand.sources.files import natural_order
from samehand.store.filters import INDEXED, Filter, equal, storable
from samehand.store.interface import Store
from samehand.store.scratch import scratch_database

# No book has more leaves. A larger "volume" is a folder of loose scans, whose neighbours mean nothing.
MAX_LEAVES = 5000


@dataclass(frozen=True)
class Run:
    """Consecutive leaves that are given to one hand on the same grounds."""

    pages: Sequence[Page]

    @property
    def hand(self) -> str:
        """Equal for the runs of one writer, in any volume."""
        return self.pages[0].candidate_writer

    @property
    def name(self) -> str:
        return hand_name(self.pages[0]) or ""

    @property
    def grounds(self) -> str:
        shared = "; with another hand" if self.pages[0].hands else ""
        return ATTRIBUTIONS[self.pages[0].writer_from] + shared

    @property
    def extent(self) -> str:
        return "–".join(dict.fromkeys(leaf_name(page) for page in (self.pages[0], self.pages[-1])))


@dataclass(frozen=True)
class Volume:
    runs: Sequence[Run]
    whole: bool  # every written leaf is in a run

    @property
    def first(self) -> Page:
        return self.runs[0].pages[0]

    @property
    def name(self) -> str:
        return self.first.shelfmark or base_name(self.first.volume or self.first.source)


@dataclass(frozen=True)
class Volumes:
    """They may be gone through any number of times, with one volume in memory."""

    store: Store
    database: Connection

    def __bool__(self) -> bool:
        return bool(self.database.execute("SELECT 1 FROM pages").fetchone())

    def __iter__(self) -> Iterator[Volume]:
        rows = self.database.execute("SELECT record FROM pages ORDER BY volume")
        for name, pages in groupby((Page(**json.loads(record)) for (record,) in rows), lambda page: page.volume):
            yield _volume(self.store, name, sorted(pages, key=_place))


@contextmanager
def volumes_by_hand(store: Store, where: Filter) -> Iterator[Volumes]:
    """Of the pages that pass and have a writer or a group. Any other leaf, blank or not, ends a run."""
    with scratch_database("CREATE TABLE pages (volume, record); CREATE INDEX by_volume ON pages (volume)") as database:
        pages = filter(hand_name, store.scan((INDEXED, *where)))
        rows = ((storable(page.volume), json.dumps(vars(page))) for page in pages)
        database.executemany("INSERT INTO pages VALUES (?, ?)", rows)
        yield Volumes(store, database)


def pages_in(volumes: Iterable[Volume]) -> Iterator[Page]:
    return (page for volume in volumes for run in volume.runs for page in run.pages)


def leaf_name(page: Page) -> str:
    """Its label, its number in a document of several pages, or its file."""
    return page.label or (str(page.page) if page.origin.get("pages", 1) > 1 else base_name(page.source))


def _volume(store: Store, name: str, pages: list[Page]) -> Volume:
    found = store.find((equal("volume", name),), limit=MAX_LEAVES + 1) if name else []
    leaves = [leaf for leaf in found if leaf.volume == name] if len(found) <= MAX_LEAVES else []
    # Blank leaves that are exactly alike are one page with several places.
    blanks = [place for leaf in leaves if leaf.status == "skipped" for place in places_of(leaf)[1:]]
    following = dict(pairwise(sorted([*map(_place, leaves), *map(_place, blanks)])))

    def breaks(page: Page, after: Page) -> bool:
        expected = (_place(page)[0], page.page + 1) if page.source == after.source else following.get(_place(page))
        one, other = Run([page]), Run([after])
        return expected != _place(after) or (one.hand, one.grounds) != (other.hand, other.grounds)

    whole = sum(leaf.status != "skipped" for leaf in leaves) == len(pages)
    return Volume([Run(run) for run in split_when(pages, breaks)], whole)


def _place(page: Page | Place) -> tuple[tuple[str, str], int]:
    return natural_order(page.source), page.page
