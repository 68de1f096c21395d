"""The archive's state index: small facts, blobs of any size, and leases."""

import hashlib
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from urllib.parse import quote

from samehand.errors import ArchiveError
from samehand.store.opensearch.connection import Connection, Json, Write, unchanged_since
from samehand.store.opensearch.documents import from_text, to_text
from samehand.store.opensearch.failures import Conflict
from samehand.store.opensearch.listing import MAX_HITS

# Bytes in one document. As base64 it stays under the 10 MB that managed clusters take in a request.
PART_BYTES = 4_000_000
# Seconds after which the lease of a silent holder on another machine is free. Clocks must agree well within it.
LEASE_SECONDS = 45


class State:
    def __init__(self, connection: Connection, index: str) -> None:
        self._connection = connection
        self._index = index

    def document(self, id: str) -> Json | None:
        return next(self._connection.documents(self._index, [id]), None)

    def replace(self, id: str, facts: Json, earlier: Json | None) -> Json:
        """Write the facts if the document is still `earlier`, or still absent. Otherwise raise Conflict."""
        source = {"facts": facts, "name": uuid.uuid4().hex}
        condition = unchanged_since(earlier) if earlier else {"op_type": "create"}
        path = f"{self._index}/_doc/{quote(id, safe='')}"
        try:
            return {
                **self._connection.request("PUT", path, source, require_alias="true", **condition),
                "_source": source,
            }
        except Conflict:
            # A request that was sent again, its answer lost, conflicts with its own first attempt.
            present = self.document(id)
            if present and present["_source"] == source:
                return present
            raise

    def blob(self, name: str) -> bytes | None:
        while head := self.document(name):
            ids = head["_source"]["facts"]["parts"]
            parts = [head, *self._connection.documents(self._index, ids)]
            if len(parts) > len(ids):
                return b"".join(from_text(part["_source"]["value"]) for part in parts)
            if self.document(name) == head:
                raise ArchiveError(
                    f"{self._connection.url}: part of {name} is missing. Restore the archive from a copy."
                )
        return None

    def put_blob(self, name: str, value: bytes | None) -> None:
        """In one step, as readers see it: further parts go first, under ids of their own, and the head last."""
        earlier = self.document(name)
        if value is None:
            self._connection.write([Write("delete", self._index, name)], refresh=True)
        else:
            starts = range(PART_BYTES, len(value), PART_BYTES)
            parts = {f"part/{uuid.uuid4().hex}": value[start : start + PART_BYTES] for start in starts}
            self._connection.write(Write("index", self._index, id, {"value": to_text(v)}) for id, v in parts.items())
            head = {"name": name, "value": to_text(value[:PART_BYTES]), "facts": {"parts": list(parts)}}
            self._connection.write([Write("index", self._index, name, head)], refresh=True)
        if earlier:
            self._connection.write(Write("delete", self._index, id) for id in earlier["_source"]["facts"]["parts"])

    def blob_names(self, start: str) -> list[str]:
        body = {"stored_fields": "_none_", "query": {"prefix": {"name": start}}, "sort": [{"name": "asc"}]}
        return [hit["sort"][0] for hit in self._connection.sorted_hits(self._index, body, size=MAX_HITS)]

    @contextmanager
    def lease(self, name: str) -> Iterator[bool]:
        id = f"lease/{name}"
        held = self.document(id)
        try:
            free = held is None or _has_lapsed(held["_source"]["facts"])
            held = self.replace(id, _holder(), held) if free else None
        except Conflict:
            held = None
        if held is None:
            yield False
            return
        released = Event()

        def renew(document: Json) -> None:
            while not released.wait(LEASE_SECONDS / 5):
                with suppress(ArchiveError):
                    document = self.replace(id, _holder(), document)
            with suppress(ArchiveError):  # it lapses by itself
                self._connection.write([Write("delete", self._index, id, condition=unchanged_since(document))])

        renewing = Thread(target=renew, args=(held,), daemon=True)
        renewing.start()
        try:
            yield True
        finally:
            released.set()
            renewing.join()


def _machine() -> str:
    """The same only for processes that can see each other's ids."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    return hashlib.sha256(f"{socket.gethostname()} {uuid.getnode()} {namespace}".encode()).hexdigest()[:16]


def _holder() -> Json:
    return {"machine": _machine(), "pid": os.getpid(), "until": time.time() + LEASE_SECONDS}


def _has_lapsed(holder: Json) -> bool:
    import psutil

    if holder["until"] < time.time():
        return True
    try:
        return bool(holder["machine"] == _machine() and psutil.Process(holder["pid"]).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
