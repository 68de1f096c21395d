"""Sort an archive's pages into candidate writers, and show where the hand changes in each volume.

It needs no labels, no number of writers and no threshold. Groups keep their ids from one run to the next.
With --name, --merge and the like it records that decision instead, and later runs respect it.
A PAGE is a file, FILE#page=N or a page's id."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from samehand.cli import group_tables as tables
from samehand.cli import options as shared
from samehand.cli.output import print_json, progress_bar, say
from samehand.errors import UsageError

if TYPE_CHECKING:
    from samehand.archive import Archive
    from samehand.records import DecisionRecord

LATEST = -1
DECISIONS = ("name", "merge", "assign", "take_out", "keep_apart", "not_handwriting")


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_archive(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--show", action="store_true", help="print the groups as they are")
    instead.add_argument("--writer", metavar="GROUP", help="print all that is known of one")
    instead.add_argument("--review", metavar="GROUP", help="print its pages, the new and the most doubtful first")
    instead.add_argument("--suggestions", nargs="?", const="", metavar="GROUP", help="print the doubtful merges")
    instead.add_argument("--ungrouped", action="store_true", help="print the pages that are in none")
    instead.add_argument(
        "--name", nargs=2, metavar=("GROUP", "NAME"), help='name the writer of a group or a lone PAGE; "" clears it'
    )
    instead.add_argument("--merge", nargs=2, metavar=("GROUP", "OTHER"), help="move the pages of OTHER to GROUP")
    instead.add_argument("--assign", nargs="+", metavar=("GROUP", "PAGE"), help="this writer wrote these pages")
    instead.add_argument("--take-out", nargs="+", metavar="PAGE", help="out of their group; several form a new one")
    instead.add_argument("--keep-apart", nargs=2, metavar="PAGE", help="two writers wrote them")
    instead.add_argument("--not-handwriting", nargs="+", metavar="PAGE", help="leave out of all searches and groups")
    instead.add_argument("--history", action="store_true", help="print the decisions, the latest first")
    instead.add_argument(
        "--undo", nargs="?", type=shared.positive, const=LATEST, metavar="ID", help="withdraw one (default: the latest)"
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="to keep with a decision: who made it, and why")
    parser.add_argument("--volume", help="print this volume, leaf by leaf")
    parser.add_argument("--top", type=shared.positive, default=30, metavar="N", help="rows of each table (default: 30)")
    shared.add_broker(parser)
    shared.add_workers(parser)
    shared.add_json(parser)


def run(options: Namespace) -> int:
    deciding = any(getattr(options, name) for name in DECISIONS)
    if options.note and not deciding:
        raise UsageError("--note goes with a decision, such as --name or --merge.")
    with shared.open_archive(options) as archive:
        if deciding or options.undo:
            decision = decide(archive, options) if deciding else undo(archive, options.undo)
            if decision and options.json:
                print_json(decision)
            if decision and deciding:
                say(f"Done: {decision['description']}. `samehand group --undo {decision['id']}` takes it back.")
            return 0
        records, show = listing(archive, options)
        if options.json:
            for record in records:
                print_json(record)
        else:
            show(records, options.top)
    return 0


def listing(archive: Archive, options: Namespace) -> tuple[Iterable[Any], Callable[[Any, int], None]]:
    """The records that were asked for, and what shows them to people."""
    if options.history:
        return archive.decisions(), tables.show_history
    if options.writer:
        return [archive.writer(options.writer)], tables.show_writer
    if options.review:
        return archive.review(options.review), tables.show_review
    if options.suggestions is not None:
        return archive.suggestions(options.suggestions or None), tables.show_suggestions
    if not (options.show or options.ungrouped):
        with progress_bar() as progress:
            changed = archive.regroup(workers=options.workers, progress=progress)
        say(tables.changes(changed))
    records = archive.groups(volume=options.volume)
    if options.ungrouped:
        return (record for record in records if not record["group"]), tables.show_pages
    return records, partial(tables.show_groups, archive, whole=bool(options.volume))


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
    if options.take_out:
        return archive.take_out(options.take_out, note=options.note)
    if options.keep_apart:
        return archive.keep_apart(*options.keep_apart, note=options.note)
    return archive.not_handwriting(options.not_handwriting, note=options.note)
