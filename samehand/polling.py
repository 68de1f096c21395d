"""Waiting for what gives no signal: a lock in a store, a server that is starting, a worker that has yet to listen."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TypeVar

from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_exponential

Result = TypeVar("Result")

FIRST_PAUSE, MAX_PAUSE = 0.025, 0.25


def poll(check: Callable[[], Result], *, timeout: float = math.inf) -> Result:
    """The first true result of `check`, or its last false one after `timeout` seconds. Errors are not retried."""
    return Retrying(
        retry=retry_if_not_result(bool),
        wait=wait_exponential(FIRST_PAUSE, max=MAX_PAUSE),
        stop=stop_after_delay(timeout),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(check)


@contextmanager
def acquire(lock: Callable[[], AbstractContextManager[bool]], *, timeout: float = math.inf) -> Iterator[bool]:
    """Makes a lock blocking, if it only says whether it was free. Yields False once `timeout` seconds have passed."""
    with ExitStack() as held:

        def attempt() -> bool:
            held.close()
            return held.enter_context(lock())

        yield poll(attempt, timeout=timeout)
