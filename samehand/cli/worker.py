"""Run a worker until it is stopped. Messages name the archive, so one worker can serve several.

An ingest worker reads pages and redoes them after a refit. It must see the scans at the path that `ingest` was given.
A verification worker judges the hits of searches and, when none is waiting, matches new pages with their neighbours.
OpenSearch's credentials come from SAMEHAND_USER, SAMEHAND_PASSWORD and SAMEHAND_CA_FILE.
"""

import os
from argparse import ArgumentParser, Namespace
from importlib import import_module

from samehand.cli.options import add_broker, positive
from samehand.errors import UsageError

TASKS = {"ingest": "samehand.ingest.task", "verify": "samehand.verify_worker.task"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=list(TASKS))
    add_broker(parser)
    parser.add_argument("--processes", type=positive, metavar="N", help="default: one for each core")
    parser.add_argument(
        "--only",
        metavar="URL_OR_FOLDER",
        help="refuse archives outside this cluster or folder, so that no message can send the password elsewhere",
    )
    parser.add_argument("--check", action="store_true", help="only say, by exit status, if this host has one listening")


def run(options: Namespace) -> int:
    if not options.broker:
        raise UsageError("Say which broker: --broker redis://host:6379/0, or set SAMEHAND_BROKER.")
    from samehand.queues.serving import listens_here, run_worker

    if options.check:
        return 0 if listens_here(options.kind, options.broker) else 1
    from samehand.addresses import Server, is_url, parse_location
    from samehand.ingest.page_job import warm_up
    from samehand.parallel import cores

    only, own = options.only, os.environ.get("SAMEHAND_ARCHIVE", "")
    if only:
        only = Server.parse(only).url if is_url(only) else os.path.realpath(only)
    elif is_url(own) and os.environ.get("SAMEHAND_PASSWORD"):
        only = parse_location(own)[0].url
    # Updating the groups takes one process for a while, and searches must not wait for that.
    processes = options.processes or max(cores(), 2 if options.kind == "verify" else 1)
    handlers = import_module(TASKS[options.kind]).HANDLERS
    return run_worker(options.kind, handlers, warm_up, broker=options.broker, processes=processes, only=only)
