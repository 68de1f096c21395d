"""The two first passes: by the terms of a hand, and by its tokens."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.graphemes.tokens import token_weights
from samehand.parallel import each_in_order
from samehand.store import hand_terms
from samehand.store.filters import Filter, equal
from samehand.store.interface import Candidate
from samehand.store.opensearch.connection import Connection, Json
from samehand.store.opensearch.documents import RECORD_ONLY, hand_text, page_of, terms_text
from samehand.store.opensearch.indices import script_id
from samehand.store.opensearch.listing import INDEXED_ONLY, MAX_HITS, count, filter_query

# What signature.painless adds to each dot product.
SCORE_OFFSET = 2**22

# Up to this many pages, every cosine is computed.
COSINES_COMPUTED = 2000
# Beyond that, the query's heaviest tokens choose the pages whose cosine is. Each token costs a step for every page
# that holds it, so their number falls as the archive grows. 256 leaves room under the limit of 1,024 clauses.
MAX_TOKENS = 256
MIN_TOKENS = 24
POSTINGS_READ = 600_000
MIN_RESCORED = 500
RESCORED_PER_CANDIDATE = 4


def by_signature(
    connection: Connection, index: str, short: NDArray[np.int8], where: Filter, limit: int
) -> list[Candidate]:
    hits = _nearest(connection, index, short, where, limit, "record", _are_many(connection, index, where))
    return [Candidate(page_of(hit), score) for hit, score in hits]


def neighbours(
    connection: Connection, index: str, shorts: NDArray[np.int8], count: int
) -> list[list[tuple[str, float]]]:
    many = _are_many(connection, index, ())

    def of(short: NDArray[np.int8]) -> list[tuple[str, float]]:
        return [(_id(hit), score) for hit, score in _nearest(connection, index, short[None], (), count, "id", many)]

    return list(each_in_order(of, shorts))


def _are_many(connection: Connection, index: str, where: Filter) -> bool:
    body = {"query": filter_query(where, INDEXED_ONLY), "size": 0, "track_total_hits": hand_terms.SCANNED + 1}
    return bool(connection.search(index, body)["hits"]["total"]["value"] > hand_terms.SCANNED)


def _nearest(
    connection: Connection, index: str, short: NDArray[np.int8], where: Filter, limit: int, field: str, many: bool
) -> list[tuple[Json, float]]:
    """Hits with their id and that field, and their dot products."""
    script = {"id": script_id("signature"), "params": {"hand": hand_text(short)}}
    fields = {"stored_fields": "_none_", "docvalue_fields": sorted({"id", field})}
    hits = []
    if many:
        terms = {"match": {"hand_terms": terms_text(hand_terms.query_terms(short))}}
        body = {
            **fields,
            "size": min(limit, hand_terms.RELIED_ON),
            # Counting them has Lucene read the postings in bulk. Its ways of skipping cost more, with so many terms.
            "track_total_hits": True,
            "query": {"bool": {**filter_query(where)["bool"], "must": terms}},
            "rescore": _rescored(script, hand_terms.RESCORED),
        }
        hits = sorted(connection.search(index, body)["hits"]["hits"], key=lambda hit: (-hit["_score"], _id(hit)))
    scores = [hit["_score"] for hit in hits]
    rest = filter_query((*where, ~equal("id", *map(_id, hits))) if hits else where, INDEXED_ONLY)
    for hit in _best(connection, index, fields | {"query": _scored(rest, script)}, limit - len(hits)):
        hits.append(hit)
        scores.append(hit["sort"][0])
    return [(hit, score - SCORE_OFFSET) for hit, score in zip(hits, scores, strict=True)]


def by_tokens(
    connection: Connection,
    index: str,
    level: str,
    tokens: NDArray[np.uint16],
    idf: NDArray[np.float64],
    where: Filter,
    limit: int,
) -> list[Candidate]:
    weights = token_weights(tokens, idf)
    if not weights.any() or limit < 1:
        return []
    query = filter_query(where, INDEXED_ONLY)
    sparse = [weight or 0 for weight in weights.tolist()]  # 0 is read quicker than 0.0
    parameters = {"field": f"{level}_packed", "idf": idf.tolist(), "query": sparse}
    script = {"id": script_id("cosine"), "params": parameters}
    pages, window = count(connection, index, query), max(MIN_RESCORED, RESCORED_PER_CANDIDATE * limit)
    if pages <= max(COSINES_COMPUTED, window) or window > MAX_HITS:
        best = _best(connection, index, RECORD_ONLY | {"query": _scored(query, script)}, limit)
        found = [Candidate(page_of(hit), hit["sort"][0]) for hit in best]
    else:
        heaviest = [
            {"term": {level: {"value": str(token), "boost": weights[token] * idf[token]}}}
            for token in heaviest_tokens(weights, idf, pages)
        ]
        rough = {"bool": {**query["bool"], "should": heaviest, "minimum_should_match": 1}}
        body = {
            **RECORD_ONLY,
            "size": limit,
            "track_total_hits": False,
            "query": {"function_score": {"query": rough, "field_value_factor": {"field": f"{level}_scale"}}},
            "rescore": _rescored(script, window),
        }
        hits = connection.search(index, body)["hits"]["hits"]
        found = sorted(
            (Candidate(page_of(hit), hit["_score"]) for hit in hits), key=lambda each: (-each.score, each.page.id)
        )
    return [each for each in found if each.score > 0]


def heaviest_tokens(weights: NDArray[np.float64], idf: NDArray[np.float64], pages: int) -> list[int]:
    """Those that add most to the cosine of a page like the query, within the budget of postings."""
    order = np.argsort(-weights, kind="stable")[: min(MAX_TOKENS, np.count_nonzero(weights))]
    postings = np.cumsum(pages * np.exp(-idf[order]))
    return list(order[: max(MIN_TOKENS, int(np.searchsorted(postings, POSTINGS_READ)))].tolist())


def _scored(query: Json, script: Json) -> Json:
    """As a function, since `search.allow_expensive_queries: false` refuses the query of the same name."""
    return {"function_score": {"query": query, "script_score": {"script": script}, "boost_mode": "replace"}}


def _rescored(script: Json, window: int) -> Json:
    return {"window_size": window, "query": {"rescore_query": _scored({"match_all": {}}, script), "query_weight": 0}}


def _best(connection: Connection, index: str, body: Json, limit: int) -> Iterator[Json]:
    return connection.sorted_hits(
        index, body | {"sort": [{"_score": "desc"}, {"id": "asc"}]}, size=MAX_HITS, limit=limit
    )


def _id(hit: Json) -> str:
    return str(hit["fields"]["id"][0])
