"""What `samehand group` prints for people. Each table has `top` rows at most."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from samehand.cli.output import leaf, plain, plural, print_table

if TYPE_CHECKING:
    from samehand.archive import Archive
    from samehand.records import (
        DecisionRecord,
        GroupRecord,
        PageRecord,
        RegroupRecord,
        ReviewedPage,
        Suggestion,
        WriterProfile,
    )

MAX_LEAVES = 10**6
MAX_EXAMPLES = 3
NO_GROUP = {"indexed": "(in no group)", "skipped": "(no handwriting)", "failed": "(not read)"}


def near(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


def span(years: list[int]) -> str:
    return "-".join(map(str, dict.fromkeys(years)))


def print_count(count: int, thing: str, top: int, more: str = "") -> None:
    print(f"{plural(count, thing)}{more}." + (" --top N gives more of them." if count > top else ""))


def place(page: PageRecord) -> str:
    return leaf(near(page["source"]), page["page"])


def ratio(log10_lr: float | None) -> str | None:
    return None if log10_lr is None else f"{log10_lr:+.1f}"


def changes(record: RegroupRecord) -> str:
    told = {"joined a group": record["joined"], "left one": record["left"], "moved to another": record["moved"]}
    parts = [f"{plural(pages, 'page')} {what}" for what, pages in told.items() if pages]
    return f"{', '.join(parts)}." if parts else "No page changed its group."


def show_review(pages: list[ReviewedPage], top: int) -> None:
    print_count(len(pages), "page", top)
    rows = [
        [each["id"], each["checked"], each["verdict"], ratio(each["log10_lr"]), place(each), each["reason"]]
        for each in pages[:top]
    ]
    print_table(["id", "checked", "against the others", "log10 LR", "page", "note"], rows)


def show_suggestions(suggestions: list[Suggestion], top: int) -> None:
    def side(page: PageRecord) -> list[object]:
        return [page["group"] or "(none)", page["writer"], place(page)]

    print_count(len(suggestions), "suggested merge", top)
    rows = [[ratio(each["log10_lr"]), *side(each["a"]), *side(each["b"]), each["reason"]] for each in suggestions[:top]]
    print_table(["log10 LR", *["group", "writer", "page"] * 2, "not made because"], rows)


def show_history(decisions: list[DecisionRecord], top: int) -> None:
    print_count(len(decisions), "decision", top)
    rows = [
        [each["id"], each["when"], each["description"], len(each["pages"]), each["withdrawn"], each["note"]]
        for each in decisions[:top]
    ]
    print_table(["id", "when", "decision", "pages", "withdrawn", "note"], rows)


def show_pages(records: Iterable[PageRecord], top: int) -> None:
    pages = iter(records)
    rows = [[page["id"], page["writer"], page["shelfmark"], place(page)] for page in islice(pages, top)]
    print_count(len(rows) + sum(1 for _ in pages), "page", top, " in no group")
    print_table(["id", "writer", "shelfmark", "page"], rows)


def show_writer(profiles: list[WriterProfile], top: int) -> None:
    (writer,) = profiles
    checked = ", ".join(f"{pages:,} {state}" for state, pages in writer["checked"].items())
    print(plain(f"{writer['name'] or 'Group ' + writer['id']}: {plural(writer['pages'], 'page')} ({checked})."))
    names = [
        [each["name"], each["writer_from"], each["pages"], each.get("catalogue") or each.get("when"), each.get("note")]
        for each in writer["names"]
    ]
    print_table(["name", "from", "pages", "source", "note"], names, title=" ")
    print_table(["date", "pages"], [[span(each["years"]), each["pages"]] for each in writer["timeline"][:top]], " ")
    print_table(["collection", "pages"], writer["pages_by_collection"].items(), title=" ")
    volumes = [[near(each["volume"]), each["pages"]] for each in writer["volumes"][:top]]
    print_table(["volume", "pages"], volumes, title=f"\nIn {plural(writer['volume_count'], 'volume')}:")


def show_groups(archive: Archive, records: Iterable[GroupRecord], top: int, *, whole: bool) -> None:
    """With `whole`, the leaves of their volume are all listed, whether or not the hand changes."""
    sizes, examples = Counter[str](), dict[str, list[str]]()
    writers: dict[str, str] = {}
    volumes, alone = dict[str, str](), 0
    for record in records:
        if whole or record["hand_changes"]:
            volumes[record["volume"]] = record["id"]
        if not (group := record["group"]):
            alone += 1
            continue
        sizes[group] += 1
        if sizes[group] <= MAX_EXAMPLES:
            examples.setdefault(group, []).append(leaf(os.path.basename(record["source"]), record["page"]))
        if record["writer"]:
            writers.setdefault(group, record["writer"])
    grouped = sizes.total()
    print(f"{plural(len(sizes), 'candidate writer')} with {plural(grouped, 'page')}; {plural(alone, 'page')} alone.")
    largest = sorted(sizes, key=lambda group: (-sizes[group], group))
    rows = [[group, sizes[group], writers.get(group), "; ".join(examples[group])] for group in largest[:top]]
    print_table(["group", "pages", "writer", "such as"], rows)
    runs: list[list[object]] = []
    for volume, page in sorted(volumes.items()):
        if len(runs) <= top:
            runs += [
                [
                    near(volume),
                    run["first"],
                    run["last"],
                    run["pages"],
                    run["group"] or NO_GROUP[run["status"]],
                    run["writer"],
                ]
                for run in archive.volume(page, offset=0, limit=MAX_LEAVES)["runs"]
            ]
    if runs:
        headers = ["volume", "from", "to", "pages", "group", "writer"]
        print_table(headers, runs if whole else runs[:top], title="\nWhere the hand changes:")
    if max(len(sizes), 0 if whole else len(runs)) > top:
        print(f"Each table stops at {top} rows. --show with --top N, --volume or --json gives the rest.")
