"""Starting a worker of either kind."""

import os
from importlib import import_module

from samehand.addresses import Server, is_url, parse_location
from samehand.ingest.page_job import warm_up
from samehand.parallel import cores
from samehand.queues.serving import run_worker

TASKS = {"ingest": "samehand.ingest.task", "verify": "samehand.verify_worker.task"}


def start_worker(kind: str, broker: str, *, processes: int | None, only: str | None) -> int:
    """Run until stopped, and return the exit status."""
    own = os.environ.get("SAMEHAND_ARCHIVE", "")
    if only:
        only = Server.parse(only).url if is_url(only) else os.path.realpath(only)
    elif is_url(own) and os.environ.get("SAMEHAND_PASSWORD"):
        only = parse_location(own)[0].url
    # Updating the groups takes one process for a while, and searches must not wait for that.
    processes = processes or max(cores(), 2 if kind == "verify" else 1)
    handlers = import_module(TASKS[kind]).HANDLERS
    return run_worker(kind, handlers, warm_up, broker=broker, processes=processes, only=only)
