from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.catalogue.dates import DateColumn, is_undated, read_date


def parse_date(text):
    return DateColumn().read(text)[0]


YEARS = {
    (1823, 1823): ["1823", " 1823. ", "[1823?]", "1823 AD", "1823.0", "1,823", "Summer 1823", "1823-00-00", "１８２３"],  # noqa: RUF001
    (1450, 1450): [
        "v. 1450",
        "Decree 1450",
        "Marriage 1450",
        "Deed of sale, 1450",
        "Mary 1450",
        "1450 (copy)",
        "Jane 1450",
    ],
    (850, 850): ["850", "0850"],
    (1440, 1460): ["c. 1450", "ca 1450", "c1450", "circa 1450", "1450ca", "1450 c.", "um 1450", "1450~", "[ca. 1450]"],
    (1790, 1795): [
        *("1790-1795", "1790 – 1795", "1790-95", "1790/1795", "1790 to 1795", "between 1790 and 1795", "1790x1795"),
        *("c. 1790-1795", "1790, 1792, 1795", "1790..1795", "1790-01-01/1795-12-31", "1790-1795-", "1790?-1795?"),
    ],
    (1701, 1702): ["1701/2", "1701/02", "1701 or 1702"],
    (1799, 1800): ["1799/00"],
    (1820, 1829): ["1820s", "1820's", "182-", "182X", "[182-?]", "182?"],
    (1400, 1499): ["15th century", "15th c.", "s. xv", "XVe siècle", "15. Jh.", "14--", "14uu", "1400s", "siglo XV"],
    (1400, 1433): ["early 15th century", "s. xv in.", "début du XVe siècle"],
    (1450, 1499): ["second half of the 15th century", "15th century, 2nd half", "2. Hälfte 15. Jh."],
    (1300, 1499): ["14th-15th century", "s. xiv/xv", "late 14th or early 15th century"],
    (1400, 1450): ["before 1450", "not after 1450", "no later than 1450", "pre-1450", "copied before 1450"],
    (1450, 1500): ["after 1450", "not before 1450", "since 1450", "Letter, later than 1450"],
}
TWELFTH_OF_MARCH = [
    *(
        "12 March 1823",
        "March 12, 1823",
        "12th of March 1823",
        "Wednesday, 12 March 1823",
        "12-Mar-1823",
        "1823 Mar. 12",
    ),
    *("12 mars 1823", "12. März 1823", "12 de marzo de 1823", "12.III.1823", "12.03.1823", "1823-03-12", "1823/3/12"),
    *("18230312", "1823-03-12T00:00:00Z", "1823-03-12 00:00:00", "12 March 1822/3", "12 Martij 1823"),
    *("Decree of 12 March 1823", "March 12, 1823 (draft)", "12 mrt 1823"),
]


@pytest.mark.parametrize("years", YEARS)
def test_spans_of_years(years):
    span = date(years[0], 1, 1), date(years[1], 12, 31)
    assert {text: parse_date(text) for text in YEARS[years]} == dict.fromkeys(YEARS[years], span)


def test_one_day():
    day = date(1823, 3, 12)
    assert {text: parse_date(text) for text in TWELFTH_OF_MARCH} == dict.fromkeys(TWELFTH_OF_MARCH, (day, day))


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("1823-03", "1823-03-01", "1823-03-31"),
        ("February 1824", "1824-02-01", "1824-02-29"),
        ("12-15 March 1823", "1823-03-12", "1823-03-15"),
        ("March-May 1823", "1823-03-01", "1823-05-31"),
        ("12 March 1823 - 2 April 1824", "1823-03-12", "1824-04-02"),
        ("12.V.1823", "1823-05-12", "1823-05-12"),
        ("Decr. 1790", "1790-12-01", "1790-12-31"),
        ("March 1823, fair copy", "1823-03-01", "1823-03-31"),
        ("25/03/1823", "1823-03-25", "1823-03-25"),
        ("3/25/1823", "1823-03-25", "1823-03-25"),
        ("29 February 1700", "1700-02-28", "1700-02-28"),
    ],
)
def test_spans_of_days(text, first, last):
    assert parse_date(text) == (date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "6",
        "45000",
        "1795-1790",
        "31 April 1823",
        "12/03/23",
        "soon",
        "1823-13-01",
        "MS 1407",
        "450 BC",
        "Decree 12, 1790",
        "1450 onwards",
    ],
)
def test_what_is_no_date_is_not_guessed_at(text):
    assert parse_date(text) is None


def test_day_and_month_are_not_guessed_at():
    with pytest.raises(ValueError, match="day first or month first"):
        read_date("01/02/1823")
    assert DateColumn(["25/02/1823"]).read("01/02/1823")[0].first.month == 2
    assert DateColumn(["02/25/1823"]).read("01/02/1823")[0].first.month == 1
    assert DateColumn(["25/02/1823", "02/25/1823"]).read("01/02/1823")[0] is None


@pytest.mark.parametrize(
    ("text", "others", "is_workbook", "year", "doubt"),
    [
        ("492", ["1823-03-12", "1899-12-25"], False, None, "1901-05-06"),
        ("4468", [], False, None, "1912-03-25"),
        ("1450", ["1823-03-12", "1899-12-25"], False, 1450, "1903-12-20"),
        ("1823", ["1823-03-12", "1899-12-25"], False, 1823, ""),
        ("950", ["1823-03-12", "1899-12-25", "0950"], False, 950, ""),
        ("950", ["1823-03-12", "1010"], False, 950, ""),
        ("1904-12-27", ["25/03/1820", "1912-03-25"], True, None, "the year 1823"),
        ("1904-12-27", ["1790", "1912-03-25"], True, 1904, "the year 1823"),
        ("1904-12-27", ["1904-11-24"], True, 1904, "the year 1823"),
        ("1904-12-27", ["1901-03-12", "1912-03-25"], True, 1904, ""),
        ("AD 1904-12-27", ["1823"], True, 1904, ""),
        ("1904-12-27", ["1823"], False, 1904, ""),
    ],
)
def test_serial_number_and_year_in_a_date_cell_are_doubted(text, others, is_workbook, year, doubt):
    days, message = DateColumn([text, *others], is_workbook=is_workbook).read(text)
    assert (days and days.first.year, bool(message)) == (year, bool(doubt))
    assert doubt in message


def test_undated_is_told_from_unreadable():
    assert all(map(is_undated, ["n.d.", "[s.d.]", "Undated", "?", "-"]))
    assert not is_undated("Michaelmas")


@settings(derandomize=True, max_examples=100)
@given(st.dates(date(1000, 1, 1), date(2099, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d.%m.%Y"]))
def test_any_day_reads_back(day, spelling):
    assert parse_date(day.strftime(spelling)) == (day, day)


PIECES = [*"01-/. ,;?c\u0663\u00b2", "18", "1823", "9999", "492", "may", "xv", "century", "after", "not ", "decree "]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.characters()).map("".join), max_size=3), st.booleans())
def test_any_text_gives_an_ordered_span_or_a_cause(texts, is_workbook):
    column = DateColumn(texts, is_workbook=is_workbook)
    for text in texts:
        days, doubt = column.read(text)
        assert days.first <= days.last if days else doubt or is_undated(text)


@pytest.mark.parametrize("piece", ["1-", "after ", "1823, ", "word ", "1823 word ", "(", "\ufdfa"])
def test_endless_text_is_refused(piece):
    with pytest.raises(ValueError, match="is not a date"):
        read_date(piece * 100_000)
