"""Reports: one self-contained, printable HTML file of a comparison, a search or a letter's forms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

from samehand.errors import InputError
from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.records import FormsRecord, Hit, Output, SearchRecord, page_record
from samehand.reports import drawing
from samehand.reports.citation import cite
from samehand.reports.evidence import explained, queries_of
from samehand.reports.exhibits import Exhibit
from samehand.reports.names import page_name, searched_name
from samehand.reports.rendering import render_report, save_report
from samehand.reports.shapes import ink_compared
from samehand.reports.wording import LIMITS, heading, plural, quality, ratio_figure, search_answer, sentence
from samehand.search.comparing import CAUTION, Comparison
from samehand.search.known_hands import HandQuery, SearchInput, as_typed, typical_queries
from samehand.search.queries import QueryInput, StoredQuery, open_pages, read_queries
from samehand.store.interface import Store
from samehand.verification.verdicts import DIFFERENT, STRENGTHS

Searched = tuple[SearchRecord, Sequence[Exhibit]]  # with its query pages

LONGEST = 1400  # pixels: about 400 dpi across half a printed page
STRIP = (1320, 220)
FORM_ROWS = {
    "page": "On its own page",
    "other": "On the other page",
    "writer": "Across the writer’s pages",
    "rival": "In a rival hand",
}
SEARCH_LIMITS = [CAUTION, *LIMITS, "A page that is not listed has not been shown to be in another hand."]


def write_comparison_report(
    output: Output, comparison: Comparison, *, case: str = "", examiner: str = "", notes: str = ""
) -> None:
    record = explained(comparison)
    pages = (
        _page(Exhibit(replace(query, outlines=ink)), f"{sample['label']}: {sample['name']}")
        for query, ink, sample in zip(queries_of(comparison), ink_compared(comparison), record["samples"], strict=True)
    )
    values: dict[str, Any] = {"case": case, "examiner": examiner, "notes": notes, "scale": _scale(record)}
    values["needed"] = [f"{10**bound:,.0f}" for bound in (record["threshold"], -DIFFERENT)]
    save_report(output, render_report("comparison.html", record=record, pages=pages, model=record["model"], **values))


def _scale(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The verbal scale, from no support upwards, with this comparison's step marked."""
    steps = [("no", 0.0), *reversed(STRENGTHS.items())]
    tops = [f"to {10**upper:,.0f}" for _, (_, upper) in pairwise(steps)] + ["or more"]
    return [
        {"word": word, "ratios": f"{10**least:,.0f} {top}", "here": record["strength"].startswith(f"{word} ")}
        for (word, least), top in zip(steps, tops, strict=True)
    ]


def write_search_report(
    output: Output,
    store: Store,
    records: Iterable[SearchRecord],
    inputs: Iterable[SearchInput],
    options: Mapping[str, Any],
) -> None:
    """`records` are those of a search for `inputs`, in order. The inputs are read again, for their pictures."""

    def searches() -> Iterator[Searched]:
        opened = (
            page for given in _pages_asked(store, inputs) for page in open_pages(store, given, options.get("region"))
        )
        for record in records:
            exhibits = []
            for part in [] if "error" in record else record.get("queries", [dict(record)]):
                page = next((page for page in opened if (page.name, page.page) == (part["query"], part["page"])), None)
                exhibits += [Exhibit(page.trace())] if page else []
            yield record, exhibits

    sections = (_search(store, record, exhibits, options) for record, exhibits in searches())
    save_report(output, render_report("search.html", model=store.model_id(), searches=sections, limits=SEARCH_LIMITS))


def _pages_asked(store: Store, inputs: Iterable[SearchInput]) -> Iterator[QueryInput]:
    """A group or a writer is searched for by some of its pages."""
    for given in (as_typed(store, given) for given in inputs):
        with suppress(InputError):  # its record has the error
            yield from typical_queries(given.pages(store)) if isinstance(given, HandQuery) else [given]


def write_forms_report(output: Output, record: FormsRecord) -> None:
    values = {"model": record["model"], "limits": [record["caution"]], "citation": cite(record)}
    save_report(output, render_report("forms.html", record=record, titles=FORM_ROWS, **values))


def _search(store: Store, record: SearchRecord, pages: Sequence[Exhibit], options: Mapping[str, Any]) -> dict[str, Any]:
    name = searched_name(record)
    if "error" in record:
        return {"name": name, "error": record["error"]}
    conditions = [
        *(options.get("where") or ()),
        options.get("whole_hand") and "the whole hand",
        options.get("text") and f"with the words {options['text']}",
        options.get("other_volumes") and "other volumes only",
        options.get("one_per") and f"one hit for each {options['one_per']}",
    ]
    return {
        "name": name,
        "answer": search_answer(record),
        "facts": {
            "Pages searched": f"{record['total']:,}",
            "Conditions": "; ".join(filter(None, conditions)),
            "Rejected": record["rejected"] and f"{record['rejected']} of the nearest, as other hands",
            "Scan": record["flaw"] and quality(record["quality"], record["flaw"]),
            "Citation": cite(record)["text"],
        },
        "pages": (_page(page, "The query") for page in pages),
        "hits": (_hit(store, hit) for hit in record["hits"]),
    }


def _hit(store: Store, hit: Hit) -> dict[str, Any]:
    strip, (x, y, width, height) = None, hit["region"]
    with suppress(InputError):  # removed since the search
        query = next(read_queries(store, StoredQuery(hit["id"]), (x, y, width, height) if hit["hands"] else None))
        strip = drawing.data_uri(drawing.encode(Exhibit(query).strip(STRIP)))
    words = [sentence(str(text)) for key in ("reason", "strength") if (text := hit.get(key))]
    ratio = "" if hit["log10_lr"] is None else f"Likelihood ratio log₁₀ {ratio_figure(hit)}."
    words += [f"Weighed together with {plural(len(hit['via']), 'other page')} in the hand."] if hit["via"] else []
    facts = {"Evidence": " ".join([*words, ratio, f"Score {hit['score']:.3f}."]), **_catalogued(hit)}
    facts |= {"Source": hit["source"], "SHA-256": hit["sha256"], "Region": hit["hands"] and _region(hit["region"])}
    return {"record": hit, "name": page_name(hit), "heading": heading(hit), "strip": strip, "facts": facts}


def _page(exhibit: Exhibit, title: str) -> dict[str, Any]:
    """A region is framed on the page, and its ink is shown larger."""
    query, (picture, from_scan) = exhibit.query, exhibit.picture(LONGEST)
    ink = drawing.ink_over(picture, query.outlines)
    if query.region:
        x, y, width, height = (round(length * picture.shape[1] / query.outlines.width) for length in query.region)
        picture, ink = (
            drawing.framed(picture, (x, y, width, height)),
            ink[max(y - 20, 0) : y + height + 20, max(x - 20, 0) : x + width + 20],
        )
    return {
        "heading": title,
        "from_scan": from_scan,
        "picture": drawing.data_uri(drawing.encode(picture)),
        "ink": drawing.data_uri(drawing.encode(ink)),
        "facts": {
            "Source": f"{query.name.removesuffix(f'#page={query.page}')}, page {query.page}",
            **(_catalogued(page_record(query.stored)) if query.stored else {}),
            "SHA-256": query.sha256,
            "Size": f"{query.outlines.width} × {query.outlines.height} pixels",
            "Region": query.region and _region(query.region),
            "Ink tracing": f"version {query.stored.ink_version if query.stored else INK_VERSION}",
        },
    }


def _catalogued(page: Mapping[str, Any]) -> dict[str, Any]:
    years = dict.fromkeys(day[:4].lstrip("0") for day in (page["date_from"], page["date_to"]) if day)
    return {
        "Catalogue": " · ".join(filter(None, [page["shelfmark"], page["writer"], "–".join(years), page["collection"]]))
    }


def _region(box: Sequence[int]) -> str:
    return ",".join(map(str, box))
