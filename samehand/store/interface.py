"""What an archive needs from the place that keeps it. Stores find candidates; ranking is done in Python.

A store may be used from several threads, and the same archive from several processes. A write is visible to
every reader once it returns. Methods that take ids take any number, and leave out those they do not have.
Methods that take a `model_id` raise `StaleModel` rather than mix two models.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from samehand.errors import ArchiveError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from samehand.handwriting.description import Description
    from samehand.handwriting.model import Model
    from samehand.handwriting.outlines import Outlines
    from samehand.page import Page
    from samehand.store.filters import Filter

# Of everything a store keeps. An archive in the earlier format is upgraded, and one in any other is refused.
FORMAT_VERSION, EARLIER_FORMAT = 3, 2

# The attributes of Page that can be counted.
Counted = Literal["status", "ink_version", "volume", "named_writer", "writer_key", "collection", "years", "group"]


class StaleModel(ArchiveError):
    """The archive has moved to another model. Fetch that one and do the work again."""


class Damaged(ArchiveError):
    """Something stored is not as it was written."""

    def __init__(self, location: object, what: str, how: str = "is damaged") -> None:
        super().__init__(f"{location}: {what} {how}. Run `samehand check --repair`.")
        self.reason = f"{what} {how}"


class Unavailable(ArchiveError):
    """The store is down or overloaded, and may be back soon."""


@dataclass(frozen=True)
class StoredPage:
    """An indexed page has every part. A skipped or failed one has no outlines or description."""

    page: Page
    outlines: Outlines | None = None
    description: Description | None = None
    thumbnail: bytes | None = None
    over: Callable[[Page], Page] | None = None  # gives the record instead, from one that is there at the write


@dataclass(frozen=True)
class Fault:
    """Damage that only the store can see."""

    part: str
    reason: str
    page: Page | None = None


@dataclass(frozen=True)
class Redone:
    """A page described again, under the next model."""

    id: str
    ink_key: str  # of the page when its outlines were read
    description: Description


@dataclass(frozen=True)
class Candidate:
    page: Page
    score: float


@dataclass(frozen=True)
class Match:
    """A verified pair of stored pages, with `a < b`."""

    a: str
    b: str
    score: float
    verdict: str
    log10_lr: float
    model_id: str


# Some fields of Page, or a function of the whole. The function may be called again if another writer gets in between.
Change: TypeAlias = "Mapping[str, Any] | Callable[[Page], Page]"


def changed(page: Page, change: Change) -> Page:
    return change(page) if callable(change) else replace(page, **change)


class Store(Protocol):
    location: str  # absolute folder or URL, without credentials: `open_store` opens it again in another process
    format: int  # in the earlier one, it can only be read by id or whole, and upgraded

    def close(self) -> None: ...

    # Pages

    def put(self, model_id: str, pages: Sequence[StoredPage]) -> None:
        """Add or replace whole pages, under the current model. Matches of the replaced pages go."""

    def update(self, changes: Mapping[str, Change]) -> None:
        """Change the record of each page id, as it is at the write, and leave its handwriting alone."""

    def remove(self, ids: Sequence[str]) -> int:
        """Drop pages with all their parts and matches. Returns how many there were."""

    def pages(self, ids: Sequence[str]) -> dict[str, Page]: ...

    def outlines(self, ids: Sequence[str]) -> dict[str, Outlines]: ...

    def qualities(self, ids: Sequence[str]) -> dict[str, float]:
        """`Outlines.quality`, without decoding the outlines."""

    def thumbnails(self, ids: Sequence[str]) -> dict[str, bytes]: ...

    def descriptions(self, model_id: str, ids: Sequence[str]) -> dict[str, Description]: ...

    # Listing. These see pages of every status, unless the filter has `filters.INDEXED`.

    def scan(self, where: Filter = ()) -> Iterator[Page]:
        """By source, then page number, in bounded memory. The caller may write to the store meanwhile."""

    def ids(self, where: Filter = ()) -> list[str]:
        """In any order, without reading their records."""

    def find(self, where: Filter = (), *, offset: int = 0, limit: int = 100) -> list[Page]:
        """A slice of `scan`."""

    def count(self, where: Filter = ()) -> int: ...

    def counts(self, field: Counted, where: Filter = (), *, limit: int | None = None) -> dict[str, int]:
        """Pages for each value, as text: commonest first, then by value. Pages without a value are left out."""

    # Candidates: indexed pages only, filtered before the cut, best first and then by id.

    def nearest_by_signature(
        self, model_id: str, short: NDArray[np.int8], where: Filter, limit: int
    ) -> list[Candidate]:
        """`short` is (rows, 256). A page scores the largest dot product of any of its rows with any of these.

        Among many pages, the first `hand_terms.RELIED_ON` are the best that the inverted index finds. All the others
        follow, so a page that it misses is late and not lost.
        """

    def neighbours(self, model_id: str, shorts: NDArray[np.int8], count: int) -> list[list[tuple[str, float]]]:
        """`nearest_by_signature` for each row, as ids and scores alone."""

    def nearest_by_tokens(
        self, model_id: str, level: str, tokens: NDArray[np.uint16], idf: NDArray[np.float64], where: Filter, limit: int
    ) -> list[Candidate]:
        """`tokens` is a stream. A page scores its TF-IDF cosine; one that scores 0 is left out."""

    def document_frequencies(self, model_id: str, level: str, size: int) -> tuple[NDArray[np.int64], int]:
        """For each of the `size` tokens, the live pages that hold it; and the number of indexed pages."""

    def short_signatures(self, model_id: str, where: Filter = ()) -> Iterator[tuple[list[str], NDArray[np.int8]]]:
        """Batches of page ids and their whole-page short signatures (n, 256), in any order."""

    # Models. A new archive has the starter model.

    def model_id(self) -> str:
        """Of the current model. Cheap: it is asked before every search and write."""

    def model_bytes(self, model_id: str) -> bytes:
        """Of the current model or the next."""

    def begin_refit(self, model: Model) -> None:
        """Make this the next model. If it already is, keep the pages redone so far; drop any other next model."""

    def to_redo(self, model_id: str) -> list[str]:
        """Indexed pages that have no description under the next model for their present `ink_key`."""

    def put_redone(self, model_id: str, pages: Sequence[Redone]) -> None:
        """Keep descriptions under the next model. Those of pages since removed or changed are ignored."""

    def finish_refit(self, model_id: str, redo: Callable[[list[str]], object]) -> None:
        """Hold writers off, have `redo` do whatever is still to redo, and switch models in one step."""

    def exclusive(self, name: str) -> AbstractContextManager[bool]:
        """Without waiting, say whether the caller alone now holds `name`. A holder that dies lets go."""

    # Small named state: calibration, people's decisions. It survives refits.

    def state(self, name: str) -> bytes | None: ...

    def put_state(self, name: str, value: bytes | None) -> None:
        """None removes it."""

    def state_names(self) -> list[str]: ...

    # Verified matches

    def put_matches(self, matches: Sequence[Match]) -> None:
        """Add or replace, by (a, b). A match with a page that is gone is ignored."""

    def matches(self, page_id: str | None = None) -> Iterator[Match]:
        """Those of one page, or all."""

    # Upkeep

    def upgrade(self) -> None:
        """From the earlier format. Stopped at any point, it leaves an archive that the next call upgrades."""

    def faults(self) -> list[Fault]:
        """Read all that is derived and is no part of one page, and each page's record."""

    def reindex(self) -> None:
        """Make anew all that filters and counts read. A page whose record is unreadable becomes a failed one."""

    def redescribe(self, model: Model, describe: Callable[[list[str]], list[Redone]]) -> None:
        """Make anew the model and all that depends on it, trusting none of what is there."""
