"""Two ingest workers against a local ingest on two cores, and searches while a load is queued."""

import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import closing

from benchmarks.figures import SAMEHAND, Figure, run_command, set_pages
from benchmarks.servers import running_servers, running_workers
from samehand import Archive
from samehand.queues.board import INGEST, Board


def measure(quick: bool) -> list[Figure]:
    pages = (set_pages("english") + set_pages("historical"))[:: 8 if quick else 1]
    with running_servers() as urls, tempfile.TemporaryDirectory() as folder:
        server, broker = urls["opensearch"], urls["broker"]

        def rate(archive: str, *options: str) -> float:
            return len(pages) / run_command("ingest", *pages, "--archive", archive, "--no-adapt", *options).wall

        on_workers = ["--broker", broker, "--no-match"]
        with running_workers(broker, "ingest", 2) as ingesting, running_workers(broker, "verify", 1):
            rate(f"{server}/warming", *on_workers)  # Java compiles as it runs, which would favour whichever came last
            local = rate(f"{server}/local", "--workers", "2")
            remote = rate(f"{server}/remote", *on_workers)
            embedded = rate(f"{folder}/archive", "--workers", "2")
            load = [*SAMEHAND, "ingest", *pages, "--archive", f"{server}/load", "--no-adapt", "--json", *on_workers]
            with Archive(f"{server}/remote", broker=broker) as archive, closing(Board(broker)) as board:
                queries = pages[:10]
                archive.search(queries)
                idle = [seconds_to_search(archive, query) for query in queries]
                with subprocess.Popen(load, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as loading:
                    passed = searches_past_a_held_queue(ingesting, archive, board, queries[:5])
                    busy = [seconds_to_search(archive, queries[0])]
                    while loading.poll() is None:
                        busy.append(seconds_to_search(archive, queries[len(busy) % len(queries)]))
                        time.sleep(0.2)
    return [
        Figure(f"local ingest into OpenSearch, two processes, {len(pages)} pages", local, "pages/s"),
        Figure("local ingest into a folder, two processes", embedded, "pages/s"),
        Figure("two workers into OpenSearch", remote, "pages/s"),
        Figure("two workers, of the local rate into OpenSearch", 100 * remote / local, "%", 80, "at least"),
        Figure("two workers, of the local rate into a folder", 100 * remote / embedded, "%"),
        Figure("search with the verification worker, idle, median", 1000 * statistics.median(idle), "ms"),
        Figure(f"the same during a load on the same cores, {len(busy)} searches", 1000 * statistics.median(busy), "ms"),
        Figure("the slowest of those", 1000 * max(busy), "ms"),
        Figure("searches answered ahead of every queued ingest task", 100 * passed, "%", 100, "at least"),
    ]


def seconds_to_search(archive: Archive, query: object) -> float:
    start = time.perf_counter()
    (record,) = archive.search(query, all=True)
    assert record["hits"][0]["verdict"] is not None or record["hits"][0]["duplicate"]
    return time.perf_counter() - start


def searches_past_a_held_queue(workers: list[subprocess.Popen], archive: Archive, board: Board, queries: list) -> float:
    """With the ingest workers frozen, a search that waited behind an ingest task would never come back."""
    while not board.waiting(INGEST):
        time.sleep(0.01)
    try:
        for worker in workers:
            worker.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        held, passed = board.waiting(INGEST).keys(), []
        for query in queries:
            seconds_to_search(archive, query)
            passed.append(bool(held) and held <= board.waiting(INGEST).keys())
        return statistics.mean(passed)
    finally:
        for worker in workers:
            worker.send_signal(signal.SIGCONT)
