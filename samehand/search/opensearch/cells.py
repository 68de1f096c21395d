"""Coarse cells of the short signatures, so that a search of a very large archive scans only those near the query."""

from contextlib import suppress
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from samehand.search.opensearch import listing
from samehand.search.opensearch.connection import Connection
from samehand.search.opensearch.documents import SHORT_WIDTH, from_text, to_text
from samehand.search.opensearch.failures import Conflict
from samehand.search.opensearch.indices import Names
from samehand.search.opensearch.state import State

CELLS = 1024
# The centres are learnt once for each model, when it has this many pages. Earlier pages are in no cell, and are
# always scanned. A refit writes pages in the order of a hash, so that these are a fair sample.
LEARNT_FROM = 20_000
NO_CELL = "none"
ROUNDS = 8


def learn_centres(shorts: NDArray[np.int8]) -> NDArray[np.float32]:
    """Spherical k-means: unit rows (CELLS, 256)."""
    rows = shorts.astype(np.float32)
    centres = rows[np.random.default_rng(0).choice(len(rows), CELLS, replace=len(rows) < CELLS)]
    for _ in range(ROUNDS):
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
        np.add.at(centres, np.argmax(rows @ centres.T, axis=1), rows)
    return centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)


def cells_of(short: NDArray[np.int8], centres: NDArray[np.float32] | None) -> list[str]:
    """One for each of a page's rows."""
    if centres is None:
        return [NO_CELL]
    return sorted({str(cell) for cell in np.argmax(short.astype(np.float32) @ centres.T, axis=1)})


def nearest_cells(
    short: NDArray[np.int8], centres: NDArray[np.float32], sizes: dict[str, int], pages: int
) -> list[str]:
    """The cells nearest to any row of the query, until they hold this many pages."""
    order = [str(cell) for cell in np.argsort(-(short.astype(np.float32) @ centres.T).max(axis=0), kind="stable")]
    reached = np.cumsum([sizes.get(cell, 0) for cell in order])
    return [NO_CELL, *order[: np.searchsorted(reached, pages) + 1]]


class Centres:
    def __init__(self, connection: Connection, names: Names, state: State) -> None:
        self._connection = connection
        self._names = names
        self._state = state
        self._loaded: dict[str, NDArray[np.float32]] = {}  # they never change, even if the model comes round again

    def stored(self, model_id: str) -> NDArray[np.float32] | None:
        if model_id not in self._loaded and (document := self._state.document(f"centres/{model_id}")):
            stored = np.frombuffer(from_text(document["_source"]["facts"]["centres"]), "<f2")
            self._loaded[model_id] = stored.astype(np.float32).reshape(-1, SHORT_WIDTH)
        return self._loaded.get(model_id)

    def for_writing(self, model_id: str) -> NDArray[np.float32] | None:
        """Learnt now if it is time. Of writers that do so together, the first to finish decides."""
        index = self._names.pages(model_id)
        if (
            self.stored(model_id) is None
            and listing.count(self._connection, index, listing.INDEXED_ONLY) >= LEARNT_FROM
        ):
            sample = islice(listing.short_signatures(self._connection, index, ()), -(-LEARNT_FROM // listing.MOST_HITS))
            centres = learn_centres(np.concatenate([shorts for _, shorts in sample]))
            with suppress(Conflict):
                self._state.replace(f"centres/{model_id}", {"centres": to_text(centres.astype("<f2").tobytes())}, None)
            return self.stored(model_id)
        return self._loaded.get(model_id)
