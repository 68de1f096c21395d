"""Show what an archive holds, what failed and why, and with a broker what is queued."""

from argparse import ArgumentParser, Namespace

from samehand.cli.options import add_archive, add_broker, add_json, open_archive, positive
from samehand.cli.output import plain, plural, print_json, print_table


def add_arguments(parser: ArgumentParser) -> None:
    add_archive(parser)
    parser.add_argument("--failures", type=positive, default=20, metavar="N", help="failures to list (default: 20)")
    add_broker(parser)
    add_json(parser)


def run(options: Namespace) -> int:
    with open_archive(options) as archive:
        status = archive.status(failures=options.failures)
    if options.json:
        print_json(status)
        return 0
    adapted = f"adapted at {status['adapted_at']:,} pages" if status["adapted_at"] else "the starter model"
    lines = {
        "archive": status["archive"],
        "pages": f"{status['pages']:,}",
        "skipped": f"{status['skipped']:,}",
        "failed": f"{status['failed']:,}",
        "model": f"{status['model']}, {adapted}",
    }
    if status["outdated"]:
        lines["outdated"] = f"{status['outdated']:,} were traced by another version of samehand. Ingest them again."
    if missing := status.get("missing"):
        lines["missing"] = f"{missing:,} have no scan where it was. If the scans have moved, ingest their new place."
    if queued := status.get("queued"):
        lines["queued"] = f"{plural(queued['ingest'], 'page')} to ingest, {queued['verify']:,} to verify"
        lines["workers"] = f"{queued['ingest_workers']} for ingest, {queued['verify_workers']} for verification"
    for name, value in lines.items():
        print(f"{name:9} {plain(value)}")
    if failures := status["failures"]:
        shown = "" if len(failures) == status["failed"] else f" (the first {len(failures):,}; --failures lists more)"
        print_table(
            ["source", "page", "reason"],
            [[failure["source"], failure["page"], failure["reason"]] for failure in failures],
            title=f"\nFailed{shown}. The next ingest of these sources tries them again.",
        )
    return 0
