"""Take pages out of an archive. The scans themselves are not touched, and need not exist any more.

With both paths and conditions, only the pages under those paths that meet the conditions go."""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_archive, add_filter, add_json, open_archive
from samehand.cli.output import exit_status, plural, print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="PATH_OR_URL", help="a file, folder, address, FILE#page=N or page id"
    )
    add_archive(parser)
    add_filter(parser)
    add_json(parser)


def run(options: Namespace) -> int:
    with open_archive(options) as archive:
        records = archive.remove(options.sources, where=options.where, text=options.text)
    removed = sum(record["status"] == "removed" for record in records)
    for record in records:
        if options.json:
            print_json(record)
        if record["status"] == "missing":
            say(f"{record['source']}: the archive has no such page.")
    (say if options.json else print)(f"{plural(removed, 'page')} removed.")
    return exit_status(removed, len(records) - removed)
