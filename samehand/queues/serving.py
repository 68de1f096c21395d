"""A worker: it listens, makes sure that each batch is in one pair of hands, and always answers."""

import logging
import os
import socket
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any

from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from redis import RedisError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, stop_after_delay, wait_exponential

from samehand.errors import ArchiveError, SamehandError
from samehand.polling import poll
from samehand.queues.app import celery_app
from samehand.queues.board import QUEUES, SILENCE, Board, Json
from samehand.store.interface import StaleModel, Unavailable

log = logging.getLogger(__name__)

# Called with the job's id, the archive's location and the batch's arguments.
Handler = Callable[..., Any]

# A batch that has outlived this many workers is itself the likely cause.
MAX_STARTS = 5
# While the store is down. Each attempt has waited for it too.
MAX_ATTEMPTS, MAX_PAUSE, MAX_OUTAGE_SECONDS = 7, 30, 300


class Notices(logging.Handler):
    """Passes warnings on to the person who is waiting for the job."""

    def __init__(self, board: Board, job: str) -> None:
        super().__init__(logging.WARNING)
        self._board, self._job = board, job

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(RedisError):
            self._board.reply(self._job, {"notice": from_here(record.getMessage())})


def from_here(text: str) -> str:
    return f"On the worker at {socket.gethostname()}: {text}"


def serve_batch(board: Board, message: str, job: str, batch: int, work: Callable[[], Any]) -> None:
    """A message may come twice. If its first worker has died, that one's claim lapses while the second waits."""

    def is_served() -> bool:
        if board.is_done(message):
            return True
        with board.claim(message) as claimed:
            if claimed:
                board.reply(job, {"batch": batch, **_answer(board, job, batch, work)})
        if claimed:
            board.call_off(message)
        return claimed

    poll(is_served, timeout=1.25 * SILENCE)


def _answer(board: Board, job: str, batch: int, work: Callable[[], Any]) -> Json:
    logger, notices = logging.getLogger("samehand"), Notices(board, job)
    logger.addHandler(notices)
    try:
        if board.count_start(job, batch) > MAX_STARTS:
            raise ArchiveError(f"{MAX_STARTS} workers died on one batch. Check their logs and their free memory.")
        return {"result": _with_back_off(work)}
    except SamehandError as error:
        log.info("%s", error)
        return {"error": from_here(str(error)), "stale": isinstance(error, StaleModel)}
    except Exception as error:
        log.info("A batch failed.", exc_info=True)
        return {"error": from_here(f"{error!r}. Its log says more; please report this."), "stale": False}
    finally:
        logger.removeHandler(notices)


@retry(
    retry=retry_if_exception_type(Unavailable),
    wait=wait_exponential(max=MAX_PAUSE),
    stop=stop_after_attempt(MAX_ATTEMPTS) | stop_after_delay(MAX_OUTAGE_SECONDS),
    before_sleep=lambda state: log.warning("Trying again. %s", state.outcome and state.outcome.exception()),
    reraise=True,
)
def _with_back_off(work: Callable[[], Any]) -> Any:
    return work()


def listens_here(kind: str, broker: str) -> bool:
    with closing(Board(broker, reconnections=0)) as board, board.explained():
        return any(name.endswith(f"@{socket.gethostname()}") for name in board.workers(kind))


def run_worker(
    kind: str,
    handlers: Mapping[str, Handler],
    warm_up: Callable[[], None],
    *,
    broker: str,
    processes: int,
    only: str | None = None,
) -> int:
    """Until stopped. `only` is the one archive to serve, or the cluster or folder that archives must be in."""
    Board.check(broker)
    app, board, name = celery_app(broker), Board(broker), f"{kind}-{os.getpid()}@{socket.gethostname()}"

    def register(task: str, handler: Handler) -> None:
        def run(self: Any, job: str, batch: int, archive: str, arguments: Json) -> None:
            def work() -> Any:
                if only and not (f"{archive}/".startswith(f"{only.rstrip('/')}/") and "/.." not in archive):
                    raise ArchiveError(f"It serves only {only}, not {archive}. Use that address, or another broker.")
                return handler(job, archive, **arguments)

            serve_batch(board, self.request.id, job, batch, work)

        app.task(name=task, bind=True, shared=False)(run)

    for task, handler in handlers.items():
        register(task, handler)

    class Presence(bootsteps.StartStopStep):
        """Runs in the loop that takes messages, so a worker is announced only while it can really take them."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        quick = Board(broker, reconnections=0)
        timer = None

        def start(self, consumer: Any) -> None:
            self.announce()
            self.timer = consumer.timer.call_repeatedly(SILENCE / 4, self.announce)
            log.info("The %s worker is listening on %s. Processes: %d.", kind, board.url, processes)

        def announce(self) -> None:
            with suppress(RedisError):
                self.quick.announce(kind, name, processes)

        def stop(self, consumer: Any) -> None:
            if self.timer:
                self.timer.cancel()
            with suppress(RedisError):
                self.quick.withdraw(kind, name, processes)

        shutdown = stop

    app.steps["consumer"].add(Presence)
    # Only after the fork: OpenCV's and BLAS's threads do not survive one.
    signals.worker_process_init.connect(lambda **_: warm_up(), weak=False)
    # Having a receiver stops Celery from setting up logging of its own; its warnings still reach standard error.
    signals.setup_logging.connect(lambda **_: None, weak=False)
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
