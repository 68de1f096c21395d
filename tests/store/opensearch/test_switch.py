"""The switch from one model's indices to the next, with writers about and with its process killed."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from samehand import Archive
from samehand.store.interface import Redone, StaleModel
from samehand.store.opening import open_store
from tests.store.test_stores import ids, made_up

KILLED_IN_THE_SWITCH = """
import os, sys
from samehand.store.opensearch.generations import Generations
from samehand.store.opening import open_store

location, model, moment = sys.argv[1:]
change = Generations._change

def die_at_the_commit(self, head, **changes):
    if "retired" in changes:
        if moment == "after":
            change(self, head, **changes)
        os.kill(os.getpid(), 9)
    return change(self, head, **changes)

Generations._change = die_at_the_commit
open_store(location).finish_refit(model, print)
"""


@pytest.fixture
def refit(opensearch_location, ingested):
    """A store whose first three of four pages have been redone, its pages, and the next model's id."""
    with closing(open_store(opensearch_location, create=True)) as store, Archive(ingested) as adapted:
        pages, model = [made_up(number) for number in range(4)], adapted.model
        store.put(store.model_id(), pages)
        store.begin_refit(model)
        redo(store, model.id, pages[:3])
        yield store, pages, model.id


def redo(store, model_id, pages):
    store.put_redone(model_id, [Redone(each.page.id, each.page.ink_key, each.description) for each in pages])


def indices(location):
    return list(httpx.get(f"{location}.samehand.pages*/_settings", trust_env=False).json())


def test_during_the_switch_readers_go_on_and_writers_wait_and_lose_nothing(refit):
    store, pages, model = refit
    old, first = store.model_id(), pages[0].page.id
    with ThreadPoolExecutor() as threads, closing(open_store(store.location)) as other:
        writes = []

        def late(_):
            writes.append(threads.submit(other.update, {first: {"group_name": "Clerk A"}}))
            writes.append(threads.submit(other.remove, [pages[1].page.id]))
            writes.append(threads.submit(other.put, old, [made_up(9)]))
            with pytest.raises(TimeoutError):
                writes[0].result(0.5)
            assert len(other.nearest_by_signature(old, pages[0].description.short, (), 9)) == 4
            redo(store, model, pages[3:])

        store.finish_refit(model, late)
        assert [write.result() for write in writes[:2]] == [None, 1]
        assert isinstance(writes[2].exception(), StaleModel)
    assert store.pages([first])[first].group_name == "Clerk A"
    assert [page.id for page in store.scan()] == ids([pages[0], *pages[2:]])
    assert [model in index for index in indices(store.location)] == [True]


@pytest.mark.parametrize("moment", ["before", "after"])
def test_killed_at_the_commit_the_archive_is_whole_under_one_model_and_takes_writes(refit, moment):
    store, pages, model = refit
    expected = model if moment == "after" else store.model_id()
    redo(store, model, pages[3:])
    assert subprocess.run([sys.executable, "-c", KILLED_IN_THE_SWITCH, store.location, model, moment]).returncode == -9
    assert store.model_id() == expected
    assert len(store.descriptions(expected, ids(pages))) == store.count() == 4
    store.put(expected, [made_up(9)])
    assert store.count() == 5
    assert len(indices(store.location)) == (1 if moment == "after" else 2)
