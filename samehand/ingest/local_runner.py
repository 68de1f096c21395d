"""Runs jobs in a process for each core. A page that crashes or hangs its process fails alone."""

import json
import logging
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import nullcontext, suppress
from queue import Empty, LifoQueue, SimpleQueue
from threading import Event, Lock, Semaphore, Thread
from typing import IO, Any, TypeVar

from more_itertools import chunked, spy

from samehand.addresses import is_url
from samehand.compiling import compile_ahead
from samehand.errors import ArchiveError, SamehandError
from samehand.ingest import page_job
from samehand.ingest.page_job import Task
from samehand.ingest.runner import LARGEST_BATCH, MAX_DOWNLOADS, REDO_BATCH, batch_size
from samehand.parallel import cores
from samehand.processes import start_module
from samehand.records import IngestRecord
from samehand.sources.reading import PageSource
from samehand.store.interface import Store, Unavailable

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

# Windows has no signals: a process that it ends has an NTSTATUS error, from this number up, as its status.
WINDOWS_CRASH = 0xC0000000
# Batches of grouping. Fewer are done in this process sooner than others could start.
MIN_SPREAD = 4


class WorkerLost(SamehandError):
    """The process died or hung. `at` is the task it had last started, if any."""

    def __init__(self, cause: str, at: int | None, *, hung: bool) -> None:
        super().__init__(cause)
        self.at, self.hung = at, hung


class Worker:
    def __init__(self) -> None:
        self.process = start_module("samehand.ingest.local_worker")
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self._listen, args=[self.process.stdout], daemon=True).start()

    def _listen(self, answers: IO[bytes]) -> None:
        with answers:
            for line in answers:
                self._lines.put(line)
        self._lines.put(b"")

    def call(self, **job: Any) -> Any:
        assert self.process.stdin
        with suppress(OSError, ValueError):  # it has died, which its output is about to show
            self.process.stdin.write(json.dumps(job).encode() + b"\n")
            self.process.stdin.flush()
        at = None
        while True:
            # Only pages are timed: starting up may compile, and a write may wait for the store.
            timed = at is not None and at < len(job["index"])
            try:
                line = self._lines.get(timeout=page_job.PAGE_TIME_LIMIT if timed else None)
            except Empty:
                self.stop()
                raise WorkerLost(f"reading it took over {page_job.PAGE_TIME_LIMIT} s", at, hung=True) from None
            if not line.endswith(b"\n"):
                raise WorkerLost(f"its worker process {ending(self.stop())}", at, hung=False)
            match json.loads(line):
                case {"starting": at}:
                    pass
                case {"log": text, "level": level}:
                    log.log(level, "%s", text)
                case {"error": text, "unavailable": unavailable}:
                    self.stop()
                    raise Unavailable(text) if unavailable else ArchiveError(text)
                case {"result": result}:
                    return result

    def stop(self) -> int:
        assert self.process.stdin
        self.process.kill()
        with suppress(OSError):
            self.process.stdin.close()
        return self.process.wait()


def ending(status: int) -> str:
    if status >= WINDOWS_CRASH:
        return f"crashed (status 0x{status:X})"
    if status >= 0:
        return f"ended with status {status}"
    return f"crashed ({signal.strsignal(-status)})" + (", most likely for lack of memory" if status == -9 else "")


class LocalRunner:
    def __init__(self, store: Store, location: str, workers: int | None = None) -> None:
        """`location` opens the store in another process, so it may hold credentials."""
        self._store, self._location, self._size = store, location, workers or cores()
        self._workers: list[Worker] = []
        self._idle: LifoQueue[Worker] = LifoQueue()
        self._downloads = Semaphore(MAX_DOWNLOADS)
        self._starting, self._first_start, self._warm, self._closed = Lock(), Lock(), Event(), False

    def index(self, tasks: Sequence[Task]) -> Iterator[IngestRecord]:
        compile_ahead()
        for records in self._spread(self.index_batch, self._batches(tasks)):
            yield from records

    def redo(self, model_id: str, ids: Sequence[str]) -> Iterator[int]:
        if len(ids) <= REDO_BATCH:
            return iter([page_job.redo_pages(self._store, model_id, ids)])

        def redo_batch(batch: list[str]) -> int:
            try:
                return int(self._call(redo=batch, model=model_id))
            except WorkerLost as lost:
                raise SamehandError(f"The refit stopped because {lost}. Run `samehand adapt` to go on.") from lost

        return self._spread(redo_batch, chunked(ids, REDO_BATCH))

    def group(self, step: str, batches: Iterable[dict[str, Any]]) -> Iterator[Any]:
        from samehand.writers.jobs import run_step

        def run_batch(batch: dict[str, Any], last_try: bool = False) -> Any:
            try:
                return self._call(group=batch | {"step": step})
            except WorkerLost as lost:
                if last_try or self._closed:
                    raise SamehandError(f"The grouping stopped because {lost}. Run the command again.") from lost
                return run_batch(batch, last_try=True)

        first, batches = spy(batches, MIN_SPREAD)
        if self._size == 1 or (len(first) < MIN_SPREAD and self._idle.empty()):
            return (run_step(self._store, step, **batch) for batch in batches)
        return self._spread(run_batch, batches)

    def close(self) -> None:
        with self._starting:
            self._closed = True
            for worker in self._workers:
                worker.stop()

    def _batches(self, tasks: Sequence[Task]) -> Iterator[Sequence[Task]]:
        start = 0
        while start < len(tasks):
            size = batch_size(len(tasks) - start, self._size, LARGEST_BATCH)
            yield tasks[start : start + size]
            start += size

    def _spread(self, work: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
        with ThreadPoolExecutor(self._size) as threads:
            try:
                running: set[Future[Result]] = set()
                for batch in batches:
                    running.add(threads.submit(work, batch))
                    if len(running) >= 2 * self._size:
                        done, running = wait(running, return_when=FIRST_COMPLETED)
                        yield from (each.result() for each in done)
                yield from (each.result() for each in as_completed(running))
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                self.close()
                raise

    def index_batch(self, tasks: Sequence[Task], *, last_try: bool = False) -> list[IngestRecord]:
        """On one worker, in one write unless a page takes the worker down."""
        if not tasks:
            return []
        remote = any(is_url(PageSource.from_json(task["origin"]).location) for task in tasks)
        try:
            with self._downloads if remote else nullcontext():
                return list(self._call(index=tasks))
        except WorkerLost as lost:
            if self._closed or lost.at is None or lost.at == len(tasks):  # no page is to blame
                if self._closed or last_try:
                    raise SamehandError(f"The ingest stopped because {lost}. Run it again to go on.") from lost
                return self.index_batch(tasks, last_try=True)
            others = self.index_batch([*tasks[: lost.at], *tasks[lost.at + 1 :]])
            if lost.hung or (last_try and len(tasks) == 1):
                return [*others, page_job.fail_page(self._store, tasks[lost.at], str(lost))]
            # Something else may have killed the process, so the page gets one more try, by itself.
            return others + self.index_batch([tasks[lost.at]], last_try=True)

    def _call(self, **job: Any) -> Any:
        try:
            worker = self._idle.get_nowait()
        except Empty:
            worker = self._start()
        result = worker.call(**job)
        self._idle.put(worker)
        return result

    def _start(self) -> Worker:
        with self._starting:
            if self._closed:
                raise SamehandError("The ingest was stopped.")
            self._workers.append(worker := Worker())
        # All import at once, but one warms up ahead of the rest: on a first run, it compiles for them all.
        with self._first_start:
            if not self._warm.is_set():
                worker.call(archive=self._location)
                self._warm.set()
                return worker
        worker.call(archive=self._location)
        return worker
