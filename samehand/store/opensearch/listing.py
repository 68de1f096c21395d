"""Filters as queries, and the pages and counts that they select."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from samehand.handwriting.description import SHORT_LENGTH
from samehand.page import Page
from samehand.store.filters import Clause, Filter
from samehand.store.opensearch.connection import Connection, Json
from samehand.store.opensearch.documents import RECORD_ONLY, from_text, page_of
from samehand.store.opensearch.ranges import EVERY_PAGE, MAX_TERMS

# An index's default max_result_window.
MAX_HITS = 10_000
PAGES_PER_REQUEST = 2000
IN_ORDER = [{"source": "asc"}, {"page": "asc"}, {"id": "asc"}]
INDEXED_ONLY = {"term": {"status": "indexed"}}


def filter_query(where: Filter, *also: Json) -> Json:
    wanted = [_clause_query(clause) for clause in where if not clause.negated]
    unwanted = [_clause_query(clause) for clause in where if clause.negated]
    return {"bool": {"filter": [*also, *wanted] or [EVERY_PAGE], "must_not": unwanted}}


def _clause_query(clause: Clause) -> Json:
    if clause.span:
        return {"range": {"terms": {"gte": clause.span[0], "lte": clause.span[1]}}}
    parts = [{"terms": {"terms": batch}} for batch in chunked(clause.terms, MAX_TERMS)]
    return {"bool": {"should": parts}} if parts else {"match_none": {}}


def page_hits(connection: Connection, index: str, ids: Sequence[str]) -> Iterator[Json]:
    """With what a conditional write needs."""
    for batch in chunked(ids, PAGES_PER_REQUEST):
        body = {**RECORD_ONLY, "query": {"terms": {"id": list(batch)}}, "size": len(batch), "seq_no_primary_term": True}
        yield from connection.search(index, body)["hits"]["hits"]


def scan(connection: Connection, index: str, where: Filter) -> Iterator[Page]:
    body = {**RECORD_ONLY, "query": filter_query(where), "sort": IN_ORDER}
    return map(page_of, connection.sorted_hits(index, body, size=PAGES_PER_REQUEST))


def ids(connection: Connection, index: str, where: Filter) -> list[str]:
    body = {"stored_fields": "_none_", "query": filter_query(where), "sort": [{"id": "asc"}]}
    hits = connection.sorted_hits(index, body, size=MAX_HITS)
    return [hit["sort"][0] for hit in hits]


def find(connection: Connection, index: str, where: Filter, offset: int, limit: int) -> list[Page]:
    body = {"stored_fields": "_none_", "query": filter_query(where), "sort": IN_ORDER}
    if offset:
        passed = connection.sorted_hits(index, body, size=MAX_HITS, limit=offset)
        last = next(islice(passed, offset - 1, None), None)
        if last is None:
            return []
        body["search_after"] = last["sort"]
    hits = connection.sorted_hits(index, {**body, **RECORD_ONLY}, size=PAGES_PER_REQUEST, limit=limit)
    return [page_of(hit) for hit in hits]


def count(connection: Connection, index: str, query: Json) -> int:
    # Unlike _count, a search can be told to fail when a shard is away.
    reply = connection.search(index, {"query": query, "size": 0, "track_total_hits": True})
    return int(reply["hits"]["total"]["value"])


def counts(connection: Connection, index: str, field: str, where: Filter, limit: int | None) -> dict[str, int]:
    """Exact on any number of shards, which the top of a terms aggregation is not."""
    composite: Json = {"size": MAX_HITS, "sources": [{"value": {"terms": {"field": field}}}]}
    found: dict[str, int] = {}
    while True:
        body = {"query": filter_query(where), "size": 0, "aggs": {"values": {"composite": composite}}}
        values = connection.search(index, body)["aggregations"]["values"]
        found |= {str(bucket["key"]["value"]): bucket["doc_count"] for bucket in values["buckets"]}
        if len(values["buckets"]) < MAX_HITS:
            return dict(sorted(found.items(), key=lambda item: (-item[1], item[0]))[:limit])
        composite["after"] = values["after_key"]


def signatures(connection: Connection, index: str, where: Filter) -> Iterator[tuple[str, NDArray[np.int8]]]:
    """Each page's id and rows. In order of id, which is a hash: so the first of them are a fair sample."""
    query = filter_query(where, INDEXED_ONLY)
    body = {"stored_fields": "_none_", "docvalue_fields": ["signature"], "query": query, "sort": [{"id": "asc"}]}
    for hit in connection.sorted_hits(index, body, size=MAX_HITS):
        yield hit["sort"][0], np.frombuffer(from_text(hit["fields"]["signature"][0]), np.int8).reshape(-1, SHORT_LENGTH)


def short_signatures(connection: Connection, index: str, where: Filter) -> Iterator[tuple[list[str], NDArray[np.int8]]]:
    for batch in chunked(signatures(connection, index, where), MAX_HITS):
        yield [id for id, _ in batch], np.stack([rows[0] for _, rows in batch])
