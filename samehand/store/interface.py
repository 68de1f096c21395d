"""What an archive needs from the place that keeps it. Stores find candidates; ranking is done in Python.

A store may be used from several threads, and the same archive from several processes. A write is visible to
every reader once it returns. Methods that take ids take any number, and leave out those they do not have.
Methods that take a `model_id` raise `StaleModel` rather than mix two models.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

from samehand.errors import ArchiveError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from samehand.handwriting.description import Description
    from samehand.handwriting.model import Model
    from samehand.handwriting.outlines import Outlines
    from samehand.page import Page
    from samehand.store.filters import Filter

# Of everything a store keeps. An archive in another format is refused.
FORMAT_VERSION = 2

# The attributes of Page that can be counted.
Counted = Literal["status", "ink_version", "volume", "named_writer", "collection", "decade", "group"]


class StaleModel(ArchiveError):
    """The archive has moved to another model. Fetch that one and do the work again."""


class Unavailable(ArchiveError):
    """The store is down or overloaded, and may be back soon."""


@dataclass(frozen=True)
class StoredPage:
    """An indexed page has every part. A skipped or failed one has no outlines or description."""

    page: Page
    outlines: Outlines | None = None
    description: Description | None = None
    thumbnail: bytes | None = None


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


class Store(Protocol):
    location: str  # absolute folder or URL, without credentials: `open_store` opens it again in another process

    def close(self) -> None: ...

    # Pages

    def put(self, model_id: str, pages: Sequence[StoredPage]) -> None:
        """Add or replace whole pages, under the current model. Matches of the replaced pages go."""

    def update(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """Set some fields of Page on each page id, and leave its other fields and its handwriting alone."""

    def remove(self, ids: Sequence[str]) -> int:
        """Drop pages with all their parts and matches. Returns how many there were."""

    def pages(self, ids: Sequence[str]) -> dict[str, Page]: ...

    def outlines(self, ids: Sequence[str]) -> dict[str, Outlines]: ...

    def thumbnails(self, ids: Sequence[str]) -> dict[str, bytes]: ...

    def descriptions(self, model_id: str, ids: Sequence[str]) -> dict[str, Description]: ...

    # Listing. These see pages of every status, unless the filter has `filters.INDEXED`.

    def scan(self, where: Filter = ()) -> Iterator[Page]:
        """By source, then page number, in bounded memory. The caller may write to the store meanwhile."""

    def find(self, where: Filter = (), *, offset: int = 0, limit: int = 100) -> list[Page]:
        """A slice of `scan`."""

    def count(self, where: Filter = ()) -> int: ...

    def counts(self, field: Counted, where: Filter = (), *, limit: int | None = None) -> dict[str, int]:
        """Pages for each value, as text: commonest first, then by value. Pages without a value are left out."""

    # Candidates: indexed pages only, filtered before the cut, best first and then by id.

    def nearest_by_signature(
        self, model_id: str, short: NDArray[np.int8], where: Filter, limit: int
    ) -> list[Candidate]:
        """`short` is (rows, 256). A page scores the largest dot product of any of its rows with any of these."""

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
