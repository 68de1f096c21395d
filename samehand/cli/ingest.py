"""Add scans to an archive, creating it if need be.

Only new and changed files are read, so an ingest can be stopped and run again. Pages that failed are tried again.
With --metadata and no paths, the catalogue is applied to the pages already in the archive."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from samehand.cli.options import add_archive, add_broker, add_json, add_workers, open_archive
from samehand.cli.output import exit_status, leaf, plain, plural, print_json, print_table, progress_bar, say
from samehand.errors import SamehandError, UsageError

if TYPE_CHECKING:
    from samehand.records import IngestRecord


def column(text: str) -> tuple[str, str]:
    role, sign, header = text.partition("=")
    if not (role and sign):
        raise ArgumentTypeError(f"{text!r} is not ROLE=HEADER, such as date=Datierung")
    return role.strip().lower(), header


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="PATH_OR_URL", help="folders, images, PDF, ZIP, METS or IIIF")
    add_archive(parser)
    parser.add_argument("--metadata", metavar="FILE", help="a catalogue, as CSV or xlsx")
    parser.add_argument("--writer-column", metavar="NAME", help="the column that names the hand")
    parser.add_argument(
        "--column",
        type=column,
        action="append",
        default=[],
        metavar="ROLE=HEADER",
        help="name the catalogue's file, page, date, collection or shelfmark column (ROLE= for none); may be repeated",
    )
    parser.add_argument("--dry-run", action="store_true", help="show how the catalogue is read, and change nothing")
    parser.add_argument("--loose", action="store_true", help="the images of a folder are not one volume")
    parser.add_argument("--no-adapt", action="store_true", help="leave the model as it is")
    parser.add_argument(
        "--match",
        action=BooleanOptionalAction,
        help="end by having the new pages join the groups (default: once there are groups, or with a broker)",
    )
    add_workers(parser)
    add_broker(parser)
    add_json(parser)


def run(options: Namespace) -> int:
    if options.dry_run:
        return preview(options)
    with open_archive(options) as archive, progress_bar() as progress:
        records = archive.ingesting(
            options.sources,
            metadata=options.metadata,
            writer_column=options.writer_column,
            columns=dict(options.column),
            loose=options.loose,
            adapt=not options.no_adapt,
            match=options.match,
            workers=options.workers,
            progress=progress,
        )
        counts = report(records, as_json=options.json)
    if not counts:
        raise SamehandError(f"No pages were found in {', '.join(options.sources) or 'the archive'}.")
    (say if options.json else print)(summary(counts))
    return exit_status(counts["pages"] - counts["failed"], counts["failed"])


def preview(options: Namespace) -> int:
    if not options.metadata:
        raise UsageError("--dry-run shows how a catalogue is read. Add --metadata FILE.")
    with open_archive(options) as archive:
        record = archive.preview_catalogue(
            options.metadata, options.sources, writer_column=options.writer_column, columns=dict(options.column)
        )
    if options.json:
        print_json(record)
        return 0
    roles = {column: role for role, column in record["roles"].items()}
    print_table(
        ["column", "read as", "such as"], [[key, roles.get(key), record["examples"][key]] for key in record["columns"]]
    )
    for sentence in (*record["unmatched"], *record["ambiguous"], *record["doubts"]):
        print(plain(sentence))
    print(f"{plural(record['rows'], 'row')} would describe {record['matched']:,} of {plural(record['pages'], 'page')}.")
    if not record["roles"]["file"]:
        print("No column says which file a row describes. Choose one with --column file=HEADER.")
    return 0


def report(records: Iterable[IngestRecord], *, as_json: bool) -> Counter[str]:
    """People are told only of the pages that did not go in, or went out."""
    counts: Counter[str] = Counter()
    for record in records:
        counts.update([record["status"], *(key for key in ("hands", "moved_from", "also_at") if key in record)])
        counts["pages"] += record["status"] != "removed"
        if record["status"] == "unchanged" and record["reason"]:
            counts["updated"] += 1
        if as_json:
            print_json(record)
        elif record["status"] in ("failed", "skipped", "removed"):
            say(f"{record['status']}: {leaf(record['source'], record['page'])}: {record['reason']}")
    return counts


def summary(counts: Counter[str]) -> str:
    parts = [
        f"{counts[status]:,} {status}" for status in ("indexed", "unchanged", "skipped", "failed") if counts[status]
    ]
    text = f"{plural(counts['pages'], 'page')}: {', '.join(parts)}."
    if counts["moved_from"]:
        text += f" Found in a new place: {counts['moved_from']:,}."
    if counts["also_at"]:
        text += f" Copies of pages that lie elsewhere too: {counts['also_at']:,}."
    if counts["removed"]:
        text += f" Removed, as their files no longer hold them: {counts['removed']:,}."
    if counts["updated"]:
        text += f" Catalogue entries were updated on {counts['updated']:,}."
    if counts["hands"]:
        text += f" More than one hand was found on {counts['hands']:,} (--where hands=several)."
    return text
