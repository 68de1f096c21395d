"""Weigh whether two samples are in one hand.

  samehand verify A B
  samehand verify --pairs PAIRS.csv             columns a and b; region_a and region_b if wanted
  samehand verify QUESTIONED --known K1 K2...   one ratio against several samples of one person

No archive is needed. With one, its hands are the population that the ratio is measured against."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from samehand.cli import options as shared
from samehand.cli.output import exit_status, leaf, plain, print_json, print_table, say
from samehand.errors import InputError, UsageError

if TYPE_CHECKING:
    from samehand.records import VerifyRecord
    from samehand.search.comparing import Pair
    from samehand.store.interface import Store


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
    if options.report:
        from samehand.reports.rendering import check_report_path

        check_report_path(options.report)
    with shared.open_archive(options) if options.archive else nullcontext() as archive:
        store = archive.store if archive else None
        if options.pairs:
            return run_pairs(store, options)
        record = verify_one(store, options)
    print_json(record) if options.json else show(record)
    return 0


def verify_one(store: Store | None, options: Namespace) -> VerifyRecord:
    from samehand.search.comparing import compare, verify_known

    how = {"method": options.method, "level": options.level}
    if options.known:
        record = verify_known(options.images[0], options.known, store=store, region=options.region_a, **how)
        if options.report:
            from samehand.reports.html import write_known_report

            write_known_report(options.report, store, record, options.images[0], options.known, options.region_a)
        return record
    a, b = options.images
    comparison = compare(store, a, b, region_a=options.region_a, region_b=options.region_b, **how)
    if options.report:
        from samehand.reports.html import write_comparison_report

        write_comparison_report(options.report, comparison)
    return comparison.record


def run_pairs(store: Store | None, options: Namespace) -> int:
    from samehand.search.comparing import verify_pairs

    typed, done, rows = read_pairs(options.pairs), 0, []
    folder = os.path.dirname(options.pairs)
    pairs = (replace(pair, a=located(str(pair.a), folder), b=located(str(pair.b), folder)) for pair in typed)
    found: Iterable[Any] = verify_pairs(pairs, store=store, method=options.method, level=options.level)
    for pair, record in zip(typed, found, strict=True):
        record |= {"a": pair.a, "b": pair.b}
        if options.json:
            print_json(record)
        if "error" in record:
            say(record["error"])
            continue
        done += 1
        note = record["reason"] or record["strength"]
        rows.append([pair.a, pair.b, record["verdict"], f"{record['log10_lr']:+.1f}", note])
        caution = record["caution"]
    if rows and not options.json:
        print_table(["a", "b", "verdict", "log10 LR", "note"], rows)
        print(caution)
    return exit_status(done, len(typed) - done)


def read_pairs(path: str) -> list[Pair]:
    from samehand.catalogue.tables import read_table
    from samehand.search.comparing import Pair

    pairs = []
    for row in read_table(path, expect=("a", "b")).rows:
        if not (row.cells["a"] and row.cells["b"]):
            raise InputError(f"{path}, line {row.line}: a pair needs a file in both columns, a and b.")
        cells = {re.sub(r"[\W_]", "", header): cell for header, cell in row.cells.items()}  # "Region A" too
        try:
            regions = [shared.region(text) if (text := cells.get(f"region{side}")) else None for side in "ab"]
        except ArgumentTypeError as error:
            raise InputError(f"{path}, line {row.line}: {error}.") from None
        pairs.append(Pair(row.cells["a"], row.cells["b"], *regions))
    if not pairs:
        raise InputError(f"{path}: it holds no pairs.")
    return pairs


def located(name: str, folder: str) -> str:
    """A relative path is taken from the current folder or, failing that, from the table's."""
    file = name.rpartition("#page=")[0] or name
    return (
        os.path.join(folder, name) if not os.path.exists(file) and os.path.exists(os.path.join(folder, file)) else name
    )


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
