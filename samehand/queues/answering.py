"""One of a worker's processes: the Celery tasks, which hand each batch to its handler.

Such a process is spawned and inherits nothing. Celery imports this module there, and hands it the `Service`.
"""

import logging
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from celery import current_app, shared_task, signals, states
from celery.exceptions import Ignore
from redis import RedisError

from samehand.errors import ArchiveError, SamehandError
from samehand.queues import tasks
from samehand.queues.board import Board, Json
from samehand.queues.scope import Scope
from samehand.store.interface import StaleModel, Unavailable

log = logging.getLogger(__name__)

# By task. Each is called with the job's id, the archive's location and the batch's arguments.
Handlers = Mapping[str, Callable[..., Any]]

# A batch is tried again when its process dies, and while the store is down: then after 1, 2, 4 and up to 30 s.
RETRIES = {
    "max_retries": 7,
    "default_retry_delay": 0,
    "autoretry_for": (Unavailable,),
    "retry_backoff": 1,
    "retry_backoff_max": 30,
    "retry_jitter": False,
}
# Celery would deliver for ever a batch that takes a whole worker down, as in a container that runs out of memory.
MAX_RETURNS = 4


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


def _run(task: Any, job: str, archive: str, arguments: Json) -> Any:
    if task.backend.get_state(task.request.id) in states.READY_STATES:  # answered already, or revoked
        raise Ignore
    service: Service = task.app.conf.service
    board = _board(service.broker)
    logger, notices = logging.getLogger("samehand"), Notices(board, job)
    logger.addHandler(notices)
    try:
        if task.request.delivery_info.get("redelivered") and board.count_return(task.request.id) > MAX_RETURNS:
            raise ArchiveError("Several workers died on one batch. Check their logs and their free memory.")
        service.scope.require(archive)
        return _handlers(service)[task.name](job, archive, **arguments)
    except Unavailable as error:
        log.warning("Trying again. %s", error)
        raise Unavailable(from_here(str(error))) from None
    except SamehandError as error:
        log.info("%s", error)
        raise (StaleModel if isinstance(error, StaleModel) else ArchiveError)(from_here(str(error))) from None
    except Exception as error:
        log.info("A batch failed.", exc_info=True)
        raise ArchiveError(from_here(f"{error!r}. Its log says more; please report this.")) from None
    finally:
        logger.removeHandler(notices)


for _name in tasks.NAMES:
    shared_task(name=_name, bind=True, throws=(ArchiveError,), **RETRIES)(_run)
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
            self._board.post_notice(self._job, from_here(record.getMessage()))


def from_here(text: str) -> str:
    return f"On the worker at {socket.gethostname()}: {text}"
