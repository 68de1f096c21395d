"""Who runs the jobs of an ingest, a refit or a grouping: processes on this machine, or workers behind a broker."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from samehand.records import IngestRecord

# Pages that share one write. More saves little, and loses more work when a run is stopped.
LARGEST_BATCH = 24
# A redo is ten times quicker than reading a page, so a process is only worth starting for this many.
REDO_BATCH = 64
# Pages downloaded at once, however many cores there are.
MAX_DOWNLOADS = 4


def batch_size(left: int, workers: int, largest: int) -> int:
    """Smaller towards the end, so that the workers finish together."""
    return max(1, min(largest, left // (2 * workers)))


class Runner(Protocol):
    def index(self, tasks: Sequence[dict[str, Any]]) -> Iterator[IngestRecord]:
        """Run `page_job.index_pages`. One record for each task, in any order, once its page is stored."""

    def redo(self, model_id: str, ids: Sequence[str]) -> Iterator[int]:
        """Run `page_job.redo_pages`. Yields the number of pages in each batch as it ends."""

    def group(self, step: str, batches: Iterable[dict[str, Any]]) -> Iterator[Any]:
        """Run `writers.jobs.run_step` on each batch of arguments, read as it is needed. Results come in any order."""

    def close(self) -> None: ...
