"""The store interface, on OpenSearch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samehand.addresses import parse_location
from samehand.errors import ArchiveError
from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.page import Page
from samehand.store.filters import Filter
from samehand.store.interface import FORMAT_VERSION, Candidate, Counted, Match, Redone, StoredPage
from samehand.store.opensearch import candidates, listing
from samehand.store.opensearch.connection import Connection
from samehand.store.opensearch.documents import from_text, page_of
from samehand.store.opensearch.failures import NoIndex
from samehand.store.opensearch.frequencies import Frequencies
from samehand.store.opensearch.generations import Generations
from samehand.store.opensearch.indices import Names, install_if_allowed
from samehand.store.opensearch.matches import read_matches, write_matches
from samehand.store.opensearch.state import State
from samehand.store.opensearch.writing import Writer

# Sets the blobs of `put_state` apart from the store's own.
NAMED = "named/"


class OpenSearchStore:
    def __init__(self, location: str, *, create: bool = False) -> None:
        server, name = parse_location(location)
        self.location = f"{server.url}/{name}"
        self._connection = connection = Connection(server)
        self._names = names = Names(name)
        self._state = State(connection, names.of("state"))
        self._generations = Generations(connection, names, self._state)
        self._frequencies = Frequencies(connection, names, self._state)
        self._writer = Writer(connection, names, self._generations)
        if create:
            install_if_allowed(connection)
        if not self._generations.exists():
            if not create:
                raise ArchiveError(f"{self.location}: there is no archive here. Make one with `samehand ingest`.")
            self._generations.create(Model.starter())
        if (found := self._generations.facts()["format"]) != FORMAT_VERSION:
            raise ArchiveError(
                f"{self.location}: the archive is in format {found}, and this samehand reads {FORMAT_VERSION}. "
                "Use the version that made it, or ingest the scans into a new archive."
            )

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

    def update(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        self._writer.update(changes)

    def remove(self, ids: Sequence[str]) -> int:
        return self._writer.remove(ids)

    def pages(self, ids: Sequence[str]) -> dict[str, Page]:
        return {page.id: page for page in map(page_of, listing.page_hits(self._connection, self._names.archive, ids))}

    def _parts(self, index: str, field: str, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
        return ((each["_id"], each["_source"][field]) for each in self._connection.documents(index, ids))

    def outlines(self, ids: Sequence[str]) -> dict[str, Outlines]:
        found = self._parts(self._names.of("outlines"), "outlines", ids)
        return {id: Outlines.from_bytes(from_text(text)) for id, text in found}

    def thumbnails(self, ids: Sequence[str]) -> dict[str, bytes]:
        found = self._parts(self._names.of("thumbnails"), "thumbnail", ids)
        return {id: from_text(address.partition(",")[2]) for id, address in found}

    def descriptions(self, model_id: str, ids: Sequence[str]) -> dict[str, Description]:
        with self._under(model_id):
            found = self._parts(self._names.descriptions(model_id), "description", ids)
            return {id: Description.from_bytes(from_text(text)) for id, text in found}

    def scan(self, where: Filter = ()) -> Iterator[Page]:
        return listing.scan(self._connection, self._names.archive, where)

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
