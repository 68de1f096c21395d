from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand import UsageError
from samehand.page import Page
from samehand.store.filters import MAX_CLAUSES, RESERVED_FIELDS, names_a_path, number_term, page_terms, parse_filter

seeded = settings(derandomize=True, max_examples=200, deadline=None)


def passes(page, where=(), text=None):
    def holds(clause):
        low, high = (bound.encode() for bound in clause.span or ("b", "a"))
        return any(term in clause.terms or low <= term.encode() <= high for term in page_terms(page)) != clause.negated

    return all(map(holds, parse_filter(where, text)))


def page(**fields):
    return Page(id="1", source="/a.jpg", page=1, **fields)


@seeded
@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_number_terms_sort_as_numbers(a, b):
    assert (number_term("n", a) < number_term("n", b)) == (a < b)


@seeded
@given(st.text(min_size=1).filter(str.strip))
def test_page_is_found_by_the_very_value_it_holds(value):
    assert passes(page(fields={"note": value}), {"Note": value})


@seeded
@given(st.lists(st.integers(900, 2000), min_size=4, max_size=4))
def test_date_range_finds_the_dates_that_overlap_it(years):
    (first, last), (low, high) = sorted(years[:2]), sorted(years[2:])
    dated = page(date_from=f"{first:04}-01-01", date_to=f"{last:04}-12-31")
    assert passes(dated, [f"date={low}..{high}"]) == (first <= high and low <= last)


def test_undated_page_is_in_no_range():
    assert not passes(page(), ["date=..1800"])
    assert passes(page(), ["date="])


def test_title_with_an_ellipsis_is_not_a_range():
    assert passes(page(fields={"title": "To my wife... and sons"}), ["title=To my wife... and sons"])


@pytest.mark.parametrize(
    ("where", "text", "message"),
    [
        (["writer"], None, "FIELD=VALUE"),
        (["=x"], None, "FIELD=VALUE"),
        (["date=1900..1800"], None, "ends before"),
        (["folios=10..9"], None, "ends before"),
        (["date=soon"], None, "soon"),
        ([], "?!", "no word"),
        ([], " ".join(f"w{at}" for at in range(MAX_CLAUSES + 1)), "at most"),
    ],
)
def test_wrong_filter_is_explained(where, text, message):
    with pytest.raises(UsageError, match=message):
        parse_filter(where, text)


@pytest.mark.parametrize(("written", "typed"), [("SØREN", "soren"), ("Łódź", "lodz"), ("Cæsar", "Caesar")])
def test_letters_with_strokes_are_found_without_them(written, typed):
    assert parse_filter({"writer": written}) == parse_filter({"writer": typed})


@pytest.mark.parametrize(("one", "other"), [("राम", "रीमा"), ("ごとう", "ことう"), ("Hand A", "Hand a")])
def test_two_writers_do_not_pass_for_each_other(one, other):
    assert passes(page(writer=one), {"writer": one}) and passes(page(writer=one), text=one)
    assert not passes(page(writer=one), {"writer": other})
    assert one == "Hand A" or not passes(page(writer=one), text=other)


@pytest.mark.parametrize("column", sorted(RESERVED_FIELDS))
def test_catalogue_column_cannot_shadow_a_field(column):
    added = page_terms(page(fields={column.upper(): "30 June 1450"})) - page_terms(page())
    assert {term.partition("\t")[0] for term in added} == {"", f"catalogue {column}"}
    assert passes(page(fields={column: "unknown"}), {f"catalogue {column}": "Unknown"})


def test_every_field_of_a_page_is_reserved():
    texts = dict.fromkeys(["fingerprint", "volume", "label", "catalogue", "writer", "collection", "shelfmark"], "x")
    full = page(**texts, date_from="1800", date_to="1801", group="g", matched=True, hands=[[], []])
    assert {term.split()[0] for term in page_terms(full) if term[0] != "\t"} <= RESERVED_FIELDS


bound = st.text("/\uff0f\U0010fffe\U0010ffff ams.", max_size=4)


@seeded
@given(st.sampled_from(["source", "volume", "VÓLUME", "catalogue_file", "folder", "file"]), bound, bound, st.booleans())
def test_condition_that_names_no_path_cannot_tell_folders_apart(field, low, high, ranged):
    one, other = (
        Page(
            id="1", source=f"/{at}/1.jpg", page=1, volume=f"/{at}", catalogue=f"/{at}/c", fields={"folder": f"/{at}/f"}
        )
        for at in ("a", "s")
    )
    where = [f"{field}={low}..{high}" if ranged else f"{field}={low}"]
    with suppress(UsageError):
        assert names_a_path(parse_filter(where)) or passes(one, where) == passes(other, where)
    assert not passes(one, text="a") and passes(one, ["volume=/a"]) and passes(one, ["volume=/a../b"])


@pytest.mark.parametrize(
    ("fields", "name", "origin", "attested"),
    [
        ({}, None, None, None),
        ({"group_name": "Ann"}, "Ann", "inferred", None),
        ({"group_name": "Ann", "writer": "Bob"}, "Bob", "catalogue", "Bob"),
        ({"writer": "Bob", "decided_writer": "Cyd", "decided_key": "cyd"}, "Cyd", "person", "Cyd"),
        ({"writer": "BOB", "rejected_writers": ["bob"]}, None, None, None),
    ],
)
def test_a_person_outranks_the_catalogue_and_an_inferred_name_is_not_attested(fields, name, origin, attested):
    leaf = page(**fields)
    assert (leaf.named_writer, leaf.writer_from, leaf.attested_writer) == (name, origin, attested)
    assert leaf.writer_key == (attested and attested.lower())
    assert passes(leaf, {"writer": name or "", "writer_from": origin or "", "writer_key": leaf.writer_key or ""})
