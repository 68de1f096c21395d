"""Take pages out of an archive. The scans themselves are not touched, and need not exist any more.

With both paths and conditions, only the pages under those paths that meet the conditions go. A page that also
lies at another place loses this one, and stays."""

from argparse import ArgumentParser, Namespace
from collections import Counter

from samehand.cli.options import add_archive, add_filter, add_json, open_archive
from samehand.cli.output import exit_status, leaf, plain, plural, print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="PATH_OR_URL", help="a file, folder, address, FILE#page=N or page id"
    )
    add_archive(parser)
    add_filter(parser)
    parser.add_argument("--dry-run", action="store_true", help="list what would go, and change nothing")
    add_json(parser)


def run(options: Namespace) -> int:
    with open_archive(options) as archive:
        records = archive.remove(options.sources, where=options.where, text=options.text, dry_run=options.dry_run)
    counts = Counter(record["status"] for record in records)
    for record in records:
        if options.json:
            print_json(record)
        if record["status"] == "missing":
            say(f"{record['source']}: the archive has no such page.")
        elif not options.json:
            kept = f" (the page stays, at {record['also_at']})" if "also_at" in record else ""
            verb = "would remove" if options.dry_run else "removed"
            print(plain(f"{verb}: {leaf(record['source'], record['page'])}{kept}"))
    summary = f"{plural(counts['removed'], 'page')} {'would be ' * options.dry_run}removed."
    if counts["kept"]:
        summary += f" Kept for lying elsewhere too: {counts['kept']:,}."
    (say if options.json else print)(summary)
    return exit_status(counts["removed"] + counts["kept"], counts["missing"])
