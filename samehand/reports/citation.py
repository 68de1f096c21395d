"""What a reader needs to find a result's pages and to repeat it: names, hashes, the model, the version and the date."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, cast

from samehand.errors import NotFound, UsageError
from samehand.records import Citation, CitedPage, page_record
from samehand.reports.names import hand_name, page_name, query_name, searched_name
from samehand.reports.wording import ATTRIBUTIONS, heading, plural, ratio_figure, search_answer
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store
from samehand.store.selection import one_page

if TYPE_CHECKING:
    from samehand.search.queries import Query

# A footnote names so many pages in a list, and gives so many digits of a hash. The record has them all.
MAX_NAMED, DIGITS = 10, 16


def cite(record: Mapping[str, Any]) -> Citation:
    """Of the record of a search, a comparison, or nearest forms."""
    if "hits" in record:
        return _search(record)
    if "citation" in record:
        return cast(Citation, record["citation"])
    if "rows" in record:
        first, *rest = (page for row in record["rows"] for page in row["pages"])
        first = first | {"region": record["form"]["box"]}
        words = f"Forms nearest to that in {_listed([first])}" + (f", on {_listed(rest)}" if rest else "")
        return citation(words, [first, *rest], record)
    raise UsageError(
        record.get("error") or "Cite the record of `search`, `compare` or `nearest_forms`; or give `verify` cite=True."
    )


def cite_comparison(record: Mapping[str, Any], samples: Sequence[CitedPage]) -> Citation:
    """`samples` are the questioned one and then all the known ones, used or not."""
    used = [
        each for each, known in zip(samples[1:], record.get("known") or [{}], strict=True) if known.get("used", True)
    ]
    found = f", found among {plural(record['searched'], 'page')}" if record["searched"] > 1 else ""
    words = (
        f"Comparison of {_listed(samples[:1])} with {_listed(used or samples[1:])}{found}: {heading(record).lower()}"
    )
    words += f" ({record['reason']})" if record["reason"] else ""
    return citation(
        words + (f", log₁₀ likelihood ratio {ratio_figure(record)}" if record["log10_lr"] else ""), samples, record
    )


def cite_stored(store: Store, given: str) -> Citation:
    """Of a group, or else of one page."""
    group = list(store.scan((INDEXED, equal("group", given))))
    try:
        pages = group or [one_page(store, given)]
    except NotFound:
        raise NotFound(f"{given}: the archive has no such group or page.") from None
    first, cited = pages[0], [_of_record(page_record(page)) for page in pages]
    if group:
        named = Counter(f"{page.named_writer}, {ATTRIBUTIONS[page.writer_from]}" for page in pages if page.named_writer)
        names = "; ".join(f"{count:,} by {name}" for name, count in named.most_common(MAX_NAMED))
        size = plural(len(pages), "page") + (names and f" ({names})")
        words = f"{first.group_name or f'Hand {given}'}, a group of {size}: {_listed(cited)}"
    else:
        words = _listed(cited) + (f": {hand} ({ATTRIBUTIONS[first.writer_from]})" if (hand := hand_name(first)) else "")
    return citation(words, cited, {"model": store.model_id()})


def citation(result: str, pages: Sequence[CitedPage], record: Mapping[str, Any]) -> Citation:
    made = provenance(record["model"])
    method = ", published method" if record.get("method") == "paper" else ""
    text = f"{result}. samehand {made['version']}, model {made['model']}{method}, {made['date']}."
    return Citation(text=text, pages=list(pages), model=made["model"], version=made["version"], date=made["date"])


def provenance(model: str) -> dict[str, str]:
    return {"model": model, "version": version("samehand"), "date": f"{datetime.now(UTC):%Y-%m-%d}"}


def cited_query(query: Query) -> CitedPage:
    page_id, region = query.stored.id if query.stored else None, list(query.region) if query.region else None
    return CitedPage(name=query_name(query), id=page_id, page=query.page, region=region, sha256=query.sha256)


def _of_record(page: Mapping[str, Any]) -> CitedPage:
    region = page.get("region") if page["hands"] else None
    return CitedPage(name=page_name(page), id=page["id"], page=page["page"], region=region, sha256=page["sha256"])


def _search(record: Mapping[str, Any]) -> Citation:
    queries = [
        CitedPage(name=searched_name(each), id=None, page=each["page"], region=record["region"], sha256=each["sha256"])
        for each in record.get("queries") or [record]
    ]
    hand = f"{record['query']}, as on " if record["page"] is None else ""
    found = [_of_record(hit) for hit in record["hits"] if hit["verdict"] == "same"]
    words = f"Search for the hand of {hand}{_listed(queries)} among {plural(record['total'], 'page')}. "
    words += search_answer(record) + (f": {_listed(found)}" if found else "")
    return citation(words, [*queries, *found], record)


def _listed(pages: Sequence[CitedPage]) -> str:
    """A long list ends with a hash of all its hashes, so that it still stands for exactly these pages."""

    def one(page: CitedPage) -> str:
        region = f"region {','.join(map(str, page['region']))}" if page["region"] else ""
        details = ", ".join(filter(None, [region, page["sha256"] and f"SHA-256 {page['sha256'][:DIGITS]}"]))
        return f"{page['name']} ({details})" if details else page["name"]

    named = "; ".join(map(one, pages[:MAX_NAMED]))
    if len(pages) <= MAX_NAMED:
        return named
    digest = hashlib.sha256("".join(sorted(f"{page['sha256']} {page['page']}\n" for page in pages)).encode())
    return f"{named}; and {len(pages) - MAX_NAMED:,} more (SHA-256 of the list {digest.hexdigest()[:DIGITS]})"
