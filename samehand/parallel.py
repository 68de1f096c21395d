"""Using the machine well: one page on each core, rather than one page across all of them."""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from threading import Lock, current_thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Read by NumPy's BLAS and by OpenCV when they are imported.
ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"],
    "1",
)
THREAD_NAME = "samehand-core"
# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def cores() -> int:
    """Those this process may use, within a container's quota."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or "max"
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, math.ceil(int(quota) / int(period)))
    return count


def keep_freed_memory() -> None:
    """glibc hands each page-sized array back to the system, and the next page then pays to fault it in again."""
    _tell_glibc("mallopt", M_MMAP_THRESHOLD, 32 << 20)
    _tell_glibc("mallopt", M_TRIM_THRESHOLD, 128 << 20)
    _tell_glibc("mallopt", M_ARENA_MAX, max(2, cores()))  # or each of a server's threads keeps its own peak


def release_freed_memory() -> None:
    """Between stages whose arrays differ in size: the holes that one leaves would only add to the next one's peak."""
    _tell_glibc("malloc_trim", 0)


def _tell_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)


@cache
def _blas() -> Any:
    import numpy  # noqa: F401  its BLAS has to be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_limits: list[Any] = []
_limiting = Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so the last caller to leave puts back what the first one found."""
    with _limiting:
        _limits.append(None if _limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _limiting:
            if first := _limits.pop():
                first.restore_original_limits()


def each_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, on a thread for each core, with only a few items in memory at once. Inside itself, it is plain `map`."""
    items, threads = iter(items), cores()
    first = list(islice(items, 2))
    if len(first) < 2 or threads == 1 or current_thread().name.startswith(THREAD_NAME):
        yield from map(work, chain(first, items))
        return
    with one_blas_thread(), ThreadPoolExecutor(threads, THREAD_NAME) as pool:
        running: deque[Future[Result]] = deque()
        for item in chain(first, items):
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
