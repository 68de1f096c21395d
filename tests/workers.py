"""Real `samehand worker` processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

from samehand.queues.board import Board

SAMEHAND = [sys.executable, "-m", "samehand"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.05)
    return outcome


def to_the_last_digit(hits):
    """Equal hits may differ there: single-precision sums depend on which pages were fetched together."""
    digits = {"score": 1.5e-5, "log10_lr": 1.5e-3}
    return [hit | {key: pytest.approx(hit[key], abs=digit) for key, digit in digits.items()} for hit in hits]


def database(broker, number):
    """The same Redis, with queues of its own."""
    return f"{broker.rpartition('/')[0]}/{number}"


class Workers:
    """All that it starts are killed when the `with` block ends."""

    def __init__(self, broker, log):
        if sys.platform == "win32":
            pytest.skip("Celery does not support Windows: run these tests in WSL")
        self.broker, self.log, self.processes = broker, log, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            self.kill(process)

    def start(self, kind, *options, processes=1, **environment):
        command = [*SAMEHAND, "worker", kind, "--broker", self.broker, "--processes", str(processes), *options]
        return self.launch(kind, command, **environment)

    def launch(self, kind, command, **environment):
        with open(self.log, "ab") as log:
            process = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | environment, start_new_session=True
            )
        self.processes.append(process)
        with closing(Board(self.broker)) as board:
            mine = f"{kind}-{process.pid}@"
            wait_until(lambda: process.poll() is not None or any(mine in name for name in board.workers(kind)))
        assert process.poll() is None, self.log.read_text()
        return process

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
