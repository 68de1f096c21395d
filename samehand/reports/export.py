"""Pages, groups, hands and hits as CSV, JSON Lines, a IIIF manifest or TEI."""

import csv
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TextIO

from samehand.errors import UsageError
from samehand.records import Location, Output, SearchRecord, page_record, several
from samehand.reports.citation import provenance
from samehand.reports.hands import Volume, leaf_name, pages_in, volumes_by_hand
from samehand.reports.manifest import UNPUBLISHED, images_folder, write_manifest
from samehand.reports.tei import write_tei
from samehand.saving import CSV, JSON_LINES, MANIFEST, TEI, whole_file
from samehand.store.filters import INDEXED, Filter, equal, inside, present
from samehand.store.interface import Store
from samehand.store.scratch import scratch_database
from samehand.store.selection import one_page

Row = dict[str, Any]

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "iiif", ".xml": "tei"}
KINDS = {"csv": CSV, "jsonl": JSON_LINES, "iiif": MANIFEST, "tei": TEI}
VERDICTS = ("same", "inconclusive", "different", "duplicate")
FIRST_COLUMNS = (
    *("query", "query_page", "query_file", "rank", "score", "verdict", "log10_lr"),
    *("source", "page", "writer", "writer_from", "group"),
)
# A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def page_rows(store: Store, where: Filter) -> Iterator[Row]:
    return (dict(page_record(page)) for page in store.scan((INDEXED, *where)))


def group_rows(store: Store, where: Filter) -> Iterator[Row]:
    """The pages that are in a group, largest group first."""
    with scratch_database("CREATE TABLE pages (hand, record)") as database:
        pages = store.scan((INDEXED, present("group"), *where))
        rows = ((page.group, json.dumps({**page_record(page), "group_name": page.group_name})) for page in pages)
        database.executemany("INSERT INTO pages VALUES (?, ?)", rows)
        sizes = "SELECT hand, count(*) AS size, min(rowid) AS first FROM pages GROUP BY hand"
        query = f"SELECT record, size FROM pages JOIN ({sizes}) USING (hand) ORDER BY size DESC, first, pages.rowid"
        for record, size in database.execute(query):
            yield json.loads(record) | {"group_size": size}


def hit_rows(records: Iterable[SearchRecord], verdicts: Collection[str] = ()) -> Iterator[Row]:
    """Each row can be cited alone. With `verdicts`, only the hits that have one of them."""
    for record in records:
        asked: Row = {"query": record["query"], "query_page": record["page"]}
        asked |= {"query_file": record["file"]} if "file" in record else {}
        for hit in record.get("hits", ()):
            if not verdicts or ("duplicate" if hit["duplicate"] else hit["verdict"]) in verdicts:
                yield {**asked, **hit, **_searched(record)}


def _searched(record: Mapping[str, Any]) -> Row:
    made, hashes = provenance(record["model"]), (each["sha256"] for each in record.get("queries") or [record])
    query = {"query_sha256": " ".join(hashes), "query_region": record["region"], "pages_searched": record["total"]}
    return query | {"model": made["model"], "method": record["method"], "version": made["version"], "run": made["date"]}


def run_rows(volumes: Iterable[Volume]) -> Iterator[Row]:
    for volume in volumes:
        for run in volume.runs:
            first, last = run.pages[0], run.pages[-1]
            row = {"volume": volume.name, "hand": run.name, "from": leaf_name(first), "to": leaf_name(last)}
            yield row | {"pages": len(run.pages), "grounds": run.grounds, "ids": [page.id for page in run.pages]}


def format_of(output: Output, format: str | None) -> str:
    if format is None and isinstance(output, str | os.PathLike):
        format = FORMATS.get(Path(output).suffix.lower())
        if format is None:
            raise UsageError(f"{output}: end the name in .csv, .jsonl, .json (IIIF) or .xml (TEI), or give the format.")
    if format not in (None, *KINDS):
        raise UsageError(f"The format is {format!r}, and must be csv, jsonl, iiif or tei.")
    return format or "csv"


def export_chosen(
    store: Store,
    what: str | Iterable[SearchRecord],
    output: Output,
    where: Filter,
    *,
    format: str | None = None,
    verdicts: str | Iterable[str] = (),
    volume_of: Location | None = None,
    base_url: str | None = None,
    image_url: str | None = None,
    edit: Callable[[Row], Row] = lambda row: row,
) -> int:
    """Returns the number of rows or pages written. `edit` sees each row first."""
    name, format, verdicts = what if isinstance(what, str) else "hits", format_of(output, format), several(verdicts)
    if isinstance(what, str) and what not in ("pages", "groups", "hands"):
        raise UsageError(f"{what!r} cannot be exported. Give 'pages', 'groups', 'hands', or the records of a search.")
    if verdicts and (name != "hits" or set(verdicts) - set(VERDICTS)):
        raise UsageError(f"Only hits are chosen by verdict, and a verdict is one of {', '.join(VERDICTS)}.")
    if base_url and (format != "iiif" or not isinstance(output, str | os.PathLike)):
        raise UsageError("A base URL is for a IIIF manifest that is written to a file.")
    if format == "tei" and name == "hits":
        raise UsageError("TEI describes the hands of an archive. Export hits as csv, jsonl or iiif.")
    if volume_of:
        page = one_page(store, os.fspath(volume_of))
        where = (*where, equal("volume", page.volume) if page.volume else equal("id", page.id))
    with volumes_by_hand(store, where) if name == "hands" or format == "tei" else nullcontext(()) as hands:
        if not isinstance(what, str):
            rows = hit_rows(what, verdicts)
        elif name != "hands" and format != "tei":
            rows = (page_rows if name == "pages" else group_rows)(store, where)
        elif not hands:
            raise UsageError("None of these pages has a writer or a group, so there are no hands to export.")
        elif format == "iiif":  # never with embedded images, which the specification does not allow
            rows, base_url = (dict(page_record(page)) for page in pages_in(hands)), base_url or UNPUBLISHED
        else:
            rows = run_rows(hands)
        how = {"base_url": base_url, "image_url": image_url, "hands": hands}
        title = f"{Path(store.location).name}: {name}"
        return export(store, map(edit, rows), output, format=format, title=title, **how)


def export(
    store: Store,
    rows: Iterable[Row],
    output: Output,
    *,
    format: str | None = None,
    title: str = "samehand",
    **how: Any,
) -> int:
    """Returns the number of rows written. `how` is as for `write_manifest`."""
    format, path = format_of(output, format), Path(output) if isinstance(output, str | os.PathLike) else None
    if path and (read := _read_by_archive(store, path, images=bool(how.get("base_url")))):
        raise UsageError(f"{read}: the archive has read this, so it is not replaced. Give another name.")
    with whole_file(output, KINDS[format]) as file:
        if format == "iiif":
            return write_manifest(store, rows, file, title=title, path=path, **how)
        if format == "tei":
            return write_tei(how["hands"], file, title=title, model=store.model_id())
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
        for name, value in row.get("fields", {}).items():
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
