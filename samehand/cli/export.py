"""Write an archive's pages, groups or hands, or the hits of a search, as CSV, JSON Lines, a IIIF manifest or TEI.

samehand export pages --where date=..1800 --output early.csv
samehand export groups --output writers.jsonl
samehand export hands --where shelfmark="MS 12" --output hands.xml
samehand export hits letter.jpg --verdict same --output hits.json"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from samehand.cli.options import add_archive, add_json, open_archive
from samehand.cli.output import exit_status, plural, say
from samehand.cli.search import add_search, search_options
from samehand.errors import SamehandError, UsageError

if TYPE_CHECKING:
    from samehand.records import SearchRecord


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", choices=["pages", "groups", "hands", "hits"], default="pages")
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="the queries, for hits")
    add_archive(parser)
    parser.add_argument(
        "--output", metavar="FILE", help="a .csv, .jsonl, .json or .xml file (default: standard output)"
    )
    parser.add_argument(
        "--format", choices=["csv", "jsonl", "iiif", "tei"], help="default: by the file's ending, or csv"
    )
    parser.add_argument(
        "--verdict",
        action="append",
        default=[],
        choices=["same", "inconclusive", "different", "duplicate"],
        help="only the hits with this verdict; may be repeated",
    )
    parser.add_argument(
        "--base-url", metavar="URL", help="where a manifest will be published: its images are saved beside it"
    )
    parser.add_argument("--volume-of", metavar="PAGE", help="only the volume that this page or file is in")
    add_json(parser)
    add_search(parser)


def run(options: Namespace) -> int:
    if (options.what == "hits") != bool(options.images):
        raise UsageError("`export hits` needs the query images, and the other exports take none.")
    options.all |= "different" in options.verdict
    from samehand.reports.export import format_of

    format = format_of(options.output or sys.stdout, options.format or ("jsonl" if options.json else None))
    errors: list[bool] = []

    def noting_errors(records: Iterable[SearchRecord]) -> Iterator[SearchRecord]:
        for record in records:
            errors.append("error" in record)
            if "error" in record:
                say(record["error"])
            yield record
        if all(errors):
            raise SamehandError("No query could be read, so nothing was exported.")

    with open_archive(options) as archive:
        count = archive.export(
            noting_errors(archive.searching(options.images, **search_options(options)))
            if options.images
            else options.what,
            options.output or sys.stdout,
            format=format,
            where=options.where,
            text=options.text,
            base_url=options.base_url,
            volume_of=options.volume_of,
            verdicts=options.verdict,
        )
    if options.output:
        say(f"{plural(count, 'row' if format in ('csv', 'jsonl') else 'page')} written to {options.output}.")
    if options.what == "hands" and format == "iiif" and not options.base_url:
        say("Its addresses are placeholders. To publish it, export it to a file with --base-url.")
    if options.what == "groups" and not count:
        say("No page is in a group. `samehand group` makes the groups.")
    return exit_status(errors.count(False), errors.count(True))
