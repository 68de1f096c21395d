import numpy as np
import pytest

from samehand.generated import generate_page
from samehand.reports.evidence import explained
from samehand.reports.plot import score_plot
from samehand.reports.shapes import ink_compared
from samehand.search.comparing import compare
from samehand.search.known_samples import compare_known


@pytest.fixture(scope="module")
def page():
    return generate_page(7, 1)


@pytest.mark.parametrize("method", ["best", "paper"])
def test_different_hand_leads_with_what_sets_it_apart_and_lies_among_the_pairs_by_two_writers(page, method):
    one, two = (compare(None, page, generate_page(writer, 2), method=method) for writer in (7, 4))
    assert [explained(each)["shape_kinds"][0]["kind"] for each in (one, two)] == ["shared", "apart"]
    for comparison, usual, unusual in ((one, "same", "different"), (two, "different", "same")):
        plot = score_plot(comparison)
        means = {kind: np.average(plot.axis, weights=getattr(plot, kind)) for kind in (usual, unusual)}
        assert abs(plot.score - means[usual]) < abs(plot.score - means[unusual])


def test_shapes_are_counted_on_the_whole_of_a_dense_page_and_not_on_the_part_that_was_weighed():
    half = generate_page(1, 1, lines=12)
    comparison = compare(None, np.vstack([half] * 3), generate_page(2, 2))
    record = explained(comparison)
    assert comparison.record["graphemes"][0] <= 450
    assert record["apart"]
    for shape in record["shared"] + record["apart"]:
        thirds = np.bincount([y // len(half) for _, y, *_ in shape["a"]["boxes"]], minlength=3)
        assert thirds.sum() == shape["a"]["count"]
        assert np.ptp(thirds) <= 1 + thirds.max() // 5
        for side in shape.values():
            assert (side["picture"] is None) == (side["nearest"] is not None) == (side["count"] == 0)


def test_shapes_come_only_from_the_known_samples_that_were_used_and_from_within_their_crops(page):
    known = [generate_page(4, 1), *((generate_page(7, sheet), (0, 300, 1500, 480)) for sheet in (2, 3))]
    record = explained(comparison := compare_known(None, page, known))
    assert [sample["used"] for sample in record["samples"]] == [True, False, True, True]
    halves = [shape["b"] for shape in record["shared"] + record["apart"]]
    assert {half["sample"] for half in halves} == {2, 3}
    assert all(y + height > 280 for half in halves for _, y, _, height in half["boxes"])
    assert any(half["count"] > len(half["boxes"]) for half in halves)
    assert score_plot(comparison).singles == [each.finding.score for each in comparison.known]


def test_hit_that_a_person_has_set_apart_is_no_surer_in_its_comparison_than_in_the_search(archive, scans):
    query, other = (scans / f"generated-007-0{sheet}.jpg" for sheet in (1, 2))
    archive.store.update({archive.page(each)["id"]: {"group": "g1"} for each in (query, other)})
    archive.take_out(other)
    (found,) = archive.search(query, top=3)
    (hit,) = (hit for hit in found["hits"] if hit["source"] == str(other))
    record = archive.compare(query, other, searched=found["searched"])
    assert (record["verdict"], record["reason"]) == (hit["verdict"], hit["reason"])
    assert "a person has decided" in record["findings"][0]
    assert archive.verify(query, other)["verdict"] == "same" != record["verdict"]


def test_only_the_hand_that_was_compared_counts_on_a_page_with_two():
    upper, lower = generate_page(4, 3), generate_page(7, 3)
    comparison = compare(None, np.vstack([upper, lower]), generate_page(7, 2))
    record = explained(comparison)
    assert "in one of its 2 hands" in record["samples"][0]["writing"]
    assert ink_compared(comparison)[0].extent()[1] > len(upper)
    assert min(y for shape in record["shared"] for _, y, *_ in shape["a"]["boxes"]) > len(upper)
