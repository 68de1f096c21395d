"""Read a table as people save it: CSV with any usual separator and encoding, or xlsx; title and empty rows too."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice

from samehand.sources.refusal import Refusal, reading

MAX_TABLE_BYTES = 512 << 20  # as saved, or unpacked: millions of rows
HEADER_WITHIN = 30  # filled rows from the top
SEPARATORS = ",;\t|"
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
# What spreadsheets save. Offered every encoding that it knows, chardet reads a few Western names as Mac Turkish.
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "koi8-r"),
    *("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp125{number}" for number in range(9))),
]
# In a short table, Núñez and Núńez are otherwise a tie.
LIKELIER: dict[str | None, float] = {"Windows-1252": 1.05, "Windows-1250": 0.91}
SAVE_AS = "Save the catalogue or list as CSV or xlsx."

Records = list[tuple[int, list[str]]]  # filled rows, with the line that each starts on


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # as an editor or spreadsheet numbers it
    cells: dict[str, str]  # by column; an empty cell is ""


@dataclass(frozen=True)
class Table:
    columns: list[str]  # the headers, as `column_key` spells them
    rows: list[Row]


def column_key(header: str) -> str:
    """One spelling for a header, whatever its case and spacing."""
    return " ".join(unicodedata.normalize("NFC", header).split()).lower()


def read_table(
    path: str | os.PathLike[str], *, expect: Sequence[str] = (), known: Callable[[str], bool] | None = None
) -> Table:
    """Raises `InputError`, also if a column in `expect` is missing.

    The header is the row near the top with the most names that are expected or `known`, or else the first full one.
    """
    expected = [column_key(name) for name in expect]

    def recognised(cells: list[str]) -> int:
        return sum(key in expected or bool(known and known(key)) for key in set(map(column_key, cells)))

    with reading(os.fspath(path)):
        with open(os.path.expanduser(path), "rb") as file:
            _check_size(os.fstat(file.fileno()).st_size)
            data = file.read()
        records = _sheet(data, recognised) if data.startswith(b"PK\x03\x04") else _separated(data, recognised)
        if not records:
            raise Refusal("the table is empty.")
        start = _header(records, recognised)
        table = _table(records[start][1], records[start + 1 :])
        if missing := [name for name in expected if name not in table.columns]:
            raise Refusal(f"there is no column named {' or '.join(missing)}. It has: {', '.join(table.columns)}.")
    return table


def _check_size(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise Refusal(f"the table is past the limit of {MAX_TABLE_BYTES >> 20} MB. Split it.")


def _header(records: Records, recognised: Callable[[list[str]], int]) -> int:
    top = [cells for _, cells in records[:HEADER_WITHIN]]
    filled = [sum(map(bool, cells)) for cells in top]
    full = [index for index, count in enumerate(filled) if 2 * count > max(filled)]
    best = max(range(len(top)), key=lambda index: (recognised(top[index]), index in full, -index))
    # One familiar word in a later row is more likely a value ("letter", "page") than a header.
    return best if recognised(top[best]) > 1 or best <= full[0] or not _all_words(top[full[0]], top[best]) else full[0]


def _all_words(first: list[str], later: list[str]) -> bool:
    """Whether `first` is the better header: as wide as `later`, which holds a number or a file name."""
    return sum(map(bool, first)) >= sum(map(bool, later)) and any(re.search(r"^\d|\.\w{3}$", cell) for cell in later)


def _table(headers: list[str], records: Records) -> Table:
    columns: dict[int, str] = {}
    counts: Counter[str] = Counter()
    for index, header in enumerate(headers):
        if not header and not any(index < len(cells) and cells[index] for _, cells in records):
            continue
        key = column_key(header) or f"column {index + 1}"
        counts[key] += 1
        columns[index] = key if counts[key] == 1 else f"{key} {counts[key]}"
    rows = []
    for line, cells in records:
        if any(cells[len(headers) :]):
            raise Refusal(
                f"line {line} has {len(cells)} cells, but there are {len(headers)} headers. "
                "Give every column a header, and put quotes round a cell that holds the separator."
            )
        if cells != headers:  # tables that were joined repeat it
            rows.append(Row(line, {key: cells[index] if index < len(cells) else "" for index, key in columns.items()}))
    return Table(list(columns.values()), rows)


def _clean(cell: str) -> str:
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    visible = INVISIBLE.sub("", cell.replace("\r\n", "\n").replace("\xa0", " "))
    return unicodedata.normalize("NFC", visible).strip()


def _separated(data: bytes, recognised: Callable[[list[str]], int]) -> Records:
    import chardet

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refusal(f"this is an old Excel file, or one with a password. {SAVE_AS}")
    guesses = chardet.detect_all(data, ignore_threshold=True, include_encodings=ENCODINGS, max_bytes=len(data) + 1)
    encoding = max(guesses, key=lambda guess: guess["confidence"] * LIKELIER.get(guess["encoding"], 1))["encoding"]
    if encoding is None:
        raise Refusal(f"this is not a table. {SAVE_AS}")
    text = data.decode(encoding).removeprefix("\ufeff")
    if re.match(r"\s*(<[?!a-zA-Z]|\{\s*\"|%PDF)", text):
        raise Refusal(f"this is XML, JSON or PDF, not a table. {SAVE_AS}")
    text = re.sub(r"\A\"?sep=.\"?(?=[\r\n])", "", text)  # Excel's hint

    def fit(separator: str) -> tuple[int, float]:
        top = list(islice(_split(text[: 1 << 18], separator, strict=False), 2 * HEADER_WITHIN))
        if not top:
            return 0, 0
        header = top[_header(top, recognised)][1]
        agreeing = sum(len(cells) == len(header) for _, cells in top) / len(top)
        return recognised(header), agreeing * (len(header) > 1) + len(header) / 1000

    csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))  # a cell may hold a transcription
    return list(_split(text, max(SEPARATORS, key=fit), strict=True))


def _split(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    # A quote that is never closed swallows the empty lines added here, which gives it away.
    reader = csv.reader(io.StringIO(text + "\n\n", newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if strict and cells and cells[-1].endswith("\n\n") and text.endswith(cells[-1][-40:-2]):
            raise Refusal(f"line {line} opens a quote that is never closed.")
        if any(cleaned := [_clean(cell) for cell in cells]):
            yield line, cleaned
        line = reader.line_num + 1


def _sheet(data: bytes, recognised: Callable[[list[str]], int]) -> Records:
    """The first visible sheet with the most familiar headers: a workbook often opens with notes."""
    import zipfile

    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        if "xl/workbook.xml" not in parts.namelist():
            raise Refusal(f"this is not an xlsx workbook. {SAVE_AS}")
        _check_size(sum(part.file_size for part in parts.infolist()))
    sheets = []
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs save wrong ones
            rows = ([_cell_text(value) for value in row] for row in sheet.iter_rows(values_only=True))
            sheets.append([(line, cells) for line, cells in enumerate(rows, 1) if any(cells)])
    records = max(filter(None, sheets), key=lambda rows: recognised(rows[_header(rows, recognised)][1]), default=[])
    width = max((len(cells) for _, cells in records), default=0)
    return [(line, cells + [""] * (width - len(cells))) for line, cells in records]


def _cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else _clean(str(value))
