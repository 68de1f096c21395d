"""Search a manuscript archive by handwriting."""

import argparse
import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from samehand.errors import SamehandError, is_disk_full

# Each is a module here, with `add_arguments(parser)` and `run(options)`. Only the one that is asked for is imported.
COMMANDS = {
    "demo": "try it on generated pages, or on a folder of your own",
    "ingest": "add scans, PDFs, METS files or IIIF manifests to an archive",
    "search": "find the pages in the same hand as a scan",
    "identify": "name the writer of a scan, or say that it is unknown",
    "verify": "weigh whether two samples are in one hand",
    "forms": "show a letter beside its nearest forms in other pages and hands",
    "group": "sort an archive's pages into candidate writers",
    "serve": "open the web page and the HTTP API",
    "status": "show what an archive holds and what failed",
    "remove": "take pages out of an archive",
    "adapt": "refit an archive's model to its pages now",
    "export": "write pages, groups, hands or hits as CSV, JSON Lines, IIIF or TEI",
    "cite": "print a citation for a hand, a page or a search",
    "evaluate": "measure accuracy on your own labelled pages",
    "check": "find damage in an archive, and mend it",
    "copy": "copy an archive to another store, or back it up",
    "services": "start or stop a local OpenSearch and Redis",
    "worker": "run an ingest or verification worker",
    "install": "put templates and scripts on an OpenSearch cluster",
    "dashboards": "write or import the Dashboards and Kibana objects",
}
INTERRUPTED = 130
PIPE_CLOSED = 141
# Ten times Python's. Numba's import makes many objects that live for ever, and a full collection visits them all.
FULL_COLLECTION_INTERVAL = 100


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="samehand", description=__doc__, epilog="`samehand COMMAND --help` says more. Start with `samehand demo`."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
        if [name] == list(arguments[:1]):
            module = import_module(f"samehand.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run, command=name)
            try:
                return command.parse_intermixed_args(arguments[1:])  # paths before, between and after the options
            except TypeError:  # argparse cannot do that for a command that has commands of its own
                return command.parse_args(arguments[1:])
    if parser.parse_args(arguments).version:
        from importlib.metadata import version

        print(f"samehand {version('samehand')}")
        parser.exit()
    parser.print_help(sys.stderr)
    parser.exit(2)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)

    from samehand.cli.output import Messages, say

    if arguments is None:
        set_up_process()
    logger, messages = logging.getLogger("samehand"), Messages()
    logger.setLevel(logging.INFO)
    logger.addHandler(messages)
    try:
        status: int = options.run(options)
        sys.stdout.flush()
        return status
    except SamehandError as error:
        say(f"samehand: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        say("samehand: stopped. What was done is kept.")
        return INTERRUPTED
    except OSError as error:
        if not (isinstance(error, BrokenPipeError) or is_disk_full(error)):
            raise
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again as it exits
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        say(f"samehand: {error.filename or 'the output'} cannot be written ({error.strerror}).")
        return SamehandError.exit_status
    finally:
        logger.removeHandler(messages)


def set_up_process() -> None:
    """Only when samehand is the program: these would be rude inside someone else's."""
    from samehand.parallel import ONE_THREAD, keep_freed_memory

    os.environ.update(ONE_THREAD | dict(os.environ))
    keep_freed_memory()
    gc.set_threshold(*gc.get_threshold()[:2], FULL_COLLECTION_INTERVAL)
    atexit.register(gc.freeze)  # or Python spends a tenth of a second on numba's objects as it exits
    # Windows would give a file or a pipe its code page, which lacks most names, and a CSV row two carriage returns.
    encoding = None if sys.stdout.isatty() else "utf-8"
    sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace", newline="")  # type: ignore[union-attr]
