"""Filters that mean the same in every store.

A page is turned into a set of terms here, and a filter into clauses over terms. A store only has to tell
whether a page has one of some exact strings, or one in a range, comparing their UTF-8 bytes.
"""

import math
import os
import re
import struct
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from samehand.catalogue.numbers import read_number
from samehand.errors import UsageError
from samehand.page import Page, decades_of
from samehand.writer_names import writer_key

# Characters. Lucene refuses a term over 32,766 bytes.
LONGEST_TERM = 2000
# Under Lucene's limit of 1,024 clauses, with room for the query's own.
MAX_CLAUSES = 200
LAST_CHARACTER = "\U0010ffff"
# Begins a value that is a place on a disk. No condition without it can tell one such place from another.
PATH_MARK = "\U0010fffe"
ABSOLUTE_PATH = re.compile(r"[/\\]|~[/\\]|[a-z]:[/\\]|file:", re.IGNORECASE)

# The fields that people filter by. Each may be absent from every page.
PAGE_FIELDS = frozenset(
    {"id", "source", "file", "page", "status", "volume", "label", "writer", "writer_from", "collection", "shelfmark"}
    | {"date", "date_from", "date_to", "decade", "group", "hands"}
)
# A catalogue column with one of these names is the field `catalogue NAME`.
RESERVED_FIELDS = PAGE_FIELDS | {
    "fingerprint",
    "catalogue_file",
    "writer_key",
    "candidate_writer",
    "matched",
    "aliased",
    "group alone",
    "file word",
}
# Compared as they are. Every other field ignores case, accents and spacing.
EXACT_FIELDS = frozenset({"id", "source", "fingerprint", "catalogue_file", "group", "writer_key", "candidate_writer"})
# Letters that Unicode does not take apart, as people type them without their keys.
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe", "\u0131": "i"})
# The scripts of South and South-East Asia, less their punctuation. A mark there is a vowel, and no accent.
ABUGIDAS = "\u0900-\u0963\u0966-\u0dff\u0e01-\u0e4e\u0e81-\u0edf\u0f40-\u0fbc\u1000-\u1049\u1780-\u17d3"
SPELLING_MARK = re.compile(f"[{ABUGIDAS}\u3099\u309a]")  # with the voicing marks of kana
# Chinese and Japanese have no spaces, so each character is a word.
WORD = re.compile(rf"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W\u3040-\u30ff\u3400-\u9fff]|[{ABUGIDAS}])+")


@dataclass(frozen=True)
class Clause:
    """Holds for a page with any of `terms`, or with a term from `span[0]` to `span[1]` inclusive."""

    terms: tuple[str, ...] = ()
    span: tuple[str, str] | None = None  # when set, `terms` is empty
    negated: bool = False

    def __invert__(self) -> "Clause":
        return replace(self, negated=not self.negated)


# Every clause must hold.
Filter = tuple[Clause, ...]
Where = Mapping[str, str] | Iterable[str]


def fold(text: str) -> str:
    """For finding text as people type it. It is too loose to tell writers apart: `writer_key` does that."""
    return _unaccented(unicodedata.normalize("NFKD", text).casefold())


def _unaccented(text: str) -> str:
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        kept = (each for each in letters if unicodedata.category(each)[0] != "M" or SPELLING_MARK.match(each))
        text = unicodedata.normalize("NFC", "".join(kept)).translate(PLAIN_LETTERS)
    return " ".join(text.split())


def storable(text: str) -> str:
    """A file name that is not valid Unicode, escaped so that a database takes it."""
    return text.encode(errors="backslashreplace").decode()


def term(field: str, value: str) -> str:
    if field not in EXACT_FIELDS:
        value = _unaccented(writer_key(value, None)) if field == "writer" else fold(value)  # Hand A is not Hand a
    return storable(f"{fold(field)}\t{PATH_MARK if ABSOLUTE_PATH.match(value) else ''}{value}"[:LONGEST_TERM])


def number_term(field: str, number: float) -> str:
    """Sorts as the number does."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", number + 0.0))
    return storable(f"{fold(field)}\n{bits ^ (2**64 - 1 if bits >> 63 else 2**63):016x}")


def page_terms(page: Page) -> set[str]:
    own = {
        "id": page.id,
        "source": page.source,
        "file": _last_part(page.source),
        "fingerprint": page.fingerprint,
        "status": page.status,
        "volume": page.volume,
        "label": page.label,
        "writer": page.named_writer,
        "writer_from": page.writer_from,
        "writer_key": page.writer_key,
        "catalogue_file": page.catalogue,
        "collection": page.collection,
        "shelfmark": page.shelfmark,
        "date_from": page.date_from,
        "date_to": page.date_to,
        "group": page.group,
        "candidate_writer": page.candidate_writer,
        "hands": len(page.hands) > 1 and "several",
        "matched": page.matched and "yes",
        "group alone": page.alone and "yes",
        "aliased": bool(page.aliases) and "yes",
    }
    terms = {term(field, value) for field, value in own.items() if value}
    terms.add(number_term("page", page.page))
    terms |= {term("decade", str(decade)) for decade in decades_of(page.years)}
    terms |= {term("file word", word) for word in file_words(page.source)}
    for name, value in page.fields.items():
        field = column_field(name)
        terms.add(term(field, value))
        if (number := read_number(value)) is not None:
            terms.add(number_term(field, number))
    values = [_last_part(value) if ABSOLUTE_PATH.match(value) else value for value in page.fields.values()]
    written = " ".join([page.text, page.label, page.named_writer or "", page.shelfmark or "", *values])
    return terms | {term("", word) for word in set(WORD.findall(fold(written)))}


def column_field(column: str) -> str:
    """The field under which a catalogue's column is found."""
    return f"catalogue {column}" if fold(column) in RESERVED_FIELDS else column


def file_words(path: str) -> list[str]:
    """`Scan_0412v.tif` has scan, 0412 and v."""
    return re.findall(r"\d+|[^\W\d_]+", fold(os.path.splitext(_last_part(path))[0]))


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def names_a_path(where: Filter) -> bool:
    """Whether the pages that pass can depend on the names of the folders that they lie in."""
    return any(PATH_MARK in text for clause in where for text in (*clause.terms, *(clause.span or ())))


def equal(field: str, *values: str) -> Clause:
    """The field has any of the values."""
    return Clause(terms=tuple(term(field, value) for value in values))


def starting(field: str, start: str) -> Clause:
    return Clause(span=(term(field, start), term(field, start) + LAST_CHARACTER))


def inside(folder: str) -> Clause:
    """Pages whose source is under a folder, ZIP file or address."""
    separator = "/" if "://" in folder else os.sep
    return starting("source", folder.rstrip(separator) + separator)


def present(field: str) -> Clause:
    return starting(field, "")


INDEXED = equal("status", "indexed")


def dated(low: str, high: str) -> list[Clause]:
    """Pages whose date may fall in the range."""
    first, last = days(low)[0] if low else "0", days(high)[1] if high else "9999-12-31"
    if first > last:
        raise UsageError(f"date={low}..{high}: the range ends before it starts.")
    return [
        Clause(span=(term("date_to", first), term("date_to", LAST_CHARACTER))),
        Clause(span=(term("date_from", ""), term("date_from", last))),
    ]


def days(text: str) -> tuple[str, str]:
    from samehand.catalogue.dates import read_date

    try:
        span = read_date(text)
    except ValueError as error:
        raise UsageError(f"date={text}: {error}") from error
    return span.first.isoformat(), span.last.isoformat()


def between(field: str, low: str, high: str) -> Clause:
    """As numbers if the bounds are numbers, or else in alphabetical order. An empty bound is open."""
    least, most = read_number(low) if low else -math.inf, read_number(high) if high else math.inf
    if least is not None and most is not None and (low or high):
        span = number_term(field, least), number_term(field, most)
    else:
        span = term(field, fold(low)), term(field, fold(high)) + LAST_CHARACTER
    if span[0] > span[1]:
        raise UsageError(f"{field}={low}..{high}: the range ends before it starts.")
    return Clause(span=span)


def conditions(where: Where) -> list[tuple[str, str]]:
    """(field, value) from a mapping, or from `FIELD=VALUE` strings."""
    if isinstance(where, Mapping):
        return [(fold(field), str(value).strip()) for field, value in where.items()]
    pairs = []
    for text in [where] if isinstance(where, str) else where:
        field, sign, value = text.partition("=")
        if not (sign and field.strip()):
            raise UsageError(f"{text!r} is not a condition. Write FIELD=VALUE or FIELD=LOW..HIGH.")
        pairs.append((fold(field), value.strip()))
    return pairs


def parse_filter(where: Where = (), text: str | None = None) -> Filter:
    """What people type. Several values for one field are alternatives; all else must hold together."""
    clauses: list[Clause] = []
    alternatives: dict[str, list[str]] = {}
    for field, value in conditions(where):
        low, ranged, high = (part.strip() for part in value.partition(".."))
        if not value:
            clauses.append(~present("date_from" if field == "date" else field))
        elif field == "date":
            clauses += dated(low, high if ranged else low)
        elif ranged and field not in EXACT_FIELDS and "..." not in value:
            clauses.append(between(field, low, high))
        else:
            alternatives.setdefault(field, []).append(term(field, value))
            if field == "writer" and value.islower():  # typed with no care for case, "hand a" finds Hand A too
                alternatives[field].append(term(field, value.upper()))
            if (number := read_number(value)) is not None:
                alternatives[field].append(number_term(field, number))
    clauses += [Clause(terms=tuple(dict.fromkeys(terms))) for terms in alternatives.values()]
    words = re.findall(rf"({WORD.pattern})(\*?)", fold(text or ""))
    if text and text.strip() and not words:
        raise UsageError(f"{text!r} holds no word to search for.")
    clauses += [starting("", word) if star else equal("", word) for word, star in dict.fromkeys(words)]
    if len(clauses) > MAX_CLAUSES:
        raise UsageError(f"A search takes at most {MAX_CLAUSES} conditions and words; this one has {len(clauses)}.")
    return tuple(clauses)
