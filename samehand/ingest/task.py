"""The ingest worker's Celery tasks.

Each of its processes hands the pages to a local runner of its own. So a page is read by the code that reads it without
a broker, and one that crashes or hangs fails alone in the same way.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import LRUCache

from samehand.addresses import is_url
from samehand.ingest import page_job
from samehand.ingest.local_runner import LocalRunner
from samehand.ingest.page_job import Task
from samehand.queues.tasks import INDEX, REDO
from samehand.records import IngestRecord
from samehand.sources.reading import PageSource
from samehand.store.interface import Store
from samehand.store.opening import open_store

# Jobs whose store and runner a process keeps between batches. Each costs a few hundred megabytes.
MAX_OPEN = 2

Opened = tuple[Store, LocalRunner]


def close(store: Store, runner: LocalRunner) -> None:
    runner.close()
    store.close()


class OpenJobs(LRUCache[str, Opened]):
    """By job and not by archive, since an archive may be deleted and made again between two jobs."""

    def popitem(self) -> tuple[str, Opened]:
        job, evicted = super().popitem()
        close(*evicted)
        return job, evicted


_open = OpenJobs(MAX_OPEN)


@contextmanager
def opened(job: str, archive: str) -> Iterator[Opened]:
    if job not in _open:
        store = open_store(archive)
        _open[job] = store, LocalRunner(store, archive, 1)
    try:
        yield _open[job]
    except BaseException:
        close(*_open.pop(job))
        raise


def index(job: str, archive: str, tasks: list[Task]) -> list[IngestRecord]:
    with opened(job, archive) as (store, runner):
        records, to_read = [], []
        for task in tasks:
            place = PageSource.from_json(task["origin"]).location
            if is_url(place) or os.access(place, os.R_OK):
                to_read.append(task)
            else:
                reason = (
                    f"the worker at {socket.gethostname()} cannot read it. "
                    "Mount the scans at the same path on every worker, readable by its user, and ingest again"
                )
                records.append(page_job.fail_page(store, task, reason))
        return records + runner.index_batch(to_read)


def redo(job: str, archive: str, model_id: str, ids: list[str]) -> int:
    with opened(job, archive) as (store, _):
        return page_job.redo_pages(store, model_id, ids)


HANDLERS = {INDEX: index, REDO: redo}
