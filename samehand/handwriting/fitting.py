"""Adapting a model to an archive's own pages, without labels."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.description import Description
from samehand.handwriting.graphemes.clusters import MAX_SHAPES, Vocabulary, learn_vocabulary
from samehand.handwriting.graphemes.cutting import MAX_WRITING, cut_graphemes
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature.adaptation import adapt_projection
from samehand.parallel import each_in_order, release_freed_memory

# Fitting costs the square of this, and holds that many wide signatures in memory.
MAX_FITTED_PAGES = 1200
# In writing sizes, over all the pages. It gives about twice the shapes that a vocabulary is learnt from.
WRITING_CUT = 500_000
# Of the archive. The nearest of fewer fitted pages are mostly strangers, and pooling with them blurs a page's hand.
MIN_ANCHORED_SHARE = 0.4


def adapt_model(model: Model, pages: Iterable[tuple[Outlines, Description]], count: int, share: float = 1) -> Model:
    """From `count` pages, that `share` of an archive. The same in the same order give the same model every time."""
    pooled = np.empty((count, len(model.encoder.mean)), np.int8)

    def outlines() -> Iterable[Outlines]:
        for row, (page, description) in zip(pooled, pages, strict=True):
            row[:] = description.pooled[0]
            yield page

    vocabularies = learn_vocabularies(outlines(), count)
    release_freed_memory()
    projection = adapt_projection(pooled, Model.starter().projection, anchored=share >= MIN_ANCHORED_SHARE)
    return Model.of(vocabularies, model.encoder, projection)


def learn_vocabularies(pages: Iterable[Outlines], count: int) -> dict[str, Vocabulary]:
    """From about as many shapes of each of the `count` pages, so that dense ones do not speak for all."""
    max_writing = min(MAX_WRITING, WRITING_CUT / count)

    def sample(page: Outlines) -> dict[str, NDArray[np.float32]]:
        return {
            level: cut.shapes[:: 1 + len(cut) * count // (2 * MAX_SHAPES[level])].copy()
            for level, cut in cut_graphemes(page, max_writing=max_writing).items()
        }

    samples = list(each_in_order(sample, pages))

    def learn(level: str) -> Vocabulary:
        return learn_vocabulary(np.concatenate([shapes[level] for shapes in samples]), level)

    return dict(zip(LEVELS, each_in_order(learn, LEVELS), strict=True))
