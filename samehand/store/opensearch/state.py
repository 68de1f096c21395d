"""The archive's state index: small facts, blobs of any size, and leases."""

import hashlib
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from threading import Event, Lock, Thread
from urllib.parse import quote

from samehand.errors import ArchiveError
from samehand.store.opensearch.connection import Connection, Json, Write, unchanged_since
from samehand.store.opensearch.documents import from_text, to_text
from samehand.store.opensearch.failures import Conflict

# Bytes in one document. As base64 it stays under the 1 MB that nginx by default takes in a request.
PART_BYTES = 700_000
NAMES_PER_REQUEST = 1000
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
        try:
            return {
                **self._connection.request("PUT", self._path(id), source, require_alias="true", **condition),
                "_source": source,
            }
        except Conflict:
            # A request that was sent again, its answer lost, conflicts with its own first attempt.
            present = self.document(id)
            if present and present["_source"] == source:
                return present
            raise

    def _path(self, id: str) -> str:
        return f"{self._index}/_doc/{quote(id, safe='')}"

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
        """Not by a prefix query, which a cluster may refuse as expensive."""
        query = {"exists": {"field": "name"}}
        body = {"stored_fields": "_none_", "query": query, "sort": [{"name": "asc"}], "search_after": [start]}
        names = (hit["sort"][0] for hit in self._connection.sorted_hits(self._index, body, size=NAMES_PER_REQUEST))
        return list(takewhile(lambda name: name.startswith(start), names))

    @contextmanager
    def lease(self, name: str) -> Iterator[bool]:
        """If it lapses meanwhile and another takes it, this connection's writes raise, and so does the block's end."""
        id, token = f"lease/{name}", uuid.uuid4().hex
        held = self.document(id) or {}
        try:
            free = not held or _has_lapsed(held["_source"]["facts"])
            held = self.replace(id, _holder(token), held) if free else {}
        except Conflict:
            held = {}
        if not held:
            yield False
            return
        released, renewing = Event(), Lock()

        def renew(within: float = LEASE_SECONDS / 2) -> None:
            """If it ends `within` so many seconds, as it may after an outage or a laptop's sleep."""
            nonlocal held
            with renewing:
                while held["_source"]["facts"]["until"] < time.time() + within:
                    present = self.document(id)
                    if not present or present["_source"]["facts"].get("token") != token:
                        raise ArchiveError(
                            f"{self._connection.url}: this process was out of touch for over {LEASE_SECONDS} s, and "
                            "another has taken over its work on the archive. Run the command again."
                        )
                    with suppress(Conflict):
                        held = self.replace(id, _holder(token), present)

        def keep() -> None:
            while not released.wait(LEASE_SECONDS / 10):
                with suppress(ArchiveError):
                    renew(0.8 * LEASE_SECONDS)

        keeping = Thread(target=keep, daemon=True)
        keeping.start()
        self._connection.fences.append(renew)
        try:
            yield True
            renew(0)
        finally:
            self._connection.fences.remove(renew)
            released.set()
            keeping.join()
            with suppress(ArchiveError):  # it lapses by itself
                self._connection.request("DELETE", self._path(id), **unchanged_since(held))


def _machine() -> str:
    """The same only for processes that can see each other's ids."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    return hashlib.sha256(f"{socket.gethostname()} {uuid.getnode()} {namespace}".encode()).hexdigest()[:16]


def _holder(token: str) -> Json:
    return {"token": token, "machine": _machine(), "pid": os.getpid(), "until": time.time() + LEASE_SECONDS}


def _has_lapsed(holder: Json) -> bool:
    import psutil

    if holder["until"] < time.time():
        return True
    try:
        return bool(holder["machine"] == _machine() and psutil.Process(holder["pid"]).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
