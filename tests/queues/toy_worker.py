"""A real worker whose tasks misbehave to order, with short timeouts: `python -m tests.queues.toy_worker BROKER`."""

import os
import signal
import sys
import time
from pathlib import Path

from samehand.queues import answering, app, board, serving, tasks
from samehand.queues.scope import Scope
from samehand.store.interface import StaleModel, Unavailable

app.VISIBILITY_TIMEOUT, serving.SILENCE, board.SOCKET_OPTIONS["socket_timeout"] = 2, 1, 2
answering.MAX_RETURNS = int(os.environ.get("MAX_RETURNS", answering.MAX_RETURNS))


def act(job, archive, name, acts=()):
    """Each start adds a line to the file `name`, and takes the next of `acts`. Gives the name."""
    starts = Path(archive, name)
    with starts.open("a") as lines:
        print(os.getpid(), file=lines)
    match next(iter(acts[len(starts.read_text().split()) - 1 :]), 0):
        case "die":
            os._exit(1)
        case "kill the worker":
            os.killpg(os.getpgrp(), signal.SIGKILL)  # the tests give each worker a group of its own
        case "store is down":
            time.sleep(0.5)
            raise Unavailable("The store is down.")
        case "stale":
            raise StaleModel("The model has changed.")
        case seconds:
            time.sleep(seconds)
    return name


def start():
    return {tasks.JUDGE: act}


if __name__ == "__main__":
    from tests.queues import toy_worker

    serving.run_worker(answering.Service("verify", sys.argv[1], Scope(None, False), toy_worker.start), 2)
