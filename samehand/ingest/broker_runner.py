"""Runs page jobs on the workers behind a broker."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from samehand.addresses import is_url
from samehand.ingest.page_job import Task
from samehand.ingest.runner import LARGEST_BATCH, MAX_DOWNLOADS, REDO_BATCH, batch_size
from samehand.queues import tasks as names
from samehand.queues.board import BACKGROUND, INGEST
from samehand.queues.submitting import Batch, Batches, Job, NoWorker
from samehand.records import IngestRecord
from samehand.store.interface import Store

log = logging.getLogger(__name__)

# Pages matched in one go. A search that finds every verification process busy waits for one such batch at most.
MATCH_BATCH = 8


class BrokerRunner:
    def __init__(self, store: Store, broker: str) -> None:
        self._job = Job(broker, store.location)

    def index(self, tasks: Sequence[Task]) -> Iterator[IngestRecord]:
        local = [task for task in tasks if not is_url(task["source"])]
        remote = [task for task in tasks if is_url(task["source"])]
        for some, max_out in [(local, None), (remote, MAX_DOWNLOADS)]:
            if some:
                batches = sliced("tasks", some, LARGEST_BATCH)
                yield from chain.from_iterable(self._job.run(names.INDEX, INGEST, batches, max_out=max_out))

    def redo(self, model_id: str, ids: Sequence[str]) -> Iterator[int]:
        if ids:
            yield from self._job.run(names.REDO, INGEST, sliced("ids", ids, REDO_BATCH, model_id=model_id))

    def match(self, pages: Sequence[Sequence[str]]) -> Iterator[int]:
        try:
            yield from self._job.run(names.MATCH, BACKGROUND, sliced("pages", pages, MATCH_BATCH))
            self._job.run_one(names.GROUP, BACKGROUND, Batch({}, 0))
        except NoWorker as error:
            log.warning("The pages can be searched, but are not matched or grouped yet. %s", error)

    def close(self) -> None:
        self._job.close()


def sliced(name: str, items: Sequence[Any], largest: int, **arguments: Any) -> Batches:
    start = 0

    def next_batch(processes: int) -> Batch | None:
        nonlocal start
        part = list(items[start : start + batch_size(len(items) - start, processes, largest)])
        start += len(part)
        return Batch({name: part, **arguments}, len(part)) if part else None

    return next_batch
