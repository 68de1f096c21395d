"""Ranges of terms, for a cluster with `search.allow_expensive_queries: false`, which refuses them on a keyword."""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from more_itertools import chunked

from samehand.errors import ArchiveError

Json = dict[str, Any]
Search = Callable[[Json], Json]

# An index's default max_terms_count.
MAX_TERMS = 65_536
PER_REQUEST = 5000
# Not match_all: OpenSearch 3 turns that, when sorted by a keyword, into a range of its own, and then refuses it.
EVERY_PAGE = {"exists": {"field": "id"}}


def spell_out_ranges(query: Any, search: Search) -> bool:
    """Replace each range of the field `terms`, in place, with the terms that lie in it. Says if there was any."""
    if isinstance(query, dict) and (span := query.get("range", {}).get("terms")):
        terms = [span["gte"], *_terms_between(span["gte"], span["lte"], search)]
        query["bool"] = {"should": [{"terms": {"terms": some}} for some in chunked(terms, MAX_TERMS)]}
        del query["range"]
        return True
    parts = query.values() if isinstance(query, dict) else query if isinstance(query, list) else ()
    return sum(spell_out_ranges(part, search) for part in parts) > 0


def _terms_between(low: str, high: str, search: Search) -> list[str]:
    try:
        return list(takewhile(lambda term: term <= high, _terms_after(low, search)))
    except ArchiveError as error:
        if "fielddata" not in str(error).lower():  # an index of 0.1.0 has no doc values to list its terms from
            raise
    return list({term for term in _terms_of_every_page(search) if low < term <= high})


def _terms_after(term: str, search: Search) -> Iterator[str]:
    composite = {"size": PER_REQUEST, "sources": [{"term": {"terms": {"field": "terms"}}}], "after": {"term": term}}
    while buckets := search({"size": 0, "aggs": {"all": {"composite": composite}}})["aggregations"]["all"]["buckets"]:
        yield from (bucket["key"]["term"] for bucket in buckets)
        composite["after"] = buckets[-1]["key"]


def _terms_of_every_page(search: Search) -> Iterator[str]:
    body = {"size": PER_REQUEST, "query": EVERY_PAGE, "_source": ["terms"], "sort": [{"id": "asc"}]}
    while hits := search(body)["hits"]["hits"]:
        yield from (term for hit in hits for term in hit["_source"]["terms"])
        body["search_after"] = hits[-1]["sort"]
