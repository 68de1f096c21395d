"""Numbers as people and spreadsheets write them, in any country."""

import re

CURRENCIES = "$£€¥₹"  # a spreadsheet saves a price as it shows it
# Tried in order, so 1.200 has decimals and 1,200 has thousands. Groups of two are Indian: 1,20,000.
_SPELLINGS = [
    re.compile(rf"\s*(?P<sign>[-+\u2212]?)(?P<whole>{whole})(?:{point}(?P<decimals>\d+))?(?P<power>E[-+]\d\d)?\s*")
    for whole, point in (
        (r"\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}", r"\."),
        (r"\d+|[1-9]\d{0,2}(?:\.\d{3})+", ","),
        (r"[1-9]\d{0,2}(?:[\s'\u2019]\d{3})+", "[.,]"),
    )
]


def read_number(text: str) -> float | None:
    """1200, 1 200, 1,200, 1'200 and 1.200,00 are one number. None if the text is not a number."""
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text.strip(CURRENCIES)):
            number = float(re.sub(r"\D", "", found["whole"]) + f".{found['decimals'] or 0}{found['power'] or ''}")
            return number if found["sign"] in "+" else -number
    return None


def is_ambiguous(text: str) -> bool:
    """Whether its one point or comma marks decimals in some countries and thousands in others."""
    return bool(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text))
