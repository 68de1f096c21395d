"""A worker: it listens, says that it does, and hands batches to its processes."""

import logging
import os
import socket
import warnings
from contextlib import closing, suppress
from typing import Any

from celery import bootsteps
from celery.exceptions import SecurityWarning
from celery.worker import state
from redis import RedisError

from samehand.queues import answering
from samehand.queues.app import celery_app
from samehand.queues.board import QUEUES, SILENCE, Board
from samehand.queues.scope import NO_CLUSTER

log = logging.getLogger(__name__)


def listens_here(kind: str, broker: str) -> bool:
    with closing(Board(broker, reconnections=0)) as board, board.explained():
        return any(name.endswith(f"@{socket.gethostname()}") for name in board.workers(kind))


def run_worker(service: answering.Service, processes: int) -> int:
    """Until stopped."""
    kind, broker = service.kind, service.broker
    Board.check(broker)
    if service.scope.lacks_cluster:
        log.warning("The %s worker: %s", kind, NO_CLUSTER)
    app, name = celery_app(broker), f"{kind}-{os.getpid()}@{socket.gethostname()}"
    # Spawned on every system: Windows cannot fork, on macOS it is unsafe, and BLAS's threads survive it nowhere.
    app.conf.update(worker_pool_start_method="spawn", imports=[answering.__name__], service=service)

    class Presence(bootsteps.StartStopStep):
        """Runs in the loop that takes messages, so a worker is announced, and keeps its own, only while that runs."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        quick = Board(broker, reconnections=0)
        timer = None

        def start(self, consumer: Any) -> None:
            self.announce()
            self.timer = consumer.timer.call_repeatedly(SILENCE / 4, self.announce)
            log.info("The %s worker is listening on %s. Processes: %d.", kind, self.quick.url, processes)

        def announce(self) -> None:
            with suppress(RedisError):
                self.quick.announce(kind, name, processes)
                held = [*state.reserved_requests, *state.scheduled_requests]
                self.quick.extend_visibility([request.message.delivery_tag for request in held])

        def stop(self, consumer: Any) -> None:
            if self.timer:
                self.timer.cancel()
            with suppress(RedisError):
                self.quick.withdraw(kind, name, processes)

        shutdown = stop

    app.steps["consumer"].add(Presence)
    # Celery's warning about root names an option that this command does not have.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    worker = app.Worker(
        hostname=name,
        queues=QUEUES[kind],
        concurrency=processes,
        pool="prefork",
        optimization="fair",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)
