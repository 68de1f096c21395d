"""Descriptions and wide signatures of stored pages, kept in memory for the searches that follow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import Description
from samehand.handwriting.model import Model
from samehand.recent import Recent
from samehand.search.pages import Page
from samehand.search.store import Store

# About 1,500 pages.
MOST_BYTES = 128 << 20


@dataclass(frozen=True)
class Described:
    description: Description
    signatures: NDArray[np.float32]  # (rows, d), of unit length

    @property
    def size(self) -> int:
        tokens = sum(stream.nbytes for stream in self.description.tokens.values())
        return self.signatures.nbytes + self.description.pooled.nbytes + tokens


# A key names the model and the outlines, so nothing here is ever stale.
recent = Recent[Described](MOST_BYTES, lambda page: page.size)


def described_pages(store: Store, model: Model, pages: Sequence[Page]) -> dict[str, Described]:
    """By id. A page that has been removed meanwhile is left out."""
    keys = {page.id: (store.location, model.id, page.id, page.ink_key) for page in pages}
    found = {page_id: page for page_id, key in keys.items() if (page := recent.get(key))}
    missing = [page_id for page_id in keys if page_id not in found]
    if missing and (fetched := store.descriptions(model.id, missing)):
        signatures = model.signatures(np.concatenate([description.pooled for description in fetched.values()]))
        start = 0
        for page_id, description in fetched.items():
            end = start + len(description.pooled)
            found[page_id] = Described(description, signatures[start:end].copy())
            recent.add(keys[page_id], found[page_id])
            start = end
    return found
