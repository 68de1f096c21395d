"""The letter shapes that are typical of a writer: common on their pages, and rare in the rest of the archive."""

from collections.abc import Sequence

import numpy as np

from samehand.errors import NotFound
from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.graphemes.tokens import inverse_document_frequency
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.records import Form
from samehand.reports import drawing
from samehand.reports.forms import WRITERS_PAGES, forms_on, spread_pages
from samehand.reports.spotting import Boxes
from samehand.store.filters import equal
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
    pages, row = list(store.outlines(ids).values()), drawing.on_paper(np.zeros((SIDE, SIDE * count), np.uint8))
    for at, (page, box) in enumerate(under_current_model(store, lambda model: _typical(store, model, pages, count))):
        row[:, SIDE * at :][:, :SIDE] = drawing.letter_shape(pages[page], tuple(box), SIDE, reach=REACH)
    row[:, SIDE::SIDE] = row[:, SIDE + 1 :: SIDE] = drawing.RULE
    return row


def typical_forms(store: Store, group: str, count: int, *, scans: bool) -> list[Form]:
    """The most typical first, from pages spread over the group's years."""
    if not (queries := spread_pages(store, equal("group", group), WRITERS_PAGES)):
        raise NotFound(f"The archive has no group {group}. It may have been merged into another.")
    pages = [query.outlines for query in queries]
    places = under_current_model(store, lambda model: _typical(store, model, pages, count))
    forms = [
        iter(forms_on(query, (box for page, box in places if page == at), (REACH, REACH), scans))
        for at, query in enumerate(queries)
    ]
    return [next(forms[page]) for page, _ in places]


def _typical(store: Store, model: Model, pages: Sequence[Outlines], count: int) -> list[tuple[int, Boxes]]:
    """Which page each shape is on, and its box there."""
    cut = [cut_graphemes(page, [LEVEL])[LEVEL] for page in pages]
    cut = [
        pieces[np.flatnonzero((pieces.boxes[:, 2:] >= np.multiply(SMALLEST_LETTER, page.size)).all(axis=1))]
        for page, pieces in zip(pages, cut, strict=True)
    ]
    places = [(page, box) for page, pieces in enumerate(cut) for box in pieces.boxes]
    if not places:
        return []
    shapes, vocabulary = np.concatenate([pieces.shapes for pieces in cut]), model.vocabularies[LEVEL]
    tokens = vocabulary.assign(shapes)
    idf = inverse_document_frequency(*store.document_frequencies(model.id, LEVEL, vocabulary.size))
    weights = np.bincount(tokens, minlength=len(idf)) * (idf + 1e-3)
    shown: list[int] = []
    for token in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]:
        members = np.flatnonzero(tokens == token)
        typical = members[(shapes[members] @ shapes[members].mean(axis=0)).argmax()]
        if (shapes[shown] @ shapes[typical] < ALIKE).all():
            shown.append(typical)
        if len(shown) == count:
            break
    return [places[at] for at in shown]
