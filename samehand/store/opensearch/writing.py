"""Writing pages, which span several indices.

The document in the pages index is written last and deleted first. Until it is there the rest is never looked for,
and a page that a crash left half replaced still has its old stamp, so the next ingest reads it again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from more_itertools import chunked

from samehand.errors import ArchiveError
from samehand.store.interface import Change, Redone, StoredPage, changed
from samehand.store.opensearch.connection import IDS_PER_REQUEST, Connection, Json, Write, unchanged_since
from samehand.store.opensearch.documents import (
    caption,
    handwriting_fields,
    page_of,
    record_fields,
    thumbnail_address,
    to_text,
)
from samehand.store.opensearch.failures import NoIndex
from samehand.store.opensearch.frequencies import Frequencies
from samehand.store.opensearch.generations import Generations
from samehand.store.opensearch.indices import Names
from samehand.store.opensearch.listing import page_hits
from samehand.store.opensearch.matches import drop_matches, facets, update_facets
from samehand.store.opensearch.sync import Differences, differences

if TYPE_CHECKING:
    from samehand.handwriting.description import Description

Result = TypeVar("Result")


@dataclass(frozen=True)
class Writer:
    connection: Connection
    names: Names
    generations: Generations
    frequencies: Frequencies

    def put(self, model_id: str, pages: Sequence[StoredPage]) -> None:
        self.generations.require("model", model_id)
        for batch in chunked(list({stored.page.id: stored for stored in pages}.values()), IDS_PER_REQUEST):
            while batch:
                batch = self._put(model_id, batch)

    def _put(self, model_id: str, pages: list[StoredPage]) -> list[StoredPage]:
        """Gives those whose record someone else wrote in between, which must be read and laid over again."""
        index, parts, writes = self.names.pages(model_id), list[Write](), []
        hits = page_hits(self.connection, index, [stored.page.id for stored in pages if stored.over])
        present = {page_of(hit).id: hit for hit in hits}
        for stored in pages:
            hit = present.get(stored.page.id)
            record = record_fields(stored.over(page_of(hit)) if stored.over and hit else stored.page)
            parts += self._parts(model_id, stored, record)
            body = record | (handwriting_fields(stored.description) if stored.description else {})
            action = "create" if stored.over and not hit else "index"
            writes.append(Write(action, index, stored.page.id, body, unchanged_since(hit) if hit else {}))
        self.connection.write(parts)
        with self.frequencies.leaving(model_id, list(present)):
            outcomes = list(zip(pages, self._write_pages(writes), strict=True))
        replaced = [stored.page.id for stored, outcome in outcomes if outcome == "updated"]
        drop_matches(self.connection, self.names.of("matches"), replaced)
        return [stored for stored, outcome in outcomes if outcome == "conflict"]

    def _parts(self, model_id: str, stored: StoredPage, record: Json) -> Iterator[Write]:
        parts = {
            self.names.of("outlines"): stored.outlines is not None
            and {"outlines": to_text(stored.outlines.to_bytes())},
            self.names.descriptions(model_id): stored.description is not None and _described(stored.description),
            self.names.of("thumbnails"): stored.thumbnail
            and {**caption(record), "thumbnail": thumbnail_address(stored.thumbnail)},
        }
        for index, body in parts.items():
            yield Write("index", index, stored.page.id, body) if body else Write("delete", index, stored.page.id)

    def _write_pages(self, writes: Iterable[Write]) -> list[str]:
        return self.connection.write(writes, refresh=True, on_block=self.generations.wait_for_switch)

    def update(self, changes: Mapping[str, Change], *, always: bool = False) -> None:
        """With `always`, the derived fields are written even if the record stays the same."""
        for ids in chunked(list(changes), IDS_PER_REQUEST):
            while ids:
                ids = self._in_current(lambda model_id: self._update(model_id, ids, changes, always))  # noqa: B023

    def _update(self, model_id: str, ids: Sequence[str], changes: Mapping[str, Change], always: bool) -> list[str]:
        """Gives the pages that someone else wrote in between, which must be read and changed again."""
        index, writes, captions, refiled = self.names.pages(model_id), [], [], {}
        for hit in page_hits(self.connection, index, ids):
            page = page_of(hit)
            new = changed(page, changes[page.id])
            before, after = record_fields(page), record_fields(new)
            if always or facets(new) != facets(page):
                refiled[page.id] = new
            if always or after != before:
                writes.append(Write("update", index, page.id, {"doc": after}, unchanged_since(hit)))
            if caption(after) != caption(before):
                captions.append(Write("update", self.names.of("thumbnails"), page.id, {"doc": caption(after)}))
        self.connection.write(captions, refresh=True)
        update_facets(self.connection, self.names.of("matches"), index, refiled)
        outcomes = self._write_pages(writes)
        return [write.id for write, outcome in zip(writes, outcomes, strict=True) if outcome == "conflict"]

    def remove(self, ids: Sequence[str]) -> int:
        removed: set[str] = set()

        def remove_from(model_id: str) -> None:
            for batch in chunked([id for id in ids if id], IDS_PER_REQUEST):
                with self.frequencies.leaving(model_id, batch):
                    outcomes = self._write_pages(Write("delete", self.names.pages(model_id), id) for id in batch)
                removed.update(id for id, outcome in zip(batch, outcomes, strict=True) if outcome == "deleted")
                drop_matches(self.connection, self.names.of("matches"), batch)
                parts = [self.names.of("outlines"), self.names.of("thumbnails"), self.names.descriptions(model_id)]
                self.connection.write((Write("delete", index, id) for index in parts for id in batch), refresh=True)

        self._in_current(remove_from)
        return len(removed)

    def _in_current(self, work: Callable[[str], Result]) -> Result:
        """For a change that does not depend on the model: it follows the archive through a switch."""
        model_id = self.generations.for_writing()["model"]
        while True:
            try:
                return work(model_id)
            except NoIndex:
                earlier, model_id = model_id, self.generations.for_writing()["model"]
                if model_id == earlier:
                    raise

    def differences(self, model_id: str) -> Differences:
        current = self.generations.require("next", model_id)["model"]
        return differences(self.connection, self.names.pages(current), self.names.pages(model_id))

    def put_redone(self, model_id: str, pages: Sequence[Redone]) -> None:
        current, index = self.generations.require("next", model_id)["model"], self.names.pages(model_id)
        for batch in chunked(pages, IDS_PER_REQUEST):
            ids = [page.id for page in batch]
            # Each write is conditional, so that a worker who was held up cannot undo what the switch has done since.
            copies = {page_of(hit).id: hit for hit in page_hits(self.connection, index, ids)}
            live = {page.id: page for page in map(page_of, page_hits(self.connection, self.names.pages(current), ids))}
            kept = [
                each
                for each in batch
                if (page := live.get(each.id)) and page.status == "indexed" and page.ink_key == each.ink_key
            ]
            self.connection.write(
                Write("index", self.names.descriptions(model_id), each.id, _described(each.description))
                for each in kept
            )
            writes = []
            for each in kept:
                body, copy = record_fields(live[each.id]) | handwriting_fields(each.description), copies.get(each.id)
                writes.append(
                    Write("index" if copy else "create", index, each.id, body, unchanged_since(copy) if copy else {})
                )
            self.connection.write(writes, refresh=True)

    def put_descriptions(self, model_id: str, pages: Sequence[Redone]) -> None:
        """In place of those under the current model."""
        index, descriptions = self.names.pages(model_id), self.names.descriptions(model_id)
        self.connection.write(Write("index", descriptions, each.id, _described(each.description)) for each in pages)
        self._write_pages(
            Write("update", index, each.id, {"doc": handwriting_fields(each.description)}) for each in pages
        )

    def level(self, model_id: str) -> list[str]:
        """Carry over what needs no describing. Gives the pages that do."""
        found, index = self.differences(model_id), self.names.pages(model_id)

        def records(ids: list[str]) -> Iterator[Json]:
            return (record_fields(page_of(hit)) for hit in page_hits(self.connection, self.names.archive, ids))

        for writes in (
            (Write("update", index, record["id"], {"doc": record}) for record in records(found.changed)),
            (Write("index", index, record["id"], record) for record in records(found.unindexed)),
            (Write("delete", index, id) for id in found.removed),
            (Write("delete", self.names.descriptions(model_id), id) for id in found.removed + found.unindexed),
        ):
            self.connection.write(writes, refresh=True)
        return found.undescribed

    def finish_refit(self, model_id: str, redo: Callable[[list[str]], object]) -> None:
        def level_fully() -> None:
            if late := self.level(model_id):
                redo(late)
                if late := self.level(model_id):
                    raise ArchiveError(
                        f"{self.connection.url}/{self.names.archive}: {len(late)} pages were not redone, "
                        "so the model is unchanged."
                    )

        self.level(model_id)  # most of it before writers have to wait
        self.generations.switch(model_id, level_fully)


def _described(description: Description) -> Json:
    return {"description": to_text(description.to_bytes())}
