"""Sort an archive's pages into candidate writers, and show where the hand changes in each volume.

It needs no labels, no number of writers and no threshold. Groups keep their ids from one run to the next.
With --name, --merge, --take-out or --undo it records that decision instead, and later runs respect it."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from samehand.cli import options as shared
from samehand.cli.output import leaf, plural, print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from samehand.archive import Archive
    from samehand.records import GroupRecord


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_archive(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--show", action="store_true", help="print the groups as they are")
    instead.add_argument("--name", nargs=2, metavar=("GROUP", "NAME"), help="name a group's writer")
    instead.add_argument("--merge", nargs=2, metavar=("GROUP", "OTHER"), help="move the pages of OTHER to GROUP")
    instead.add_argument("--take-out", metavar="PAGE", help="take a page out of its group: FILE, FILE#page=N or its id")
    instead.add_argument("--undo", action="store_true", help="take back the latest decision")
    parser.add_argument("--volume", help="print only this volume's pages")
    parser.add_argument("--top", type=shared.positive, default=30, metavar="N", help="rows of each table (default: 30)")
    shared.add_json(parser)


def run(options: Namespace) -> int:
    with shared.open_archive(options) as archive:
        if options.name or options.merge or options.take_out or options.undo:
            say(decide(archive, options))
            return 0
        if not options.show:
            with progress_bar() as progress:
                archive.regroup(progress=progress)
        records = archive.groups(volume=options.volume)
        if options.json:
            for record in records:
                print_json(record)
        else:
            show(records, options.top)
    return 0


def decide(archive: Archive, options: Namespace) -> str:
    if options.undo:
        undone = archive.undo()
        return undone["description"] if undone else "There is no decision to undo."
    if options.name:
        archive.name(*options.name)
    elif options.merge:
        archive.merge(*options.merge)
    else:
        archive.take_out(options.take_out)
    return "Done. `samehand group --undo` takes it back."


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
