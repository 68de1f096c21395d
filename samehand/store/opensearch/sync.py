"""How the next generation of pages differs from the current one, found without reading the pages that agree."""

from collections.abc import Iterator
from typing import NamedTuple

from more_itertools import chunked

from samehand.store.opensearch.connection import Connection
from samehand.store.opensearch.documents import BUCKETS
from samehand.store.opensearch.listing import MAX_HITS

BUCKETS_PER_PASS = 256


class Revision(NamedTuple):
    revision: int
    ink_key: str | None  # None unless the page is indexed


class Differences(NamedTuple):
    undescribed: list[str]  # indexed, and without a description of their present outlines
    changed: list[str]  # only the record differs
    unindexed: list[str]  # skipped or failed, and not so in the next generation yet
    removed: list[str]


def differences(connection: Connection, current: str, following: str) -> Differences:
    ours, theirs = _bucket_sums(connection, current), _bucket_sums(connection, following)
    differing = [bucket for bucket in range(BUCKETS) if ours.get(bucket) != theirs.get(bucket)]
    found = Differences([], [], [], [])
    for buckets in chunked(differing, BUCKETS_PER_PASS):
        copies = dict(_revisions(connection, following, list(buckets)))
        for id, revision in _revisions(connection, current, list(buckets)):
            copy = copies.pop(id, None)
            if copy == revision:
                continue
            if revision.ink_key is None:
                found.unindexed.append(id)
            elif copy is None or copy.ink_key != revision.ink_key:
                found.undescribed.append(id)
            else:
                found.changed.append(id)
        found.removed.extend(copies)
    return found


def _bucket_sums(connection: Connection, index: str) -> dict[int, tuple[int, float]]:
    sums = {"terms": {"field": "bucket", "size": BUCKETS}, "aggs": {"sum": {"sum": {"field": "revision"}}}}
    buckets = connection.search(index, {"size": 0, "aggs": {"buckets": sums}})["aggregations"]["buckets"]["buckets"]
    return {bucket["key"]: (bucket["doc_count"], bucket["sum"]["value"]) for bucket in buckets}


def _revisions(connection: Connection, index: str, buckets: list[int]) -> Iterator[tuple[str, Revision]]:
    body = {
        "stored_fields": "_none_",
        "docvalue_fields": ["revision", "status", "ink_key"],
        "query": {"terms": {"bucket": buckets}},
        "sort": [{"id": "asc"}],
    }
    for hit in connection.sorted_hits(index, body, size=MAX_HITS):
        fields = hit["fields"]
        yield (
            hit["sort"][0],
            Revision(fields["revision"][0], fields["ink_key"][0] if fields["status"] == ["indexed"] else None),
        )
