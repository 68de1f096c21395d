"""Both kinds of worker, doing what is also done without them, and saying what is wrong when they cannot."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Semaphore

import pytest
import redis
import trustme

from samehand import Archive
from samehand.errors import SamehandError
from samehand.queues import submitting, tasks
from samehand.queues.board import BACKGROUND, INGEST, VERIFY, Board, queue_status
from samehand.queues.submitting import Batch, Job
from samehand.writers import blocks, jobs
from tests.ingest.test_local_runner import FAULTS
from tests.web.conftest import serving
from tests.workers import Workers, database, to_the_last_digit, wait_until

# In the worker's processes: a shorter time limit, and a file that exists only on the submitter's machine.
ON_THE_WORKER = """
import os, sys
if "samehand.ingest.local_worker" not in sys.orig_argv:
    from samehand.ingest import page_job
    page_job.PAGE_TIME_LIMIT = 3
    access = os.access
    os.access = lambda path, *more, **named: "elsewhere" not in str(path) and access(path, *more, **named)
"""


@pytest.fixture
def idle(broker_url, tmp_path):
    """A broker with no worker yet, and nothing queued."""
    with Workers(database(broker_url, 3), tmp_path / "workers.log") as workers:
        yield workers
    with closing(redis.Redis.from_url(workers.broker)) as broker:
        broker.flushdb()


def test_ingest_refit_and_search_on_workers_equal_the_local_ones(loaded, ingested, scans):
    queries = sorted(scans.glob("*-02.jpg"))[:3]
    with Archive(loaded.location, broker=loaded.broker) as remote, Archive(ingested) as local:
        assert remote.model.id == local.model.id
        assert remote.status()["queued"] == {"ingest": 0, "verify": 0, "ingest_workers": 1, "verify_workers": 1}
        for ours, theirs in zip(remote.search(queries, all=True), local.search(queries, all=True), strict=True):
            assert [{**hit, "group": None} for hit in ours["hits"]] == to_the_last_digit(theirs["hits"])
            assert ours["hits"][0]["verdict"] is not None
        assert all(page.matched for page in remote.store.scan() if page.status == "indexed")


def test_grouping_and_the_whole_hand_run_on_the_workers(loaded, ingested, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_PAGES", 8)
    monkeypatch.setattr(jobs, "STEPS", {})  # so that this process can run none
    with Archive(loaded.location, broker=loaded.broker) as remote, Archive(ingested) as local:
        assert remote.regroup() == {"groups": 12, "alone": 0, "joined": 0, "left": 0, "moved": 0}
        query = local.store.find(limit=1)[0].id
        ours, theirs = (each.search(query, whole_hand=True)[0]["hits"] for each in (remote, local))
        assert len(ours) > 1 and [{**hit, "group": None} for hit in ours] == to_the_last_digit(theirs)


def test_health_check_sees_this_hosts_worker(loaded, idle, samehand):
    assert samehand("worker", "verify", "--check", "--broker", loaded.broker).status == 0
    assert samehand("worker", "verify", "--check", "--broker", idle.broker).status == 1


def test_search_goes_ahead_of_matching_and_ingest_that_were_queued_first(idle, archive):
    ids = [page.id for page in archive.store.find(limit=3)]
    with closing(Job(idle.broker, archive.store.location)) as job:
        job._send(tasks.INDEX, INGEST, Batch({"tasks": []}, 7))
        queues = [BACKGROUND, BACKGROUND, BACKGROUND, VERIFY]
        sent = [job._send(tasks.GROUP, queue, Batch({"step": "match", "ids": ids}, 3)) for queue in queues]
        assert queue_status(idle.broker) == {"ingest": 7, "verify": 12, "ingest_workers": 0, "verify_workers": 0}
        idle.start("verify")
        ended = {id: answer["date_done"] for id, answer in job._results.get_many(sent, timeout=120, interval=0.05)}
        assert sorted(ended, key=ended.get) == [sent[3], *sent[:3]]


def test_page_that_crashes_hangs_or_is_out_of_reach_fails_alone_and_is_tried_again(idle, scans, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTS + ON_THE_WORKER)
    (folder := tmp_path / "scans").mkdir()
    for name, scan in zip(["a", "crashes", "d", "elsewhere", "hangs", "z"], sorted(scans.glob("*.jpg")), strict=False):
        shutil.copy(scan, folder / f"{name}.jpg")
    idle.start("ingest", PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    with Archive(tmp_path / "archive", broker=idle.broker) as archive:
        archive.ingest(folder, match=False)
        reasons = {Path(failure["source"]).stem: failure["reason"] for failure in archive.status()["failures"]}
        assert archive.status()["pages"] == 3
        assert "crashed" in reasons["crashes"] and "3 s" in reasons["hangs"] and "Mount" in reasons["elsewhere"]
        archive.broker = None
        assert [record["status"] for record in archive.ingest(folder)].count("indexed") == 3


def test_no_worker_at_the_start_and_none_left_half_way(idle, archive, scans, tmp_path, samehand, monkeypatch):
    monkeypatch.setattr(submitting, "WORKER_WAIT", 0.5)
    query = scans / "generated-001-01.jpg"
    searched = samehand("search", query, "--archive", archive.store.location, "--broker", idle.broker, "--json")
    assert (searched.status, searched.out) == (1, "") and "samehand worker verify --broker" in searched.err

    worker = idle.start("ingest")
    ingested = samehand("ingest", query, "--archive", tmp_path / "new", "--broker", idle.broker)
    assert ingested.status == 0 and "not matched" in ingested.err and "samehand worker verify" in ingested.err
    with Archive(tmp_path / "new", broker=idle.broker) as new:
        records = new.ingesting(scans)
        next(records)
        idle.kill(worker)
        with pytest.raises(SamehandError, match="no ingest worker"):
            list(records)


def test_wait_for_a_worker_that_listens_but_takes_nothing_is_explained(idle, caplog, monkeypatch):
    monkeypatch.setattr(submitting, "ROUND", 0.05)
    with closing(Job(idle.broker, "nowhere")) as job, closing(Board(idle.broker)) as board:
        board.announce("verify", "compiling", 1)
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(job.run_one, tasks.JUDGE, VERIFY, Batch({}, 0))
            wait_until(lambda: "Waiting for the workers" in caplog.text, 5)
            job._results.mark_as_done(*board.waiting(VERIFY), "at last")
        assert answer.result() == "at last"


def test_server_ranks_while_searches_wait_for_the_worker_and_then_verifies_them(idle, archive):
    archive.broker = idle.broker
    with serving(archive) as client, closing(Board(idle.broker)) as board, ThreadPoolExecutor(3) as threads:
        client.site.working = Semaphore(2)
        asked = {"page": client.id_of("generated-001-01.jpg"), "top": 1}
        board.announce("verify", "busy", 1)
        waiting = [threads.submit(client.get, "api/search", params=asked) for _ in range(3)]
        wait_until(lambda: len(board.waiting(VERIFY)) == len(waiting), 20)
        assert client.get("api/search", params=asked | {"verify": False}).json()["hits"][0]["verdict"] is None
        idle.start("verify")
        assert {answer.result().json()["hits"][0]["verdict"] for answer in waiting} == {"same"}


def test_worker_refuses_an_archive_outside_its_cluster(idle, archive, scans, opensearch_url):
    idle.start("verify", "--only", opensearch_url)
    archive.broker = idle.broker
    with pytest.raises(SamehandError, match=f"serves only {opensearch_url}"):
        archive.search(scans / "generated-001-01.jpg")


def test_worker_whose_processes_cannot_start_tells_the_sender_why(idle, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['cv2'] = None")
    idle.start("verify", PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    with closing(Job(idle.broker, str(tmp_path))) as job, pytest.raises(SamehandError, match="import of cv2"):
        job.run_one(tasks.GROUP, BACKGROUND, Batch({}, 0))


def test_broker_with_tls_and_a_password(own_services, archive, scans, tmp_path, samehand, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"rediss://:hush-hush@127.0.0.1:{port}/0"

    def search(broker):
        ran = samehand(
            "search", scans / "generated-001-01.jpg", "--archive", archive.store.location, "--broker", broker
        )
        assert "hush" not in ran.out + ran.err
        return ran

    assert "does not answer" in search(url).err
    assert search("amqp://me:hush-hush@127.0.0.1//").status == 2
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --requirepass hush-hush"
    files = "--tls-cert-file server.pem --tls-key-file server.pem --logfile redis.log"
    program = own_services.folder / "servers" / "programs" / "bin" / "redis-server"
    with subprocess.Popen([program, *options.split(), *files.split()], cwd=tmp_path) as server:
        try:
            wait_until(lambda: "certificate verify failed" in search(url).err, 20)
            monkeypatch.setenv("SAMEHAND_CA_FILE", str(tmp_path / "ca.pem"))
            assert "password is wrong" in search(url.replace("hush-hush", "hush")).err
            with Workers(url, tmp_path / "workers.log") as workers:
                workers.start("verify")
                assert search(url).status == 0
            assert "hush" not in workers.log.read_text()
        finally:
            server.kill()
