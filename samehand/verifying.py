"""The ways to verify, each with its report. They need no archive; `Archive` gives them its own as `store`."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from samehand.errors import InputError, UsageError
from samehand.records import FailedPair, Location, Output, VerifyRecord, parse_region, several
from samehand.saving import REPORT, check_output
from samehand.search import comparing
from samehand.search.comparing import Comparison, Pair
from samehand.search.known_samples import Known, compare_known
from samehand.search.queries import QueryInput
from samehand.store.interface import Store


def verify(a: QueryInput, b: QueryInput, *, store: Store | None = None, **options: Any) -> VerifyRecord:
    """Whether two samples are in one hand. Options are `method`, `level`, `region_a`, `region_b` and `searched`.

    `cite` adds a citation. `report` writes an examiner's report, which `case`, `examiner` and `notes` fill in.
    """
    return _reported(partial(comparing.compare, store, a, b), **options)


def verify_known(
    questioned: QueryInput, known: Known | Iterable[Known], *, store: Store | None = None, **options: Any
) -> VerifyRecord:
    """One ratio for a questioned sample, or a `region` of it, against samples that are said to be by one person.

    Each known sample may be a `(sample, region)` pair. It is cited and reported as in `verify`.
    """
    return _reported(partial(compare_known, store, questioned, several(known)), **options)


def _reported(
    compare: Callable[..., Comparison], *, report: Output | None = None, cite: bool = False, **options: Any
) -> VerifyRecord:
    fields = {name: text for name in ("case", "examiner", "notes") if (text := options.pop(name, None))}
    if fields and report is None:
        raise UsageError("The case, the examiner and the notes are for a report. Add --report FILE.")
    check_output(report, REPORT)
    comparison = compare(**options)
    if report is not None:
        from samehand.reports.html import write_comparison_report

        write_comparison_report(report, comparison, **fields)
    if cite:
        from samehand.reports.evidence import cited

        return comparison.record | {"citation": cited(comparison)}
    return comparison.record


def verify_pairs(
    pairs: Location | Iterable[tuple[Any, ...]], *, store: Store | None = None, **options: Any
) -> Iterator[VerifyRecord | FailedPair]:
    """A record for each `(a, b)` or `(a, b, region_a, region_b)`, or for each row of a table with such columns."""
    if not isinstance(pairs, str | os.PathLike):
        yield from comparing.verify_pairs((Pair(*pair) for pair in pairs), store=store, **options)
        return
    typed, folder = _read_pairs(os.fspath(pairs)), os.path.dirname(pairs)
    located = (replace(pair, a=_located(str(pair.a), folder), b=_located(str(pair.b), folder)) for pair in typed)
    for pair, record in zip(typed, comparing.verify_pairs(located, store=store, **options), strict=True):
        record["a"], record["b"] = str(pair.a), str(pair.b)
        yield record


def _read_pairs(path: str) -> list[Pair]:
    from samehand.catalogue.tables import read_table

    pairs = []
    for row in read_table(path, expect=("a", "b")).rows:
        if not (row.cells["a"] and row.cells["b"]):
            raise InputError(f"{path}, line {row.line}: a pair needs a file in both columns, a and b.")
        cells = {re.sub(r"[\W_]", "", header): cell for header, cell in row.cells.items()}  # "Region A" too
        try:
            regions = [parse_region(text) if (text := cells.get(f"region{side}")) else None for side in "ab"]
        except ValueError as error:
            raise InputError(f"{path}, line {row.line}: {error}.") from None
        pairs.append(Pair(row.cells["a"], row.cells["b"], *regions))
    if not pairs:
        raise InputError(f"{path}: it holds no pairs.")
    return pairs


def _located(name: str, folder: str) -> str:
    """A relative path is taken from the current folder or, failing that, from the table's.

    A cell's accents are composed, and those of a file from a Mac may not be.
    """
    paths = (os.path.join(base, form) for base in ("", folder) for form in (name, unicodedata.normalize("NFD", name)))
    return next((path for path in paths if os.path.exists(path.rpartition("#page=")[0] or path)), name)
