"""Two ingest workers against a local ingest on two cores, and searches while a load is queued."""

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
        with running_workers(broker, "ingest", 2), running_workers(broker, "verify", 1):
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
                    busy, overtook = searches_during(loading, archive, board, queries)
    return [
        Figure(f"local ingest into OpenSearch, two processes, {len(pages)} pages", local, "pages/s"),
        Figure("local ingest into a folder, two processes", embedded, "pages/s"),
        Figure("two workers into OpenSearch", remote, "pages/s"),
        Figure("two workers, of the local rate into OpenSearch", 100 * remote / local, "%", 80, "at least"),
        Figure("two workers, of the local rate into a folder", 100 * remote / embedded, "%"),
        Figure("search with the verification worker, idle, median", 1000 * statistics.median(idle), "ms"),
        Figure(f"the same during a load on the same cores, {len(busy)} searches", 1000 * statistics.median(busy), "ms"),
        Figure("the slowest of those", 1000 * max(busy), "ms"),
        Figure("searches that came back while ingest tasks were still waiting", 100 * overtook, "%", 90, "at least"),
    ]


def seconds_to_search(archive: Archive, query: object) -> float:
    start = time.perf_counter()
    (record,) = archive.search(query, all=True)
    assert record["hits"][0]["verdict"] is not None or record["hits"][0]["duplicate"]
    return time.perf_counter() - start


def searches_during(loading: subprocess.Popen, archive: Archive, board: Board, queries: list) -> tuple[list, float]:
    """Their times, and the share that overtook an ingest task which was queued before them.

    A search may also end just after such a task has been taken in the ordinary way, so the share falls short of all.
    """
    times, overtook = [], []
    while loading.poll() is None:
        earlier = board.waiting(INGEST)
        if sum(earlier.values()) < 24:  # the load is starting or ending
            time.sleep(0.05)
            continue
        times.append(seconds_to_search(archive, queries[len(times) % len(queries)]))
        overtook.append(bool(earlier.keys() & board.waiting(INGEST).keys()))
        time.sleep(0.2)
    return times, statistics.mean(overtook)
