"""Read all that an archive holds, and name what is damaged.

With --repair, whatever is derived is made again from the stored outlines, and damaged outlines from their scans."""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_archive, add_json, add_workers, open_archive
from samehand.cli.output import plural, print_json, print_table, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    add_archive(parser)
    parser.add_argument("--repair", action="store_true", help="mend what can be mended")
    add_workers(parser)
    add_json(parser)


def run(options: Namespace) -> int:
    with open_archive(options) as archive, progress_bar() as progress:
        record = archive.check(repair=options.repair, workers=options.workers, progress=progress)
    damage = record["damage"]
    left = sum(not each["repaired"] for each in damage)
    if options.json:
        print_json(record)
    elif not damage:
        print(f"{plural(record['pages'], 'page')} checked. Nothing is damaged.")
    else:
        rows = [[each["source"], each["page"], each["reason"], "yes" if each["repaired"] else "no"] for each in damage]
        print_table(["source", "page", "damage", "repaired"], rows)
        if not options.repair:
            print("Run `samehand check --repair` to mend it.")
        elif left:
            print("For a page, ingest its scan again. For anything else, restore the archive from a copy.")
    return 1 if left else 0
