"""Read a table as people save it: CSV with any usual separator and encoding, or xlsx; title and empty rows too."""

import csv
import io
import logging
import os
import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import NamedTuple

from samehand.sources.refusal import Refusal, reading

log = logging.getLogger(__name__)

MAX_TABLE_BYTES = 512 << 20  # as saved, or unpacked: millions of rows
MAX_MERGED_CELLS = 5_000_000
SHEET_HEIGHT, SHEET_WIDTH = 1 << 20, 1 << 14  # the most that xlsx allows
HEADER_WITHIN = 30  # filled rows from the top
SEPARATORS = ",;\t|"
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u202a\u202c\ufeff]")
NO_VALUE = {"NULL", "\\N", "#N/A", "#REF!", "#VALUE!"}  # as databases and formulas write it
# What spreadsheets save. Offered every encoding that it knows, chardet reads a few Western names as Mac Turkish.
ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman", "koi8-r"),
    *("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp125{number}" for number in range(9))),
]
SAVE_AS = "Save the catalogue or list as CSV or xlsx."

Recognised = Callable[[Iterable[str]], int]  # how many of a row's cells are familiar headers


class Cells(dict[str, str]):
    """The filled cells, by column. The others read as "" and cost nothing, however wide the table."""

    def __missing__(self, column: str) -> str:
        return ""


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # as an editor or spreadsheet numbers it
    cells: Cells


@dataclass(frozen=True)
class Table:
    columns: list[str]  # the headers, as `column_key` spells them
    rows: list[Row]
    is_workbook: bool


class _Line(NamedTuple):
    number: int
    cells: dict[int, str]  # the filled ones, by position
    width: int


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

    def recognised(cells: Iterable[str]) -> int:
        return sum(key in expected or bool(known and known(key)) for key in set(map(column_key, cells)))

    with reading(os.fspath(path)):
        with open(os.path.expanduser(path), "rb") as file:
            _check_size(os.fstat(file.fileno()).st_size)
            data = file.read()
        is_workbook = data.startswith(b"PK\x03\x04")
        lines = _sheet(data, recognised) if is_workbook else _separated(_text(data, path), recognised)
        if not lines:
            raise Refusal("the table is empty.")
        start = _header(lines, recognised)
        table = Table(*_under(lines[start], lines[start + 1 :]), is_workbook)
        if missing := [name for name in expected if name not in table.columns]:
            raise Refusal(f"there is no column named {' or '.join(missing)}. It has: {', '.join(table.columns)}.")
    return table


def _check_size(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise Refusal(f"the table is past the limit of {MAX_TABLE_BYTES >> 20} MB. Split it.")


def _header(lines: list[_Line], recognised: Recognised) -> int:
    top = [list(line.cells.values()) for line in lines[:HEADER_WITHIN]]
    full = [index for index, cells in enumerate(top) if 2 * len(cells) > max(map(len, top))]
    best = max(range(len(top)), key=lambda index: (recognised(top[index]), index in full, -index))
    # One familiar word in a later row is more likely a value ("letter", "page") than a header.
    return best if recognised(top[best]) > 1 or best <= full[0] or not _all_words(top[full[0]], top[best]) else full[0]


def _all_words(first: list[str], later: list[str]) -> bool:
    """Whether `first` is the better header: as wide as `later`, which holds a number or a file name."""
    return len(first) >= len(later) and any(re.search(r"^\d|\.\w{3}$", cell) for cell in later)


def _under(header: _Line, lines: list[_Line]) -> tuple[list[str], list[Row]]:
    columns: dict[int, str] = {}
    counts: Counter[str] = Counter()
    for index in sorted(set(header.cells).union(*(line.cells for line in lines))):
        key = name = column_key(header.cells.get(index, f"column {index + 1}"))
        while counts[key]:
            counts[name] += 1
            key = f"{name} {counts[name]}"
        columns[index], counts[key] = key, 1
    rows = []
    for number, cells, width in lines:
        if max(cells) >= header.width:
            raise Refusal(
                f"line {number} has {width} cells, but there are {header.width} headers. "
                "Give every column a header, and put quotes round a cell that holds the separator."
            )
        if cells != header.cells:  # tables that were joined repeat it
            rows.append(Row(number, Cells({columns[index]: cell for index, cell in cells.items()})))
    return list(columns.values()), rows


def _filled(cells: Iterable[object]) -> dict[int, str]:
    return {index: text for index, cell in enumerate(cells) if cell is not None and (text := _clean(_cell_text(cell)))}


def _clean(cell: str) -> str:
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", INVISIBLE.sub("", cell.replace("\r\n", "\n").replace("\xa0", " ")))
    cell = cell.strip()
    # Quotes that are not the cell's: from Windows' "Copy as path", and ="0041", which makes Excel keep the zeros.
    if cell.endswith('"') and (quoted := re.fullmatch(r'(?:="|"(?=[A-Za-z]:\\|\\\\))([^"]*)"', cell)):
        return quoted[1]
    return "" if cell in NO_VALUE else cell


def _text(data: bytes, path: str | os.PathLike[str]) -> str:
    import chardet

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refusal(f"this is an old Excel file, or one with a password. {SAVE_AS}")
    encoding = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise Refusal(f"this is not a table. {SAVE_AS}")
    text = data.decode(encoding).removeprefix("\ufeff")
    if re.match(r"\s*(<[?!a-zA-Z]|\{\s*\"|%PDF)", text):
        raise Refusal(f"this is XML, JSON or PDF, not a table. {SAVE_AS}")
    if not encoding.lower().startswith("utf") and (word := re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", text)):
        log.warning("%s: read as %s, with “%s”. If that is misspelt, save it as CSV UTF-8.", path, encoding, word[0])
    return text


def _separated(text: str, recognised: Recognised) -> list[_Line]:
    text = re.sub(r"\A\"?sep=.\"?(?=[\r\n])", "", text)  # Excel's hint

    def fit(separator: str) -> tuple[int, float]:
        top = list(islice(_split(text[: 1 << 18], separator, strict=False), 2 * HEADER_WITHIN))
        if not top:
            return 0, 0
        header = top[_header(top, recognised)]
        agreeing = sum(line.width == header.width for line in top) / len(top)
        return recognised(header.cells.values()), agreeing * (header.width > 1) + header.width / 1000

    csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))  # a cell may hold a transcription
    return list(_split(text, max(SEPARATORS, key=fit), strict=True))


def _split(text: str, separator: str, *, strict: bool) -> Iterator[_Line]:
    # A quote that is never closed swallows the empty lines added here, which gives it away.
    reader = csv.reader(io.StringIO(text + "\n\n", newline=""), delimiter=separator, skipinitialspace=True)
    number = 1
    for cells in reader:
        if strict and cells and cells[-1].endswith("\n\n") and text.endswith(cells[-1][-40:-2]):
            raise Refusal(f"line {number} opens a quote that is never closed.")
        if filled := _filled(cells):
            yield _Line(number, filled, len(cells))
        number = reader.line_num + 1


def _sheet(data: bytes, recognised: Recognised) -> list[_Line]:
    """The first visible sheet with the most familiar headers: a workbook often opens with notes."""
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
    if "xl/workbook.xml" not in reader.archive.namelist():
        raise Refusal(f"this is not an xlsx workbook. {SAVE_AS}")
    _check_size(sum(part.file_size for part in reader.archive.infolist()))
    reader.read()
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    sheets = []
    for sheet in reader.wb.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs save wrong ones
            rows = enumerate(islice(sheet.iter_rows(values_only=True), SHEET_HEIGHT), 1)
            if lines := [_Line(number, cells, SHEET_WIDTH) for number, row in rows if row and (cells := _filled(row))]:
                _fill_merged(lines, reader.archive.read(parts[sheet.title]))
                sheets.append(lines)
    return max(sheets, key=lambda lines: recognised(lines[_header(lines, recognised)].cells.values()), default=[])


def _fill_merged(lines: list[_Line], sheet: bytes) -> None:
    """A cell merged downwards holds for each of its rows. One merged across is a title, and stays one cell.

    openpyxl lists merged cells only in the mode that builds an object for every cell that they cover.
    """
    from openpyxl.utils import column_index_from_string

    numbers, budget = [line.number for line in lines], MAX_MERGED_CELLS
    for merged in re.finditer(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""", sheet):
        column, top = column_index_from_string(merged[1].decode()) - 1, int(merged[2])
        covered = lines[bisect_right(numbers, top - 1) : bisect_right(numbers, int(merged[3]))]
        if (budget := budget - len(covered)) < 0:
            raise Refusal(f"it is past the limit of {MAX_MERGED_CELLS:,} merged cells. Split it.")
        if covered and covered[0].number == top and (cell := covered[0].cells.get(column)):
            for line in covered[1:]:
                line.cells[column] = cell


def _cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
