import math
from dataclasses import replace

from samehand import Archive
from samehand.generated import generate_page, write_pages
from samehand.search.queries import read_queries
from samehand.verification.calibration import load_calibration
from samehand.verification.hits import _beside, judge_hits
from samehand.verification.samples import Sample
from samehand.verification.scales import Tail
from samehand.verification.verdicts import Finding
from samehand.verification.weighing import Calibration, Weighed


def test_labels_are_used_when_they_come(scans, tmp_path):
    with Archive(tmp_path / "archive") as archive:
        archive.ingest(scans)
        without = load_calibration(archive.store)
        archive.ingest(scans, metadata=scans / "labels.csv")
        labelled = load_calibration(archive.store)
    assert (without.hands, without.labelled_pairs, without.slope) == (12, 0, 1)
    assert (labelled.hands, labelled.labelled_pairs) == (12, 36)
    assert labelled.slope > 1  # generated hands are easier to tell apart than the reference's


def test_a_few_more_pages_do_not_change_an_answer(archive, scans, tmp_path):
    pair = scans / "generated-001-01.jpg", scans / "generated-001-02.jpg"
    before = archive.verify(*pair)
    archive.ingest(write_pages(tmp_path / "more", writers=1, pages_each=5)[3:])
    assert archive.verify(*pair) == before


def test_the_same_match_is_not_enough_among_more_pages(archive):
    (query,) = read_queries(None, generate_page(1, 7))
    sample = Sample(query.outlines, archive.model.describe(query.outlines))
    ids = [hit["id"] for hit in archive.search(query)[0]["hits"][:3]]
    few, endless = (judge_hits(archive.store, archive.model, [sample], ids, searched=n) for n in (36, 10**60))
    assert [hit["verdict"] for hit in few] == ["same"] * 3
    assert [hit["verdict"] for hit in endless] == ["inconclusive"] * 3
    assert [hit["log10_lr"] for hit in few] == [hit["log10_lr"] for hit in endless]


def test_the_archives_own_tail_sets_the_score_that_a_search_needs(archive):
    calibration = replace(load_calibration(archive.store), tail=Tail(3, 0.5, 0.001), variety=1)
    assert calibration.needed(1, 10**6) > calibration.needed(1, 10**3) + 3 > 8
    # That tail says nothing of a sample in a strange script.
    assert calibration.needed(0, 10**3) == replace(calibration, tail=None).needed(0, 10**3)


def test_a_strange_pair_has_only_the_archives_strange_hands_for_rivals(archive):
    own = load_calibration(archive.store)
    assert 0 < own.strange_hands < own.hands
    large = replace(own, variety=1, strange_hands=10**4)
    unbounded = replace(large, strange_hands=math.inf)
    assert large.needed(0, 10**6) == unbounded.needed(0, 10**4) < unbounded.needed(0, 10**6)
    assert large.needed(1, 10**6) == unbounded.needed(1, 10**6)


def test_a_hit_far_below_the_best_needs_more(archive):
    calibration = load_calibration(archive.store)
    needed = calibration.needed(1, 36)

    def verdict(score, best):
        finding = Finding("same", 2, weighed=Weighed(needed + score, 1, 5, None))
        return _beside([needed + best], finding, calibration, 36).verdict

    assert [verdict(0.1, 0.5), verdict(0.1, 4), verdict(2.1, 9)] == ["same", "inconclusive", "same"]


def test_a_hit_far_clear_of_the_other_hits_is_confirmed_among_a_million(archive):
    calibration = replace(load_calibration(archive.store), variety=1, strange_hands=10**5)

    def verdict(score, others):
        finding = Finding("same", 2, weighed=Weighed(score, 0, None, None))
        return _beside([score, *others], finding, calibration, 10**6).verdict

    assert verdict(3.5, [0] * 19) == "same"
    assert verdict(3.5, [1] * 19) == "inconclusive"  # many look alike
    assert verdict(3.5, [0] * 5) == "inconclusive"  # too few to show the crowd
    assert verdict(2.5, [-3] * 19) == "inconclusive"  # the odds against any one hand still count
    assert verdict(7, [7] * 19) == "same"  # the writer's own pages fill the hits


def test_a_verdict_does_not_depend_on_the_part_of_the_ranking_asked_for(archive, monkeypatch):
    monkeypatch.setattr(Calibration, "needed", lambda *_, crowd=math.inf, **__: crowd + 3)
    query = generate_page(4, 7)
    whole = archive.search(query, all=True)[0]["hits"]
    assert [hit["verdict"] for hit in whole[:3]] == ["same"] * 3
    for offset in range(3):
        assert archive.search(query, all=True, top=1, offset=offset)[0]["hits"] == [whole[offset]]


def test_search_shows_what_it_does_not_reject(archive):
    (record,) = archive.search(generate_page(4, 7))
    assert [hit["writer"] for hit in record["hits"] if hit["verdict"] == "same"] == ["Generated writer 4"] * 3
    assert record["rejected"] >= 12
    assert not any(hit["verdict"] == "same" for hit in archive.search(generate_page(50, 1))[0]["hits"])
