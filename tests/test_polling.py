from contextlib import contextmanager

import pytest

from samehand.polling import acquire, poll


def test_poll_gives_the_first_true_result_or_the_last_false_one_and_retries_no_error():
    assert poll(iter([0, None, 7, 8]).__next__) == 7
    assert poll(iter([0, 7]).__next__, timeout=0) == 0
    with pytest.raises(ZeroDivisionError):
        poll(lambda: 1 / 0)


def test_lock_is_held_for_the_block_alone_and_each_refused_attempt_is_left():
    events, free = [], iter([False, False, True, False])

    @contextmanager
    def lock():
        try:
            yield next(free)
        finally:
            events.append("left")

    with pytest.raises(KeyError), acquire(lock) as held:
        events.append(held)
        raise KeyError
    assert events == ["left", "left", True, "left"]
    with acquire(lock, timeout=0) as held:
        assert not held
