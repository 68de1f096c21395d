"""Weigh whether two samples are in one hand.

  samehand verify A B
  samehand verify --pairs PAIRS.csv             columns a and b; region_a and region_b if wanted
  samehand verify QUESTIONED --known K1 K2...   one ratio against several samples of one person; K@X,Y,W,H crops one

No archive is needed. With one, its hands are the population that the ratio is measured against."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import samehand
from samehand.cli import options as shared
from samehand.cli.output import exit_status, leaf, plain, print_json, print_table, say
from samehand.errors import UsageError

if TYPE_CHECKING:
    from samehand.records import KnownRecord, Region, VerifyRecord

FIELDS = ("case", "examiner", "notes")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="a file or address; FILE#page=N for one page")
    parser.add_argument("--pairs", metavar="CSV", help="verify each row of this table")
    parser.add_argument(
        "--known", nargs="+", action="extend", type=cropped, metavar="IMAGE[@X,Y,W,H]", help="samples of one person"
    )
    parser.add_argument("--region-a", "--region", type=shared.region, metavar="X,Y,W,H", help="of the first sample")
    parser.add_argument("--region-b", type=shared.region, metavar="X,Y,W,H", help="of the second sample")
    shared.add_archive(parser)
    shared.add_method(parser)
    parser.add_argument("--searched", type=shared.positive, metavar="N", help="B was found by a search of N pages")
    parser.add_argument("--cite", action="store_true", help="add a citation")
    parser.add_argument("--report", metavar="FILE", help="also write an examiner's report, as printable HTML")
    for field in FIELDS:
        parser.add_argument(f"--{field}", metavar="TEXT", help="for the report")
    shared.add_json(parser)


def cropped(text: str) -> tuple[str, Region | None]:
    found = re.fullmatch(r"(.+)@(-?[\d.]+(?:,-?[\d.]+)+)", text)
    return (found[1], shared.region(found[2])) if found and not os.path.exists(text) else (text, None)


def run(options: Namespace) -> int:
    if len(options.images) != (0 if options.pairs else 1 if options.known else 2) or (options.pairs and options.known):
        raise UsageError("Give two images, or --pairs CSV, or one image and --known with the others.")
    reporting = {name: value for name in ("report", "cite", *FIELDS) if (value := getattr(options, name))}
    if reporting and options.pairs:
        raise UsageError(f"--{next(iter(reporting))} is for one comparison, and not for --pairs.")
    if options.searched and (options.pairs or options.known):
        raise UsageError("--searched is for one pair: a query and one of its hits.")
    if (options.pairs and options.region_a) or (options.region_b and (options.pairs or options.known)):
        raise UsageError(
            "With --pairs, give regions in the columns region_a and region_b. With --known, as IMAGE@X,Y,W,H."
        )
    how = {"method": options.method, "level": options.level}
    with shared.open_archive(options) if options.archive else nullcontext(samehand) as verifier:
        if options.pairs:
            return show_pairs(verifier.verify_pairs(options.pairs, **how), as_json=options.json)
        how |= reporting
        if options.known:
            record = verifier.verify_known(options.images[0], options.known, region=options.region_a, **how)
        else:
            a, b = options.images
            record = verifier.verify(
                a, b, region_a=options.region_a, region_b=options.region_b, searched=options.searched or 1, **how
            )
    print_json(record) if options.json else show(record)
    return 0


def show_pairs(records: Iterable[Any], *, as_json: bool) -> int:
    rows, failed = [], 0
    for record in records:
        if as_json:
            print_json(record)
        if "error" in record:
            say(record["error"])
            failed += 1
            continue
        note = record["reason"] or record["strength"]
        rows.append([record["a"], record["b"], record["verdict"], f"{record['log10_lr']:+.1f}", note])
        caution = record["caution"]
    if rows and not as_json:
        print_table(["a", "b", "verdict", "log10 LR", "note"], rows)
        print(caution)
    return exit_status(len(rows), failed)


def show(record: VerifyRecord) -> None:
    from samehand.reports import wording

    lines = [("Samples", f"{record['a']} and {record['b']}"), ("Verdict", record["verdict"])]
    lines += [("", finding) for finding in wording.findings(record)]
    if record["log10_lr"]:
        lines += [("log10 LR", f"{record['log10_lr']:+.1f}"), ("Population", record["reference"])]
    lines += [("Poor scan", f"{side}: {flaw}") for side, flaw in zip("AB", record["flaws"], strict=True) if flaw]
    if record["error_rates"]:
        lines.append(("Error rates", wording.error_rates(record["error_rates"])))
    lines.append(("Caution", record["caution"]))
    if "citation" in record:
        lines.append(("Citation", record["citation"]["text"]))
    for label, text in lines:
        print(plain(f"{label:<12} {text}"))
    print_table(
        ["known sample", "verdict", "log10 LR", "note"],
        map(known_row, record.get("known", ())),
        title=" " * ("known" in record),
    )


def known_row(known: KnownRecord) -> list[str]:
    name = leaf(known["name"], known["page"]) + (f"@{','.join(map(str, known['region']))}" if known["region"] else "")
    note = f"{known['reason']}{'' if known['used'] else '; left out'}" if known["reason"] else ""
    return [name, known["verdict"], f"{known['log10_lr']:+.1f}", note]
