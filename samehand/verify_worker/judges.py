"""Who judges a search's pages: this process, or the verification worker."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from samehand.queues.tasks import JUDGE, LINK
from samehand.verification.hits import judge_hits
from samehand.writers.hand import link_pages


class Judges(NamedTuple):
    hits: Callable[..., list[dict[str, Any]]]
    links: Callable[..., list[dict[str, Any]]]


def judges(broker: str | None) -> Judges:
    if not broker:
        return Judges(judge_hits, link_pages)
    from samehand.verify_worker.remote import judge_remotely  # Celery is slow to load

    return Judges(partial(judge_remotely, broker, JUDGE), partial(judge_remotely, broker, LINK))
