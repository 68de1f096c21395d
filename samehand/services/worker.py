"""Starting a worker of either kind."""

import logging
from functools import partial
from importlib import import_module

from samehand.parallel import cores
from samehand.queues.answering import Handlers, Service
from samehand.queues.scope import Scope
from samehand.queues.serving import run_worker

TASKS = {"ingest": "samehand.ingest.task", "verify": "samehand.verify_worker.task"}


def start_worker(kind: str, broker: str, *, processes: int | None, only: str | None, log: type[logging.Handler]) -> int:
    """Run until stopped, and return the exit status. Each of its processes writes its messages to a new `log`."""
    # Updating the groups takes one process for a while, and searches must not wait for that.
    processes = processes or max(cores(), 2 if kind == "verify" else 1)
    return run_worker(Service(kind, broker, Scope.of(only), partial(start_process, kind, log)), processes)


def start_process(kind: str, log: type[logging.Handler]) -> Handlers:
    logger = logging.getLogger("samehand")
    logger.setLevel(logging.INFO)
    logger.handlers = [log()]
    from samehand.ingest.page_job import warm_up

    warm_up()
    handlers: Handlers = import_module(TASKS[kind]).HANDLERS
    return handlers
