"""Sending a job's batches, a few at a time, and collecting their results."""

import logging
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from celery import exceptions, states

from samehand.errors import ArchiveError, NoWorker, SamehandError
from samehand.polling import poll
from samehand.queues.app import celery_app
from samehand.queues.board import Board, Json, kind_of

log = logging.getLogger(__name__)

# Seconds for which a job waits for a worker to listen, and after which it says that it does.
WORKER_WAIT, QUIET_WAIT = 30.0, 2.0
# Seconds between two looks for results, and between two looks at the workers and the queue.
PAUSE, ROUND = 0.015, 1.0
# Rounds in which none of a job's batches is begun, before the wait is explained.
QUIET_ROUNDS = 5
# Rounds in which Redis has no trace of a message, before it counts as lost. One may be on its way to a worker.
LOST_ROUNDS = 4
# Messages out at once for each worker process: one in hand and one waiting. This is what bounds the queue.
MESSAGES_PER_PROCESS = 2


@dataclass(frozen=True)
class Batch:
    arguments: Json
    pages: int


class Job:
    """One command's work on one archive. Closing it leaves the batches that are out to be finished."""

    def __init__(self, broker: str, archive: str) -> None:
        Board.check(broker)
        self._board, self._app, self._archive = Board(broker), celery_app(broker), archive
        self._results, self._id = self._app.backend, uuid.uuid4().hex
        self._unattended, self._missing = 0, Counter[str]()  # in rounds
        self._noticed: set[str] = set()

    def close(self) -> None:
        self._results.client.close()
        self._app.close()
        self._board.close()

    def run(self, task: str, queue: str, batches: Iterable[Batch], *, max_out: int | None = None) -> Iterator[Any]:
        """Each batch's result, once, in the order in which they end. `batches` is read only as room comes free."""
        out: dict[str, Batch] = {}
        with self._board.explained():
            try:
                yield from self._follow(task, queue, iter(batches), out, max_out)
            except SamehandError:
                with suppress(Exception):  # the rest would fail the same way, or be done long after they were wanted
                    for id in out:
                        self._results.mark_as_revoked(id)
                raise

    def run_one(self, task: str, queue: str, batch: Batch) -> Any:
        (result,) = self.run(task, queue, [batch])
        return result

    def _follow(
        self, task: str, queue: str, batches: Iterator[Batch], out: dict[str, Batch], max_out: int | None
    ) -> Iterator[Any]:
        processes, looked = self.processes(queue), time.monotonic()
        while True:
            room = MESSAGES_PER_PROCESS * processes
            for batch in islice(batches, max(0, min(room, max_out or room) - len(out))):
                out[self._send(task, queue, batch)] = batch
            if not out:
                return
            id, answer = self._next_answer(out)
            self._tell(self._board.take_notices(self._id))
            if answer:
                del out[id]
                yield self._take(id, answer)
            if out and time.monotonic() - looked >= ROUND:
                processes = self.processes(queue)
                self._check(task, queue, out)
                looked = time.monotonic()

    def _send(self, task: str, queue: str, batch: Batch, id: str | None = None) -> str:
        order = {"job": self._id, "archive": self._archive, "arguments": batch.arguments}
        options = {"task_id": id, "queue": queue, "headers": {"pages": batch.pages}, "kwargsrepr": "{}"}
        return str(self._app.send_task(task, kwargs=order, **options).id)

    def _next_answer(self, ids: Iterable[str]) -> tuple[str, Json]:
        """An empty one, if none comes within a round."""
        try:
            id, answer = next(self._results.get_many(list(ids), timeout=ROUND, interval=PAUSE))
        except exceptions.TimeoutError:
            return "", {}
        return id, answer

    def _take(self, id: str, answer: Json) -> Any:
        """The result leaves Redis, and a message that is delivered again after this is dropped."""
        self._results.forget(id)
        self._results.mark_as_revoked(id)
        self._unattended = 0
        if answer["status"] == states.SUCCESS:
            return answer["result"]
        if isinstance(answer["result"], SamehandError):
            raise answer["result"]
        raise ArchiveError(
            f"The workers gave up on a batch ({answer['result']!r}). Check their logs, their free memory, "
            "and that they run this version of samehand."
        )

    def _check(self, task: str, queue: str, out: dict[str, Batch]) -> None:
        """Celery cannot deliver what Redis has lost in a restart or a failover, so that is sent again."""
        waiting, in_hand = self._board.waiting(queue), self._board.in_hand()
        unseen = [id for id in out if id not in waiting and id not in in_hand]
        self._missing = Counter({id: self._missing[id] + 1 for id in unseen})
        for id in unseen:
            if self._missing[id] % LOST_ROUNDS == 0 and self._results.get_state(id) not in states.READY_STATES:
                self._send(task, queue, out[id], id)
        self._unattended = 0 if in_hand & out.keys() else self._unattended + 1
        if self._unattended == QUIET_ROUNDS:
            self._tell(["Waiting for the workers. They have other work or, on their first run, are compiling."])

    def processes(self, queue: str) -> int:
        """Of the workers that listen to it. A wait for Redis ends in the first poll, so they get their full time."""
        kind = kind_of(queue)

        def count() -> int:
            with self._board.explained():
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

    def _tell(self, notices: Iterable[str]) -> None:
        for text in notices:
            if text not in self._noticed:
                self._noticed.add(text)
                log.warning("%s", text)
