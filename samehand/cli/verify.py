"""Weigh whether two samples are in one hand.

  samehand verify A B
  samehand verify --pairs PAIRS.csv             columns a and b; region_a and region_b if wanted
  samehand verify QUESTIONED --known K1 K2...   one ratio against several samples of one person

No archive is needed. With one, its hands are the population that the ratio is measured against."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import samehand
from samehand.cli import options as shared
from samehand.cli.output import exit_status, leaf, plain, print_json, print_table, say
from samehand.errors import UsageError

if TYPE_CHECKING:
    from samehand.records import VerifyRecord


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="a file or address; FILE#page=N for one page")
    parser.add_argument("--pairs", metavar="CSV", help="verify each row of this table")
    parser.add_argument("--known", nargs="+", action="extend", metavar="IMAGE", help="samples of one person")
    parser.add_argument("--region-a", "--region", type=shared.region, metavar="X,Y,W,H", help="of the first sample")
    parser.add_argument("--region-b", type=shared.region, metavar="X,Y,W,H", help="of the second sample")
    shared.add_archive(parser)
    shared.add_method(parser)
    parser.add_argument("--report", metavar="FILE", help="also write a printable HTML report; not with --pairs")
    shared.add_json(parser)


def run(options: Namespace) -> int:
    if len(options.images) != (0 if options.pairs else 1 if options.known else 2) or (options.pairs and options.known):
        raise UsageError("Give two images, or --pairs CSV, or one image and --known with the others.")
    if options.report and options.pairs:
        raise UsageError("--report is for one pair: samehand verify A B --report FILE.")
    if (options.pairs and options.region_a) or (options.region_b and (options.pairs or options.known)):
        raise UsageError("With --pairs, give regions in the columns region_a and region_b. --known takes whole pages.")
    how = {"method": options.method, "level": options.level}
    with shared.open_archive(options) if options.archive else nullcontext(samehand) as verifier:
        if options.pairs:
            return show_pairs(verifier.verify_pairs(options.pairs, **how), as_json=options.json)
        how["report"] = options.report
        if options.known:
            record = verifier.verify_known(options.images[0], options.known, region=options.region_a, **how)
        else:
            a, b = options.images
            record = verifier.verify(a, b, region_a=options.region_a, region_b=options.region_b, **how)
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
    from samehand.reports.shapes import ratio_in_words

    lines = {"Samples": f"{record['a']} and {record['b']}", "Verdict": record["verdict"]}
    if record["reason"]:
        lines["Verdict"] += f": {record['reason']}"
    if ratio := record["log10_lr"]:
        lines["Evidence"] = f"{record['strength']} (log10 LR {ratio:+.1f})"
        lines[""] = ratio_in_words(ratio)
        lines["Population"] = record["reference"]
    if rates := record["error_rates"]:
        lines["Error rates"] = (
            f"with {rates['amount']} of writing, on labelled reference pairs: {rates['false_same']:.2%} false `same`, "
            f"{rates['false_different']:.1%} false `different`, {rates['inconclusive']:.0%} inconclusive"
        )
    lines["Caution"] = record["caution"]
    for label, text in lines.items():
        print(plain(f"{label:<12} {text}"))
    for known in record.get("known", ()):
        if known["reason"]:
            name = leaf(known["name"], known["page"])
            print(plain(f"{'Flagged':<12} {name}: {known['reason']}{'' if known['used'] else '; left out'}"))
