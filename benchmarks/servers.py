"""OpenSearch, Redis and workers of a benchmark's own, as `samehand services up` sets them up."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.figures import SAMEHAND
from samehand.queues.board import Board
from samehand.services.local import LocalServices


@contextmanager
def running_servers() -> Iterator[dict[str, str]]:
    folder = Path(tempfile.mkdtemp(prefix="samehand-benchmark-"))
    folder.chmod(0o755)
    services = LocalServices(folder)
    try:
        yield services.up(ports={"opensearch": 0, "broker": 0})
    finally:
        services.down()
        shutil.rmtree(folder)


@contextmanager
def running_workers(broker: str, kind: str, count: int) -> Iterator[list[subprocess.Popen]]:
    """Of one process each."""
    command = [*SAMEHAND, "worker", kind, "--broker", broker, "--processes", "1"]
    workers = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for _ in range(count)]
    try:
        with closing(Board(broker)) as board:
            while len(board.workers(kind)) < count:
                if any(worker.poll() is not None for worker in workers):
                    raise RuntimeError(f"`{' '.join(command)}` ended")
                time.sleep(0.1)
        yield workers
    finally:
        for worker in workers:
            worker.terminate()
            worker.wait()
