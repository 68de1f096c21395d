"""Verified matches, kept with enough of their two pages to be read in Dashboards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields

from more_itertools import chunked

from samehand.page import Page
from samehand.store.interface import Match
from samehand.store.opensearch.connection import IDS_PER_REQUEST, Connection, Json, Write
from samehand.store.opensearch.documents import page_of, shown
from samehand.store.opensearch.listing import MAX_HITS, page_hits

FIELDS = [field.name for field in fields(Match)]


def facets(*pages: Page) -> Json:
    """What the dashboard's other panels filter by. A match that lacked them would vanish under any such filter."""
    attributes = {"writer": "named_writer"} | {name: name for name in ("group", "collection", "shelfmark", "decade")}
    return {
        field: sorted({value for page in pages if (value := shown(getattr(page, attribute)))})
        for field, attribute in attributes.items()
    }


def update_facets(connection: Connection, index: str, pages_index: str, changed: Mapping[str, Page]) -> None:
    """Of these pages' matches. Only those that are `same` are shown, and so have any."""
    found = read_matches(connection, index, list(changed)) if changed else ()
    same = {id: each for id, each in found if each.verdict == "same"}
    others = {id for each in same.values() for id in (each.a, each.b)} - changed.keys()
    pages = {page.id: page for page in map(page_of, page_hits(connection, pages_index, list(others)))} | dict(changed)
    writes = (
        Write("update", index, id, {"doc": facets(pages[each.a], pages[each.b])})
        for id, each in same.items()
        if each.a in pages and each.b in pages
    )
    connection.write(writes, refresh=True)


def write_matches(connection: Connection, index: str, matches: Sequence[Match], pages: Mapping[str, Page]) -> None:
    writes = []
    for match in matches:
        if (a := pages.get(match.a)) and (b := pages.get(match.b)):
            pair = f"a={a.id}&b={b.id}"  # as in the address of their comparison on the web page
            where = {"source_a": shown(a.source), "page_a": a.page, "source_b": shown(b.source), "page_b": b.page}
            filed = facets(a, b) if match.verdict == "same" else {}
            writes.append(Write("index", index, pair, {**vars(match), **where, **filed, "pair": pair}))
    connection.write(writes, refresh=True)


def read_matches(connection: Connection, index: str, ids: Sequence[str] | None) -> Iterator[tuple[str, Match]]:
    """Those of some pages, or all, each with the id of its document."""
    query = {"match_all": {}} if ids is None else {"bool": {"should": [{"terms": {side: ids}} for side in "ab"]}}
    body = {"query": query, "sort": [{"a": "asc"}, {"b": "asc"}]}
    for hit in connection.sorted_hits(index, body, size=MAX_HITS):
        yield hit["_id"], Match(**{name: hit["_source"][name] for name in FIELDS})


def drop_matches(connection: Connection, index: str, ids: Sequence[str]) -> None:
    for batch in chunked(ids, IDS_PER_REQUEST):
        connection.write((Write("delete", index, id) for id, _ in read_matches(connection, index, batch)), refresh=True)
