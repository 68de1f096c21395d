"""Find the pages of an archive that are in the same hand as a scan.

The best hits are verified, and those that verification rejects are left out."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from samehand.cli import options as shared
from samehand.cli.output import leaf, plain, plural, print_answers, print_table, query_name, say
from samehand.saving import REPORT, check_output

if TYPE_CHECKING:
    from samehand.records import Hit, SearchRecord

QUERIES = "a file or address; FILE#page=N for one page; or a page's id, a group's id or a writer's name"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE", help=QUERIES)
    shared.add_archive(parser)
    add_search(parser)
    parser.add_argument("--counts", action="store_true", help="count the pages searched by writer, collection and date")
    parser.add_argument("--report", metavar="FILE", help="also write a printable HTML report")
    shared.add_json(parser)


def add_search(parser: ArgumentParser) -> None:
    parser.add_argument("--whole-hand", action="store_true", help="every page in the hand, however many; no --top")
    parser.add_argument("--top", type=shared.positive, default=20, metavar="N", help="hits to rank (default: 20)")
    parser.add_argument("--offset", type=int, default=0, metavar="N", help="start after this many, to page on")
    parser.add_argument("--all", action="store_true", help="show rejected hits too; only the first 20 get a verdict")
    parser.add_argument("--region", type=shared.region, metavar="X,Y,W,H", help="use only this part of the page")
    parser.add_argument("--pool", action="store_true", help="treat all the query pages as one sample")
    shared.add_filter(parser)
    parser.add_argument("--other-volumes", action="store_true", help="leave out the query's own volume")
    parser.add_argument("--one-per", choices=["volume", "writer"], help="only the best hit of each")
    shared.add_method(parser)
    shared.add_broker(parser)


def search_options(options: Namespace) -> dict[str, Any]:
    names = ("top", "offset", "all", "region", "pool", "where", "text", "other_volumes", "one_per", "method", "level")
    return {name: getattr(options, name) for name in (*names, "whole_hand")}


def run(options: Namespace) -> int:
    check_output(options.report, REPORT)
    with shared.open_archive(options) as archive:
        records = archive.searching(options.images, counts=options.counts, **search_options(options))
        reported = list(records) if options.report else []
        status = print_answers(reported or records, show, as_json=options.json)
        if any("error" not in record for record in reported):
            archive.search_report(reported, options.images, options.report, **search_options(options))
            say(f"The report is in {options.report}.")
    return status


def show(record: SearchRecord, *, first: bool = True) -> None:
    name = query_name(record)
    print(("" if first else "\n") + plain(f"{name}: {plural(record['total'], 'page')} searched"))
    if hands := record.get("hands"):
        regions = " or ".join(",".join(map(str, hand)) for hand in hands)
        print(f"This page holds more than one hand. To search for one, give --region {regions}.")
    if record["flaw"]:
        print(f"This scan is poor: {record['flaw']}.")
    ranks = {hit["id"]: hit["rank"] for hit in record["hits"]}
    columns = ["rank", "score", "verdict", "log10 LR", "writer", "date", "shelfmark", "page", "note"]
    print_table(columns, (hit_row(hit, ranks) for hit in record["hits"]))
    print(outcome(record))
    if dating := record.get("dating"):
        known = ["-".join(map(str, dict.fromkeys(dating["years"]))), ", ".join(dating["collections"])]
        print(plain(f"When and where: {'; '.join(filter(None, known)) or 'not known'}. {dating['basis']}"))
    if record["rejected"]:
        print(f"{plural(record['rejected'], 'hit')} rejected as another hand; --all shows them.")
    for field, counts in record.get("counts", {}).items():
        if counts:
            print_table([field, "pages"], counts.items(), title=" ")


def outcome(record: SearchRecord) -> str:
    """What was established, and no more."""
    same = sum(hit["verdict"] == "same" for hit in record["hits"])
    if not record["total"]:
        return "The archive has no other page that passes the filters."
    if record["more"]:
        return f"{same} of these in this hand, and it seems to have more pages: --whole-hand gives them all."
    if same:
        return f"{plural(same, 'page')} in this hand." if record["whole_hand"] else f"{same} of these in this hand."
    if record["rejected"] and not record["hits"]:
        return "The nearest pages are all in other hands."
    return "No page is confirmed to be in this hand."


def hit_row(hit: Hit, ranks: dict[str, int]) -> list[object]:
    years = dict.fromkeys(date[:4] for date in (hit["date_from"], hit["date_to"]) if date)
    source = hit["source"].removeprefix(os.getcwd() + os.sep)
    place = leaf(source, hit["page"]) + (f" ({hit['label']})" if hit["label"] else "")
    notes = ["another scan of the same sheet" if hit["duplicate"] else hit["reason"]]
    if hit["hands"]:
        notes.append(f"several hands; matched {','.join(map(str, hit['region']))}")
    if hit["via"]:
        shown = ", ".join(str(ranks[page]) for page in hit["via"] if page in ranks)
        notes.append(f"via {shown or plural(len(hit['via']), 'other page')}")
    ratio = None if hit["log10_lr"] is None else f"{hit['log10_lr']:+.1f}"
    verdict = "duplicate" if hit["duplicate"] else hit["verdict"]
    return [
        hit["rank"],
        f"{hit['score']:.3f}",
        verdict,
        ratio,
        hit["writer"],
        "-".join(years),
        hit["shelfmark"],
        place,
        "; ".join(filter(None, notes)),
    ]
