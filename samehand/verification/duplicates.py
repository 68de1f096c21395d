"""Is this another scan or a photo of the same sheet? Then the ink of one lies on the ink of the other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.graphemes.cutting import Graphemes
from samehand.handwriting.outlines import Outlines
from samehand.verification.alignment import MIN_AGREEING, Edges, Matches, laid_together

# In writing sizes: how far blur and stroke weight move an edge, and the side of a cell of a few letters.
SHARED_WITHIN = 0.17
CELL = 2.5
# Of the page with less ink. The same words in the same places, by one writer, share far less.
MIN_SHARED = 0.6
# Two forms, or two pages under one watermark, may share nearly everything, but each has some writing of its own. Two
# images of a sheet each lose a little ink too, yet hardly ever hold different ink in one place.
MAX_OWN = 0.12
MAX_CONFLICTING = 0.02


class _Overlap(NamedTuple):
    """As shares of the page with less ink."""

    shared: float  # above what chance would give
    own: float  # in cells where the pages differ, for the page that has less there
    conflicting: float  # in such cells, as far as both pages have ink in the same one


def same_sheet(a: Outlines, b: Outlines) -> bool:
    """Also when one is a part of the other."""
    edges = laid_together(*sorted((a, b), key=lambda each: (each.amount, each.points.tobytes())))
    if edges is None:
        return False
    shared, own, conflicting = _overlap(*edges)
    return shared >= MIN_SHARED and own <= MAX_OWN and conflicting <= MAX_CONFLICTING


def may_be_same_sheet(a: Graphemes, b: Graphemes) -> bool:
    """A quick screen for pages that were traced the same way up. It spares most pairs the reading of their outlines."""
    a, b = sorted((a, b), key=lambda each: (len(each), each.shapes[:1].tobytes()))  # either order, one answer
    if len(a) < MIN_AGREEING:
        return False
    return len(Matches.of(a, b, (a.boxes[:, 3].mean(), b.boxes[:, 3].mean())).agreeing()) >= MIN_AGREEING


def _overlap(a: Edges, b: Edges) -> _Overlap:
    lying = a.nearest(b, SHARED_WITHIN) >= 0, b.nearest(a, SHARED_WITHIN) >= 0
    aside = Edges(a.places + 1.5, a.headings)
    by_chance = aside.nearest(b, SHARED_WITHIN) >= 0, b.nearest(aside, SHARED_WITHIN) >= 0
    shared = max((lying[n].mean() - by_chance[n].mean()) / (1.001 - by_chance[n].mean()) for n in (0, 1))

    (ink_a, shared_a), (ink_b, shared_b) = _by_cell(a, lying[0]), _by_cell(b, lying[1])
    differing = (2 * shared_a <= ink_a) & (2 * shared_b <= ink_b)
    ink, less = np.stack([ink_a[differing], ink_b[differing]]), min(len(a.places), len(b.places))
    return _Overlap(float(shared), float(ink.sum(axis=1).min() / less), float(ink.min(axis=0).sum() / less))


def _by_cell(edges: Edges, shared: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """All points and shared points, counted on a grid that wraps round."""
    x, y = np.floor(edges.places[:, None].view(float) / CELL).astype(np.intp).T % 256
    cells = y * 256 + x
    return np.bincount(cells, minlength=256**2), np.bincount(cells[shared], minlength=256**2)
