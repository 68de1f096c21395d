"""The store interface, on OpenSearch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from samehand.addresses import parse_location
from samehand.errors import NoArchive
from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines, Quality
from samehand.page import Page
from samehand.polling import acquire
from samehand.store import migration
from samehand.store.decoding import decoded
from samehand.store.filters import INDEXED, Filter, equal
from samehand.store.interface import (
    EARLIER_FORMAT,
    FORMAT_VERSION,
    Candidate,
    Change,
    Counted,
    Damaged,
    Fault,
    Match,
    Redone,
    StoredPage,
)
from samehand.store.opensearch import candidates, listing
from samehand.store.opensearch.connection import IDS_PER_REQUEST, Connection, Write
from samehand.store.opensearch.documents import from_text, hand_fields, page_of
from samehand.store.opensearch.failures import NoIndex
from samehand.store.opensearch.frequencies import Frequencies
from samehand.store.opensearch.generations import Generations
from samehand.store.opensearch.indices import Names, add_missing_fields, install_if_allowed
from samehand.store.opensearch.matches import read_matches, write_matches
from samehand.store.opensearch.state import State
from samehand.store.opensearch.writing import Writer

# Sets the blobs of `put_state` apart from the store's own.
NAMED = "named/"


class OpenSearchStore:
    def __init__(self, location: str, *, create: bool = False, state: Mapping[str, bytes] | None = None) -> None:
        server, name = parse_location(location)
        self.location = f"{server.url}/{name}"
        self._connection = connection = Connection(server)
        self._names = names = Names(name)
        self._state = State(connection, names.of("state"))
        self._generations = Generations(connection, names, self._state)
        self._frequencies = Frequencies(connection, names, self._state)
        self._writer = Writer(connection, names, self._generations, self._frequencies)
        if create:
            install_if_allowed(connection)
        if not self._generations.exists():
            if not create:
                raise NoArchive(f"{self.location}: there is no archive here. Make one with `samehand ingest`.")
            self._generations.create(Model.starter(), {NAMED + name: value for name, value in (state or {}).items()})
        facts = self._generations.facts()
        self.format: int = EARLIER_FORMAT if facts.get("upgrading") else facts["format"]

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _under(self, model_id: str, role: str = "model") -> Iterator[str]:
        """The index of that model's pages. It is dropped by the switch to another, and so is never read too late."""
        try:
            yield self._names.pages(model_id)
        except NoIndex:
            facts = self._generations.facts()
            if facts[role] != model_id or facts["retired"]:
                raise self._generations.stale() from None
            raise

    def put(self, model_id: str, pages: Sequence[StoredPage]) -> None:
        with self._under(model_id):
            self._writer.put(model_id, pages)

    def update(self, changes: Mapping[str, Change]) -> None:
        self._writer.update(changes)

    def remove(self, ids: Sequence[str]) -> int:
        return self._writer.remove(ids)

    def pages(self, ids: Sequence[str]) -> dict[str, Page]:
        return {page.id: page for page in map(page_of, listing.page_hits(self._connection, self._names.archive, ids))}

    def _parts(self, index: str, field: str, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
        return ((each["_id"], each["_source"][field]) for each in self._connection.documents(index, ids))

    def outlines(self, ids: Sequence[str]) -> dict[str, Outlines]:
        found = self._parts(self._names.of("outlines"), "outlines", ids)
        return {id: decoded(self.location, Outlines, from_text(text)) for id, text in found}

    def qualities(self, ids: Sequence[str]) -> dict[str, float]:
        found = self._parts(self._names.of("outlines"), "outlines", ids)
        return {id: decoded(self.location, Quality, from_text(text)) for id, text in found}

    def thumbnails(self, ids: Sequence[str]) -> dict[str, bytes]:
        found = self._parts(self._names.of("thumbnails"), "thumbnail", ids)
        return {id: from_text(address.partition(",")[2]) for id, address in found}

    def descriptions(self, model_id: str, ids: Sequence[str]) -> dict[str, Description]:
        with self._under(model_id):
            found = self._parts(self._names.descriptions(model_id), "description", ids)
            return {id: decoded(self.location, Description, from_text(text)) for id, text in found}

    def scan(self, where: Filter = ()) -> Iterator[Page]:
        return listing.scan(self._connection, self._names.archive, where)

    def ids(self, where: Filter = ()) -> list[str]:
        return listing.ids(self._connection, self._names.archive, where)

    def find(self, where: Filter = (), *, offset: int = 0, limit: int = 100) -> list[Page]:
        return listing.find(self._connection, self._names.archive, where, offset, limit)

    def count(self, where: Filter = ()) -> int:
        return listing.count(self._connection, self._names.archive, listing.filter_query(where))

    def counts(self, field: Counted, where: Filter = (), *, limit: int | None = None) -> dict[str, int]:
        mapped = "writer" if field == "named_writer" else field
        return listing.counts(self._connection, self._names.archive, mapped, where, limit)

    def nearest_by_signature(
        self, model_id: str, short: NDArray[np.int8], where: Filter, limit: int
    ) -> list[Candidate]:
        with self._under(model_id) as index:
            return candidates.by_signature(self._connection, index, short, where, limit)

    def neighbours(self, model_id: str, shorts: NDArray[np.int8], count: int) -> list[list[tuple[str, float]]]:
        with self._under(model_id) as index:
            return candidates.neighbours(self._connection, index, shorts, count)

    def nearest_by_tokens(
        self, model_id: str, level: str, tokens: NDArray[np.uint16], idf: NDArray[np.float64], where: Filter, limit: int
    ) -> list[Candidate]:
        with self._under(model_id) as index:
            return candidates.by_tokens(self._connection, index, level, tokens, idf, where, limit)

    def document_frequencies(self, model_id: str, level: str, size: int) -> tuple[NDArray[np.int64], int]:
        with self._under(model_id):
            tally = self._frequencies.tally(model_id, level, size)
        return tally.frequencies.copy(), tally.pages

    def short_signatures(self, model_id: str, where: Filter = ()) -> Iterator[tuple[list[str], NDArray[np.int8]]]:
        with self._under(model_id) as index:
            yield from listing.short_signatures(self._connection, index, where)

    def model_id(self) -> str:
        return str(self._generations.facts()["model"])

    def model_bytes(self, model_id: str) -> bytes:
        if (stored := self._state.blob(f"{model_id}/model")) is None:
            if self.model_id() == model_id:
                raise Damaged(self.location, "the model", "is missing")
            raise self._generations.stale()
        return stored

    def begin_refit(self, model: Model) -> None:
        self._generations.begin(model)

    def to_redo(self, model_id: str) -> list[str]:
        with self._under(model_id, "next"):
            return self._writer.differences(model_id).undescribed

    def put_redone(self, model_id: str, pages: Sequence[Redone]) -> None:
        with self._under(model_id, "next"):
            self._writer.put_redone(model_id, pages)

    def finish_refit(self, model_id: str, redo: Callable[[list[str]], object]) -> None:
        self._writer.finish_refit(model_id, redo)

    def exclusive(self, name: str) -> AbstractContextManager[bool]:
        return self._state.lease(NAMED + name)

    def state(self, name: str) -> bytes | None:
        return self._state.blob(NAMED + name)

    def put_state(self, name: str, value: bytes | None) -> None:
        self._state.put_blob(NAMED + name, value)

    def state_names(self) -> list[str]:
        return [name.removeprefix(NAMED) for name in self._state.blob_names(NAMED)]

    def put_matches(self, matches: Sequence[Match]) -> None:
        pages = self.pages(list({id for match in matches for id in (match.a, match.b)}))
        write_matches(self._connection, self._names.of("matches"), matches, pages)

    def matches(self, page_id: str | None = None) -> Iterator[Match]:
        ids = None if page_id is None else [page_id]
        return (match for _, match in read_matches(self._connection, self._names.of("matches"), ids))

    def upgrade(self) -> None:
        with acquire(lambda: self._state.lease("upgrade")):
            facts = self._generations.for_writing()
            if facts["format"] == EARLIER_FORMAT or facts.get("upgrading"):  # or another process was quicker
                install_if_allowed(self._connection)
                for model_id in filter(None, (facts["model"], facts["next"])):
                    add_missing_fields(self._connection, self._names.pages(model_id))
                add_missing_fields(self._connection, self._names.of("matches"))
                # From here on the earlier release refuses the archive, and so adds no page that would be missed.
                self._generations.note(format=FORMAT_VERSION, upgrading=True)
                for ids in chunked(self.ids(), IDS_PER_REQUEST):
                    thumbnails = self.thumbnails(ids)
                    changes = {id: partial(migration.upgraded, thumbnail=thumbnails.get(id)) for id in ids}
                    self._writer.update(changes, always=True)
                    self._add_hand_terms(facts["model"], ids)
                for name in migration.LEFT_TO_DO:
                    self.put_state(name, b"")
                self._generations.note(upgrading=False)
        self.format = FORMAT_VERSION

    def _add_hand_terms(self, model_id: str, ids: list[str]) -> None:
        index = self._names.pages(model_id)
        signatures = listing.signatures(self._connection, index, (equal("id", *ids),))
        writes = (Write("update", index, id, {"doc": hand_fields(short)}) for id, short in signatures)
        self._connection.write(writes, refresh=True)

    def faults(self) -> list[Fault]:
        """Lucene keeps checksums of its own files, and the cluster fails a shard whose files are damaged."""
        return []

    def reindex(self) -> None:
        self._writer.update({id: {} for id in self.ids()}, always=True)

    def redescribe(self, model: Model, describe: Callable[[list[str]], list[Redone]]) -> None:
        def redo(ids: list[str]) -> None:
            for batch in chunked(ids, IDS_PER_REQUEST):
                self.put_redone(model.id, describe(batch))

        if model.id != self.model_id():
            self.begin_refit(model)
            redo(self.to_redo(model.id))
            self.finish_refit(model.id, redo)
            return
        self._state.put_blob(f"{model.id}/model", model.to_bytes())
        for ids in chunked([page.id for page in self.scan((INDEXED,))], IDS_PER_REQUEST):
            self._writer.put_descriptions(model.id, describe(ids))
