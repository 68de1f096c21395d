"""What commands print. Results go to standard output, and everything else to standard error."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import Any
from unicodedata import combining, east_asian_width

# Seconds between two lines of progress in a log file.
LOG_EVERY = 10
# Seconds before a message is worth saying again.
REPEAT_AFTER = 60
# File names and catalogue text must not be able to move the cursor or recolour the terminal.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(value: object) -> str:
    return "" if value is None else CONTROL.sub(lambda found: repr(found[0])[1:-1], str(value))


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def say(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


class Messages(logging.Handler):
    """Several processes may each have the same thing to say, such as that they are compiling. Once is enough."""

    latest = ("", 0.0)

    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record)
        if text != self.latest[0] or record.created > self.latest[1] + REPEAT_AFTER:
            self.latest = text, record.created
            say(text)


def width_of(text: str) -> int:
    return sum(0 if combining(letter) else 2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Cells are never cut short, since people copy paths from them. Empty columns are left out."""
    cells = [[" ".join(plain(value).split("\n")) for value in row] for row in rows]
    lines = [list(headers), *cells]
    widths = {at: max(width_of(line[at]) for line in lines) for at in range(len(headers)) if any(r[at] for r in cells)}
    if title:
        print(plain(title))
    for line in lines if cells else ():
        print("  ".join(line[at] + " " * (width - width_of(line[at])) for at, width in widths.items()).rstrip())


def plural(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def leaf(name: str, page: int | None) -> str:
    return f"{name}, page {page}" if page and page > 1 else name


def query_name(record: Mapping[str, Any]) -> str:
    if (pooled := len(record.get("queries", ()))) > 1:
        return f"{plural(pooled, 'page')} pooled"
    return record.get("file") or leaf(record["query"].removesuffix(f"#page={record['page']}"), record["page"])


def exit_status(done: int, failed: int) -> int:
    return 0 if not failed else 3 if done else 1


def print_answers(records: Iterable[Any], show: Callable[..., None], *, as_json: bool) -> int:
    """Each query's record as it comes, and the exit status. `show(record, first=...)` prints one for people."""
    done = failed = 0
    for record in records:
        if as_json:
            print_json(record)
        elif "error" not in record:
            show(record, first=not done)
        if "error" in record:
            say(record["error"])
        failed += "error" in record
        done += "error" not in record
    return exit_status(done, failed)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar with the time left on a terminal; in a log file, a line every few seconds."""
    if not sys.stderr.isatty():
        yield ProgressLines()
        return
    from rich import progress
    from rich.console import Console

    columns = [progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn()]
    with progress.Progress(
        *columns,
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:

        def show(stage: str, done: int, total: int | None) -> None:
            for task in bar.tasks:
                if task.description != stage:
                    bar.remove_task(task.id)
            bar.update(bar.task_ids[0] if bar.tasks else bar.add_task(stage, total=total), completed=done, total=total)

        yield show


class ProgressLines:
    def __init__(self) -> None:
        self.stage, self.first = "", 0
        self.started = self.shown = monotonic()

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = monotonic()
        if stage != self.stage or not self.first:  # the wait for a first result says nothing of the pace
            self.stage, self.first, self.started = stage, done, now
        if now - self.shown >= LOG_EVERY:
            self.shown = now
            if total and now - self.started >= LOG_EVERY / 2 and done > self.first:
                left = timedelta(seconds=round((now - self.started) * (total - done) / (done - self.first)))
                say(f"{stage}: {done:,} of {total:,}, {left} left")
            else:
                say(f"{stage}: {done:,}" + (f" of {total:,}" if total else "") if done else stage)
