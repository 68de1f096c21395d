"""Each short signature's nearest others, without comparing all pairs."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.vectors import unit

# Signatures are sorted into cells of about this many, and each searches the cells whose centres are nearest.
# Up to CELL × PROBES signatures that is all of them; beyond, the work for each stays the same.
CELL = 512
PROBES = 48
BLOCK = 16_384  # signatures asking at once: bounds memory


def nearest_neighbours(
    shorts: NDArray[np.int8], count: int, asking: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """(asking, count) rows by falling dot product, or -1 where there are no more. By default every row asks."""
    asking = np.arange(len(shorts)) if asking is None else asking
    found = np.full((len(asking), count), -1, np.intp)
    if len(shorts) < 2:
        return found
    centres, cells = _cells(shorts, len(asking))
    for start in range(0, len(asking), BLOCK):
        rows = asking[start : start + BLOCK]
        block, nearest = shorts[rows].astype(np.float32), found[start : start + BLOCK]
        best = np.full(nearest.shape, -np.inf, np.float32)
        probed = np.ones((len(cells), len(rows)), bool)
        if len(centres):
            to_centres = block @ centres.T
            probed = (to_centres >= np.partition(to_centres, -PROBES, axis=1)[:, -PROBES, None]).T.copy()
        for members, probing in zip(cells, map(np.flatnonzero, probed), strict=True):
            for first in range(0, len(members), 2 * CELL):
                _keep_best(block, rows, probing, shorts, members[first : first + 2 * CELL], best, nearest)
    return found


def _keep_best(
    block: NDArray[np.float32],
    rows: NDArray[np.intp],
    probing: NDArray[np.intp],
    shorts: NDArray[np.int8],
    members: NDArray[np.intp],
    best: NDArray[np.float32],
    nearest: NDArray[np.intp],
) -> None:
    """Let any of `members` that is nearer displace the furthest neighbour that each probing row has so far."""
    products = block[probing] @ shorts[members].astype(np.float32).T
    place = np.searchsorted(members, rows[probing]).clip(max=len(members) - 1)
    itself = np.flatnonzero(members[place] == rows[probing])
    products[itself, place[itself]] = -np.inf
    while len(probing):
        top = products.argmax(axis=1)
        better = np.flatnonzero(products[np.arange(len(top)), top] > best[probing, -1])
        probing, products, top = probing[better], products[better], top[better]
        best[probing, -1], nearest[probing, -1] = products[np.arange(len(top)), top], members[top]
        products[np.arange(len(top)), top] = -np.inf
        order = np.argsort(-best[probing], axis=1, kind="stable")
        best[probing], nearest[probing] = (np.take_along_axis(each[probing], order, 1) for each in (best, nearest))


def _cells(shorts: NDArray[np.int8], asking: int) -> tuple[NDArray[np.float32], list[NDArray[np.intp]]]:
    """The centres, and the ascending rows of each cell. No centres where searching everything costs no more."""
    count = -(-len(shorts) // CELL)
    if count <= PROBES or asking <= 2 * count:
        return np.zeros((0, shorts.shape[1]), np.float32), np.array_split(np.arange(len(shorts)), count)
    sample = shorts[np.random.default_rng(0).choice(len(shorts), 40 * count, replace=False)].astype(np.float32)
    centres = sample[:count]
    for _ in range(5):
        sums = np.zeros_like(centres)
        np.add.at(sums, _homes(sample, centres), sample)
        centres = unit(sums)
    homes = _homes(shorts, centres)
    return centres, np.split(np.argsort(homes, kind="stable"), np.bincount(homes, minlength=count).cumsum()[:-1])


def _homes(shorts: NDArray[np.number], centres: NDArray[np.float32]) -> NDArray[np.intp]:
    blocks = (shorts[start : start + BLOCK].astype(np.float32) for start in range(0, len(shorts), BLOCK))
    return np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])
