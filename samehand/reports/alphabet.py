"""The letter shapes that are typical of a writer: common on their pages, and rare in the rest of the archive."""

from collections.abc import Sequence

import numpy as np

from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.graphemes.tokens import inverse_document_frequency
from samehand.handwriting.model import Model
from samehand.reports import drawing
from samehand.store.interface import Store
from samehand.store.models import under_current_model

LEVEL = "graphemes"
SIDE = 96  # pixels
# In writing sizes. Smaller pieces are minims and links, which show nothing to the eye.
SMALLEST_LETTER = (0.9, 1.2)
REACH = 3.6
# Tokens are finer than the eye: shapes that correlate more than this with one already shown are passed over.
ALIKE = 0.8


def typical_shapes(store: Store, ids: Sequence[str], count: int) -> drawing.Pixels:
    """A row of `count` pictures, from these pages."""
    return under_current_model(store, lambda model: _row(store, model, ids, count))


def _row(store: Store, model: Model, ids: Sequence[str], count: int) -> drawing.Pixels:
    row = drawing.on_paper(np.zeros((SIDE, SIDE * count), np.uint8))
    pages = list(store.outlines(ids).values())
    cut = [cut_graphemes(page, [LEVEL])[LEVEL] for page in pages]
    cut = [
        pieces[np.flatnonzero((pieces.boxes[:, 2:] >= np.multiply(SMALLEST_LETTER, page.size)).all(axis=1))]
        for page, pieces in zip(pages, cut, strict=True)
    ]
    places = [(page, box) for page, pieces in zip(pages, cut, strict=True) for box in pieces.boxes]
    if not places:
        return row
    shapes, vocabulary = np.concatenate([pieces.shapes for pieces in cut]), model.vocabularies[LEVEL]
    tokens = vocabulary.assign(shapes)
    idf = inverse_document_frequency(*store.document_frequencies(model.id, LEVEL, vocabulary.size))
    weights = np.bincount(tokens, minlength=len(idf)) * (idf + 1e-3)
    shown: list[int] = []
    for token in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]:
        members = np.flatnonzero(tokens == token)
        typical = members[(shapes[members] @ shapes[members].mean(axis=0)).argmax()]
        if (shapes[shown] @ shapes[typical] < ALIKE).all():
            page, box = places[typical]
            row[:, SIDE * len(shown) :][:, :SIDE] = drawing.letter_shape(page, box, SIDE, reach=REACH)
            shown.append(typical)
        if len(shown) == count:
            break
    row[:, SIDE::SIDE] = row[:, SIDE + 1 :: SIDE] = drawing.RULE
    return row
