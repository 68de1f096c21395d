"""Sending a job's batches, a few at a time, and following them until each has an answer."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from samehand.errors import ArchiveError, SamehandError
from samehand.polling import poll
from samehand.queues.app import celery_app
from samehand.queues.board import SILENCE, Board, Json, kind_of
from samehand.store.interface import StaleModel

log = logging.getLogger(__name__)

# Seconds for which a job waits for a worker to listen, and after which it says that it does.
WORKER_WAIT, QUIET_WAIT = 30.0, 2.0
# Seconds between two looks at the workers and the queue.
ROUND = 1.0
# Looks that find none of a job's batches begun, before the wait is explained.
QUIET_ROUNDS = 5
# Messages out at once for each worker process: one in hand and one waiting. This is what bounds the queue.
MESSAGES_PER_PROCESS = 2


class NoWorker(SamehandError):
    """None of the kind that is needed is listening."""


@dataclass(frozen=True)
class Batch:
    arguments: Json
    pages: int


@dataclass
class Sent:
    batch: Batch
    message: str
    missing: float = 0.0  # seconds for which it has been neither queued nor in a worker's hands


# Given the number of worker processes, the batch to send next, or None after the last.
Batches = Callable[[int], Batch | None]


class Job:
    """One command's work on one archive. Closing it leaves the batches that are out to be finished."""

    def __init__(self, broker: str, archive: str) -> None:
        Board.check(broker)
        self._board, self._app, self._archive = Board(broker), celery_app(broker), archive
        self._id = uuid.uuid4().hex
        self._numbered = self._unattended = 0
        self._noticed: set[str] = set()

    def close(self) -> None:
        self._app.close()
        self._board.close()

    def run(self, task: str, queue: str, batches: Batches, *, max_out: int | None = None) -> Iterator[Any]:
        """Each batch's result, once, in the order in which they end."""
        out: dict[int, Sent] = {}
        with self._board.explained():
            try:
                yield from self._follow(task, queue, batches, out, max_out)
            except SamehandError:
                with suppress(Exception):  # the rest would fail the same way, or be done long after they were wanted
                    for sent in out.values():
                        self._board.call_off(sent.message)
                raise

    def run_one(self, task: str, queue: str, batch: Batch) -> Any:
        unsent = [batch]
        (result,) = self.run(task, queue, lambda _: unsent.pop() if unsent else None)
        return result

    def _follow(
        self, task: str, queue: str, batches: Batches, out: dict[int, Sent], max_out: int | None
    ) -> Iterator[Any]:
        processes, looked = 0, time.monotonic()
        while True:
            while len(out) < min(MESSAGES_PER_PROCESS * max(processes, 1), max_out or len(out) + 1):
                batch = batches(processes := processes or self._wait_for_workers(kind_of(queue)))
                if batch is None:
                    break
                self._numbered += 1
                out[self._numbered] = self._send(task, queue, self._numbered, batch)
            if not out:
                return
            reply = self._board.next_reply(self._id, ROUND)
            if reply and "notice" in reply:
                self._notice(reply["notice"])
            elif reply and out.pop(reply["batch"], None):
                if "error" in reply:
                    raise (StaleModel if reply["stale"] else ArchiveError)(reply["error"])
                self._unattended = 0
                yield reply["result"]
            if time.monotonic() - looked >= ROUND:
                processes = self._wait_for_workers(kind_of(queue)) if out else processes
                in_hand = self._board.in_hand([sent.message for sent in out.values()])
                self._unattended = 0 if in_hand else self._unattended + 1
                if self._unattended == QUIET_ROUNDS:
                    self._notice("Waiting for the workers. They have other work or, on their first run, are compiling.")
                self._send_again_the_lost(task, queue, out, in_hand)
                looked = time.monotonic()

    def _send(self, task: str, queue: str, number: int, batch: Batch) -> Sent:
        message = uuid.uuid4().hex
        order = {"job": self._id, "batch": number, "archive": self._archive, "arguments": batch.arguments}
        self._app.send_task(
            task, kwargs=order, task_id=message, queue=queue, headers={"pages": batch.pages}, kwargsrepr="{}"
        )
        return Sent(batch, message)

    def _send_again_the_lost(self, task: str, queue: str, out: dict[int, Sent], in_hand: set[str]) -> None:
        """Those whose worker died, and those that Redis forgot, along with their answers, when it restarted."""
        alive = {*self._board.waiting(queue), *in_hand}
        for number, sent in out.items():
            sent.missing = 0 if sent.message in alive else sent.missing + ROUND
            if sent.missing >= SILENCE / 2:
                self._board.call_off(sent.message)
                out[number] = self._send(task, queue, number, sent.batch)

    def _wait_for_workers(self, kind: str) -> int:
        """Their number of processes. A wait for Redis itself ends in the first poll, so workers get their full time."""

        def count() -> int:
            return sum(self._board.workers(kind).values())

        if processes := poll(count, timeout=min(QUIET_WAIT, WORKER_WAIT)):
            return processes
        start = f"`samehand worker {kind} --broker {self._board.url}`"
        log.warning("Waiting up to %.0f s for a worker: %s.", WORKER_WAIT, start)
        if processes := poll(count, timeout=WORKER_WAIT - QUIET_WAIT):
            return processes
        raise NoWorker(
            f"{self._board.url}: no {kind} worker has listened for {WORKER_WAIT:.0f} s. Start one with {start} and "
            "run this command again, or leave out --broker to work on this machine. What is done is kept."
        )

    def _notice(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            log.warning("%s", text)
