"""Document frequencies of the live pages, exact without counting every page for every search.

A tally of the pages written up to some moment is kept, with their number and the sum of their checksums. While
those two still hold, only later pages need counting. A writer who removes or replaces a page takes it out of the
kept tally. If that is missed, by a crash or by two writers at once, the sums no longer hold, and all are counted.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from samehand.errors import ArchiveError
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.store.opensearch.connection import Connection, Json, encode
from samehand.store.opensearch.indices import Names, script_id
from samehand.store.opensearch.listing import INDEXED_ONLY, filter_query
from samehand.store.opensearch.state import State

# Pages younger than this stay out of the kept tally, since slower writers may yet add others of the same age.
SETTLING_SECONDS = 90
# Fewer pages than this are counted quicker than a tally is stored.
WORTH_KEEPING = 2000
CHECKSUM = {"checksum": {"sum": {"field": "checksum"}}}


@dataclass(frozen=True)
class Tally:
    until: int
    pages: int
    checksum: int
    frequencies: NDArray[np.int64]

    def holds_for(self, bucket: Json) -> bool:
        return (self.pages, self.checksum) == (bucket["doc_count"], int(bucket["checksum"]["value"]))

    def plus(self, bucket: Json, until: int, sign: int = 1) -> "Tally":
        shards = [counts for counts in bucket["frequencies"]["value"] or [] if counts]
        frequencies = self.frequencies + sign * np.sum(shards, axis=0, dtype=np.int64)
        checksum = self.checksum + sign * int(bucket["checksum"]["value"])
        return Tally(until, self.pages + sign * bucket["doc_count"], checksum, frequencies)


class Frequencies:
    def __init__(self, connection: Connection, names: Names, state: State) -> None:
        self._connection = connection
        self._names = names
        self._state = state
        self._settled: dict[tuple[str, str], Tally] = {}
        self._latest: dict[tuple[str, str], Tally] = {}
        self._counting = Lock()

    def tally(self, model_id: str, level: str, size: int) -> Tally:
        key, index = (model_id, level), self._names.pages(model_id)
        # The cluster answers this from its request cache until the index changes.
        census = {"size": 0, "aggs": {"live": {"filter": INDEXED_ONLY, "aggs": CHECKSUM}}}
        live = self._connection.search(index, census)["aggregations"]["live"]
        with self._counting:
            if key not in self._latest or not self._latest[key].holds_for(live):
                self._recount(model_id, level, size)
            return self._latest[key]

    @contextmanager
    def leaving(self, model_id: str, ids: Sequence[str]) -> Iterator[None]:
        """Around the write that removes or replaces these pages."""
        left, query = {}, filter_query((), INDEXED_ONLY, {"terms": {"id": list(ids)}})
        for level in LEVELS:
            if ids and (kept := self._stored(model_id, level)):
                gone = self._count(model_id, level, len(kept.frequencies), -1, kept.until, query)["settled"]
                if gone["doc_count"]:
                    left[level] = kept.plus(gone, kept.until, -1)
        yield
        for level, tally in left.items():
            self._store(model_id, level, tally)

    def _recount(self, model_id: str, level: str, size: int) -> None:
        key = model_id, level
        for known in filter(None, self._starting_points(model_id, level, size)):
            until = max(known.until, int(time.time()) - SETTLING_SECONDS)
            parts = self._count(model_id, level, size, known.until, until)
            if known.holds_for(parts["known"]):
                break
        self._settled[key] = settled = known.plus(parts["settled"], until)
        self._latest[key] = settled.plus(parts["young"], until)
        if settled.pages - known.pages >= WORTH_KEEPING:
            with suppress(ArchiveError), self._connection.without_retries():  # a reader may lack the right to write
                self._store(model_id, level, settled)

    def _starting_points(self, model_id: str, level: str, size: int) -> Iterator[Tally | None]:
        yield self._settled.get((model_id, level))
        yield self._stored(model_id, level)
        yield Tally(-1, 0, 0, np.zeros(size, np.int64))

    def _stored(self, model_id: str, level: str) -> Tally | None:
        if not (stored := self._state.blob(f"{model_id}/frequencies/{level}")):
            return None
        facts = json.loads(stored)
        return Tally(**{**facts, "frequencies": np.array(facts["frequencies"], np.int64)})

    def _store(self, model_id: str, level: str, tally: Tally) -> None:
        facts = {**vars(tally), "frequencies": tally.frequencies.tolist()}
        self._state.put_blob(f"{model_id}/frequencies/{level}", encode(facts))

    def _count(
        self, model_id: str, level: str, size: int, known_until: int, until: int, query: Json = INDEXED_ONLY
    ) -> Json:
        """In one request, so that all three parts see the same pages."""
        stages = {"init": "start", "map": "count", "combine": "shard", "reduce": "gather"}
        scripts = {f"{stage}_script": {"id": script_id(f"frequencies-{name}")} for stage, name in stages.items()}
        parameters = {"size": size, "field": f"{level}_packed"}
        counted = {**CHECKSUM, "frequencies": {"scripted_metric": {**scripts, "params": parameters}}}
        parts = {
            "known": {"filter": {"range": {"written": {"lte": known_until}}}, "aggs": CHECKSUM},
            "settled": {"filter": {"range": {"written": {"gt": known_until, "lte": until}}}, "aggs": counted},
            "young": {"filter": {"range": {"written": {"gt": until}}}, "aggs": counted},
        }
        reply = self._connection.search(self._names.pages(model_id), {"size": 0, "query": query, "aggs": parts})
        return dict(reply["aggregations"])
