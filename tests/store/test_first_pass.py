"""The inverted index of hands, brought within reach of a small archive by lowering its thresholds."""

import hashlib
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samehand.handwriting.vectors import quantise, unit
from samehand.store import hand_terms
from samehand.store.embedded import postings, rows
from samehand.store.filters import equal
from samehand.store.opening import open_store
from tests.store.test_stores import ids, made_up

HANDS, PAGES, RELIED_ON = 75, 300, 6


def shorts_of(hand, seed, count=1):
    """Their cosine is about 0.6, as that of a writer's least alike pages."""
    shared, own = np.random.default_rng(hand).normal(size=256), np.random.default_rng([hand, seed, 1])
    return quantise((1.25 * shared + own.normal(size=(count, 256))).astype(np.float32))


def page_of(number):
    stored = made_up(number, rows=1 + (number % 50 == 7), collection="even" if number // HANDS % 2 == 0 else "odd")
    short = np.vstack([stored.description.short[1:] // 3, shorts_of(number % HANDS, number)])
    return replace(stored, description=replace(stored.description, short=short))


@pytest.fixture
def pages():
    return [page_of(number) for number in range(PAGES)]


def index_early(monkeypatch, block_rows, pages):
    for name, value in {"SCANNED": pages, "RESCORED": pages, "RELIED_ON": min(pages, RELIED_ON)}.items():
        monkeypatch.setattr(hand_terms, name, value)
    block = np.dtype([("starts", "<i4", hand_terms.TERMS + 1), ("rows", "<u2", block_rows * hand_terms.OF_A_PAGE)])
    for module in postings, rows:
        monkeypatch.setattr(module, "BLOCK_ROWS", block_rows)
        monkeypatch.setattr(module, "BLOCK", block)


@pytest.fixture
def store(location, pages, monkeypatch):
    index_early(monkeypatch, 128, 20)
    with closing(open_store(location, create=True)) as store:
        for part in pages[:100], pages[100:]:
            store.put(store.model_id(), part)
        yield store


def nearest(store, query, limit, *where):
    return [(each.page.id, each.score) for each in store.nearest_by_signature(store.model_id(), query, where, limit)]


def test_the_index_finds_a_hand_with_exact_scores_and_loses_no_page(store, pages):
    missed = 0
    for hand in range(14):
        query = shorts_of(hand, PAGES)
        exact = {each.page.id: int((each.description.short.astype(int) @ query[0]).max()) for each in pages}
        found = nearest(store, query, PAGES + 1)
        assert {id for id, _ in found[:4]} == set(ids(pages[hand::HANDS]))
        assert len(found) == PAGES and dict(found) == exact
        assert nearest(store, query, 5) == store.neighbours(store.model_id(), query, 5)[0] == found[:5]
        assert nearest(store, query, 30) == found[:30]
        missed += found[:RELIED_ON] != sorted(found, key=lambda each: -each[1])[:RELIED_ON]
    assert missed, "every page was compared"

    query, own = shorts_of(3, PAGES), pages[3::HANDS]
    assert {id for id, _ in nearest(store, query, 2, equal("collection", "odd"))} == set(ids(own[1::2]))
    assert all(id in ids(pages[:9]) for id, _ in nearest(store, query, 9, equal("id", *ids(pages[:9]))))
    store.remove(ids(own[:1]))
    store.put(store.model_id(), [replace(own[1], description=pages[4].description)])
    found = nearest(store, np.vstack([query, shorts_of(5, PAGES)]), 6)
    assert {id for id, _ in found} == set(ids([*own[2:], *pages[5::HANDS]]))
    assert store.faults() == []


@given(st.integers(0, 10**6))
def test_one_hand_shares_terms_and_strangers_seldom_do(hand):
    query, own, strangers = shorts_of(hand, 0), shorts_of(hand, 1, 10), shorts_of(hand + 1, 0, 10)
    assert (unit(own.astype(np.float32)) @ unit(query[0].astype(np.float32)) < 0.8).all()
    asked = hand_terms.query_terms(query)
    shared, by_chance = (np.isin(hand_terms.terms_of(each, hand_terms.OF_A_PAGE), asked) for each in (own, strangers))
    assert shared.sum() > 30 > by_chance.sum()


def test_stored_terms_keep_their_meaning():
    short = np.frombuffer(hashlib.shake_256(b"a page").digest(256), np.int8)[None]
    assert hand_terms.terms_of(short, 4).tolist() == [[6529, 13238, 46170, 48968]]
    assert hand_terms.terms_of(np.zeros((1, 256), np.int8), 2).tolist() == [[65534, 65532]]
