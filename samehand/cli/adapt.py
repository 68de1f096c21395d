"""Refit an archive's model to its own pages now. Ingest does so by itself each time the archive doubles.

It needs no labels and no scans. Searches go on meanwhile, and an interrupted refit changes nothing."""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_archive, add_broker, add_json, add_workers, open_archive
from samehand.cli.output import plural, print_json, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    add_archive(parser)
    add_workers(parser)
    add_broker(parser)
    add_json(parser)


def run(options: Namespace) -> int:
    with open_archive(options) as archive, progress_bar() as progress:
        record = archive.adapt(workers=options.workers, progress=progress)
    if options.json:
        print_json(record)
    elif record["changed"]:
        print(f"Model {record['model']} was fitted on {record['fitted_on']:,} of {plural(record['pages'], 'page')}.")
    elif record["fitted_on"]:
        print(f"Model {record['model']} already fits these pages.")
    return 0
