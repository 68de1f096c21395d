"""The verification worker's Celery tasks: judging a search's hits, and, when no search waits, matching new pages."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from samehand.queues.tasks import GROUP, JUDGE, LINK, MATCH
from samehand.store.models import load_model
from samehand.store.opening import open_store
from samehand.verification.hits import judge_hits
from samehand.verify_worker.remote import sample_from_json
from samehand.writers.hand import link_pages
from samehand.writers.matching import match_pages, update_groups


def judge(
    work: Callable[..., list[Any]], job: str, archive: str, model_id: str, samples: list[list[str]], **options: Any
) -> list[Any]:
    with closing(open_store(archive)) as store:
        return work(store, load_model(store, model_id), list(map(sample_from_json, samples)), **options)


def match(job: str, archive: str, pages: list[list[str]]) -> int:
    with closing(open_store(archive)) as store:
        match_pages(store, pages)
    return len(pages)


def group(job: str, archive: str) -> None:
    with closing(open_store(archive)) as store:
        update_groups(store)


HANDLERS = {JUDGE: partial(judge, judge_hits), LINK: partial(judge, link_pages), MATCH: match, GROUP: group}
