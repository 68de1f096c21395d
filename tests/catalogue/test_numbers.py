import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samehand.catalogue.numbers import read_number

NUMBERS = {
    1200: [
        "1200",
        " +1200 ",
        "1 200",
        "1\u202f200",
        "1,200",
        "1'200",
        "1.200,00 €",
        "$1,200.00",
        "1.2E+03",
        "1,2E+03",
        "\u0661\u0662\u0660\u0660",
    ],
    1.2: ["1.2", "1,2", "1.200"],
    0.125: ["0,125"],
    120000: ["1,20,000"],
    -3: ["-3", "\u22123"],
    None: ["", "12 00", "1,2,3", "12r", "1e3", "nan", "12.03.1823", "1 200,000,5"],
}


@pytest.mark.parametrize("number", NUMBERS)
def test_spellings(number):
    assert {text: read_number(text) for text in NUMBERS[number]} == dict.fromkeys(NUMBERS[number], number)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_reads_back(cents, marks):
    assert read_number(f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))) == cents / 100
