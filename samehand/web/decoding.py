"""Visitors' files are opened in child processes, so that one which crashes or hangs a decoder costs only its request.

A job is a line of JSON. Its answer is another, followed by as many bytes as that says.
"""

import atexit
import faulthandler
import json
import os
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from queue import Empty, Full, LifoQueue
from threading import Semaphore
from typing import Any

import numpy as np
from more_itertools import consume

from samehand.addresses import is_url
from samehand.errors import InputError, SamehandError
from samehand.handwriting.outlines import Outlines
from samehand.parallel import cores
from samehand.processes import start_module, take_pipes
from samehand.records import Region
from samehand.reports.drawing import Pixels
from samehand.reports.exhibits import UntrustedQuery
from samehand.search.queries import trace_listed, turn_to_read
from samehand.sources.documents import close_kept
from samehand.sources.reading import PageSource, Unreadable, list_pages, picture

# Seconds. The largest page that is taken needs a fraction of this.
TIME_LIMIT = 120.0
MAX_LEAVES = 10_000
# Children that wait for the next job: each holds about 200 MB, and starting one takes a second or two.
MAX_IDLE = 2

_idle: LifoQueue[subprocess.Popen[bytes]] = LifoQueue(MAX_IDLE)
# Not the turns of the archive's own scans, which a hanging upload would hold up.
_decoding = Semaphore(max(2, cores()))


def start() -> None:
    """So that the first visitor does not wait for a child."""
    if _idle.empty():
        _release(start_module(__name__))


def leaves_of(name: str, location: str, *, trusted: bool) -> dict[int, PageSource]:
    """The pages of a query, by number. An address that is not `trusted` reaches public servers only."""
    listed, _ = _ask(name, location, leaves=location, trusted=trusted)
    return {leaf.page: leaf for leaf in map(PageSource.from_json, listed)}


def try_listing(name: str, file: str) -> None:
    """An ingest reads pages in children of its own, but lists them in the server."""
    _ask(name, file, listing=file)


def trace(name: str, leaf: PageSource, region: Region | None) -> UntrustedQuery:
    (sha256, fingerprint), outlines = _ask(name, leaf.location, trace=leaf.to_json(), region=region)
    return UntrustedQuery(
        name,
        leaf.page,
        Outlines.from_bytes(outlines),
        sha256,
        fingerprint=fingerprint,
        origin=leaf,
        region=region,
        picture=partial(_picture, name, leaf, sha256),
    )


def _picture(name: str, leaf: PageSource, sha256: str, longest: int) -> Pixels:
    shape, pixels = _ask(name, leaf.location, picture=leaf.to_json(), longest=longest, sha256=sha256)
    return np.frombuffer(pixels, np.uint8).reshape(shape)


def _ask(name: str, location: str, **job: Any) -> tuple[Any, bytes]:
    with turn_to_read(location) if is_url(location) else _decoding:
        child, began = _take(), time.monotonic()
        assert child.stdin and child.stdout
        try:
            child.stdin.write(
                json.dumps({"name": name, "location": location, "limit": TIME_LIMIT, **job}).encode() + b"\n"
            )
            child.stdin.flush()
            answer = json.loads(child.stdout.readline())
            if len(content := child.stdout.read(answer["bytes"])) < answer["bytes"]:
                raise EOFError
        except (OSError, ValueError, EOFError):
            _end(child)
            hung = time.monotonic() - began >= TIME_LIMIT
            cause = f"reading it took over {TIME_LIMIT:g} s" if hung else "it crashed the process that was reading it"
            raise InputError(f"{name}: {cause}. It may be damaged.") from None
        _release(child)
    if "error" in answer:  # it must not tell where the server keeps its files
        raise InputError(answer["error"] if is_url(location) else answer["error"].replace(location, name))
    return answer["result"], content


def _take() -> subprocess.Popen[bytes]:
    with suppress(Empty):
        while (child := _idle.get_nowait()).poll() is not None:
            _end(child)
        return child
    return start_module(__name__)


def _release(child: subprocess.Popen[bytes]) -> None:
    try:
        _idle.put_nowait(child)
    except Full:
        _end(child)


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:  # which closes its pipes and waits for it
        child.kill()


@atexit.register
def _end_idle() -> None:
    while not _idle.empty():
        _end(_idle.get())


# In the child


def main() -> None:
    """It ends with its input, and so with the server, however that ends."""
    jobs, answers = take_pipes()
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        for job in map(json.loads, jobs):
            # This timer needs no interpreter, so it ends a decoder that is stuck in C too.
            faulthandler.dump_traceback_later(job["limit"], exit=True, file=nowhere)
            try:
                result, content = _work(job)
                answer = {"result": result}
            except SamehandError as error:
                answer, content = {"error": str(error)}, b""
            if not is_url(job["location"]):
                close_kept(job["location"])  # or its bytes would stay on the disk once it is deleted
            faulthandler.cancel_dump_traceback_later()
            answers.buffer.write(json.dumps(answer | {"bytes": len(content)}).encode() + b"\n" + content)
            answers.buffer.flush()


def _work(job: dict[str, Any]) -> tuple[Any, bytes]:
    match job:
        case {"leaves": location, "trusted": trusted}:
            return [leaf.to_json() for leaf in _leaves(job["name"], list_pages([location], named=trusted))], b""
        case {"trace": leaf, "region": region}:
            query = trace_listed(job["name"], leaf["page"], PageSource.from_json(leaf), region and tuple(region))
            return [query.sha256, query.fingerprint], query.outlines.to_bytes()
        case {"picture": leaf, "longest": longest, "sha256": sha256}:
            pixels = np.asarray(picture(PageSource.from_json(leaf), longest, sha256=sha256))
            return pixels.shape, pixels.tobytes()
    consume(list_pages([job["listing"]]))
    return None, b""


def _leaves(name: str, listed: Iterable[PageSource | Unreadable]) -> list[PageSource]:
    leaves: list[PageSource] = []
    reason, first = "it holds no pages.", None
    for page in islice(listed, MAX_LEAVES + 1):
        if page.source != (first := first or page.source):
            raise InputError(f"{name}: this is a collection. Give the address of one of its manifests.")
        if isinstance(page, Unreadable):
            reason = page.reason
        else:
            leaves.append(page)
    if len(leaves) > MAX_LEAVES:
        raise InputError(f"{name}: it has more than {MAX_LEAVES:,} pages. Send only the page to search for.")
    if not leaves:
        raise InputError(f"{name}: {reason}")
    return leaves


if __name__ == "__main__":
    main()
