"""Loads an OpenSearch archive of given short signatures, and prints the seconds that ranking it takes for each query.

It runs under this release and under the first, so it imports nothing of the benchmarks. The archive is good for timing
alone: its pages have few tokens and no outlines, and only those that the queries reach have a description.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from samehand import Archive
from samehand.handwriting.description import Description
from samehand.search.ranking import rank

IS_FIRST = find_spec("samehand.store") is None
STORES = "samehand.search" if IS_FIRST else "samehand.store"
documents, filters = import_module(f"{STORES}.opensearch.documents"), import_module(f"{STORES}.filters")
Write = import_module(f"{STORES}.opensearch.connection").Write
Page = import_module("samehand.search.pages" if IS_FIRST else "samehand.page").Page
BATCH, MOST_CANDIDATES = 2000, 800


def main(location: str, shorts_file: str, described_file: str, pages: int, rounds: int) -> None:
    shorts, given = np.load(shorts_file, mmap_mode="r"), dict(np.load(described_file))
    queries, store = (
        given.pop("queries").tolist(),
        import_module(f"{STORES}.opensearch").OpenSearchStore(location, create=True),
    )
    model, connection, names = Archive(location).model, store._connection, store._names
    like = Description(
        {level: given[level] % vocabulary.size for level, vocabulary in model.vocabularies.items()},
        *map(given.get, ["regions", "pooled", "short", "lengths"]),
        700.0,
    )
    light = replace(like, tokens={level: tokens[:3] for level, tokens in like.tokens.items()})

    def described(number: int, like: Description = like) -> Description:
        return replace(like, short=np.array(shorts[number : number + 1]))

    def load(start: int) -> None:
        writes = []
        for number in range(start, min(start + BATCH, pages)):
            year, digest = 1500 + number // 250 % 450, f"{number * 0x9E3779B97F4A7C15 % 2**64:020x}"
            page = Page(
                id=digest,
                source=f"/{number // 250}/{number}",
                page=1,
                volume=f"/{number // 250}",
                label=str(number),
                date_from=f"{year}-01-01",
                date_to=f"{year}-12-31",
            )
            body = documents.record_fields(page) | documents.handwriting_fields(described(number, light))
            writes.append(Write("index", names.pages(model.id), page.id, body))
        connection.write(writes)

    if not store.state("loaded"):
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(load, range(0, pages, BATCH)))
        connection.request("POST", f"{names.pages(model.id)}/_refresh")
        store.put_state("loaded", b"yes")
    searches = {"no filter": (), "a date filter": filters.parse_filter(["date=..1800"])}
    if not store.state("described"):
        for where in searches.values():
            for query in queries:
                found = store.nearest_by_signature(
                    model.id, described(query).short, where, MOST_CANDIDATES if IS_FIRST else 100
                )
                texts = {each.page.id: documents.to_text(described(int(each.page.label)).to_bytes()) for each in found}
                connection.write(
                    [
                        Write("index", names.descriptions(model.id), id_, {"description": text})
                        for id_, text in texts.items()
                    ]
                )
        connection.request("POST", f"{names.descriptions(model.id)}/_refresh")
        store.put_state("described", b"yes")

    times: dict[str, list[float]] = {name: [] for name in searches}
    for name, where in list(searches.items()) * rounds:
        times[name] = []
        for query in queries:
            start = time.perf_counter()
            hits = rank(store, model, [described(query)], where=where, top=100)
            times[name].append(time.perf_counter() - start)
            assert len(hits) == 100, "a candidate has no description"
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:4], *map(int, sys.argv[4:]))
