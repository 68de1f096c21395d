"""Adapting a model to an archive's own pages, without labels."""

from collections.abc import Sequence

import numpy as np

from samehand.handwriting.clusters import Vocabulary, learn_vocabulary
from samehand.handwriting.description import Description
from samehand.handwriting.graphemes import cut_graphemes
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature import learn_projection
from samehand.handwriting.tokens import LEVELS

MOST_FITTED_PAGES = 1500


def learn_vocabularies(pages: Sequence[Outlines]) -> dict[str, Vocabulary]:
    cut = [cut_graphemes(page) for page in pages]
    return {level: learn_vocabulary(np.concatenate([page[level].shapes for page in cut]), level) for level in LEVELS}


def adapt_model(model: Model, pages: Sequence[tuple[Outlines, Description]]) -> Model:
    """The same pages in the same order give the same model."""
    pooled = np.stack([description.pooled[0] for _, description in pages])
    projection = learn_projection(pooled) if len(pages) >= 30 else Model.starter().projection
    return Model.of(learn_vocabularies([outlines for outlines, _ in pages]), model.encoder, projection)
