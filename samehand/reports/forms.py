"""Letter forms side by side: one shape, and those most like it on its page, on others, in its hand and in rivals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from samehand.errors import InputError, UsageError
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.records import Form, FormRow, FormsRecord, Output, several
from samehand.reports.citation import cited_query
from samehand.reports.exhibits import Exhibit
from samehand.reports.names import hand_name, query_name
from samehand.reports.spotting import Boxes, Grid, ink_in, overlapping, shapes_at
from samehand.saving import REPORT, check_output
from samehand.search.queries import Query, QueryInput, StoredQuery, open_pages, own_pages, read_queries
from samehand.search.ranking import rank
from samehand.store.filters import INDEXED, Clause, equal, term
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.store.selection import one_page

CAUTION = "Shapes are matched, not read: where a page lacks the letter, its nearest form is another letter."
# Pages looked through, so that the cost is the same for a hand of ten pages and of ten thousand.
WRITERS_PAGES, RIVALS_PAGES = 8, 2
SPREAD_OVER = 200  # of the hand's first pages
MAX_COUNT, MAX_ROWS = 50, 12
MAX_CHOICES = 5
LARGEST_SHAPE = (24, 10)  # in writing sizes: a long word
SMALLEST_SHAPE = 0.4


@dataclass(frozen=True)
class _Row:
    kind: Literal["page", "other", "writer", "rival"]
    name: str
    queries: Sequence[Query]
    example: Page | None = None


def nearest_forms(
    sample: QueryInput,
    at: Sequence[int],
    *,
    store: Store | None = None,
    others: QueryInput | Iterable[QueryInput] = (),
    rivals: int | Sequence[str] = 4,
    count: int = 8,
    scans: bool = True,
    report: Output | None = None,
) -> FormsRecord:
    """The `count` nearest forms, in each row, of the shape at a point (x, y) or in a box (x, y, w, h) of the page.

    `rivals` is a number of the nearest other hands, or a page of each hand that is wanted.
    """
    check_output(report, REPORT)
    others = several(others)
    if not (0 < count <= MAX_COUNT and 0 <= (rivals if isinstance(rivals, int) else len(several(rivals))) <= MAX_ROWS):
        raise UsageError(f"Ask for 1 to {MAX_COUNT} forms in a row, and up to {MAX_ROWS} rival hands.")
    if len(others) > MAX_COUNT:
        raise UsageError(f"Give up to {MAX_COUNT} other pages.")
    query, *beside = each_in_order(partial(_read, store), [sample, *others])
    choices = _shapes_meant(query, at)
    box, outlines = choices[0], query.outlines
    grid, span = Grid.of(outlines), span_for(box / outlines.size)

    def find(page: Query) -> list[tuple[float, Query, Boxes]]:
        boxes, likeness = Grid.of(page.outlines).find(grid, box, count + 1)
        kept = ~overlapping(boxes, box) if page is query else np.ones(len(boxes), bool)
        return [(float(alike), page, found) for alike, found in zip(likeness[kept], boxes[kept], strict=True)]

    def filled(row: _Row) -> FormRow:
        found = sorted((each for page in row.queries for each in find(page)), key=lambda each: -each[0])[:count]
        forms: list[Form] = []
        for page in row.queries:
            own = [(alike, place) for alike, where, place in found if where is page]
            pictured = forms_on(page, [place for _, place in own], span, scans)
            forms += [form | {"likeness": round(alike, 3)} for form, (alike, _) in zip(pictured, own, strict=True)]
        return FormRow(
            kind=row.kind,
            name=row.name,
            example=row.example.id if row.example else None,
            group=row.example.group if row.example else None,
            pages=[cited_query(page) for page in row.queries],
            forms=sorted(forms, key=lambda form: -form["likeness"]),
        )

    rows = [_Row("page", query_name(query), [query], query.stored)]
    rows += [_Row("other", query_name(other), [other], other.stored) for other in beside]
    rows += _hands(store, [query, *beside], rivals) if store else ()
    record = FormsRecord(
        query=query.name,
        page=query.page,
        form=forms_on(query, choices[:1], span, scans)[0],
        choices=forms_on(query, choices, span_for(choices.max(axis=0) / outlines.size), scans),
        rows=list(each_in_order(filled, rows)),
        model=store.model_id() if store else Model.starter().id,
        caution=CAUTION,
    )
    if report is not None:
        from samehand.reports.html import write_forms_report

        write_forms_report(report, record)
    return record


def span_for(box: NDArray[np.floating]) -> tuple[float, float]:
    """How much of the page a picture shows, in writing sizes: the same in every hand, so that sizes can be compared."""
    down = max(2.6, box[3] + 0.8, (box[2] + 0.8) / 3)
    return max(down, box[2] + 0.8), down


def forms_on(query: Query, boxes: Iterable[Boxes], span: tuple[float, float], scans: bool) -> list[Form]:
    traced = np.array(list(boxes), np.int32).reshape(-1, 4)
    pictures = Exhibit(query).forms(map(tuple, traced), span, scan=scans)
    return [
        Form(id=query.stored.id if query.stored else None, name=query_name(query), box=box, picture=picture)
        for box, picture in zip(query.outlines.page_boxes(traced).clip(0).tolist(), pictures, strict=True)
    ]


def spread_pages(store: Store, hand: Clause, count: int, *left_out: Clause) -> list[Query]:
    """A few of a hand's pages, from early to late. Those that it shares with another hand are the last resort."""
    where = (INDEXED, hand, *(~clause for clause in left_out))
    pages = store.find((*where, ~equal("hands", "several")), limit=SPREAD_OVER) or store.find(where, limit=count)
    pages.sort(key=lambda page: page.date_from or "")
    chosen = np.linspace(0, len(pages) - 1, min(count, len(pages))).round().astype(int)
    return [next(read_queries(store, StoredQuery(pages[at].id))) for at in chosen]


def _read(store: Store | None, given: QueryInput) -> Query:
    """With what the archive knows of the page, if it has it."""
    first, *more = islice(open_pages(store, given, None), 2)
    if more:
        raise InputError(f"{first.name}: it has several pages. Choose one, as in {first.name}#page=2.")
    query = first.trace()
    if store and not query.stored:
        return replace(query, stored=next(iter(store.find((INDEXED, own_pages([query])), limit=1)), None))
    return query


def _shapes_meant(query: Query, at: Sequence[int]) -> Boxes:
    outlines, place = query.outlines, ",".join(map(str, at))
    if len(at) not in (2, 4) or min(at[2:], default=1) <= 0:
        raise UsageError(f"{place}: give a point as X,Y or a box as X,Y,W,H, in pixels of the page.")
    if len(at) == 2:
        boxes = shapes_at(outlines, _traced(outlines, np.array([at]))[0])[:MAX_CHOICES]
    else:
        corners = _traced(outlines, np.add(at[:2], np.multiply(at[2:], [(0, 0), (0, 1), (1, 0), (1, 1)])))
        boxes = ink_in(outlines, corners.min(axis=0), corners.max(axis=0))
    if not len(boxes) or boxes[0, 2:].max() < SMALLEST_SHAPE * outlines.size:
        raise InputError(f"{query_name(query)}: no writing was traced at {place}. Point at a letter in the ink used.")
    boxes = boxes[(boxes[:, 2:] <= np.multiply(LARGEST_SHAPE, outlines.size)).all(axis=1)]
    if not len(boxes):
        raise UsageError(f"{place}: this is more than a word. Box a letter, or a few that are joined.")
    return boxes


def _traced(outlines: Outlines, points: NDArray[np.integer]) -> NDArray[np.float64]:
    mapped = np.column_stack([points, np.ones(len(points))]) @ np.linalg.inv(outlines.to_page).T
    return np.asarray(mapped[:, :2] / mapped[:, 2:])


def _hands(store: Store, shown: Sequence[Query], rivals: int | Sequence[str]) -> Iterator[_Row]:
    """The other pages by the writers of those that are shown, and then the rival hands."""
    seen = own_pages(shown)
    writers = {query.stored.candidate_writer: query.stored for query in shown if query.stored}
    for page in islice(writers.values(), MAX_ROWS):
        if (name := hand_name(page)) and (pages := spread_pages(store, _hand_of(page), WRITERS_PAGES, seen)):
            yield _Row("writer", name, pages, page)
    if isinstance(rivals, int):
        examples = _nearest_hands(store, shown[0], rivals, seen, *map(_hand_of, writers.values())) if rivals else []
    else:
        examples = [one_page(store, page) for page in several(rivals)]
    for page in examples:
        first = next(read_queries(store, StoredQuery(page.id)))
        more = spread_pages(store, _hand_of(page), RIVALS_PAGES - 1, seen, equal("id", page.id))
        yield _Row("rival", hand_name(page) or query_name(first), [first, *more], page)


def _nearest_hands(store: Store, query: Query, count: int, *left_out: Clause) -> list[Page]:
    def ranked(model: Model) -> list[Page]:
        where = tuple(~clause for clause in left_out)
        hits = rank(store, model, [query.describe(store, model)], where=where, top=count, one_per="writer")
        return [hit.page for hit in hits]

    return under_current_model(store, ranked)


def _hand_of(page: Page) -> Clause:
    """The pages under its name and the unnamed ones of its group. For an unnamed page, its whole group."""
    kin = term("candidate_writer", f"group {page.group}") if page.named_writer else term("group", page.group or "")
    return Clause(terms=(term("candidate_writer", page.candidate_writer), kin))
