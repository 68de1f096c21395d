import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand import UsageError
from samehand.page import Page
from samehand.store.filters import MAX_CLAUSES, number_term, page_terms, parse_filter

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
