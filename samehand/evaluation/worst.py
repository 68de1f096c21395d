"""An HTML page of the queries that went worst, each beside its wrong and its right hit."""

from collections.abc import Iterator, Sequence
from typing import Any

from samehand.archive import Archive
from samehand.evaluation.leave_one_out import Found, Outcome
from samehand.records import page_record
from samehand.reports import drawing
from samehand.reports.exhibits import Exhibit
from samehand.reports.names import page_name
from samehand.reports.rendering import render_report
from samehand.search.queries import StoredQuery, read_queries
from samehand.store.interface import Store

MAX_SHOWN = 30
LONGEST = 1100  # pixels
STRIP = (720, 240)


def worst_queries_page(archive: Archive, outcomes: Sequence[Outcome], figures: dict[str, Any]) -> Iterator[str]:
    store = archive.store
    searched = [outcome for outcome in outcomes if outcome.page.status == "indexed"]
    worst = sorted(searched, key=lambda outcome: (outcome.precision, _lead(outcome)))[:MAX_SHOWN]
    rows = (
        [
            {"heading": "Query", **_shown(store, outcome.page.id, outcome.writer)},
            _hit(store, "Best wrong hit", outcome.wrong),
            _hit(store, "Best right hit", outcome.right),
        ]
        for outcome in worst
    )
    unread = [outcome.page for outcome in outcomes if outcome.page.status != "indexed"]
    return render_report("worst.html", model=store.model_id(), figures=figures, rows=rows, unread=unread)


def _lead(outcome: Outcome) -> float:
    """By how much the right hit beat the wrong one."""
    return (outcome.right.score if outcome.right else 0) - (outcome.wrong.score if outcome.wrong else 0)


def _hit(store: Store, heading: str, hit: Found | None) -> dict[str, Any]:
    if hit is None:
        return {"heading": f"{heading}: none in the ranking"}
    return {"heading": f"{heading}: rank {hit.rank}, score {hit.score:.3f}", **_shown(store, hit.id, hit.writer)}


def _shown(store: Store, id_: str, writer: str) -> dict[str, Any]:
    exhibit = Exhibit(next(read_queries(store, StoredQuery(id_))))
    outlines, page = exhibit.query.outlines, store.pages([id_])[id_]
    size = outlines.size_on_page
    return {
        "caption": f"{writer} · {page_name(page_record(page))} · size {size:.1f} px · amount {page.amount:,.0f}",
        "strip": drawing.data_uri(drawing.encode(exhibit.strip(STRIP))),
        "ink": drawing.data_uri(drawing.encode(drawing.ink_over(exhibit.picture(LONGEST)[0], outlines))),
    }
