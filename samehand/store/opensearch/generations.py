"""Which model's indices are current, and the switch from one generation to the next.

There are no transactions, so one document, the head, decides. The switch goes:

1. The head says `switching`, and the current pages are closed to writers, who wait.
2. The next generation is brought level with the current one.
3. The head names the next model, if nobody has touched it since step 1. This is the commit.
4. The archive's alias moves, and the `retired` indices are dropped.

If the process dies before step 3, the first writer to be held up undoes step 1. After it, any writer does step 4.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from samehand.errors import ArchiveError
from samehand.polling import acquire, poll
from samehand.store.interface import FORMAT_VERSION, StaleModel
from samehand.store.opensearch.connection import Connection, Json
from samehand.store.opensearch.failures import Conflict, NoIndex
from samehand.store.opensearch.indices import Names, concrete, create_indices, drop_indices, wanted_shards
from samehand.store.opensearch.state import State

if TYPE_CHECKING:
    from samehand.handwriting.model import Model

HEAD = "archive"


class Generations:
    def __init__(self, connection: Connection, names: Names, state: State) -> None:
        self._connection = connection
        self._names = names
        self._state = state

    def exists(self) -> bool:
        try:
            return self._state.document(HEAD) is not None
        except NoIndex:
            return False

    def create(self, model: Model, blobs: Mapping[str, bytes]) -> None:
        """The head is written last, so a creation that is cut short, or races another, is simply done again."""
        names, shards = self._names, wanted_shards() or 1
        with suppress(NoIndex):
            taken = self._connection.request("GET", f"{names.archive}/_mapping")
            if not all(index.startswith(names.of("pages")) for index in taken):
                raise ArchiveError(
                    f"{self._connection.url}/{names.archive}: an index that is not samehand's has this name. "
                    "Choose another name for the archive."
                )
        create_indices(self._connection, [names.of("state")], 1)
        lasting = [names.of(kind) for kind in ("outlines", "thumbnails", "matches")]
        create_indices(self._connection, [*lasting, *names.generation(model.id)], shards)
        for name, value in {f"{model.id}/model": model.to_bytes(), **blobs}.items():
            self._state.put_blob(name, value)
        self._connection.request("POST", "_aliases", {"actions": [self._point_at(model.id)]})
        facts = {"format": FORMAT_VERSION, "shards": shards, "model": model.id}
        with suppress(Conflict):
            self._state.replace(HEAD, {**facts, "next": None, "retired": None, "switching": False}, None)

    def facts(self) -> Json:
        return dict(self._head()["_source"]["facts"])

    def note(self, **facts: Any) -> None:
        self._change(self._head(), **facts)

    def for_writing(self) -> Json:
        """The facts, once the archive's alias shows the generation that is written to."""
        head = self._head()
        facts: Json = head["_source"]["facts"]
        if retired := facts["retired"]:
            with suppress(NoIndex):  # another writer was quicker
                drop = {"remove_index": {"index": concrete(self._names.pages(retired))}}
                self._connection.request("POST", "_aliases", {"actions": [self._point_at(facts["model"]), drop]})
            self._discard(retired)
            with suppress(Conflict):
                self._change(head, retired=None)
        return facts

    def begin(self, model: Model) -> None:
        facts = self.for_writing()
        if facts["model"] == model.id:
            return
        shards = wanted_shards() or facts["shards"]
        if facts["next"] != model.id:
            if facts["next"]:
                self._change(self._head(), next=None)
                self._discard(facts["next"])
            self._discard(model.id)  # whatever a refit that was cut short has left
            create_indices(self._connection, self._names.generation(model.id), shards)
            self._state.put_blob(f"{model.id}/model", model.to_bytes())
            self._change(self._head(), next=model.id, shards=shards)

    def require(self, role: str, model_id: str) -> Json:
        """`role` is "model" or "next"."""
        facts = self.for_writing()
        if facts[role] != model_id:
            raise self.stale()
        return facts

    def stale(self) -> StaleModel:
        return StaleModel(
            f"{self._connection.url}/{self._names.archive}: its model has changed. Run the command again."
        )

    def switch(self, model_id: str, level: Callable[[], None]) -> None:
        """`level` brings the next generation level with the current one, which holds still meanwhile."""
        with acquire(lambda: self._state.lease("switch")):
            self._switch(model_id, level)

    def _switch(self, model_id: str, level: Callable[[], None]) -> None:
        current = self.require("next", model_id)["model"]
        head = self._change(self._head(), switching=True)
        try:
            # Unlike the setting, this request returns only when the writes under way have ended.
            closed = self._connection.request("PUT", f"{concrete(self._names.pages(current))}/_block/write")
            if not all(index.get("blocked") for index in closed["indices"]) or not closed["acknowledged"]:
                raise ArchiveError(f"{self._connection.url}: the refit could not pause writers. Run it again.")
            self._connection.request("POST", f"{self._names.pages(current)}/_refresh")
            level()
            self._change(head, model=model_id, next=None, retired=current, switching=False)
        except BaseException:
            self._reopen(current)
            raise
        self.for_writing()

    def wait_for_switch(self) -> None:
        """For a writer that finds the pages closed. It returns at once if a switch is not the cause."""

        def has_ended() -> bool:
            if not (facts := self.for_writing())["switching"]:
                return True
            with self._state.lease("switch") as abandoned:
                if abandoned:
                    self._reopen(facts["model"])
            return abandoned

        poll(has_ended)

    def _reopen(self, current: str) -> None:
        head = self._head()
        if head["_source"]["facts"]["model"] == current:
            with suppress(Conflict):
                # Touching the head first means that a switch which was only asleep can no longer commit.
                head = self._change(head)
                self._connection.request(
                    "PUT", f"{self._names.pages(current)}/_settings", {"index.blocks.write": False}
                )
                self._change(head, switching=False)

    def _discard(self, model_id: str) -> None:
        drop_indices(self._connection, self._names.generation(model_id))
        for name in self._state.blob_names(f"{model_id}/"):
            self._state.put_blob(name, None)

    def _point_at(self, model_id: str) -> Json:
        return {"add": {"index": concrete(self._names.pages(model_id)), "alias": self._names.archive}}

    def _head(self) -> Json:
        head = self._state.document(HEAD)
        if head is None:
            raise ArchiveError(f"{self._connection.url}/{self._names.archive}: the archive has been deleted.")
        return head

    def _change(self, head: Json, **changes: Any) -> Json:
        return self._state.replace(HEAD, {**head["_source"]["facts"], **changes}, head)
