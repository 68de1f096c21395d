"""Options that several commands share."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from samehand.errors import UsageError
from samehand.records import parse_region

if TYPE_CHECKING:
    from samehand.archive import Archive


def add_archive(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--archive",
        default=os.environ.get("SAMEHAND_ARCHIVE") or None,
        help="a folder, or http(s)://host:port/name on OpenSearch (default: $SAMEHAND_ARCHIVE)",
    )


def add_broker(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--broker",
        metavar="URL",
        default=os.environ.get("SAMEHAND_BROKER") or None,
        help="use the workers behind this Redis URL (default: $SAMEHAND_BROKER)",
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON Lines")


def add_method(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--method", choices=["best", "paper"], default="best", help="`paper` uses the published method alone"
    )
    parser.add_argument(
        "--level", choices=["graphemes", "bigrams", "trigrams"], default="graphemes", help="of the tokens compared"
    )


def add_filter(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="FIELD=VALUE|LOW..HIGH",
        help="only pages whose catalogue entry agrees, such as date=..1800; may be repeated",
    )
    parser.add_argument("--text", metavar="WORDS", help="only pages with all these words in their text or entry")


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=positive, metavar="N", help="local processes (default: one for each core)")


def region(text: str) -> tuple[int, int, int, int]:
    try:
        return parse_region(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def open_archive(options: Namespace) -> Archive:
    if not options.archive:
        raise UsageError("Say which archive: --archive FOLDER_OR_URL, or set SAMEHAND_ARCHIVE.")
    from samehand.archive import Archive

    return Archive(options.archive, broker=getattr(options, "broker", None))
