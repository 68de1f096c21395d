"""Reports: one self-contained, printable HTML file of a comparison or a search."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from samehand.errors import InputError
from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.records import FormsRecord, Hit, Output, Region, SearchRecord, VerifyRecord, page_record
from samehand.reports import drawing
from samehand.reports.citation import cite
from samehand.reports.evidence import LIMITS, explained, in_words, sentence
from samehand.reports.exhibits import Exhibit, page_name
from samehand.reports.rendering import render_report, save_report
from samehand.search.comparing import Comparison
from samehand.search.queries import QueryInput, StoredQuery, open_pages, read_queries
from samehand.store.interface import Store

Searched = tuple[SearchRecord, Sequence[Exhibit]]  # with its query pages

LONGEST = 1400  # pixels: about 400 dpi across half a printed page
STRIP = (1320, 220)
HEADINGS = {"same": "Same hand", "different": "Different hand", "inconclusive": "Inconclusive", None: "Not verified"}
FORM_ROWS = {
    "page": "On its own page",
    "other": "On the other page",
    "writer": "Across its writer’s pages",
    "rival": "In a rival hand",
}
SEARCH_LIMITS = [*LIMITS, "Only the hits listed were weighed. The same hand may be further down the ranking."]


def write_comparison_report(output: Output, comparison: Comparison) -> None:
    pages = [_page(Exhibit(query), side) for query, side in zip(comparison.queries, "AB", strict=True)]
    save_report(output, _comparison(explained(comparison), pages))


def write_known_report(
    output: Output,
    store: Store | None,
    record: VerifyRecord,
    questioned: QueryInput,
    known: Sequence[QueryInput],
    region: Region | None = None,
) -> None:
    def pages() -> Iterator[dict[str, Any]]:
        yield _page(Exhibit(next(read_queries(store, questioned, region))), "A: questioned")
        queries = (query for given in known for query in read_queries(store, given))
        for query, sifted in zip(queries, record["known"], strict=True):
            note = f" ({'used, but' if sifted['used'] else 'left out'}: {sifted['reason']})" if sifted["reason"] else ""
            yield _page(Exhibit(query), f"B: known{note}")

    save_report(output, _comparison(in_words(record), pages()))


def write_search_report(
    output: Output,
    store: Store,
    records: Iterable[SearchRecord],
    inputs: Iterable[QueryInput],
    options: Mapping[str, Any],
) -> None:
    """`records` are those of a search for `inputs`, in order. The inputs are read again, for their pictures."""

    def searches() -> Iterator[Searched]:
        opened = (page for given in inputs for page in open_pages(store, given, options.get("region")))
        for record in records:
            exhibits = []
            for part in [] if "error" in record else record.get("queries", [dict(record)]):
                page = next((page for page in opened if (page.name, page.page) == (part["query"], part["page"])), None)
                exhibits += [Exhibit(page.trace())] if page else []
            yield record, exhibits

    sections = (_search(store, record, exhibits, options) for record, exhibits in searches())
    save_report(output, render_report("search.html", model=store.model_id(), searches=sections, limits=SEARCH_LIMITS))


def write_forms_report(output: Output, record: FormsRecord) -> None:
    values = {"model": record["model"], "limits": [record["caution"]], "citation": cite(record)}
    save_report(output, render_report("forms.html", record=record, titles=FORM_ROWS, **values))


def _comparison(record: dict[str, Any], pages: Iterable[dict[str, Any]]) -> Iterator[str]:
    values = {"model": record["model"], "limits": record["limits"], "heading": _heading(record)}
    return render_report("comparison.html", record=record, pages=pages, **values)


def _search(store: Store, record: SearchRecord, pages: Sequence[Exhibit], options: Mapping[str, Any]) -> dict[str, Any]:
    name = page_name({"source": record["query"], "page": record["page"] or 1})
    if "error" in record:
        return {"name": name, "error": record["error"]}
    same = sum(hit["verdict"] == "same" for hit in record["hits"])
    conditions = [
        *(options.get("where") or ()),
        options.get("text") and f"with the words {options['text']}",
        options.get("other_volumes") and "other volumes only",
        options.get("one_per") and f"one hit for each {options['one_per']}",
        options.get("offset") and f"from rank {options['offset'] + 1}",
    ]
    return {
        "name": name,
        "answer": f"{same} page{'s' * (same > 1)} in this hand" if same else "No page in this hand was found",
        "facts": {
            "Pages searched": f"{record['total']:,}",
            "Conditions": "; ".join(filter(None, conditions)),
            "Rejected": record["rejected"] and f"{record['rejected']} of the nearest, as other hands",
            "Model": f"{record['model']}, method {record['method']}",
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
    ratio = "" if hit["log10_lr"] is None else f"Likelihood ratio {hit['log10_lr']:+.1f} (log₁₀)."
    facts = {"Evidence": " ".join([*words, ratio, f"Score {hit['score']:.3f}."]), **_catalogued(hit)}
    facts |= {"Source": hit["source"], "SHA-256": hit["sha256"], "Region": hit["hands"] and _region(hit["region"])}
    return {"record": hit, "name": page_name(hit), "heading": _heading(hit), "strip": strip, "facts": facts}


def _page(exhibit: Exhibit, heading: str) -> dict[str, Any]:
    query, (picture, from_scan) = exhibit.query, exhibit.picture(LONGEST)
    return {
        "heading": heading,
        "from_scan": from_scan,
        "picture": drawing.data_uri(drawing.encode(picture)),
        "ink": drawing.data_uri(drawing.encode(drawing.ink_over(picture, query.outlines))),
        "facts": {
            "Source": f"{query.name}, page {query.page}",
            **(_catalogued(page_record(query.stored)) if query.stored else {}),
            "SHA-256": query.sha256,
            "Size": f"{query.outlines.width} × {query.outlines.height} pixels",
            "Region": query.region and _region(query.region),
            "Ink step": f"version {query.stored.ink_version if query.stored else INK_VERSION}",
        },
    }


def _catalogued(page: Mapping[str, Any]) -> dict[str, Any]:
    years = dict.fromkeys(day[:4].lstrip("0") for day in (page["date_from"], page["date_to"]) if day)
    return {
        "Catalogue": " · ".join(filter(None, [page["shelfmark"], page["writer"], "–".join(years), page["collection"]]))
    }


def _region(box: Sequence[int]) -> str:
    return ",".join(map(str, box))


def _heading(record: Mapping[str, Any]) -> str:
    return "Two scans of one sheet" if record["duplicate"] else HEADINGS[record["verdict"]]
