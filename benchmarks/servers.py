"""OpenSearch, Redis, workers and a web server of a benchmark's own."""

import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psutil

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


@contextmanager
def serving(folder: str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    command = [*SAMEHAND, "serve", "--archive", folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                client.get("api/health").raise_for_status()
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()
