from dataclasses import replace

import pytest

from samehand.generated import generate_page
from samehand.search.queries import read_queries
from samehand.verification.calibration import load_cohort
from samehand.verification.hits import Asked, Pool, judge_hits
from samehand.verification.samples import Sample
from samehand.verification.stored import stored_parts


def test_the_same_match_is_not_enough_among_more_pages(archive):
    (query,) = read_queries(None, generate_page(1, 7))
    sample = Sample(query.outlines, archive.model.describe(query.outlines))
    ids = [hit["id"] for hit in archive.search(query)[0]["hits"][:3]]
    few, endless = (judge_hits(archive.store, archive.model, [sample], ids, searched=n) for n in (36, 10**60))
    assert [hit["verdict"] for hit in few] == ["same"] * 3
    assert [hit["verdict"] for hit in endless] == ["inconclusive"] * 3
    assert [hit["log10_lr"] for hit in few] == [hit["log10_lr"] for hit in endless]


def test_a_second_try_needs_more_the_fewer_pages_the_hand_has(archive):
    (query,) = read_queries(None, generate_page(1, 7))
    asked = Asked([Sample(query.outlines, archive.model.describe(query.outlines))])
    pages = archive.store.pages([hit["id"] for hit in archive.search(query)[0]["hits"][:2]])
    one, other = stored_parts(archive.store, archive.model, list(pages.values())).values()
    pools = (Pool.of(asked, dict.fromkeys(range(count), one)) for count in (1, 3, 7))
    needed = [pool.judge(load_cohort(archive.store), other, 200).threshold for pool in pools]
    assert needed == pytest.approx([2.9, 2.6, 2.3], abs=0.01)
    thin = replace(load_cohort(archive.store), variety=1, pages=100_000, hands=1000)
    assert Pool.of(asked, {"one": one}).judge(thin, other, 100_000).threshold == pytest.approx(3.6, abs=0.01)


def test_a_comparison_keeps_the_caution_of_the_search_that_it_came_from(archive, scans):
    pair = generate_page(1, 7), scans / "generated-001-01.jpg"
    assert [archive.verify(*pair, searched=n)["verdict"] for n in (1, 10**60)] == ["same", "inconclusive"]


def test_a_verdict_does_not_depend_on_the_part_of_the_ranking_asked_for(archive):
    query = generate_page(4, 7, lines=2)
    whole = archive.search(query, all=True)[0]["hits"]
    for offset in range(5):
        assert archive.search(query, all=True, top=1, offset=offset)[0]["hits"] == [whole[offset]]


def test_search_shows_what_it_does_not_reject(archive):
    (record,) = archive.search(generate_page(4, 7))
    assert [hit["writer"] for hit in record["hits"] if hit["verdict"] == "same"] == ["Generated writer 4"] * 3
    assert record["rejected"] == 20 - len(record["hits"]) > 0
    assert not any(hit["verdict"] == "same" for hit in archive.search(generate_page(50, 1))[0]["hits"])
