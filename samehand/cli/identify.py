"""Name the writer of a scan, or say that it is unknown.

Names come from a catalogue's writer column (ingest --metadata), or from groups that people have named."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from samehand.cli import options as shared
from samehand.cli.output import plain, print_answers, print_table, query_name

if TYPE_CHECKING:
    from samehand.records import IdentifyRecord


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="a file or address; FILE#page=N for one page")
    shared.add_archive(parser)
    parser.add_argument("--pool", action="store_true", help="treat all the query pages as one sample")
    parser.add_argument("--region", type=shared.region, metavar="X,Y,W,H", help="use only this part of the page")
    parser.add_argument("--top", type=shared.positive, default=5, metavar="N", help="writers to weigh (default: 5)")
    shared.add_json(parser)


def run(options: Namespace) -> int:
    with shared.open_archive(options) as archive:
        records = archive.identifying(options.images, pool=options.pool, region=options.region, top=options.top)
        return print_answers(records, show, as_json=options.json)


def show(record: IdentifyRecord, *, first: bool) -> None:
    name = query_name(record)
    print(("" if first else "\n") + plain(f"{name}: {record['writer'] or 'unknown (' + str(record['reason']) + ')'}"))
    rows = [
        [each["writer"], each["pages"], each["verdict"], f"{each['log10_lr']:+.1f}", each["reason"] or each["strength"]]
        for each in record["candidates"]
    ]
    print_table(["writer", "pages", "verdict", "log10 LR", "note"], rows)
