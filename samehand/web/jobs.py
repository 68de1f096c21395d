"""The server's long jobs: adding scans, applying a catalogue, and grouping. One runs at a time, while searches go on.

Each is kept in a file. So its outcome outlasts the server, and one that was cut short goes on at the next start.
"""

import json
import logging
import secrets
from collections import Counter, deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePath
from threading import Event, RLock, Thread
from typing import Any, Literal

from samehand.addresses import is_url
from samehand.archive import Archive
from samehand.errors import NotFound, SamehandError, UsageError
from samehand.records import FileOutcome, IngestRecord, JobRecord, JobState, KeptJob, RegroupRecord

log = logging.getLogger(__name__)

MAX_WAITING = 100
UNDER_WAY = ("receiving", "waiting", "running")
# A file has the first of these that any of its pages has.
STATUSES = ("failed", "indexed", "unchanged", "skipped", "removed", "waiting")


class Stopped(SamehandError):
    """The job is cancelled, or the server is closing. What was done so far is kept."""


@dataclass
class Job:
    """Every field is plain JSON. Paths are relative to the uploads folder, which may move with its archive."""

    kind: Literal["ingest", "catalogue", "group"]
    title: str
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    when: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))
    state: JobState = "receiving"
    options: dict[str, Any] = field(default_factory=dict)  # of `Archive.ingesting`
    sources: dict[str, FileOutcome] = field(default_factory=dict)  # by path or address
    refused: list[FileOutcome] = field(default_factory=list)
    outcomes: dict[str, int] = field(default_factory=dict)
    regrouped: RegroupRecord | None = None
    error: str | None = None

    def expect(self, source: str, name: str) -> None:
        self.sources[source] = FileOutcome(name=name, status="waiting", reason=None, pages={})

    def refuse(self, name: str, reason: str, status: str = "failed") -> None:
        self.refused.append(FileOutcome(name=name, status=status, reason=reason.removeprefix(f"{name}: "), pages={}))

    def files(self) -> list[FileOutcome]:
        return sorted([*self.refused, *self.sources.values()], key=lambda file: file["status"] != "failed")

    def count(self, record: IngestRecord, file: FileOutcome | None) -> None:
        status: str = record["status"]
        if self.kind == "catalogue":
            status = "updated" if status == "unchanged" and record["reason"] else "unchanged"
        self.outcomes[status] = self.outcomes.get(status, 0) + 1
        if file:
            pages = file["pages"] = file["pages"] | {status: file["pages"].get(status, 0) + 1}
            if (worst := min(pages, key=STATUSES.index)) != file["status"]:
                file["status"], file["reason"] = worst, record["reason"]


class Jobs:
    def __init__(self, archive: Archive, uploads: Path, folder: Path) -> None:
        self._archive, self._uploads, self._folder = archive, uploads, folder
        self._lock, self._closed = RLock(), False
        self._jobs: dict[str, Job] = {}  # the earliest first
        self._queue: deque[Job] = deque()  # the first is running
        self._since_idle: dict[str, Job] = {}
        self._stop, self._thread = Event(), Thread()
        self._progress: tuple[str, int, int | None] = ("starting", 0, None)

    def recover(self) -> None:
        """Read the jobs of earlier servers, and go on with those that they left unfinished."""
        jobs = []
        for path in self._folder.glob("*.json"):
            try:
                jobs.append(Job(**json.loads(path.read_bytes())))
            except (OSError, ValueError, TypeError) as error:
                log.warning("%s: this job's record cannot be read (%s).", path, error)
        for job in sorted(jobs, key=lambda job: job.when):
            self._jobs[job.id] = job
            if job.state in UNDER_WAY:
                self._enqueue(job)

    def get(self, id_: str) -> Job:
        if not (job := self._jobs.get(id_)):
            raise NotFound(f"The server has no job {id_}.")
        return job

    def keep(self, job: Job) -> None:
        with self._lock:
            self._jobs[job.id] = job
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                (partial := self._folder / f"{job.id}.part").write_text(json.dumps(vars(job)), encoding="ascii")
                partial.replace(partial.with_suffix(".json"))
            except OSError as error:
                log.warning("%s: jobs cannot be kept here (%s). See --uploads.", self._folder, error.strerror)

    def submit(self, job: Job) -> JobRecord:
        """A new job, or one to go on with."""
        with self._lock:
            if len(self._queue) > MAX_WAITING:
                raise UsageError(f"{MAX_WAITING} jobs are waiting already. Try again when some have finished.")
            if job.state not in ("waiting", "running"):
                self._enqueue(job)
            return self.record() | {"id": job.id}

    def cancel(self, job: Job) -> None:
        """The next job starts at once. This one's thread may be held up by a server, and ends when that lets it."""
        with self._lock:
            if job.state == "running":
                self._stop.set()
            if job.state in UNDER_WAY:
                self._end(job, "cancelled")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop.set()
        if self._thread.is_alive():
            self._thread.join(timeout=10)

    def latest_first(self) -> list[Job]:
        """Those under way come before all others."""
        with self._lock:
            latest = list(reversed(self._jobs.values()))
            return sorted(latest, key=lambda job: job.state not in UNDER_WAY)

    def described(self, job: Job) -> KeptJob:
        with self._lock:
            stage, done, total = self._progress if job.state == "running" else (job.state, 0, None)
            return KeptJob(
                id=job.id,
                kind=job.kind,
                title=job.title,
                when=job.when,
                state=job.state,
                stage=stage,
                done=done,
                total=total,
                outcomes=dict(Counter(job.outcomes) + Counter(file["status"] for file in job.refused)),
                regrouped=job.regrouped,
                error=job.error,
                files=len(job.sources) + len(job.refused),
            )

    def record(self) -> JobRecord:
        """Of all the jobs since the server was last idle."""
        with self._lock:
            jobs, (stage, done, total) = list(map(self.described, self._since_idle.values())), self._progress
            return JobRecord(
                id=self._queue[0].id if self._queue else jobs[-1]["id"] if jobs else None,
                running=bool(self._queue),
                waiting=max(0, len(self._queue) - 1),
                stage=stage,
                done=done,
                total=total,
                outcomes=dict(sum((Counter(job["outcomes"]) for job in jobs), Counter[str]())),
                error=next((job["error"] for job in reversed(jobs) if job["error"]), None),
            )

    def _enqueue(self, job: Job) -> None:
        with self._lock:
            self._since_idle = (self._since_idle if self._queue else {}) | {job.id: job}
            job.state, job.outcomes, job.error = "waiting", {}, None
            for source, file in job.sources.items():
                job.expect(source, file["name"])
            if job.kind == "ingest" and not job.sources:
                return self._end(job, "finished")
            self._queue.append(job)
            self.keep(job)
            self._advance()

    def _end(self, job: Job, state: JobState) -> None:
        job.state = state
        self._queue = deque(each for each in self._queue if each is not job)
        self.keep(job)
        self._advance()

    def _advance(self) -> None:
        if self._queue and self._queue[0].state == "waiting" and not self._closed:
            self._queue[0].state, self._progress, self._stop = "running", ("starting", 0, None), Event()
            self._thread = Thread(target=self._run, args=(self._queue[0], self._stop), name="samehand job", daemon=True)
            self._thread.start()

    def _run(self, job: Job, stop: Event) -> None:
        def unless_stopped(change: Callable[..., None], *arguments: Any) -> None:
            with self._lock:
                if stop.is_set():
                    raise Stopped
                change(*arguments)

        error = None
        try:
            self._work(job, unless_stopped)
        except SamehandError as failure:
            error = str(failure)
        except Exception:
            if not stop.is_set():
                log.exception("A job failed.")
            error = "The job failed. The server's log has the cause."
        with self._lock:
            if not stop.is_set():
                job.error = error
                for file in job.sources.values():
                    if file["status"] == "waiting" and not error:
                        file["status"], file["reason"] = "skipped", "it holds no pages of its own"
                self._end(job, "failed" if error else "finished")

    def _work(self, job: Job, unless_stopped: Callable[..., None]) -> None:
        def progress(*report: Any) -> None:
            unless_stopped(setattr, self, "_progress", report)

        if job.kind == "group":
            job.regrouped = self._archive.regroup(progress=progress)
            return
        files = {each if is_url(each) else str(self._uploads / each): file for each, file in job.sources.items()}
        catalogue = {"metadata": self._uploads / job.options["metadata"]} if job.kind == "catalogue" else {}
        records: Any = self._archive.ingesting(list(files), progress=progress, **job.options | catalogue)
        with closing(records):
            for record in records:
                unless_stopped(job.count, record, _file_of(record["source"], files))


def _file_of(source: str, files: dict[str, FileOutcome]) -> FileOutcome | None:
    """A page may lie in a ZIP file, or be reached from a collection."""
    if len(files) == 1:
        return next(iter(files.values()))
    return next((files[path] for path in (source, *map(str, PurePath(source).parents)) if path in files), None)
