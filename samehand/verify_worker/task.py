"""The verification worker's Celery tasks: judging a search's hits, and, when no search waits, matching and grouping."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from samehand.queues.tasks import GROUP, JUDGE, LINK
from samehand.store.models import load_model
from samehand.store.opening import open_store
from samehand.verification.hits import judge_hits
from samehand.verify_worker.remote import sample_from_json
from samehand.writers.hand import link_pages
from samehand.writers.jobs import run_step


def judge(
    work: Callable[..., list[Any]], job: str, archive: str, model_id: str, samples: list[list[str]], **options: Any
) -> list[Any]:
    with closing(open_store(archive)) as store:
        return work(store, load_model(store, model_id), list(map(sample_from_json, samples)), **options)


def group(job: str, archive: str, **arguments: Any) -> Any:
    with closing(open_store(archive)) as store:
        return run_step(store, **arguments)


HANDLERS = {JUDGE: partial(judge, judge_hits), LINK: partial(judge, link_pages), GROUP: group}
