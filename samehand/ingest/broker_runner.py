"""Runs jobs on the workers behind a broker."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from more_itertools import partition, peekable

from samehand.addresses import is_url
from samehand.ingest.page_job import Task
from samehand.ingest.runner import LARGEST_BATCH, MAX_DOWNLOADS, REDO_BATCH, batch_size
from samehand.queues import tasks as names
from samehand.queues.board import BACKGROUND, INGEST
from samehand.queues.submitting import Batch, Job
from samehand.records import IngestRecord
from samehand.sources.page_source import PageSource
from samehand.store.interface import Store


class BrokerRunner:
    def __init__(self, store: Store, broker: str) -> None:
        self._job = Job(broker, store.location)

    def index(self, tasks: Sequence[Task]) -> Iterator[IngestRecord]:
        local, remote = partition(lambda task: is_url(PageSource.from_json(task["origin"]).location), tasks)
        for some, max_out in [(list(local), None), (list(remote), MAX_DOWNLOADS)]:
            yield from chain.from_iterable(self._run(names.INDEX, INGEST, "tasks", some, LARGEST_BATCH, max_out))

    def redo(self, model_id: str, ids: Sequence[str]) -> Iterator[int]:
        return self._run(names.REDO, INGEST, "ids", ids, REDO_BATCH, model_id=model_id)

    def group(self, step: str, batches: Iterable[dict[str, Any]]) -> Iterator[Any]:
        sized = peekable(Batch({"step": step, **each}, len(each.get("ids") or each["hands"])) for each in batches)
        if sized:
            yield from self._job.run(names.GROUP, BACKGROUND, sized)

    def close(self) -> None:
        self._job.close()

    def _run(
        self,
        task: str,
        queue: str,
        name: str,
        items: Sequence[Any],
        largest: int,
        max_out: int | None = None,
        **rest: Any,
    ) -> Iterator[Any]:
        """The items go in slices, as the argument `name`."""

        def batches() -> Iterator[Batch]:
            start = 0
            while left := len(items) - start:
                size = batch_size(left, self._job.processes(queue), largest)
                yield Batch({name: list(items[start : start + size]), **rest}, size)
                start += size

        if items:
            yield from self._job.run(task, queue, batches(), max_out=max_out)
