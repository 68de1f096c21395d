"""Pages as text: streams of tokens, weighed by TF-IDF and compared by cosine."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LEVELS = ("graphemes", "bigrams", "trigrams")


def document_frequency(pages: Sequence[NDArray[np.uint16]], size: int) -> NDArray[np.int64]:
    """For each of a vocabulary's `size` tokens, the number of pages that hold it."""
    pages_with_token = np.zeros(size, np.int64)
    for tokens in pages:
        pages_with_token[tokens] += 1  # a repeated index counts once
    return pages_with_token


def inverse_document_frequency(pages_with_token: NDArray[np.int64], pages: int) -> NDArray[np.float64]:
    """log((1 + n) / (1 + DF)): zero for a token that is on every page."""
    return np.log((1 + pages) / (1 + pages_with_token))


def token_weights(tokens: NDArray[np.uint16], idf: NDArray[np.float64]) -> NDArray[np.float64]:
    """A page's TF × IDF over the whole vocabulary, of unit length; all zero if no token has weight."""
    weights = np.bincount(tokens, minlength=len(idf)) * idf
    return weights / (np.linalg.norm(weights) or 1.0)


def cosines(
    query: NDArray[np.uint16], pages: Sequence[NDArray[np.uint16]], idf: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The exact TF-IDF cosine of the query with each page; zero where either has no weight."""
    if not len(pages):
        return np.zeros(0)
    rows = np.repeat(np.arange(len(pages)), [len(tokens) for tokens in pages])
    terms, counts = np.unique(rows << 16 | np.concatenate(pages), return_counts=True)
    rows, tokens = terms >> 16, terms & 0xFFFF
    weights = counts * idf[tokens]
    products = np.bincount(rows, weights * token_weights(query, idf)[tokens], len(pages))
    norms = np.sqrt(np.bincount(rows, weights**2, len(pages)))
    return np.divide(products, norms, out=np.zeros(len(pages)), where=norms > 0)
