"""A short signature as terms, so that an inverted index can find a hand as it finds words.

A term is one of 65,536 fixed directions. A page is indexed under the few that it lies furthest along, and a query asks
for more of its own. Signatures that are alike share many, and strangers seldom one. The directions are random turns of
the axes (Andoni and others, 2015), so they suit any model and any script. Changing them changes the archive format.
"""

import hashlib
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

TERMS = 1 << 16
OF_A_PAGE = 64
OF_A_QUERY = 128
# Up to this many pages, comparing every signature is as quick.
SCANNED = 12_000
# The pages with the most weight of a query's terms, whose signatures are then compared with it.
RESCORED = 2000
# How far down a ranking those are relied on. Beyond that, every page is compared.
RELIED_ON = 400


def terms_of(shorts: NDArray[np.int8], count: int) -> NDArray[np.uint16]:
    """(rows, count), the strongest first. The sums are whole and below 2²⁴, so every machine gives the same."""
    signs, turn, numbers = _directions()
    terms = np.empty((len(shorts), count), np.uint16)
    for found, short in zip(terms, shorts, strict=True):
        along = ((turn @ (signs * short.reshape(16, 1, 16)).reshape(16, -1)).reshape(-1, 16) @ turn).ravel()
        # An axis is two terms, one for each way along it. Its number breaks ties.
        keys = np.abs(along).astype(np.int32) << 15 | numbers
        keys.partition(-count)
        axes = np.sort(keys[-count:])[::-1] & 0x7FFF
        found[:] = 2 * axes + (along[axes] < 0)
    return terms


def query_terms(short: NDArray[np.int8]) -> NDArray[np.uint16]:
    """For all of a query's rows, each once."""
    return np.unique(terms_of(short, max(OF_A_PAGE, OF_A_QUERY // max(1, len(short) // 2))))


@cache
def _directions() -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32]]:
    """A turn flips some signs, then mixes the rows and the columns of the signature, as a square, by Hadamard's matrix.

    The signs come from a digest, since NumPy's random streams may change.
    """
    bits = np.unpackbits(np.frombuffer(hashlib.shake_256(b"samehand").digest(TERMS // 16), np.uint8))
    turn = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 4)
    return 2 * bits.reshape(16, -1, 16).astype(np.float32) - 1, turn, np.arange(TERMS // 2, dtype=np.int32)
