"""Ingest some pages, search for one of them, and print the hits.

Without FOLDER the pages are generated: made-up writers, not real handwriting."""

import hashlib
import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from samehand.cli import ingest, search
from samehand.cli.options import add_json
from samehand.cli.output import exit_status, plain, print_json, progress_bar, say
from samehand.errors import SamehandError

WRITERS = 12
PAGES_EACH = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="FOLDER", help="scans of your own")
    # Not $SAMEHAND_ARCHIVE: generated pages must not end up in someone's real archive.
    parser.add_argument("--archive", help="a folder or OpenSearch URL (default: a folder in your cache)")
    add_json(parser)


def run(options: Namespace) -> int:
    from samehand.archive import Archive
    from samehand.compiling import compile_ahead
    from samehand.search.queries import StoredQuery

    tell = say if options.json else lambda text: print(plain(text), flush=True)
    home = demo_home(options.folder)
    folder, labels = options.folder or home / "pages", None
    if options.folder:
        tell(f"Ingesting {folder}")
    else:
        labels = folder / "labels.csv"
        tell(f"Ingesting generated pages by {WRITERS} made-up writers, from {folder}")
        compile_ahead(meanwhile=lambda: generate(folder))
    with Archive(options.archive or home / "archive") as archive:
        with progress_bar() as progress:
            records = list(archive.ingesting(folder, metadata=labels, match=True, progress=progress))
        counts = ingest.report(records, as_json=False)
        pages = sorted((r["source"], r["page"], r["id"]) for r in records if r["status"] in ("indexed", "unchanged"))
        if not pages or archive.pages(limit=1)["total"] < 2:
            raise SamehandError(f"{folder}: the demo needs two or more pages with handwriting.")
        tell(f"{ingest.summary(counts)}\n\nSearching for the hand of the first page")
        (record,) = archive.search(StoredQuery(pages[0][2]))
        if options.json:
            print_json(record)
        else:
            search.show(record)
        # Windows' command prompt knows no single quotes.
        quoted = f'"{archive.location}"' if sys.platform == "win32" else shlex.quote(archive.location)
        tell(f"\nTo see the pages, and why they match:\n  samehand serve --archive {quoted}")
    return exit_status(len(pages), counts["failed"])


def demo_home(folder: str | None) -> Path:
    """One for each folder, starter model and release, so that a demo never meets what another left behind."""
    from importlib.metadata import version

    from samehand.handwriting.model import Model

    subject = os.path.realpath(folder) if folder else "generated"
    name = hashlib.sha256(os.fsencode(f"{subject} {Model.starter().id} {version('samehand')}")).hexdigest()[:8]
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "samehand" / f"demo-{name}"


def generate(folder: Path) -> None:
    from samehand.generated import write_pages

    try:
        if not (folder / "labels.csv").exists():  # it is written last
            write_pages(folder, writers=WRITERS, pages_each=PAGES_EACH)
    except OSError as error:
        raise SamehandError(f"{folder}: {error.strerror}. Set XDG_CACHE_HOME to a folder you may write to.") from error
