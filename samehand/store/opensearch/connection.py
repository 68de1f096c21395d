"""Requests to a cluster, retried with back-off for as long as the error is transient."""

import json
import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from more_itertools import chunked, constrained_batches, divide
from opensearchpy import exceptions
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_delay, wait_random_exponential

from samehand.addresses import Server
from samehand.errors import ArchiveError
from samehand.parallel import each_in_order
from samehand.store.opensearch.failures import (
    Blocked,
    Conflict,
    Expensive,
    NoIndex,
    TooLarge,
    TransientError,
    Unreachable,
    explain,
)
from samehand.store.opensearch.ranges import spell_out_ranges
from samehand.store.opensearch.transport import open_transport
from samehand.tls import advice

Result = TypeVar("Result")
Item = TypeVar("Item")
Json = dict[str, Any]

log = logging.getLogger(__name__)
# It would print a traceback for each attempt. What matters is raised, or logged here.
logging.getLogger("opensearch").setLevel(logging.CRITICAL)

# Seconds to wait out a restart or a full queue: enough for one node to come back.
RETRY_TIMEOUT = 60.0
FIRST_PAUSE, MAX_PAUSE = 0.05, 4.0
# Seconds of retrying that nobody needs to hear about.
QUIET_SECONDS = 2
# Managed clusters refuse requests over 10 MB. A lower limit, such as a proxy's, is learnt from its refusals.
MAX_BULK_BYTES = 8_000_000
IDS_PER_REQUEST = 500
DOCUMENTS_PER_REQUEST = 100

_may_retry = ContextVar("may_retry", default=True)


@dataclass(frozen=True)
class Write:
    """One item of a bulk request."""

    action: str  # index, create, update or delete
    index: str
    id: str
    body: Json | None = None
    condition: Json = field(default_factory=dict)  # if_seq_no and if_primary_term

    def encoded(self) -> bytes:
        head = {self.action: {"_index": self.index, "_id": self.id, **self.condition}}
        return b"".join(encode(line) + b"\n" for line in (head, self.body) if line is not None)


def encode(body: Any) -> bytes:
    return json.dumps(body, separators=(",", ":"), allow_nan=False).encode()


def unchanged_since(document: Json) -> Json:
    """The condition under which a write goes through only if nobody has written since this was read."""
    return {"if_seq_no": document["_seq_no"], "if_primary_term": document["_primary_term"]}


class Connection:
    def __init__(self, server: Server) -> None:
        self.url = server.url
        self._http = open_transport(server)
        # Each raises if a lease that the writes depend on has been lost.
        self.fences: list[Callable[[], None]] = []
        self._refused_bytes = math.inf
        # A server that has never answered is more likely mistyped than restarting: say so at once.
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, body: Json | None = None, **parameters: Any) -> Json:
        return self.retry(lambda: self.request_once(method, path, body, **parameters))

    def request_once(self, method: str, path: str, body: Json | bytes | None = None, **parameters: Any) -> Json:
        """A missing document, script or template is no error: the reply says so."""
        # A single document is only ever written on a condition, which fences it.
        if path in ("_bulk", "_aliases") or (method in ("PUT", "DELETE") and "/_doc/" not in path):
            for fence in list(self.fences):
                fence()
        headers = {"content-type": "application/x-ndjson"} if isinstance(body, bytes) else None
        payload = encode(body) if isinstance(body, dict) else body
        try:
            status, _, text = self._http.perform_request(
                method, f"/{path}", parameters, payload, ignore=range(600), headers=headers
            )
        except exceptions.ConnectionError as error:
            # Once the server has answered, a TLS error is a connection that broke.
            if isinstance(error, exceptions.SSLError) and not self._has_answered:
                raise ArchiveError(
                    f"{self.url}: no trusted TLS connection could be made ({error.error}). {advice(error.error)}"
                ) from None
            raise Unreachable(
                f"{self.url}: OpenSearch does not answer ({str(error.error).rpartition(': ')[2]}). Check the address, "
                "http:// or https:// included, and that it is running. `samehand services up` starts a local one."
            ) from None
        self._has_answered = True
        try:
            reply = json.loads(text)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise explain(self.url, status, text[:200])
        if "error" in reply or (status >= 300 and status != 404):
            raise explain(self.url, status, reply.get("error", text[:200]))
        return reply

    def retry(self, attempt: Callable[[], Result]) -> Result:
        timeout, warned = float(os.environ.get("SAMEHAND_PATIENCE") or RETRY_TIMEOUT), False

        def warn(state: RetryCallState) -> None:
            nonlocal warned
            if state.outcome and (state.seconds_since_start or 0) > QUIET_SECONDS and not warned:
                log.warning("Trying for up to %.0f s. %s", timeout, state.outcome.exception())
                warned = True

        return Retrying(
            retry=retry_if_exception_type(TransientError),
            wait=wait_random_exponential(FIRST_PAUSE, max=MAX_PAUSE),
            stop=lambda state: stop_after_delay(timeout)(state) or not (self._has_answered and _may_retry.get()),
            before_sleep=warn,
            reraise=True,
        )(attempt)

    @contextmanager
    def without_retries(self) -> Iterator[None]:
        """For requests that are not worth waiting for."""
        token = _may_retry.set(False)
        try:
            yield
        finally:
            _may_retry.reset(token)

    def search(self, index: str, body: Json) -> Json:
        def ask(body: Json) -> Json:
            with suppress(NoIndex):  # an alias may have moved to another index just as the search began
                return self.request("POST", f"{index}/_search", body, allow_partial_search_results="false")
            return self.request("POST", f"{index}/_search", body, allow_partial_search_results="false")

        try:
            return ask(body)
        except Expensive:
            if not spell_out_ranges(body, ask):
                raise
        return ask(body)

    def sorted_hits(self, index: str, body: Json, *, size: int, limit: float = float("inf")) -> Iterator[Json]:
        """Every hit, a request of `size` at a time. `body` must sort them in an order without ties."""
        body = {"track_total_hits": False, **body}
        while limit > 0:
            hits = self.search(index, {**body, "size": int(min(size, limit))})["hits"]["hits"]
            yield from hits
            if len(hits) < size:
                return
            limit -= size
            body["search_after"] = hits[-1]["sort"]

    def documents(self, index: str, ids: Sequence[str]) -> Iterator[Json]:
        """Those that exist, as last written: reading by id needs no refresh."""

        def fetch(batch: Sequence[str]) -> list[Json]:
            found = self.request_once("POST", f"{index}/_mget", {"ids": list(batch)})["docs"]
            for document in found:
                if "error" in document:
                    raise explain(self.url, 500, document["error"])
            return [document for document in found if document["found"]]

        # Side by side, so that one reply is parsed while the cluster makes the next.
        parts = chunked([id for id in ids if id], DOCUMENTS_PER_REQUEST)
        for found in each_in_order(lambda batch: self.retry(lambda: fetch(batch)), parts):
            yield from found

    def write(
        self, writes: Iterable[Write], *, refresh: bool = False, on_block: Callable[[], None] = lambda: None
    ) -> list[str]:
        """What became of each: created, updated, noop, deleted, not_found or conflict.

        An item that the cluster turns away for now is sent again, alone if need be. Any other failure is raised.
        """
        limit = int(min(MAX_BULK_BYTES, self._refused_bytes / 2))
        batches = constrained_batches(map(Write.encoded, writes), limit, strict=False)
        return [outcome for lines in batches for outcome in self._bulk(lines, refresh, on_block)]

    def _bulk(self, lines: Sequence[bytes], refresh: bool, on_block: Callable[[], None]) -> list[str]:
        outcomes: dict[int, str] = {}

        def send_the_rest() -> None:
            send([number for number in range(len(lines)) if number not in outcomes])

        def send(rest: list[int]) -> None:
            body = b"".join(lines[number] for number in rest)
            try:
                # Writes go to aliases only. A late one then fails, instead of making again an index that was dropped.
                reply = self.request_once("POST", "_bulk", body, refresh=str(refresh).lower(), require_alias="true")
            except TooLarge:
                if len(rest) == 1:
                    raise
                self._refused_bytes = min(self._refused_bytes, len(body))
                for half in divide(2, rest):
                    send(list(half))
                return
            troubles = []
            for number, item in zip(rest, reply["items"], strict=True):
                (result,) = item.values()
                if "error" not in result:
                    outcomes[number] = result["result"]
                elif result["error"]["type"] == "document_missing_exception":
                    outcomes[number] = "not_found"
                elif isinstance(trouble := explain(self.url, result["status"], result["error"]), Conflict):
                    outcomes[number] = "conflict"
                else:
                    troubles.append(trouble)
            if troubles:
                raise min(troubles, key=lambda trouble: isinstance(trouble, TransientError))

        def attempt() -> None:
            try:
                send_the_rest()
            except Blocked:
                on_block()
                send_the_rest()

        self.retry(attempt)
        return [outcomes[number] for number in range(len(lines))]
