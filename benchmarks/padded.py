"""Loads an OpenSearch archive of given short signatures, and prints the seconds that ranking it takes for each query.

It runs under this release and under the first, so it imports nothing of the benchmarks. The archive is good for timing
alone. Its pages have only the fields that a ranking reads, and only those that the queries reach have a description.
"""

import json
import sys
import time
import zlib
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from samehand import Archive
from samehand.handwriting.description import Description
from samehand.search.ranking import rank

IS_FIRST = find_spec("samehand.store") is None
STORES = "samehand.search" if IS_FIRST else "samehand.store"
opensearch, documents, connection, filters = (
    import_module(f"{STORES}.{name}")
    for name in ("opensearch", "opensearch.documents", "opensearch.connection", "filters")
)
Page = import_module("samehand.search.pages" if IS_FIRST else "samehand.page").Page
CANDIDATES = 800 if IS_FIRST else 100
PAGES_A_VOLUME = 250
SEARCHES = {"no filter": (), "a date filter": filters.parse_filter(["date=..1800"])}


class Padded:
    def __init__(self, location: str, shorts_file: str, described_file: str) -> None:
        self.store = opensearch.OpenSearchStore(location, create=True)
        self.model, self.shorts = Archive(location).model, np.load(shorts_file, mmap_mode="r")
        given = np.load(described_file)
        tokens = {level: given[level] % vocabulary.size for level, vocabulary in self.model.vocabularies.items()}
        self.like = Description(tokens, given["regions"], given["pooled"], given["short"], given["lengths"], 700.0)
        self.queries = list(map(self.described, given["queries"]))

    def described(self, number: int) -> Description:
        return replace(self.like, short=np.array(self.shorts[number : number + 1]))

    def load(self, pages: int) -> None:
        names = self.store._names
        self._write(names.pages(self.model.id), self._pages(pages))
        self._write(names.descriptions(self.model.id), self._descriptions())
        self.store.put_state("loaded", b"yes")

    def seconds(self, where: tuple) -> Iterator[float]:
        for query in self.queries:
            start = time.perf_counter()
            assert len(rank(self.store, self.model, [query], where=where, top=100)) == 100
            yield time.perf_counter() - start

    def _write(self, index: str, bodies: Iterator[tuple[str, dict]]) -> None:
        self.store._connection.write(connection.Write("index", index, id_, body) for id_, body in bodies)
        self.store._connection.request("POST", f"{index}/_refresh")

    def _pages(self, pages: int) -> Iterator[tuple[str, dict]]:
        few_tokens = replace(self.like, tokens={level: tokens[:3] for level, tokens in self.like.tokens.items()})
        tallied = documents.handwriting_fields(few_tokens)
        shared = {name: tallied[name] for name in ("graphemes_packed", "checksum", "written")} | {"status": "indexed"}
        for start in range(0, pages, PAGES_A_VOLUME):
            year, shorts = 1500 + start // PAGES_A_VOLUME % 450, self.shorts[start : start + PAGES_A_VOLUME]
            page = Page(id="", source=f"/{start}", page=1, date_from=f"{year}-01-01", date_to=f"{year}-12-31")
            dates = [term for term in documents.record_fields(page)["terms"] if term.startswith("date")]
            for number, fields in enumerate(hand_fields(np.array(shorts), for_template=not start), start):
                id_ = id_of(number)
                record = documents.to_text(connection.encode(vars(page) | {"id": id_, "label": str(number)}))
                own = {"id": id_, "record": record, "bucket": zlib.crc32(id_.encode()) % documents.BUCKETS}
                yield id_, shared | own | fields | {"terms": dates}

    def _descriptions(self) -> Iterator[tuple[str, dict]]:
        for where in SEARCHES.values():
            for query in self.queries:
                for found in self.store.nearest_by_signature(self.model.id, query.short, where, CANDIDATES):
                    description = self.described(int(found.page.label))
                    yield found.page.id, {"description": documents.to_text(description.to_bytes())}


def id_of(number: int) -> str:
    return f"{number * 0x9E3779B97F4A7C15 % 2**64:020x}"


def hand_fields(shorts: np.ndarray, *, for_template: bool) -> Iterator[dict]:
    for short in shorts[:, None]:
        fields = {"signature": documents.to_text(short.tobytes())}
        if IS_FIRST:
            yield fields | ({"hand": documents.hand_text(short)} if for_template else {})
        elif for_template:
            yield fields | documents.hand_fields(short)
        else:
            terms = documents.hand_terms.terms_of(short, documents.hand_terms.OF_A_PAGE)
            yield fields | {"hand_terms": documents.terms_text(terms[0])}


if __name__ == "__main__":
    *places, pages, rounds = sys.argv[1:]
    padded = Padded(*places)
    if not padded.store.state("loaded"):
        padded.load(int(pages))
    print(json.dumps({name: list(padded.seconds(where)) for name, where in [*SEARCHES.items()] * int(rounds)}))
