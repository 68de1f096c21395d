"""When two names are one writer."""

import re
import unicodedata
from functools import lru_cache

# The word for a hand, and for its place among a volume's hands, in the languages whose dates are read.
_HAND = (
    "hand|scribe|writer|copyist|corrector|annotator|main|copiste|scripteur|schreiber(?:in)?|kopiist|mano|mão|copista"
    "|escribano|manus"
)
_PLACE = (
    r"\d+(?:st|nd|rd|th|re|e|\.)|main|first|second|third|fourth|fifth|later|other|another|première|seconde|deuxième"
    "|principale|erste|zweite|dritte|eerste|tweede|prima|seconda|primera|segunda"
)
_LETTER = r"[a-z\u03b1-\u03c9]"
_SIGLUM = rf"(?:[ivx]+|{_LETTER}{{1,2}}\d*|\d+(?:\.\d+)?{_LETTER}?)['*]?"
_LABEL = re.compile(
    rf"(?:the )?(?:(?:{_PLACE}) (?:{_HAND})|(?:{_HAND}) (?:{_PLACE})|haupthand)"
    rf"|(?:(?:{_PLACE}) )?(?:{_HAND}) (?:n[or]\.? ?|#)?(?P<siglum>{_SIGLUM})\??(?: \(.*\))?"
    rf"|(?P<letter>{_LETTER})",
    re.IGNORECASE,
)


@lru_cache(maxsize=1 << 14)
def writer_key(name: str, shelfmark: str | None) -> str:
    """Equal for two names of one writer.

    Case, spacing and Unicode's forms do not count; accents and vowel signs do. A label such as "Hand A", "Scribe 2" or
    "main hand" tells apart the hands of one manuscript only, and "Hand a" is another hand there.
    """
    name = _plain(name)
    label = _LABEL.fullmatch(name)
    if not label:
        return name.casefold()
    start, end = label.span(label.lastgroup) if label.lastgroup else (0, 0)
    key = name[:start].casefold() + name[start:end] + name[end:].casefold()
    return f"{key} @ {_plain(shelfmark).casefold()}" if shelfmark else key


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("\u2019", "'").split())
