import threading
import time
from itertools import count, islice

from threadpoolctl import threadpool_info, threadpool_limits

from samehand import parallel


def test_results_keep_their_order_and_input_is_read_only_a_little_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 3)
    endless = count()
    results = parallel.each_in_order(lambda number: time.sleep(0.01 * (number % 3 == 0)) or number, endless)
    assert list(islice(results, 20)) == list(range(20))
    assert next(endless) < 30
    results.close()


def test_work_inside_work_stays_on_its_thread(monkeypatch):
    def stays(_):
        return set(parallel.each_in_order(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}

    monkeypatch.setattr(parallel, "cores", lambda: 3)
    assert all(parallel.each_in_order(stays, range(4)))


def test_callers_that_overlap_leave_the_blas_setting_as_it_was():
    def threads():
        return min(pool["num_threads"] for pool in threadpool_info())

    parallel._blas()
    with threadpool_limits(2):
        first, second = parallel.one_blas_thread(), parallel.one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == 1
        second.__exit__(None, None, None)
        assert threads() == 2
