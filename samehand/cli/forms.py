"""Show a letter beside its nearest forms: on its page, on others, across its writer's pages and in rival hands.

  samehand forms letter.jpg --at 412,388 --other will.jpg --report g.html
  samehand forms --group GROUP --archive letters     where a writer's typical forms are

The pictures are in the report and in --json. Without an archive, only the pages given are looked through."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import nullcontext
from typing import TYPE_CHECKING

import samehand
from samehand.cli import options as shared
from samehand.cli.output import plain, print_json, print_table, say
from samehand.errors import UsageError

if TYPE_CHECKING:
    from samehand.records import Form, FormsRecord


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", nargs="?", metavar="IMAGE", help="a file or address; FILE#page=N for one page")
    parser.add_argument("--at", type=place, metavar="X,Y[,W,H]", help="a point on the letter, or a box round a shape")
    parser.add_argument("--other", action="append", default=[], metavar="IMAGE", help="look here too; may be repeated")
    parser.add_argument("--rivals", type=int, default=4, metavar="N", help="the nearest other hands (default: 4)")
    parser.add_argument("--rival", action="append", metavar="PAGE", help="this page's hand instead; may be repeated")
    parser.add_argument("--group", help="list this group's typical forms")
    parser.add_argument("--count", type=shared.positive, default=8, metavar="N", help="forms in a row (default: 8)")
    parser.add_argument("--ink", action="store_true", help="draw the traced ink, and read no scan for the pictures")
    shared.add_archive(parser)
    parser.add_argument("--report", metavar="FILE", help="also write the forms as a printable HTML file")
    shared.add_json(parser)


def place(text: str) -> list[int]:
    parts = text.split(",")
    if len(parts) not in (2, 4) or not all(part.strip().isdecimal() for part in parts):
        raise ArgumentTypeError(f"{text!r} is not X,Y or X,Y,W,H in whole pixels, such as 412,388")
    return [int(part) for part in parts]


def run(options: Namespace) -> int:
    if (options.image or options.at or options.report) if options.group else not (options.image and options.at):
        raise UsageError("Give an image and --at X,Y; or else --group, which writes no report.")
    how = {"count": options.count, "scans": not options.ink}
    with shared.open_archive(options) if options.archive or options.group else nullcontext(samehand) as source:
        if options.group:
            forms = source.typical_forms(options.group, **how)
            for form in forms if options.json else ():
                print_json(form)
            print_table(["page", "at"], [] if options.json else [[form["name"], box_of(form)] for form in forms])
            return 0
        how |= {"others": options.other, "rivals": options.rival or options.rivals, "report": options.report}
        record = source.nearest_forms(options.image, options.at, **how)
    print_json(record) if options.json else show(record)
    if options.report:
        say(f"The report is in {options.report}.")
    return 0


def box_of(form: Form) -> str:
    return ",".join(map(str, form["box"]))


def show(record: FormsRecord) -> None:
    others = " or ".join(map(box_of, record["choices"][1:]))
    print(
        plain(f"The shape at {box_of(record['form'])}." + (f" For another there, give --at {others}." * bool(others)))
    )
    print_table(
        ["where", "hand", "likeness", "page", "at"],
        [
            [
                row["kind"],
                row["name"] * (row["kind"] in ("writer", "rival")),
                f"{form['likeness']:.2f}",
                form["name"],
                box_of(form),
            ]
            for row in record["rows"]
            for form in row["forms"]
        ],
    )
    print(record["caution"])
