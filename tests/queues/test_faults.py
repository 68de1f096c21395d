"""A load of several hundred pages on real workers, with something going badly wrong in the middle of it."""

import json
import subprocess
import time
from contextlib import closing

import cv2
import httpx
import pytest
import redis

from samehand import Archive
from samehand.generated import generate_page
from samehand.queues.board import INGEST, Board
from samehand.store.opening import open_store
from tests.servers import scratch_archive
from tests.workers import SAMEHAND, Workers, database, to_the_last_digit, wait_until

PAGES = 300


@pytest.fixture(scope="module")
def many_scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for number in range(PAGES):
        cv2.imwrite(str(folder / f"{number:03}.jpg"), generate_page(number // 5 + 1, number % 5 + 1, lines=2))
    return folder


def outcome(archive, scans):
    store = archive.store
    ids = [page.id for page in store.scan()]
    return {
        "pages": [vars(page) | dict.fromkeys(["ingested", "added", "since"]) for page in store.scan()],
        "outlines": {id: each.to_bytes() for id, each in store.outlines(ids).items()},
        "descriptions": {id: each.to_bytes() for id, each in store.descriptions(store.model_id(), ids).items()},
        "thumbnails": store.thumbnails(ids),
        "hits": [hit for record in archive.search(sorted(scans.iterdir())[::100], all=True) for hit in record["hits"]],
    }


@pytest.fixture(scope="module")
def local_outcome(many_scans, tmp_path_factory):
    with Archive(tmp_path_factory.mktemp("local") / "archive") as archive:
        assert {record["status"] for record in archive.ingest(many_scans, adapt=False)} == {"indexed"}
        return outcome(archive, many_scans)


@pytest.fixture(scope="module")
def workers(own_services, tmp_path_factory):
    with Workers(database(own_services.up()["broker"], 1), tmp_path_factory.mktemp("log") / "workers") as workers:
        workers.start("ingest")
        workers.start("ingest")
        yield workers


class Load:
    def __init__(self, scans, location, broker, folder):
        self.command = [*SAMEHAND, "ingest", scans, "--archive", location, "--broker", broker]
        self.location, self.folder = location, folder

    def submit(self):
        with open(self.folder / "out", "wb") as out, open(self.folder / "err", "wb") as err:
            self.process = subprocess.Popen(
                [*self.command, "--no-adapt", "--no-match", "--json"], stdout=out, stderr=err
            )

    def records(self):
        return [json.loads(line) for line in (self.folder / "out").read_text().split("\n")[:-1]]

    def errors(self):
        return (self.folder / "err").read_text()


@pytest.fixture
def load(own_services, workers, many_scans, local_outcome, tmp_path):
    """Well under way when the test begins."""
    with scratch_archive(own_services.up()["opensearch"]) as location:
        load = Load(many_scans, location, workers.broker, tmp_path)
        load.submit()
        try:
            wait_until(lambda: len(load.records()) >= 40 or load.process.poll() is not None)
            assert 40 <= len(load.records()) < PAGES - 100, load.errors()
            yield load
        finally:
            load.process.kill()
            load.process.wait()


def assert_nothing_lost_or_doubled(load, many_scans, local_outcome):
    assert load.process.wait(240) == 0, load.errors()
    assert sorted(record["source"] for record in load.records()) == sorted(map(str, many_scans.iterdir()))
    assert httpx.get(f"{load.location}/_count", trust_env=False).json()["count"] == PAGES
    with Archive(load.location) as archive:
        found = outcome(archive, many_scans)
    for part, expected in local_outcome.items():
        assert found[part] == (to_the_last_digit(expected) if part == "hits" else expected), part


def test_worker_killed(load, workers, many_scans, local_outcome):
    workers.kill(workers.processes[0])
    workers.start("ingest")
    assert_nothing_lost_or_doubled(load, many_scans, local_outcome)


def test_redis_restarted_with_its_queue_lost(load, own_services, workers, many_scans, local_outcome):
    with closing(redis.Redis.from_url(workers.broker)) as broker:
        broker.flushdb()
    own_services.down(["broker"])
    time.sleep(1)
    own_services.up()
    assert_nothing_lost_or_doubled(load, many_scans, local_outcome)


def test_opensearch_restarted(load, own_services, many_scans, local_outcome):
    own_services.down(["opensearch"])
    assert len(load.records()) < PAGES
    own_services.up()
    assert_nothing_lost_or_doubled(load, many_scans, local_outcome)


def test_writes_rejected_for_a_while_and_the_queue_stays_short(load, workers, many_scans, local_outcome):
    settings = f"{load.location}/_settings"
    httpx.put(settings, json={"index.blocks.write": True}, trust_env=False).raise_for_status()
    wait_until(lambda: "read-only" in load.errors())
    with closing(Board(workers.broker)) as board:
        assert 0 < len(board.waiting(INGEST)) <= 4
    httpx.put(settings, json={"index.blocks.write": False}, trust_env=False).raise_for_status()
    assert_nothing_lost_or_doubled(load, many_scans, local_outcome)


def test_submitter_killed_and_run_again(load, many_scans, local_outcome):
    load.process.kill()
    load.process.wait()
    with closing(open_store(load.location)) as store:
        done = store.count()
    assert done < PAGES
    load.submit()
    assert_nothing_lost_or_doubled(load, many_scans, local_outcome)
    assert sum(record["status"] == "unchanged" for record in load.records()) >= done
