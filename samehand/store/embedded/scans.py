"""Scores of every row against a query. A page's score stands in its first row, and the others get NO_SCORE."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.vectors import integer_dot

NO_SCORE = -np.inf


@kernel
def signature_scores(short: NDArray[np.int8], pages: NDArray[np.int64], query: NDArray[np.int8]) -> NDArray[np.float32]:
    """Exact: a dot product of 256 bytes is below 2 ** 24."""
    scores = np.empty(len(short), np.float32)
    first = 0
    for row in range(len(short)):
        scores[row] = NO_SCORE
        if pages[row] != pages[first]:
            first = row
        for part in range(len(query)):
            scores[first] = max(scores[first], integer_dot(short[row], query[part]))
    return scores


@kernel
def token_scores(
    tokens: NDArray[np.uint16], ends: NDArray[np.int64], query: NDArray[np.float64], idf: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Cosines with a unit `query` over the vocabulary. One more of a token adds (2 TF + 1) IDF² to the square norm."""
    scores = np.empty(len(ends), np.float64)
    counts = np.zeros(len(idf), np.float64)
    start = 0
    for row in range(len(ends)):
        product = square = 0.0
        for at in range(start, ends[row]):
            token = tokens[at]
            product += query[token] * idf[token]
            square += (2 * counts[token] + 1) * idf[token] * idf[token]
            counts[token] += 1
        for at in range(start, ends[row]):
            counts[tokens[at]] = 0
        scores[row] = product / np.sqrt(square) if product > 0 else NO_SCORE
        start = ends[row]
    return scores
