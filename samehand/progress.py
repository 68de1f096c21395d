"""How long jobs tell their caller how far they are."""

from collections.abc import Callable

# Called with a stage ("Listing", "Reading pages", ...), how much of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], object]


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass
