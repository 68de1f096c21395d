"""Pages as the documents of an index, and back. The fields are listed in docs/opensearch.md."""

from __future__ import annotations

import json
import time
import zlib
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pybase64 import b64decode, b64encode

from samehand.page import Page
from samehand.store import hand_terms
from samehand.store.filters import LONGEST_TERM, storable
from samehand.store.opensearch.connection import Json, encode
from samehand.store.places import stored_terms

if TYPE_CHECKING:
    from samehand.handwriting.model import Description

# Two generations are compared bucket by bucket, so that only the buckets that differ are read.
BUCKETS = 4096
# Small enough for the sum over 500 million pages to be exact as a double.
CHECKSUM_MASK = 2**24 - 1
# What the thumbnails carry too, for Dashboards to show and filter by.
CAPTION = ("id", "source", "page", "writer", "collection", "shelfmark", "decade", "group")
# Reads a page from doc values, which spares unpacking the stored document with all its tokens.
RECORD_ONLY: Json = {"stored_fields": "_none_", "docvalue_fields": ["record"]}


def to_text(value: bytes) -> str:
    return b64encode(value).decode()


def from_text(text: str) -> bytes:
    """Doc values come back without their padding."""
    return b64decode(text + "=" * (-len(text) % 4), validate=True)


def shown(text: str | None) -> str | None:
    return storable(text[:LONGEST_TERM]) if text else None


def record_fields(page: Page) -> Json:
    """`record` is the page exactly. The rest is for filters, counts and people."""
    record = encode(vars(page))
    return {
        "id": page.id,
        "source": shown(page.source) or "",
        "page": page.page,
        "volume": shown(page.volume),
        "label": shown(page.label),
        "status": page.status,
        "reason": shown(page.reason),
        "ingested": page.ingested or None,
        "ink_version": page.ink_version,
        "ink_key": page.ink_key,
        "writer": shown(page.named_writer),
        "writer_key": shown(page.writer_key),
        "writer_from": page.writer_from,
        "collection": shown(page.collection),
        "shelfmark": shown(page.shelfmark),
        "decade": page.decade,
        "years": page.years,
        "group": shown(page.group),
        "terms": sorted(stored_terms(page)),
        "record": to_text(record),
        "revision": zlib.crc32(record),
        "bucket": zlib.crc32(page.id.encode()) % BUCKETS,
    }


def page_of(hit: Json) -> Page:
    return Page(**json.loads(from_text(hit["fields"]["record"][0])))


def caption(fields: Json) -> Json:
    return {name: fields[name] for name in CAPTION}


def thumbnail_address(thumbnail: bytes) -> str:
    """The one kind of image address that every content policy of Dashboards allows."""
    return f"data:image/{'webp' if thumbnail.startswith(b'RIFF') else 'jpeg'};base64,{to_text(thumbnail)}"


def handwriting_fields(description: Description) -> Json:
    fields: Json = {"signature": to_text(description.short.tobytes()), **hand_fields(description.short)}
    checksum = 0
    for level, stream in description.tokens.items():
        tokens = np.sort(stream)
        packed = pack_tokens(tokens)
        checksum = zlib.crc32(packed, checksum)
        fields[level] = terms_text(tokens)
        fields[f"{level}_packed"] = to_text(packed)
        # Stands in for 1 / norm in the first pass. It leaves out the IDF, so it never needs rewriting.
        fields[f"{level}_scale"] = 1 / float(np.linalg.norm(np.bincount(tokens)) or 1)
    return {**fields, "checksum": checksum & CHECKSUM_MASK, "written": int(time.time())}


def hand_fields(short: NDArray[np.int8]) -> Json:
    """The terms that a page is found by, and what the search template needs to search for it."""
    terms = hand_terms.terms_of(short, hand_terms.OF_A_QUERY)
    indexed = np.unique(terms[:, : hand_terms.OF_A_PAGE])
    return {"hand_terms": terms_text(indexed), "hand": f"{hand_text(short[:1])} {terms_text(terms[0])}"}


def terms_text(terms: NDArray[np.uint16]) -> str:
    return " ".join(map(str, terms.tolist()))


def hand_text(short: NDArray[np.int8]) -> str:
    """A short signature as mappings/scripts/signature.painless takes it."""
    return (short.astype("<i2") + 384).tobytes().decode("utf-16-le")


def pack_tokens(ascending: NDArray[np.uint16]) -> bytes:
    """About a byte for each token, as mappings/scripts/cosine.painless reads them. Never empty."""
    carries, rests = np.divmod(np.diff(ascending.astype(np.int64), prepend=0), 255)
    packed = np.full(max(1, len(rests) + int(carries.sum())), 255, np.uint8)
    packed[np.cumsum(carries + 1) - 1] = rests
    return packed.tobytes()
