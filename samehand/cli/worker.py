"""Run a worker until it is stopped. Messages name the archive, so one worker can serve several.

An ingest worker reads pages and redoes them after a refit. It must see the scans at the path that `ingest` was given.
A verification worker judges the hits of searches and, when none is waiting, matches and groups pages.
OpenSearch's credentials come from its own environment, such as SAMEHAND_USER, SAMEHAND_PASSWORD and SAMEHAND_CA_FILE.
"""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_broker, positive
from samehand.cli.output import Messages
from samehand.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=["ingest", "verify"])
    add_broker(parser)
    parser.add_argument("--processes", type=positive, metavar="N", help="default: one for each core")
    parser.add_argument(
        "--only",
        metavar="URL_OR_FOLDER",
        help="refuse archives outside this cluster or folder (default, with credentials: SAMEHAND_ARCHIVE's cluster)",
    )
    parser.add_argument("--check", action="store_true", help="only say, by exit status, if this host has one listening")


def run(options: Namespace) -> int:
    if not options.broker:
        raise UsageError("Say which broker: --broker redis://host:6379/0, or set SAMEHAND_BROKER.")
    from samehand.queues.serving import listens_here

    if options.check:
        return 0 if listens_here(options.kind, options.broker) else 1
    from samehand.services.worker import start_worker

    return start_worker(options.kind, options.broker, processes=options.processes, only=options.only, log=Messages)
