"""One suite for both stores. Descriptions are made up, so that the right answers can be worked out in plain NumPy."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from samehand import Archive, ArchiveError
from samehand.generated import generate_page
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from samehand.page import Page, page_id
from samehand.store.filters import INDEXED, equal, inside, parse_filter
from samehand.store.interface import Match, Redone, StaleModel, StoredPage
from samehand.store.opening import open_store

VOCABULARY = 300


@cache
def real_page():
    outlines = trace_page(generate_page(1, 1, lines=1))
    return outlines, Model.starter().describe(outlines)


def made_up(number, *, seed=0, rows=1, **fields):
    random = np.random.default_rng([number, seed])
    outlines, real = real_page()
    description = replace(
        real,
        tokens={level: (random.zipf(1.3, random.integers(20, 200)) % VOCABULARY).astype(np.uint16) for level in LEVELS},
        regions=random.integers(1, 500, (rows, 4)).astype(np.int32),
        pooled=random.integers(-127, 128, (rows, real.pooled.shape[1])).astype(np.int8),
        short=random.integers(-127, 128, (rows, 256)).astype(np.int8),
        lengths=random.uniform(0.5, 1, rows).astype(np.float32),
    )
    source, page = fields.pop("source", f"/scans/{number:03}.jpg"), fields.pop("page", 1)
    fields = {"volume": "/scans", "ink_version": 1, "ink_key": f"{number}-{seed}", **fields}
    record = Page(id=page_id(source, page), source=source, page=page, ingested="2026-01-01T00:00:00+00:00", **fields)
    return StoredPage(record, outlines, description, f"thumbnail {number}".encode())


def without_handwriting(number, status):
    return StoredPage(replace(made_up(number).page, status=status, reason="why", ink_key=""))


def ids(pages):
    return [stored.page.id for stored in pages]


def same_description(a, b):
    return a.to_bytes() == b.to_bytes()


@pytest.fixture
def store(location):
    with closing(open_store(location, create=True)) as store:
        yield store


@pytest.fixture
def put(store):
    def put(pages):
        store.put(store.model_id(), pages)
        return pages

    return put


@pytest.fixture(scope="module")
def next_model(ingested):
    with Archive(ingested) as archive:
        return archive.model


def test_missing_archive_is_refused_and_a_new_one_is_empty_with_the_starter_model(location):
    with pytest.raises(ArchiveError, match="ingest"):
        open_store(location)
    with closing(open_store(location, create=True)) as store:
        model_id, query = store.model_id(), made_up(0).description
        assert Model.from_bytes(store.model_bytes(model_id)).id == model_id == Model.starter().id
        assert (store.count(), store.count((INDEXED,)), list(store.scan()), store.counts("status")) == (0, 0, [], {})
        assert store.nearest_by_signature(model_id, query.short, (), 5) == []
        assert list(store.short_signatures(model_id)) == []
        assert (store.pages([]), store.outlines([]), store.descriptions(model_id, []), store.remove([])) == (
            {},
            {},
            {},
            0,
        )


def test_every_part_of_a_page_comes_back_to_another_reader(store, put):
    fields = {"fields": {"note": 'Søren "=x"', "a.b": "1"}, "text": "line one\nline two", "hands": [[1, 2, 3, 4]] * 2}
    page, odd_name = (
        made_up(1, rows=3, origin={"page": 1, "metadata": {}}, **fields),
        made_up(2, source="/caf\udce9.jpg"),
    )
    page, failed = replace(page, outlines=replace(page.outlines, quality=0.6)), without_handwriting(3, "failed")
    put([page, odd_name, failed])
    asked = [*ids([page, odd_name, failed]), "unknown"]
    with closing(open_store(store.location)) as reader:
        assert reader.pages(asked) == {each.page.id: each.page for each in (page, odd_name, failed)}
        assert reader.thumbnails(asked) == {page.page.id: b"thumbnail 1", odd_name.page.id: b"thumbnail 2"}
        assert reader.qualities(asked) == {page.page.id: 0.6, odd_name.page.id: odd_name.outlines.quality}
        outlines, descriptions = reader.outlines(asked), reader.descriptions(reader.model_id(), asked)
    assert set(outlines) == set(descriptions) == set(ids([page, odd_name]))
    assert np.array_equal(outlines[page.page.id].points, page.outlines.points)
    assert same_description(descriptions[page.page.id], page.description)


def reference_cosines(query, pages, level, size):
    counts = np.array([np.bincount(page.description.tokens[level], minlength=size) for page in pages])
    idf = np.log((1 + len(pages)) / (1 + (counts > 0).sum(axis=0)))
    weights, asked = counts * idf, np.bincount(query, minlength=size) * idf
    return (counts > 0).sum(axis=0), idf, weights @ asked / np.linalg.norm(weights, axis=1) / np.linalg.norm(asked)


def check_against_numpy(store, live):
    model_id, query = store.model_id(), made_up(999, rows=2).description
    assert store.count((INDEXED,)) == len(live)
    for level in LEVELS:
        size = Model.from_bytes(store.model_bytes(model_id)).vocabularies[level].size
        frequencies, idf, cosines = reference_cosines(query.tokens[level], live, level, size)
        stored, pages = store.document_frequencies(model_id, level, size)
        assert (stored.tolist(), pages) == (frequencies.tolist(), len(live))
        found = store.nearest_by_tokens(model_id, level, query.tokens[level], idf, (), 10)
        best = np.argsort(-cosines)[:10]
        assert [each.page.id for each in found] == [live[at].page.id for at in best]
        assert [each.score for each in found] == pytest.approx(cosines[best], abs=1e-6)
    products = {page.page.id: (page.description.short.astype(int) @ query.short.T).max() for page in live}
    found = store.nearest_by_signature(model_id, query.short, (), 1000)
    assert [(each.page.id, each.score) for each in found] == sorted(products.items(), key=lambda p: (-p[1], p[0]))
    batches = list(store.short_signatures(model_id))
    rows = [(id_, row.tolist()) for names, batch in batches for id_, row in zip(names, batch, strict=True)]
    assert sorted(rows) == sorted((page.page.id, page.description.short[0].tolist()) for page in live)


def test_scores_equal_numpy_as_pages_are_added_replaced_and_removed(store, put):
    live = put([made_up(number, rows=1 + 2 * (number % 7 == 0)) for number in range(40)])
    put([without_handwriting(100, "skipped"), without_handwriting(101, "failed")])
    check_against_numpy(store, live)

    live[:5] = put([made_up(number, seed=1) for number in range(5)])
    put([live[6], without_handwriting(39, "skipped")])
    assert store.remove([*ids(live[20:30]), "unknown"]) == 10
    live = live[:20] + live[30:39] + put([made_up(number) for number in (25, 50, 51)])
    check_against_numpy(store, live)
    assert store.outlines([made_up(39).page.id, made_up(20).page.id]) == {}


def test_ties_at_the_cut_go_by_id(store, put):
    twin = made_up(0).description
    pages = put([replace(made_up(number), description=twin) for number in range(12)])
    found = store.nearest_by_signature(store.model_id(), twin.short, (), 5)
    assert [each.page.id for each in found] == sorted(ids(pages))[:5]


def test_filters_apply_before_the_cut(store, put):
    pages = put([made_up(number, collection="Wills" if number % 10 == 3 else "Deeds") for number in range(30)])
    model_id, query, wills = store.model_id(), pages[0].description, parse_filter(["collection=wills"])
    idf = np.ones(Model.starter().vocabularies["graphemes"].size)
    for found in (
        store.nearest_by_signature(model_id, query.short, wills, 3),
        store.nearest_by_tokens(model_id, "graphemes", query.tokens["graphemes"], idf, wills, 3),
    ):
        assert {each.page.id for each in found} == set(ids(pages[3::10]))
    others = store.nearest_by_signature(model_id, query.short, (~equal("id", pages[0].page.id),), 100)
    assert {each.page.id for each in others} == set(ids(pages[1:]))
    assert sum(len(names) for names, _ in store.short_signatures(model_id, wills)) == 3


def test_catalogue_filters(store, put):
    def dated(first, last):
        return {"date_from": f"{first}-01-01", "date_to": f"{last}-12-31"}

    pages = put(
        [
            made_up(0, writer="Núñez", fields={"folios": "9", "place": "Sevilla"}, **dated("1790", "1795")),
            made_up(1, writer="Søren", fields={"folios": "10", "place": "Århus"}, **dated("1823", "1823")),
            made_up(2, group="7", group_name="Hand A", text="Ceci est mon TESTAMENT, écrit", **dated("0950", "0950")),
            made_up(
                3, source="/scans2/3.jpg", text="testamentaire 遺言書", fields={"folios": "-2.5", "status": "lost"}
            ),
        ]
    )
    for where, text, expected in [
        (["writer=NUNEZ"], None, [0]),
        (["writer=hand a", "writer=Søren"], None, [1, 2]),
        (["writer="], None, [3]),
        (["Place=sevilla", "folios=9.0"], None, [0]),
        (["place=sevilla", "folios=10"], None, []),
        (["folios=5..10"], None, [0, 1]),
        (["folios=..0"], None, [3]),
        (["place=a..b"], None, [1]),
        (["date=..1800"], None, [0, 2]),
        (["date=1795..1822"], None, [0]),
        (["date=12 March 1823"], None, [1]),
        (["date=1824.."], None, []),
        (["file=001.JPG"], None, [1]),
        (["status=indexed", "catalogue status=lost"], None, [3]),
        ([], "testament", [2]),
        ([], "testament*", [2, 3]),
        ([], "Ecrit testament", [2]),
        ([], "testament sevilla", []),
        ([], "arhus", [1]),
        ([], "遺言", [3]),
        (["date=..1800"], "testament*", [2]),
    ]:
        chosen = parse_filter(where, text)
        assert [page.id for page in store.scan(chosen)] == ids(pages[at] for at in expected), (where, text)
        assert store.count(chosen) == store.count((INDEXED, *chosen)) == len(expected), (where, text)
    assert store.count((inside("/scans"),)) == 3
    assert (store.count((equal("id"),)), store.count((~equal("id"),))) == (0, 4)


def test_listing_and_counting(store, put):
    book = [made_up(number, source="/a.pdf", page=number, writer="B" if number > 2 else "A") for number in range(1, 12)]
    others = [made_up(20, date_from="1820-01-01", date_to="1829-12-31", writer="C"), without_handwriting(21, "failed")]
    put([*others, *reversed(book)])
    assert [page.id for page in store.scan()] == ids(book + others)
    assert [page.id for page in store.find(offset=8, limit=4)] == ids(book[8:] + others[:1])
    assert store.find(offset=50) == []
    assert list(store.counts("named_writer").items()) == [("B", 9), ("A", 2), ("C", 1)]
    assert store.counts("named_writer", (~equal("writer", "B"),), limit=1) == {"A": 2}
    assert store.counts("status") == {"indexed": 12, "failed": 1}
    assert store.counts("ink_version", (INDEXED,)) == {"1": 12}
    assert list(store.counts("years").values()) == [1]


def test_update_changes_only_what_it_names(store, put):
    (page,) = put([made_up(1, writer="Wrong", collection="Wills", fields={"old": "x"})])
    id_ = page.page.id
    store.update({id_: {"writer": None, "group": "3", "fields": {"new": "y"}}, "unknown": {"group": "4"}})
    assert store.pages([id_, "unknown"]) == {id_: replace(page.page, writer=None, group="3", fields={"new": "y"})}
    assert [store.count(parse_filter([each])) for each in ("writer=wrong", "old=x", "new=y", "group=3")] == [0, 0, 1, 1]
    assert store.counts("group") == {"3": 1}
    assert same_description(store.descriptions(store.model_id(), [id_])[id_], page.description)
    assert store.thumbnails([id_]) == {id_: page.thumbnail}


def redone(pages, seed=9):
    """The same pages with other descriptions, and those as the store takes them."""
    pages = [replace(page, description=made_up(at, seed=seed).description) for at, page in enumerate(pages)]
    return pages, [Redone(page.page.id, page.page.ink_key, page.description) for page in pages]


def test_refit_switches_at_once_and_keeps_what_arrived_meanwhile(store, put, next_model):
    old_id, pages = store.model_id(), put([made_up(number) for number in range(20)])
    put([without_handwriting(100, "failed")])
    store.put_state("decisions", b"kept")
    store.put_matches([Match(*sorted(ids(pages[5:7])), 0.5, "same", 3.0, old_id)])
    store.begin_refit(next_model)
    assert sorted(store.to_redo(next_model.id)) == sorted(ids(pages))
    assert Model.from_bytes(store.model_bytes(next_model.id)).id == next_model.id

    new, descriptions = redone(pages)
    store.put_redone(next_model.id, descriptions[:10])
    late = put([made_up(0, seed=1), made_up(12, seed=1), made_up(30)])  # redone already, being redone, and new
    store.remove(ids([pages[1], pages[13]]))
    store.update({pages[2].page.id: {"group_name": "Named meanwhile"}})
    store.put_redone(next_model.id, descriptions[10:])
    store.put_redone(next_model.id, descriptions[15:])  # a job may run twice
    assert sorted(store.to_redo(next_model.id)) == sorted(ids(late))
    assert store.model_id() == old_id
    check_against_numpy(store, pages[2:12] + pages[14:] + late)

    late, descriptions = redone(late, seed=10)
    store.finish_refit(next_model.id, lambda _: store.put_redone(next_model.id, descriptions))
    assert store.model_id() == next_model.id
    check_against_numpy(store, new[2:12] + new[14:] + late)
    assert store.counts("named_writer") == {"Named meanwhile": 1}
    assert store.counts("status") == {"indexed": 19, "failed": 1}
    assert (store.state("decisions"), len(list(store.matches()))) == (b"kept", 1)
    assert store.thumbnails(ids(late[2:])) == {late[2].page.id: b"thumbnail 30"}
    for stale in (
        lambda: store.put(old_id, [made_up(40)]),
        lambda: store.descriptions(old_id, ids(new)),
        lambda: store.nearest_by_signature(old_id, new[0].description.short, (), 5),
    ):
        with pytest.raises(StaleModel):
            stale()
    assert store.count() == 20


def test_interrupted_refit_changes_nothing_and_goes_on_later(store, put, next_model):
    old_id, pages = store.model_id(), put([made_up(number) for number in range(15)])
    store.begin_refit(next_model)
    store.put_redone(next_model.id, redone(pages)[1][:10])

    def interrupted(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.finish_refit(next_model.id, interrupted)
    with pytest.raises(ArchiveError):
        store.finish_refit(next_model.id, lambda _: None)
    with closing(open_store(store.location)) as later:
        assert later.model_id() == old_id
        later.put(old_id, pages[14:])
        check_against_numpy(later, pages)
        later.begin_refit(next_model)
        assert sorted(later.to_redo(next_model.id)) == sorted(ids(pages[10:]))


def test_readers_see_whole_pages_while_several_writers_write(store):
    model_id, pages = store.model_id(), [made_up(number) for number in range(30)]
    by_id, writing = {page.page.id: page for page in pages}, threading.Event()

    def write(start):
        with closing(open_store(store.location)) as writer:
            for at in range(start, 30, 5):  # the writers' batches overlap
                writer.put(model_id, pages[at : at + 5])

    def read():
        while not writing.is_set():
            found = [each.page.id for each in store.nearest_by_signature(model_id, pages[0].description.short, (), 9)]
            descriptions = store.descriptions(model_id, found)
            assert all(same_description(descriptions[id_], by_id[id_].description) for id_ in found)
            writing.wait(0.01)

    with ThreadPoolExecutor(4) as pool:
        reader = pool.submit(read)
        try:
            list(pool.map(write, range(3)))
        finally:
            writing.set()
        reader.result()
    check_against_numpy(store, pages)


def test_one_holder_at_a_time(store):
    with closing(open_store(store.location)) as other:
        with store.exclusive("refit") as first, other.exclusive("refit") as second, other.exclusive("group") as third:
            assert (first, second, third) == (True, False, True)
        with other.exclusive("refit") as held:
            assert held


def test_state(store):
    store.put_state("a/b c", bytes(range(256)))
    store.put_state("gone", b"1")
    store.put_state("empty", b"old")
    store.put_state("empty", b"")
    store.put_state("gone", None)
    assert [store.state(name) for name in ("a/b c", "empty", "gone")] == [bytes(range(256)), b"", None]
    assert sorted(store.state_names()) == ["a/b c", "empty"]


def test_matches_go_with_their_pages(store, put):
    pages = sorted(put([made_up(number) for number in range(4)]), key=lambda stored: stored.page.id)
    a, b, c, d = ids(pages)
    ab, ac, cd = (Match(*pair, 0.5, "same", 2.5, "model") for pair in [(a, b), (a, c), (c, d)])
    store.put_matches([replace(ab, verdict="inconclusive"), ac, cd, replace(ab, b="unknown")])
    store.put_matches([ab])
    assert (set(store.matches()), set(store.matches(c))) == ({ab, ac, cd}, {ac, cd})
    store.remove([d])
    put([pages[1]])
    assert list(store.matches()) == [ac]
