"""The paths that only large archives take, brought within reach by lowering their thresholds."""

import time
from contextlib import closing, nullcontext
from dataclasses import replace

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samehand.handwriting.graphemes.tokens import cosines, document_frequency, inverse_document_frequency
from samehand.store.filters import between, equal
from samehand.store.opening import open_store
from samehand.store.opensearch import candidates, connection, frequencies, listing, ranges, state
from samehand.store.opensearch.documents import pack_tokens
from samehand.store.opensearch.failures import explain
from tests.store.test_stores import ids, made_up

SIZE = 5000


@pytest.fixture
def store(opensearch_location, monkeypatch):
    monkeypatch.setenv("SAMEHAND_SHARDS", "3")
    with closing(open_store(opensearch_location, create=True)) as store:
        yield store


def by_writers(numbers, writers=30):
    """Pages of one writer share most of their tokens and their signature."""
    pages = []
    for number in numbers:
        writer, own, stored = np.random.default_rng(number % writers), np.random.default_rng([number]), made_up(number)
        tokens = np.concatenate([own.choice(writer.integers(SIZE, size=80), 150), own.integers(SIZE, size=60)])
        short = (writer.normal(0, 30, (1, 256)) + own.normal(0, 15, (1, 256))).clip(-127, 127).astype(np.int8)
        streams = {**stored.description.tokens, "graphemes": tokens.astype(np.uint16)}
        description = replace(stored.description, tokens=streams, short=short, pooled=stored.description.pooled[:, :8])
        pages.append(replace(stored, page=replace(stored.page, group=str(number % 2)), description=description))
    return pages


def streams(pages):
    return [stored.description.tokens["graphemes"] for stored in pages]


@given(st.lists(st.integers(0, 65535), max_size=50))
def test_packed_tokens_unpack(tokens):
    steps = np.frombuffer(pack_tokens(np.sort(np.array(tokens, np.uint16))), np.uint8)
    assert np.cumsum(steps, dtype=int)[steps < 255].tolist() == sorted(tokens)


def test_two_pass_cosines_equal_numpy_on_several_shards_after_adds_and_removes(store, monkeypatch, opensearch_location):
    for name, value in {"COSINES_COMPUTED": 0, "MIN_RESCORED": 30, "RESCORED_PER_CANDIDATE": 1}.items():
        monkeypatch.setattr(candidates, name, value)
    model, pages = store.model_id(), by_writers(range(450))
    assert httpx.get(f"{opensearch_location}/_count", trust_env=False).json()["_shards"]["total"] == 3
    store.put(model, pages[:300])
    store.remove(ids(pages[:60]))
    store.put(model, pages[300:])
    live, query = pages[60:], streams(pages)[0]
    idf = inverse_document_frequency(*store.document_frequencies(model, "graphemes", SIZE))
    exact = cosines(
        query, streams(live), inverse_document_frequency(document_frequency(streams(live), SIZE), len(live))
    )
    found = store.nearest_by_tokens(model, "graphemes", query, idf, (equal("group", "0"),), 10)
    best = np.argsort(-exact)[:10]
    assert [each.page.id for each in found] == [live[at].page.id for at in best]
    assert [each.score for each in found] == pytest.approx(exact[best], abs=1e-6)


def test_kept_tally_is_used_while_it_holds_and_never_after(store, monkeypatch):
    monkeypatch.setattr(frequencies, "SETTLING_SECONDS", 0)
    monkeypatch.setattr(frequencies, "WORTH_KEEPING", 1)
    counted, count = [], frequencies.Frequencies._count

    def noting(*arguments):
        parts = count(*arguments)
        counted.append(parts["settled"]["doc_count"] + parts["young"]["doc_count"])
        return parts

    monkeypatch.setattr(frequencies.Frequencies, "_count", noting)
    model, pages = store.model_id(), by_writers(range(40))

    def pages_counted_for(live):
        counted.clear()
        with closing(open_store(store.location)) as reader:
            found, total = reader.document_frequencies(model, "graphemes", SIZE)
        assert total == len(live) and np.array_equal(found, document_frequency(streams(live), SIZE))
        return sum(counted)

    store.put(model, pages[:30])
    assert pages_counted_for(pages[:30]) == 30
    assert pages_counted_for(pages[:30]) == 0
    store.remove(ids(pages[:10]))
    assert pages_counted_for(pages[10:30]) == 0
    time.sleep(1)  # pages are dated to the second
    store.put(model, pages[30:])  # as many pages as before
    assert pages_counted_for(pages[10:]) == 10
    pages[10] = replace(pages[10], description=pages[0].description, over=lambda page: page)
    time.sleep(1)
    store.put(model, pages[10:11])
    assert pages_counted_for(pages[10:]) == 1
    monkeypatch.setattr(frequencies.Frequencies, "leaving", lambda *_: nullcontext())  # as if the remover had died
    store.remove(ids(pages[10:12]))
    assert pages_counted_for(pages[12:]) >= 28


def test_results_longer_than_one_request(store, monkeypatch):
    monkeypatch.setattr(listing, "MAX_HITS", 7)
    monkeypatch.setattr(listing, "PAGES_PER_REQUEST", 5)
    monkeypatch.setattr(listing, "MAX_TERMS", 4)
    monkeypatch.setattr(connection, "MAX_BULK_BYTES", 20_000)
    pages = [made_up(number, volume=f"volume {number // 2}") for number in range(30)]
    store.put(store.model_id(), pages)
    assert [page.id for page in store.scan()] == ids(pages)
    assert [page.id for page in store.find(offset=16, limit=12)] == ids(pages[16:28])
    assert store.count((equal("id", *ids(pages[:11])),)) == 11
    assert store.counts("volume") == {f"volume {number}": 2 for number in range(15)}
    assert sorted(id for batch, _ in store.short_signatures(store.model_id()) for id in batch) == sorted(ids(pages))


@pytest.mark.parametrize("has_doc_values", [True, False])
def test_ranges_on_a_cluster_that_refuses_them(store, monkeypatch, has_doc_values):
    monkeypatch.setattr(ranges, "PER_REQUEST", 4)
    monkeypatch.setattr(ranges, "MAX_TERMS", 3)
    pages, request = [made_up(number) for number in range(14)], connection.Connection.request_once
    store.put(store.model_id(), pages)

    def strict(self, method, path, body, **parameters):
        if "range" in str(body):
            raise explain("", 400, {"reason": "cannot be executed when 'search.allow_expensive_queries' is false"})
        if "composite" in str(body) and not has_doc_values:
            raise explain("", 400, {"reason": "Can't load fielddata on [terms]"})
        return request(self, method, path, body, **parameters)

    monkeypatch.setattr(connection.Connection, "request_once", strict)
    wanted = between("file", "002.jpg", "011.jpg"), ~between("file", "005.jpg", "006.jpg")
    assert [page.id for page in store.scan(wanted)] == ids(pages[2:5] + pages[7:12])


def test_state_larger_than_one_document(store, monkeypatch):
    monkeypatch.setattr(state, "PART_BYTES", 100)
    for value in (np.random.default_rng(0).bytes(1050), b"shorter", None):
        store.put_state("large", value)
        assert store.state("large") == value
    assert store.state_names() == []
