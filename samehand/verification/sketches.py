"""Stored pages, for one task of many comparisons. A page's outlines are read only if a test needs its graphemes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from more_itertools import chunked
from numpy.typing import NDArray

from samehand.handwriting.description import Description
from samehand.handwriting.graphemes import cutting
from samehand.handwriting.graphemes.cutting import Graphemes
from samehand.handwriting.model import Model
from samehand.store.interface import Store
from samehand.verification.cohort import Cohort
from samehand.verification.information import Information, mutual_information
from samehand.verification.samples import (
    MAX_SHAPES,
    MAX_WRITING,
    Writing,
    compared_graphemes,
    pool_graphemes,
    pool_writings,
)
from samehand.verification.stored import stored_parts

# The ids of the pages that are pooled on one side of a comparison.
Side = tuple[str, ...]

# Kept in memory. A page's sketch or a pool takes 65 KB, and their graphemes up to 120 KB.
MAX_SKETCHES, MAX_POOLS, MAX_CUT = 700, 200, 300
# Signatures that are worked out in one matrix product.
BATCH = 64


class Sketch(NamedTuple):
    writing: Writing  # its graphemes are counted, but have no shapes
    short: NDArray[np.int8]


class Sketches:
    """A page that has been removed meanwhile is left out. `choose` picks one of the hands on a page."""

    def __init__(
        self, store: Store, model: Model, cohort: Cohort, choose: Callable[[Sequence[Writing]], Writing] = itemgetter(0)
    ) -> None:
        self._store, self._model, self.cohort, self._choose = store, model, cohort, choose
        self._sketches = LRUCache[str, Sketch | None](MAX_SKETCHES)
        self._pools = LRUCache[Side, Writing | None](MAX_POOLS)
        self._cut = LRUCache[Side, Graphemes | None](MAX_CUT)
        self._unstored: dict[str, tuple[Sketch, Graphemes]] = {}
        self._several: set[str] = set()  # pages with several hands

    def add(self, id_: str, writing: Writing, short: NDArray[np.int8]) -> None:
        """A sample that is not in the store."""
        self._unstored[id_] = Sketch(_without_shapes(writing), short), writing.graphemes

    def of(self, ids: Sequence[str]) -> dict[str, Sketch]:
        found = {id_: self._sketches[id_] for id_ in ids if id_ in self._sketches}
        found |= {id_: self._unstored[id_][0] for id_ in ids if id_ in self._unstored}
        for batch in chunked(dict.fromkeys(id_ for id_ in ids if id_ not in found), BATCH):
            found |= (read := dict.fromkeys(batch) | self._read(batch))
            self._sketches.update(read)
        return {id_: sketch for id_ in ids if (sketch := found[id_])}

    def parts(self, ids: Sequence[str]) -> dict[str, list[Writing]]:
        """All that is compared of these pages, as `stored_parts`."""
        parts = stored_parts(self._store, self._model, list(self._store.pages(ids).values())) if ids else {}
        self._cut.update({(id_,): self._choose(each).graphemes for id_, each in parts.items()})
        return {id_: parts[id_] for id_ in ids if id_ in parts}

    def pooled(self, side: Side) -> Writing | None:
        if side not in self._pools:
            writings = [each.writing for each in self.of(side).values()]
            self._pools[side] = self._pool(writings) if writings else None
        return self._pools[side]

    def information(self, a: Side, b: Side) -> Information | None:
        """The mutual information test."""
        one, other = self._graphemes(a), self._graphemes(b)
        return mutual_information(one.shapes, other.shapes) if one and other else None

    def _graphemes(self, side: Side) -> Graphemes | None:
        if side not in self._cut:
            found = {id_: self._unstored[id_][1] for id_ in side if id_ in self._unstored}
            found |= {id_: graphemes for id_ in side if (graphemes := self._cut.get((id_,)))}
            several = [id_ for id_ in side if id_ not in found and id_ in self._several]
            found |= {id_: self._choose(parts).graphemes for id_, parts in self.parts(several).items()}
            if unread := [id_ for id_ in side if id_ not in found]:
                for id_, outlines in self._store.outlines(unread).items():
                    found[id_] = self._cut[id_,] = compared_graphemes(outlines)
            self._cut[side] = pool_graphemes(list(found.values())) if found else None
        return self._cut[side]

    def _pool(self, writings: Sequence[Writing]) -> Writing:
        """A regression is linear, so that of a pool is a sum of its pages'."""
        pool = pool_writings(writings)
        if len(writings) > 1:
            each = [writing.regressed_on(self.cohort) for writing in writings]
            shares = np.sqrt([writing.amount + 1 for writing in writings])
            shares /= shares @ [writing.signature @ pool.signature for writing in writings]
            sums = shares @ [one.products for one in each], shares @ [one.weights for one in each]
            pool.regressions[self.cohort] = self.cohort.regression(pool.signature, *sums)
        return pool

    def _read(self, ids: Sequence[str]) -> dict[str, Sketch]:
        described, qualities = self._store.descriptions(self._model.id, ids), self._store.qualities(ids)
        # Only the outlines tell how much each of several hands wrote.
        several = [id_ for id_, each in described.items() if len(each.regions) > 1]
        self._several.update(several)
        writings = {id_: _without_shapes(self._choose(each)) for id_, each in self.parts(several).items()}
        if plain := [id_ for id_ in ids if id_ in described and id_ in qualities and id_ not in several]:
            signatures = Model.starter().signatures(np.concatenate([described[id_].pooled for id_ in plain]))
            for id_, regression in zip(plain, self.cohort.regress_each(signatures), strict=True):
                count, regressions = _graphemes_compared(described[id_]), {self.cohort: regression}
                writing = Writing(_shapeless(count), regression.signature, count, 0.0, qualities[id_], None)
                writings[id_] = replace(writing, regressions=regressions)
        return {id_: Sketch(writing, described[id_].short[0].copy()) for id_, writing in writings.items()}


def _graphemes_compared(description: Description) -> int:
    """As `compared_graphemes` would cut them: exact up to a paragraph, and then within a few percent."""
    share = MAX_WRITING / min(max(description.amount, MAX_WRITING), cutting.MAX_WRITING)
    return min(MAX_SHAPES, int(len(description.tokens["graphemes"]) * share))


def _shapeless(count: int) -> Graphemes:
    return Graphemes(np.empty((count, 0), np.float32), np.empty((count, 0), np.int32))


def _without_shapes(writing: Writing) -> Writing:
    return replace(writing, graphemes=_shapeless(len(writing)))
