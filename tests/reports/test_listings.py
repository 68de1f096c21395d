"""Lists need no handwriting, so the pages are made up."""

from dataclasses import replace

import pytest

from samehand import Archive
from tests.store.test_stores import made_up


def dated(first, last):
    return {"date_from": f"{first}-01-01", "date_to": f"{last}-12-31"}


@pytest.fixture
def held(location):
    """One volume: A's leaves 2 and 3, a blank, a lone leaf, A's 21, and B's 199 and 200."""
    smith = {"writer": "Anne Smith", "catalogue": "/lists/hands.csv"}
    fields = {
        2: {"group": "A", "collection": "Deeds"} | smith | dated(1440, 1460),
        3: {"group": "A", "collection": "Deeds"} | dated(1452, 1452),
        10: {},
        11: dated(1500, 1500),
        21: {"group": "A", "collection": "Wills"},
        199: {"group": "B"},
        200: {"group": "B"},
    }
    pages = [
        made_up(n, source=f"/scans/leaf_{n}r.jpg", origin={"volume": "/scans"}, **own) for n, own in fields.items()
    ]
    pages[2] = replace(pages[2], page=replace(pages[2].page, status="skipped"), outlines=None, description=None)
    with Archive(location) as archive:
        archive.open(create=True).put(archive.model_id, pages)
        archive.first = pages[0].page.id
        yield archive


def test_decade_is_any_that_a_date_allows_and_find_takes_parts_of_names(held):
    def found(**asked):
        return [int(page["source"][12:-5]) for page in held.pages(**asked)["pages"]]

    counts = held.pages(counts=True)["counts"]["decade"]
    assert counts == {"1450": 2, "1440": 1, "1460": 1, "1500": 1}
    for decade, pages in counts.items():
        by_date = found(where=f"date={decade}..{int(decade) + 9}")
        assert found(where=f"decade={decade}") == by_date and len(by_date) == pages

    for typed in ("smi", "mith", "ANNE SMITH", "leaf_2r.jpg", "leaf_2r", held.first):
        assert found(find=typed) == [2], typed
    assert (found(find="199"), found(find="nobody")) == ([199], [])
    assert [[group["id"] for group in held.writers(text=text)["groups"]] for text in ("mith", "B")] == [["A"], ["B"]]
    assert held.writers(limit=1)["total"] == 2


def test_volume_has_every_leaf_in_order_and_a_writer_has_dates_and_sources(held, samehand):
    runs = [
        (run["first"][5:-5], run["pages"], run["group"] or run["status"]) for run in held.volume(held.first)["runs"]
    ]
    assert runs == [("2", 2, "A"), ("10", 1, "skipped"), ("11", 1, "indexed"), ("21", 1, "A"), ("199", 2, "B")]
    printed = samehand("group", "--show", "--archive", held.location).out.partition("Where the hand changes")[2]
    assert printed.index("(no handwriting)") < printed.index("leaf_21r") < printed.index("leaf_199r")
    assert [page["source"][12:-5] for page in held.groups(volume="/scans")] == ["2", "3", "11", "21", "199", "200"]
    assert "leaf_11r" in samehand("group", "--ungrouped", "--archive", held.location).out

    writer = held.writer("A")
    assert (writer["years"], writer["pages_by_collection"]) == ([1440, 1460], {"Deeds": 2, "Wills": 1})
    assert writer["timeline"] == [{"years": [1440, 1460], "pages": 1}, {"years": [1452, 1452], "pages": 1}]
    assert writer["names"] == [{"name": "Anne Smith", "writer_from": "catalogue", "pages": 1, "catalogue": "hands.csv"}]
    named = held.name("A", "The clerk", note="signed on f. 3")
    name, overruled = samehand("group", "--writer", "A", "--archive", held.location, "--json").records[0]["names"]
    assert (name["writer_from"], name["pages"], name["decision"]) == ("person", 3, named["id"])
    assert (overruled["name"], overruled["pages"]) == ("Anne Smith", 0)
    assert "signed on f. 3" in samehand("group", "--writer", "A", "--archive", held.location).out
