"""Write an archive's pages, its groups, or the hits of a search, as CSV, JSON Lines or a IIIF manifest.

samehand export pages --where date=..1800 --output early.csv
samehand export groups --output writers.jsonl
samehand export hits letter.jpg --output hits.json"""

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
    parser.add_argument("what", nargs="?", choices=["pages", "groups", "hits"], default="pages")
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="the queries, for hits")
    add_archive(parser)
    parser.add_argument("--output", metavar="FILE", help="ending in .csv, .jsonl or .json (default: standard output)")
    parser.add_argument("--format", choices=["csv", "jsonl", "iiif"], help="default: by the file's ending, or csv")
    parser.add_argument(
        "--base-url", metavar="URL", help="where a manifest will be published: its images are saved beside it"
    )
    add_json(parser)
    add_search(parser)


def run(options: Namespace) -> int:
    if (options.what == "hits") != bool(options.images):
        raise UsageError("`export hits` needs the query images, and `export pages` and `export groups` take none.")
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
            format=options.format or ("jsonl" if options.json else None),
            where=options.where,
            text=options.text,
            base_url=options.base_url,
        )
    if options.output:
        say(f"{plural(count, 'row')} written to {options.output}.")
    if options.what == "groups" and not count:
        say("No page is in a group. `samehand group` makes the groups.")
    return exit_status(errors.count(False), errors.count(True))
