"""A worker process of the local runner. It takes one JSON job a line, and answers in JSON lines."""

import gc
import json
import logging
import os
from queue import SimpleQueue
from threading import Thread
from typing import Any, TextIO

from samehand.errors import SamehandError
from samehand.processes import take_pipes
from samehand.store.interface import Unavailable
from samehand.store.opening import open_store

# New objects between two collections. Starting up makes many and little garbage, unless it has to compile.
STARTING_THRESHOLD = 100_000


def send(answers: TextIO, **message: Any) -> None:
    answers.write(json.dumps(message) + "\n")
    answers.flush()


class Forward(logging.Handler):
    def __init__(self, answers: TextIO) -> None:
        super().__init__()
        self.answers = answers

    def emit(self, record: logging.LogRecord) -> None:
        send(self.answers, log=self.format(record), level=record.levelno)


def listen(lines: TextIO, jobs: SimpleQueue[dict[str, Any]]) -> None:
    """Input ends when the runner does, however it ends. A write in progress is then simply not committed."""
    for line in lines:
        if line.endswith("\n"):
            jobs.put(json.loads(line))
    os._exit(0)


def serve(answers: TextIO, jobs: SimpleQueue[dict[str, Any]]) -> None:
    usual = gc.get_threshold()
    gc.set_threshold(STARTING_THRESHOLD)
    from samehand.ingest import page_job
    from samehand.store.models import load_model

    store = open_store(jobs.get()["archive"])
    page_job.warm_up(load_model(store))
    gc.freeze()
    gc.set_threshold(*usual)
    send(answers, result=None)
    while True:
        match jobs.get():
            case {"index": tasks}:
                send(answers, result=page_job.index_pages(store, tasks, lambda at: send(answers, starting=at)))
            case {"redo": ids, "model": model_id}:
                send(answers, result=page_job.redo_pages(store, model_id, ids))
            case {"group": arguments}:
                from samehand.writers.jobs import run_step

                send(answers, result=run_step(store, **arguments))


def main() -> None:
    lines, answers = take_pipes()
    logger = logging.getLogger("samehand")
    logger.addHandler(Forward(answers))
    logger.setLevel(logging.INFO)
    jobs: SimpleQueue[dict[str, Any]] = SimpleQueue()
    Thread(target=listen, args=[lines, jobs], daemon=True).start()
    try:
        serve(answers, jobs)
    except SamehandError as error:
        send(answers, error=str(error), unavailable=isinstance(error, Unavailable))
        os._exit(1)


if __name__ == "__main__":
    main()
