"""Ranges of terms, for a cluster with `search.allow_expensive_queries: false`, which refuses them on a keyword."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from more_itertools import chunked

Json = dict[str, Any]

# An index's default max_terms_count.
MAX_TERMS = 65_536
TERMS_PER_REQUEST = 10_000


def spell_out_ranges(query: Any, search: Callable[[Json], Json]) -> bool:
    """Replace each range of the field `terms`, in place, with the terms that lie in it. Says if there was any."""
    if isinstance(query, dict) and (span := query.get("range", {}).get("terms")):
        inside = takewhile(lambda term: term <= span["lte"], _terms_after(span["gte"], search))
        query["bool"] = {"should": [{"terms": {"terms": some}} for some in chunked([span["gte"], *inside], MAX_TERMS)]}
        del query["range"]
        return True
    parts = query.values() if isinstance(query, dict) else query if isinstance(query, list) else ()
    return sum(spell_out_ranges(part, search) for part in parts) > 0


def _terms_after(term: str, search: Callable[[Json], Json]) -> Iterator[str]:
    while True:
        sources = [{"term": {"terms": {"field": "terms"}}}]
        composite = {"size": TERMS_PER_REQUEST, "sources": sources, "after": {"term": term}}
        buckets = search({"size": 0, "aggs": {"all": {"composite": composite}}})["aggregations"]["all"]["buckets"]
        yield from (bucket["key"]["term"] for bucket in buckets)
        if len(buckets) < TERMS_PER_REQUEST:
            return
        term = buckets[-1]["key"]["term"]
