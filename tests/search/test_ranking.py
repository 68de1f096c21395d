"""Ranking and searching, over an archive that holds one long book."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from samehand import Archive, StoredQuery, UsageError
from samehand.generated import generate_page
from samehand.page import page_id
from samehand.search import ranking
from samehand.store.interface import StoredPage
from samehand.store.opening import open_store


def writer_of(hit):
    return int(Path(hit["source"]).name.split("-")[1])


def hits(archive, query, **options):
    (record,) = archive.search(query, **{"verify": False, **options})
    return record["hits"]


@pytest.fixture
def query(scans):
    return scans / "generated-003-01.jpg"


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(ranking, "WINDOW", 8)


@pytest.mark.parametrize("method", ["best", "paper"])
def test_other_pages_of_the_writer_come_first_and_the_page_itself_never(archive, query, tmp_path, method):
    renamed = shutil.copy(query, tmp_path / "renamed.jpg")
    stored = StoredQuery(archive.page(query)["id"])
    rankings = [hits(archive, each, top=100, method=method) for each in (query, renamed, query.read_bytes(), stored)]
    assert all(found == rankings[0] for found in rankings)
    assert [writer_of(hit) for hit in rankings[0][:2]] == [3, 3]
    assert [hit["rank"] for hit in rankings[0]] == list(range(1, 36))
    assert str(query) not in {hit["source"] for hit in rankings[0]}
    assert sorted(rankings[0], key=lambda hit: -hit["score"]) == rankings[0]


def test_new_page_at_half_the_resolution_finds_its_writer(archive):
    half = cv2.resize(generate_page(5, 9), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert [writer_of(hit) for hit in hits(archive, half, top=3)] == [5, 5, 5]


def test_region_chooses_between_two_hands(archive):
    top, bottom = generate_page(2, 9), generate_page(7, 9)
    both, (height, width) = np.vstack([top, bottom]), top.shape
    assert writer_of(hits(archive, both, region=(0, 0, width, height))[0]) == 2
    assert writer_of(hits(archive, both, region=(0, height, 9999, 9999))[0]) == 7
    (outside,) = archive.search(both, region=(width, 0, 10, 10))
    assert f"{width} × {2 * height}" in outside["error"]


def test_hit_gives_the_region_of_the_hand_that_matched(archive, scans, query):
    store, model_id = archive.store, archive.store.model_id()
    ids = [archive.page(scans / f"generated-{writer:03}-02.jpg")["id"] for writer in (9, 3)]
    main, note = (store.descriptions(model_id, ids)[id_] for id_ in ids)
    regions = np.array([[0, 0, 1500, 780], [0, 0, 1000, 780], [1000, 0, 500, 780]], np.int32)
    two_hands = replace(
        main,
        regions=regions,
        pooled=np.stack([main.pooled[0], main.pooled[0], note.pooled[0]]),
        short=np.stack([main.short[0], main.short[0], note.short[0]]),
        lengths=np.stack([main.lengths[0], main.lengths[0], note.lengths[0]]),
    )
    page = replace(store.pages(ids)[ids[0]], hands=regions[1:].tolist(), ink_key="changed")
    store.put(model_id, [StoredPage(page, store.outlines(ids)[ids[0]], two_hands)])
    found = hits(archive, query, top=100)
    (hit,) = (hit for hit in found if hit["id"] == page.id)
    assert (hit["rank"] <= 3, hit["region"], hit["hands"]) == (True, [1000, 0, 500, 780], page.hands)


def test_spread_in_two_hands_says_so_and_is_found_by_each(archive, scans):
    left, right = generate_page(8, 9), generate_page(11, 9)
    spread, middle = np.hstack([left, right]), left.shape[1]
    (record,) = archive.ingest(spread)
    assert len(record["hands"]) == 2
    for writer, on_the_right in [(8, False), (11, True)]:
        (hit,) = hits(archive, scans / f"generated-{writer:03}-01.jpg", where=["hands=several"])
        x, _, width, _ = hit["region"]
        assert (hit["id"], x > middle, width < 1.2 * middle) == (record["id"], on_the_right, True)
    assert archive.search(spread, verify=False)[0]["hands"] == record["hands"]


def test_pooled_pages_are_one_sample_and_none_is_a_hit(archive, scans, query, tmp_path):
    *errors, record = archive.search([query, tmp_path / "absent.jpg", scans / "generated-003-02.jpg", query], pool=True)
    assert [Path(error["query"]).name for error in errors] == ["absent.jpg"]
    assert (len(record["queries"]), record["total"]) == (2, 34)
    assert (Path(record["hits"][0]["source"]).name, record["hits"][0]["verdict"]) == ("generated-003-03.jpg", "same")


def test_rejected_hits_are_left_out_unless_all_are_asked_for(archive, query):
    (shown,), (everything,) = archive.search(query), archive.search(query, all=True, top=30)
    assert [hit["verdict"] for hit in shown["hits"][:2]] == ["same", "same"]
    assert shown["hits"] == [hit for hit in everything["hits"][:20] if hit["verdict"] != "different"]
    assert shown["rejected"] == 20 - len(shown["hits"]) > 0
    assert [hit["verdict"] is None for hit in everything["hits"]] == [False] * 20 + [True] * 10


@pytest.mark.parametrize("options", [{}, {"method": "paper"}, {"one_per": "writer"}])
def test_paging_neither_repeats_nor_misses_a_page(archive, query, small_windows, options):
    offset, seen = 0, []
    while offset is not None:
        (record,) = archive.search(query, top=5, offset=offset, verify=False, **options)
        seen += [hit["id"] for hit in record["hits"]]
        offset = record["next_offset"]
    assert sorted(seen) == sorted(hit["id"] for hit in hits(archive, query, top=100, **options))
    assert len(seen) == (12 if "one_per" in options else 35)


def test_the_order_does_not_depend_on_how_far_it_is_read(archive, query, small_windows):
    assert hits(archive, query, top=10) == hits(archive, query, top=30)[:10]


@pytest.fixture
def with_long_book(ingested, location, scans):
    """On each store: the usual pages, each writer in a volume of their own, and 30 more by writer 3."""
    with Archive(ingested) as source, closing(open_store(location, create=True)) as store:
        store.begin_refit(source.model)
        store.finish_refit(source.model.id, lambda _: None)
        pages = {page.id: page for page in source.store.scan()}
        outlines, descriptions = (
            source.store.outlines(list(pages)),
            source.store.descriptions(source.model.id, list(pages)),
        )
        stored = {
            id_: StoredPage(replace(page, volume=page.writer), outlines[id_], descriptions[id_])
            for id_, page in pages.items()
        }
        leaf = stored[source.page(scans / "generated-003-02.jpg")["id"]]
        book = [
            replace(
                leaf, page=replace(leaf.page, id=page_id("/a-003-.pdf", at), source="/a-003-.pdf", page=at, volume="A")
            )
            for at in range(1, 31)
        ]
        store.put(source.model.id, [*stored.values(), *book])
    with Archive(location) as archive:
        yield archive


def test_long_book_does_not_crowd_out_the_rest(with_long_book, query, small_windows):
    assert {writer_of(hit) for hit in hits(with_long_book, query, top=6)} == {3}
    volumes = [hit["volume"] for hit in hits(with_long_book, query, top=6, one_per="volume")]
    assert (set(volumes[:2]), len(set(volumes))) == ({"A", "Generated writer 3"}, 6)
    assert len({hit["writer"] for hit in hits(with_long_book, query, top=6, one_per="writer")}) == 6

    (record,) = with_long_book.search(query, top=100, other_volumes=True, counts=True, verify=False)
    assert "Generated writer 3" not in {hit["volume"] for hit in record["hits"]}
    assert record["total"] == len(record["hits"]) == sum(record["counts"]["writer"].values()) == 63
    assert [writer_of(hit) for hit in hits(with_long_book, query, where={"writer": "generated writer 11"})] == [11] * 3


def test_results_are_the_same_on_both_stores(ingested, scans, opensearch_location):
    queries = [scans / "generated-001-01.jpg", generate_page(4, 9)]
    with Archive(ingested) as embedded, Archive(opensearch_location) as remote:
        remote.ingest(scans, metadata=scans / "labels.csv")
        assert remote.model.id == embedded.model.id
        for options in ({}, {"method": "paper", "level": "bigrams"}, {"one_per": "writer"}, {"text": "writer 4"}):
            for ours, theirs in zip(*(each.search(queries, **options) for each in (embedded, remote)), strict=True):
                for field in ("id", "verdict"):
                    assert [hit[field] for hit in ours["hits"]] == [hit[field] for hit in theirs["hits"]]
                scores = [hit["score"] for hit in theirs["hits"]]
                assert [hit["score"] for hit in ours["hits"]] == pytest.approx(scores, abs=2e-5)


@pytest.mark.parametrize(
    "options",
    [{"top": 0}, {"offset": -1}, {"method": "x"}, {"level": None}, {"one_per": "x"}, {"region": (0, 0, 0, 5)}],
)
def test_wrong_option_is_a_usage_error(archive, query, options):
    with pytest.raises(UsageError):
        archive.search(query, **options)
