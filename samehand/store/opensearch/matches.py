"""Verified matches, kept with enough of their two pages to be read in Dashboards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields

from more_itertools import chunked

from samehand.page import Page
from samehand.store.interface import Match
from samehand.store.opensearch.connection import IDS_PER_REQUEST, Connection, Write
from samehand.store.opensearch.documents import shown
from samehand.store.opensearch.listing import MAX_HITS

FIELDS = [field.name for field in fields(Match)]


def write_matches(connection: Connection, index: str, matches: Sequence[Match], pages: Mapping[str, Page]) -> None:
    writes = []
    for match in matches:
        if (a := pages.get(match.a)) and (b := pages.get(match.b)):
            pair = f"a={a.id}&b={b.id}"  # as in the address of their comparison on the web page
            where = {"source_a": shown(a.source), "page_a": a.page, "source_b": shown(b.source), "page_b": b.page}
            writes.append(Write("index", index, pair, {**vars(match), **where, "pair": pair}))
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
