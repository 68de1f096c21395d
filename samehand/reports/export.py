"""Pages, groups and hits as CSV, JSON Lines or a IIIF manifest."""

import csv
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

from more_itertools import chunked

from samehand.errors import UsageError
from samehand.records import Output, SearchRecord, page_record
from samehand.reports.manifest import images_folder, write_manifest
from samehand.saving import CSV, JSON_LINES, MANIFEST, whole_file
from samehand.store.filters import INDEXED, Filter, equal, inside, present
from samehand.store.interface import Store

Row = dict[str, Any]

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "iiif"}
KINDS = {"csv": CSV, "jsonl": JSON_LINES, "iiif": MANIFEST}
FIRST_COLUMNS = (
    *("query", "query_page", "query_file", "rank", "score", "verdict", "log10_lr"),
    *("source", "page", "writer", "writer_from", "group"),
)
# A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
BATCH = 1000


def page_rows(store: Store, where: Filter) -> Iterator[Row]:
    return (dict(page_record(page)) for page in store.scan((INDEXED, *where)))


def group_rows(store: Store, where: Filter) -> Iterator[Row]:
    """The pages that are in a group, largest group first."""
    members: dict[str | None, list[str]] = {}
    for page in store.scan((INDEXED, present("group"), *where)):
        members.setdefault(page.group, []).append(page.id)
    in_order = (page_id for ids in sorted(members.values(), key=len, reverse=True) for page_id in ids)
    for ids in chunked(in_order, BATCH):
        pages = store.pages(ids)
        for page in (pages[page_id] for page_id in ids if page_id in pages):
            yield {**page_record(page), "group_name": page.group_name, "group_size": len(members.get(page.group, ()))}


def hit_rows(records: Iterable[SearchRecord]) -> Iterator[Row]:
    for record in records:
        asked: Row = {"query": record["query"], "query_page": record["page"]}
        asked |= {"query_file": record["file"]} if "file" in record else {}
        yield from ({**asked, **hit} for hit in record.get("hits", ()))


def format_of(output: Output, format: str | None) -> str:
    if format is None and isinstance(output, str | os.PathLike):
        format = FORMATS.get(Path(output).suffix.lower())
        if format is None:
            raise UsageError(f"{output}: end the name in .csv, .jsonl or .json (IIIF), or give the format.")
    if format not in (None, *FORMATS.values()):
        raise UsageError(f"The format is {format!r}, and must be csv, jsonl or iiif.")
    return format or "csv"


def export(
    store: Store,
    rows: Iterable[Row],
    output: Output,
    *,
    format: str | None = None,
    title: str = "samehand",
    base_url: str | None = None,
) -> int:
    """Returns the number of rows written. `title` and `base_url` are for a manifest."""
    format, path = format_of(output, format), Path(output) if isinstance(output, str | os.PathLike) else None
    if base_url and (format != "iiif" or path is None):
        raise UsageError("A base URL is for a IIIF manifest that is written to a file.")
    if path and (read := _read_by_archive(store, path, images=bool(base_url))):
        raise UsageError(f"{read}: the archive has read this, so it is not replaced. Give another name.")
    with whole_file(output, KINDS[format]) as file:
        if format == "iiif":
            return write_manifest(store, rows, file, title=title, path=path, base_url=base_url)
        return write_csv(rows, file) if format == "csv" else write_lines(rows, file)


def _read_by_archive(store: Store, path: Path, *, images: bool) -> Path | None:
    """An export may since have been corrected and ingested, as a catalogue or as a manifest with its images."""
    names = {os.path.abspath(path), os.path.realpath(path)}
    clauses = {equal("catalogue_file", *names): path, equal("source", *names): path}
    if images:
        clauses[inside(os.path.realpath(images_folder(path)))] = images_folder(path)
    return next(
        (each for clause, each in clauses.items() if store.find((clause, ~equal("status", "failed")), limit=1)), None
    )


def write_lines(rows: Iterable[Row], file: TextIO) -> int:
    count = 0
    for count, row in enumerate(rows, 1):  # noqa: B007
        file.write(json.dumps(row) + "\n")
    return count


def write_csv(rows: Iterable[Row], file: TextIO) -> int:
    """The catalogue's columns are only known once every row has been seen, so the rows wait in a file."""
    columns: dict[str, None] = {}

    def flat(row: Row) -> Row:
        cells = {name: value for name, value in row.items() if name != "fields"}
        for name, value in row["fields"].items():
            if name not in cells or str(cells[name]) != value:
                cells[f"catalogue {name}" if name in cells else name] = value
        columns.update(dict.fromkeys(cells))
        return cells

    with TemporaryFile("w+", encoding="ascii") as waiting:
        count = write_lines(map(flat, rows), waiting)
        header = [name for name in FIRST_COLUMNS if name in (columns or ("source", "page"))]
        header += [name for name in columns if name not in header]
        writer = csv.writer(file)
        writer.writerow(map(cell, header))
        waiting.seek(0)
        writer.writerows([cell(row.get(name)) for name in header] for row in map(json.loads, waiting))
    return count


def cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value) if value else ""
    if isinstance(value, str) and (value.startswith(FORMULA_STARTS) or value.lstrip().startswith("=")):
        return f"'{value}"
    return value
