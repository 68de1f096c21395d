"""One of a worker's processes: it makes sure that each batch is in one pair of hands, and always answers.

Such a process is spawned and inherits nothing. Celery imports this module there, and hands it the `Service`.
"""

import logging
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from celery import current_app, shared_task, signals
from redis import RedisError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, stop_after_delay, wait_exponential

from samehand.errors import ArchiveError, SamehandError
from samehand.polling import poll
from samehand.queues import tasks
from samehand.queues.board import SILENCE, Board, Json
from samehand.queues.scope import Scope
from samehand.store.interface import StaleModel, Unavailable

log = logging.getLogger(__name__)

# By task. Each is called with the job's id, the archive's location and the batch's arguments.
Handlers = Mapping[str, Callable[..., Any]]

# A batch that has outlived this many workers is itself the likely cause.
MAX_STARTS = 5
# While the store is down. Each attempt has waited for it too.
MAX_ATTEMPTS, MAX_PAUSE, MAX_OUTAGE_SECONDS = 7, 30, 300


@dataclass(frozen=True)
class Service:
    """What a worker offers. `start` sets a process up. It travels there by name, so it cannot be a closure."""

    kind: str
    broker: str
    scope: Scope
    start: Callable[[], Handlers]


@cache
def _handlers(service: Service) -> Handlers:
    return service.start()


_board = cache(Board)


def _start_process(**_: Any) -> None:
    """Should this fail, Celery logs it and goes on. Each batch then fails the same way, and its sender is told."""
    _handlers(current_app.conf.service)


def _run(task: Any, job: str, batch: int, archive: str, arguments: Json) -> None:
    service: Service = task.app.conf.service

    def work() -> Any:
        service.scope.require(archive)
        return _handlers(service)[task.name](job, archive, **arguments)

    serve_batch(_board(service.broker), task.request.id, job, batch, work)


for _name in tasks.NAMES:
    shared_task(name=_name, bind=True)(_run)
signals.worker_process_init.connect(_start_process)
# Having a receiver stops Celery from setting up logging of its own; its warnings still reach standard error.
signals.setup_logging.connect(lambda **_: None, weak=False)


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
