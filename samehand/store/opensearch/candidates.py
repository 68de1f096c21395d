"""The two first passes: a scan of the short signatures, and the inverted index of the tokens."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.graphemes.tokens import token_weights
from samehand.store.filters import Filter
from samehand.store.interface import Candidate
from samehand.store.opensearch.connection import Connection, Json
from samehand.store.opensearch.documents import BUCKETS, RECORD_ONLY, hand_text, page_of
from samehand.store.opensearch.indices import script_id
from samehand.store.opensearch.listing import INDEXED_ONLY, MAX_HITS, count, filter_query

# What signature.painless adds to each dot product.
SCORE_OFFSET = 2**22
# Every signature is scanned: scanning only the coarse clusters near the query loses one near page in seven.
# A request uses one core for each shard, so a large scan is sent as several requests at once. Each also pays
# to skip the others' pages, so there should be no more of them than cores.
PAGES_PER_SLICE = 600_000  # of one shard
MAX_SLICES = 4
SPARE = 2  # four standard deviations or more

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
    script = {"id": script_id("signature"), "params": {"hand": hand_text(short)}}
    census = connection.search(index, {"size": 0, "track_total_hits": True})
    slices = min(MAX_SLICES, 1 + census["hits"]["total"]["value"] // census["_shards"]["total"] // PAGES_PER_SLICE)

    def scan(number: int, most: int) -> list[Candidate]:
        buckets = {"range": {"bucket": {"gte": number * BUCKETS // slices, "lt": (number + 1) * BUCKETS // slices}}}
        query = filter_query(where, INDEXED_ONLY, *([buckets] if slices > 1 else []))
        return _best(connection, index, {"script_score": {"query": query, "script": script}}, most)

    # Buckets are dealt at random, so a slice nearly never holds more of the best pages than this.
    share = min(limit, math.ceil(limit / slices + SPARE * math.sqrt(limit)))
    with ThreadPoolExecutor(slices) as threads:
        for most in share, limit:
            parts = list(threads.map(scan, range(slices), [most] * slices))
            found = _in_order(chain(*parts))[:limit]
            if most == limit or not any(len(part) == most and part[-1] in found for part in parts):
                break
    return [Candidate(each.page, each.score - SCORE_OFFSET) for each in found]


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
        found = _best(connection, index, {"script_score": {"query": query, "script": script}}, limit)
    else:
        heaviest = [
            {"term": {level: {"value": str(token), "boost": weights[token] * idf[token]}}}
            for token in heaviest_tokens(weights, idf, pages)
        ]
        rough = {"bool": {**query["bool"], "should": heaviest, "minimum_should_match": 1}}
        exact = {"script_score": {"query": {"match_all": {}}, "script": script}}
        body = {
            **RECORD_ONLY,
            "size": limit,
            "track_total_hits": False,
            "query": {"function_score": {"query": rough, "field_value_factor": {"field": f"{level}_scale"}}},
            "rescore": {"window_size": window, "query": {"rescore_query": exact, "query_weight": 0}},
        }
        hits = connection.search(index, body)["hits"]["hits"]
        found = _in_order(Candidate(page_of(hit), hit["_score"]) for hit in hits)
    return [each for each in found if each.score > 0]


def heaviest_tokens(weights: NDArray[np.float64], idf: NDArray[np.float64], pages: int) -> list[int]:
    """Those that add most to the cosine of a page like the query, within the budget of postings."""
    order = np.argsort(-weights, kind="stable")[: min(MAX_TOKENS, np.count_nonzero(weights))]
    postings = np.cumsum(pages * np.exp(-idf[order]))
    return list(order[: max(MIN_TOKENS, int(np.searchsorted(postings, POSTINGS_READ)))].tolist())


def _best(connection: Connection, index: str, query: Json, limit: int) -> list[Candidate]:
    body = {**RECORD_ONLY, "query": query, "sort": [{"_score": "desc"}, {"id": "asc"}]}
    hits = connection.sorted_hits(index, body, size=MAX_HITS, limit=limit)
    return [Candidate(page_of(hit), hit["sort"][0]) for hit in hits]


def _in_order(found: Iterable[Candidate]) -> list[Candidate]:
    return sorted(found, key=lambda each: (-each.score, each.page.id))
