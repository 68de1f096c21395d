"""Sort an archive's pages into candidate writers, and show where the hand changes in each volume.

It needs no labels, no number of writers and no threshold. Groups keep their ids from one run to the next.
With --name, --merge, --assign or --take-out it records that decision instead, and later runs respect it.
A PAGE is a file, FILE#page=N or a page's id."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from samehand.cli import options as shared
from samehand.cli.output import leaf, plural, print_json, print_table, progress_bar, say
from samehand.errors import UsageError

if TYPE_CHECKING:
    from samehand.archive import Archive
    from samehand.records import DecisionRecord, GroupRecord

LATEST = -1


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_archive(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--show", action="store_true", help="print the groups as they are")
    instead.add_argument(
        "--name", nargs=2, metavar=("GROUP", "NAME"), help='name the writer of a group or a lone PAGE; "" clears it'
    )
    instead.add_argument("--merge", nargs=2, metavar=("GROUP", "OTHER"), help="move the pages of OTHER to GROUP")
    instead.add_argument("--assign", nargs="+", metavar=("GROUP", "PAGE"), help="the group's writer wrote these pages")
    instead.add_argument("--take-out", nargs="+", metavar="PAGE", help="out of their group; several form a new one")
    instead.add_argument("--history", action="store_true", help="print the decisions, the latest first")
    instead.add_argument(
        "--undo", nargs="?", type=shared.positive, const=LATEST, metavar="ID", help="withdraw one (default: the latest)"
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="to keep with a decision: who made it, and why")
    parser.add_argument("--volume", help="print only this volume's pages")
    parser.add_argument("--top", type=shared.positive, default=30, metavar="N", help="rows of each table (default: 30)")
    shared.add_json(parser)


def run(options: Namespace) -> int:
    deciding = options.name or options.merge or options.assign or options.take_out
    if options.note and not deciding:
        raise UsageError("--note goes with --name, --merge, --assign or --take-out.")
    with shared.open_archive(options) as archive:
        if deciding or options.undo:
            decision = decide(archive, options) if deciding else undo(archive, options.undo)
            if decision and options.json:
                print_json(decision)
            if decision and deciding:
                say(f"Done: {decision['description']}. `samehand group --undo {decision['id']}` takes it back.")
            return 0
        if not (options.show or options.history):
            with progress_bar() as progress:
                archive.regroup(progress=progress)
        if options.json:
            for record in archive.decisions() if options.history else archive.groups(volume=options.volume):
                print_json(record)
        elif options.history:
            show_history(archive.decisions(), options.top)
        else:
            show(archive.groups(volume=options.volume), options.top)
    return 0


def undo(archive: Archive, id_: int) -> DecisionRecord | None:
    undone = archive.undo(None if id_ == LATEST else id_)
    say(f"Undone: {undone['description']}." if undone else "There is no decision to undo.")
    return undone


def decide(archive: Archive, options: Namespace) -> DecisionRecord:
    if options.name:
        return archive.name(*options.name, note=options.note)
    if options.merge:
        return archive.merge(*options.merge, note=options.note)
    if options.assign:
        return archive.assign(options.assign[0], options.assign[1:], note=options.note)
    return archive.take_out(options.take_out, note=options.note)


def show_history(decisions: list[DecisionRecord], top: int) -> None:
    print(f"{plural(len(decisions), 'decision')}." + (" --top N gives more of them." if len(decisions) > top else ""))
    rows = [
        [each["id"], each["when"], each["description"], len(each["pages"]), each["withdrawn"], each["note"]]
        for each in decisions[:top]
    ]
    print_table(["id", "when", "decision", "pages", "withdrawn", "note"], rows)


def show(records: Iterable[GroupRecord], top: int) -> None:
    groups: dict[str, list[str]] = {}
    writers: dict[str, str] = {}
    changes, alone = [], 0
    for record in records:
        if not (group := record["group"]):
            alone += 1
            continue
        place = leaf(os.path.basename(record["source"]), record["page"])
        groups.setdefault(group, []).append(place)
        if record["writer"]:
            writers.setdefault(group, record["writer"])
        if record["hand_changes"]:
            volume = record["volume"].removeprefix(os.getcwd() + os.sep)
            changes.append([volume, place, record["label"], group, record["writer"]])
    grouped = sum(map(len, groups.values()))
    print(f"{plural(len(groups), 'candidate writer')} with {plural(grouped, 'page')}; {plural(alone, 'page')} alone.")
    largest = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    rows = [[group, len(pages), writers.get(group), "; ".join(pages[:3])] for group, pages in largest[:top]]
    print_table(["group", "pages", "writer", "such as"], rows)
    if changes:
        print_table(["volume", "from", "label", "group", "writer"], changes[:top], title="\nWhere the hand changes:")
    if max(len(groups), len(changes)) > top:
        print(f"Each table stops at {top} rows. --show with --top N, --volume or --json gives the rest.")
