"""What Celery is relied on for: each batch is answered once, whatever dies or falls silent."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import redis

from samehand.errors import ArchiveError
from samehand.ingest.broker_runner import BrokerRunner
from samehand.ingest.runner import MAX_DOWNLOADS
from samehand.queues import board, tasks
from samehand.queues.board import VERIFY, Board
from samehand.queues.submitting import Batch, Job
from samehand.sources.page_source import PageSource
from samehand.store.interface import StaleModel
from tests.workers import Workers, database, wait_until


def start_toy(workers, broker=None, **environment):
    command = [sys.executable, "-m", "tests.queues.toy_worker", broker or workers.broker]
    return workers.launch("verify", command, PYTHONPATH=str(Path(__file__).parents[2]), **environment)


@pytest.fixture(scope="module")
def workers(broker_url, tmp_path_factory):
    with Workers(database(broker_url, 4), tmp_path_factory.mktemp("toy") / "log") as workers:
        start_toy(workers)
        yield workers


@pytest.fixture
def job(workers, tmp_path):
    with closing(Job(workers.broker, str(tmp_path))) as job:
        yield job


def run(job, **acts):
    return list(job.run(tasks.JUDGE, VERIFY, [Batch({"name": name, "acts": each}, 1) for name, each in acts.items()]))


def starts(folder):
    return {file.name: len(file.read_text().split()) for file in folder.iterdir() if file.suffix != ".log"}


def test_batches_are_read_as_room_comes_free_and_results_leave_redis(job, workers):
    read, results = [], []
    batches = (read.append(number) or Batch({"name": f"b{number}"}, 1) for number in range(30))
    with closing(redis.Redis.from_url(workers.broker)) as broker:
        earlier = set(broker.keys("celery-task-meta-*"))
        for result in job.run(tasks.JUDGE, VERIFY, batches):
            assert len(read) - len(results) <= 4
            results.append(result)
        left = broker.mget(set(broker.keys("celery-task-meta-*")) - earlier)
    assert sorted(results) == sorted(f"b{number}" for number in range(30))
    assert left and not any(b"SUCCESS" in answer for answer in left)


def test_slow_batch_is_begun_once_and_one_that_fails_for_a_while_is_tried_again(job, tmp_path, caplog):
    assert sorted(run(job, slow=[6], down=["store is down"], dies=["die"])) == ["dies", "down", "slow"]
    assert starts(tmp_path) == {"slow": 1, "down": 2, "dies": 2}
    assert "Trying again. The store is down." in caplog.text


def test_error_keeps_its_kind_and_the_jobs_other_batches_are_called_off(job, workers, tmp_path):
    with pytest.raises(StaleModel, match=r"On the worker at .*: The model has changed"):
        run(job, running=["store is down"], stale=["stale"], next=[1], after=[1])
    with closing(Board(workers.broker)) as seen:
        wait_until(lambda: not seen.waiting(VERIFY) and not seen.in_hand(), 20)
    assert starts(tmp_path)["running"] == 1 and "after" not in starts(tmp_path)


def test_batch_that_kills_whole_workers_is_delivered_again_but_not_for_ever(broker_url, tmp_path):
    with Workers(database(broker_url, 6), tmp_path / "workers.log") as workers:
        started = [start_toy(workers, MAX_RETURNS="0") for _ in range(2)]
        with closing(Job(workers.broker, str(tmp_path))) as job, pytest.raises(ArchiveError, match="workers died"):
            run(job, poison=["kill the worker"])
        assert starts(tmp_path) == {"poison": 1} and [each.poll() for each in started].count(None) == 1


def test_pages_of_a_local_mets_file_with_remote_images_count_as_downloads(workers, monkeypatch):
    sent = {}
    monkeypatch.setattr(Job, "processes", lambda *_: 50)
    monkeypatch.setattr(Job, "run", lambda _, task, queue, batches, max_out: sent.update({max_out: [*batches]}) or [])
    origins = [PageSource("/scans/mets.xml", 1, "", "", image=image) for image in ("https://a.invalid/1", "/scans/2")]
    remote, local = ({"source": origin.source, "origin": origin.to_json()} for origin in origins)
    with closing(BrokerRunner(SimpleNamespace(location="nowhere"), workers.broker)) as runner:
        list(runner.index([remote, local]))
    assert sent == {None: [Batch({"tasks": [local]}, 1)], MAX_DOWNLOADS: [Batch({"tasks": [remote]}, 1)]}


class Failover:
    """A relay to Redis. After `fall_silent`, its connections stay open and carry nothing, while new ones work."""

    def __init__(self, broker):
        self._redis, self._listener = urlsplit(broker), socket.create_server(("127.0.0.1", 0))
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}{self._redis.path}"
        self._sockets, self._silent = [], set()
        Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection((self._redis.hostname, self._redis.port))
                self._sockets += ends
                for pair in ends, ends[::-1]:
                    Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._silent:
                    sink.sendall(data)

    def fall_silent(self):
        self._silent.update(self._sockets)

    def close(self):
        for each in [self._listener, *self._sockets]:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def test_silent_failover_is_outlasted_by_sender_and_worker(broker_url, tmp_path, monkeypatch):
    monkeypatch.setitem(board.SOCKET_OPTIONS, "socket_timeout", 1)
    broker, thread = database(broker_url, 5), ThreadPoolExecutor(1)
    with closing(Failover(broker)) as relay, Workers(broker, tmp_path / "workers.log") as workers:
        start_toy(workers, relay.url)
        with closing(Job(relay.url, str(tmp_path))) as job:
            assert run(job, before=[]) == ["before"]
            relay.fall_silent()
            assert thread.submit(run, job, after=[]).result(90) == ["after"]
