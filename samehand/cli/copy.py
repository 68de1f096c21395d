"""Copy an archive between a folder and OpenSearch, in either direction, or to another of the same kind.

The copy has the pages, outlines, thumbnails, model, groups, decisions and matches, and needs no scans. A copy in a
folder has the uploads too, and is the backup. The source is only read, and stays in use meanwhile. A copy that is cut
short cannot be opened until you run it again.
"""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_archive, add_json, open_archive
from samehand.cli.output import plain, plural, print_json, progress_bar
from samehand.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "samehand copy [SOURCE | --archive SOURCE] DESTINATION [--json]"
    parser.add_argument("places", nargs="+", metavar="SOURCE DESTINATION", help="folders, or http(s)://host:port/name")
    add_archive(parser)
    add_json(parser)


def run(options: Namespace) -> int:
    *source, destination = options.places
    if len(source) > 1 or not (source or options.archive):
        raise UsageError("Give one source and one destination: samehand copy letters http://127.0.0.1:9200/letters")
    options.archive = source[0] if source else options.archive
    with open_archive(options) as archive, progress_bar() as progress:
        record = archive.copy_to(destination, progress=progress)
    if options.json:
        print_json(record)
    else:
        print(plain(f"Copied {plural(record['pages'], 'page')} to {record['destination']}."))
    return 0
