"""The server's long jobs, adding scans and grouping. They run one at a time, while searches go on."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Generator
from contextlib import closing
from threading import Event, Lock, Thread

from samehand.errors import SamehandError, UsageError
from samehand.progress import Progress
from samehand.records import JobRecord

log = logging.getLogger(__name__)

MAX_WAITING = 100

# Yields what became of each page, such as "indexed".
Job = Callable[[Progress], Generator[str, None, None]]


class Stopped(SamehandError):
    """The server is closing. What was done so far is kept."""


class Jobs:
    def __init__(self) -> None:
        self._lock, self._closing = Lock(), Event()
        self._queue: deque[Job] = deque()  # the first is running
        self._thread: Thread | None = None
        self._progress: tuple[str, int, int | None] = ("starting", 0, None)
        self._outcomes: Counter[str] = Counter()
        self._error: str | None = None

    def submit(self, job: Job) -> JobRecord:
        with self._lock:
            if len(self._queue) > MAX_WAITING:
                raise UsageError(f"{MAX_WAITING} jobs are waiting already. Try again when some have finished.")
            self._queue.append(job)
            if len(self._queue) == 1:
                self._progress, self._outcomes, self._error = ("starting", 0, None), Counter(), None
                self._thread = Thread(target=self._work, name="samehand job", daemon=True)
                self._thread.start()
        return self.record()

    def record(self) -> JobRecord:
        with self._lock:
            stage, done, total = self._progress
            return JobRecord(
                running=bool(self._queue),
                waiting=max(0, len(self._queue) - 1),
                stage=stage,
                done=done,
                total=total,
                outcomes=dict(self._outcomes),
                error=self._error,
            )

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(timeout=10)

    def _report(self, stage: str, done: int, total: int | None) -> None:
        if self._closing.is_set():
            raise Stopped("The server stopped before the job ended.")
        self._progress = stage, done, total

    def _work(self) -> None:
        while True:
            try:
                self._report("starting", 0, None)
                with closing(self._queue[0](self._report)) as outcomes:
                    for outcome in outcomes:
                        with self._lock:
                            self._outcomes[outcome] += 1
            except SamehandError as error:
                self._error = str(error)
            except Exception:
                log.exception("A job failed.")
                self._error = "The job failed. The server's log has the cause."
            with self._lock:
                self._queue.popleft()
                if not self._queue:
                    return
