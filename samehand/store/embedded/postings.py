"""The inverted index of the hands' terms. Each full block of rows has its own, and the rest are compared one by one."""

import numpy as np
from numpy.typing import NDArray

from samehand.store import hand_terms
from samehand.store.embedded.scans import term_weights
from samehand.store.hand_terms import OF_A_PAGE, TERMS

BLOCK_ROWS = 4096
# A term's rows, counted from the block's first, are `rows[starts[term]:starts[term + 1]]`.
BLOCK = np.dtype([("starts", "<i4", TERMS + 1), ("rows", "<u2", BLOCK_ROWS * OF_A_PAGE)])


def inverted(short: NDArray[np.int8]) -> bytes:
    """From one block's short signatures."""
    terms, block = hand_terms.terms_of(short, OF_A_PAGE).ravel(), np.zeros((), BLOCK)
    block["starts"][1:] = np.bincount(terms, minlength=TERMS).cumsum()
    block["rows"] = np.argsort(terms, kind="stable") // OF_A_PAGE
    return block.tobytes()


def likeliest(blocks: NDArray[np.void], passes: NDArray[np.bool_], query: NDArray[np.int8]) -> NDArray[np.intp]:
    """Of the rows that pass: those with the most weight of the query's terms, and all that are in no block yet."""
    indexed, terms = len(blocks) * BLOCK_ROWS, hand_terms.query_terms(query)
    rows, weights = term_weights(blocks["starts"], blocks["rows"], BLOCK_ROWS, terms, passes)
    if len(rows) > hand_terms.RESCORED:
        rows = rows[weights >= np.partition(weights, -hand_terms.RESCORED)[-hand_terms.RESCORED]]
    return np.concatenate([rows, indexed + np.flatnonzero(passes[indexed:])])
