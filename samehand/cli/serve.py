"""Open an archive in the browser, with an HTTP API under it.

It listens on this machine only. To let others in, set SAMEHAND_TOKEN and give --host."""

import os
from argparse import ArgumentParser, Namespace

from samehand.cli import options as shared
from samehand.cli.output import say

DEFAULT_PORT = 8000


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_archive(parser)
    parser.add_argument(
        "--port", type=shared.port, default=DEFAULT_PORT, metavar="N", help="default: 8000; 0 takes a free one"
    )
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on; any but loopback needs a token")
    parser.add_argument(
        "--token",
        default=os.environ.get("SAMEHAND_TOKEN") or None,
        help="secret that visitors must give (default: $SAMEHAND_TOKEN, which other users cannot see)",
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a host name that visitors use; may be repeated",
    )
    parser.add_argument("--read-only", action="store_true", help="for a public catalogue: nothing can be changed")
    parser.add_argument(
        "--uploads", metavar="DIR", help="where added scans are kept (default: in the archive's folder, or ./uploads)"
    )
    parser.add_argument("--largest-upload", type=shared.positive, default=512, metavar="MB", help="default: 512")
    shared.add_broker(parser)


def run(options: Namespace) -> int:
    from samehand.web.access import MB, Access
    from samehand.web.server import Server

    access = Access(
        options.host, options.token, tuple(options.allow_host), options.read_only, options.largest_upload * MB
    )
    with shared.open_archive(options) as archive:
        server = Server(archive, access, port=options.port, scans=options.uploads)
        say(f"Serving {archive.location} at {server.url} (Ctrl+C stops it)")
        if not archive.pages(limit=1)["total"]:
            say("This archive is empty. Add scans in the Archive view, or check --archive.")
        server.run()
    return 0
