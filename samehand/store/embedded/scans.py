"""Compiled loops that score the rows of the flat files against a query."""

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel
from samehand.handwriting.vectors import integer_dot

# Of a row that shares no token with the query. A page's tokens are all in its first row.
NO_SCORE = -np.inf


@kernel
def signature_scores(
    short: NDArray[np.int8], pages: NDArray[np.int64], query: NDArray[np.int8], chosen: NDArray[np.intp]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The key and the score of each page that has one of the chosen rows, which ascend."""
    keys, scores = np.empty(len(chosen), np.int64), np.empty(len(chosen), np.int32)
    count = 0
    for row in chosen:
        key = pages[row]
        if count and keys[count - 1] == key:
            continue
        while row and pages[row - 1] == key:
            row -= 1
        keys[count], scores[count] = key, -(2**31)
        while row < len(pages) and pages[row] == key:
            for part in range(len(query)):
                scores[count] = max(scores[count], integer_dot(short[row], query[part]))
            row += 1
        count += 1
    return keys[:count], scores[:count]


@kernel
def term_weights(
    starts: NDArray[np.int32],
    postings: NDArray[np.uint16],
    size: int,
    terms: NDArray[np.uint16],
    passes: NDArray[np.bool_],
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The rows that pass and have any of the terms, and the sum of those terms' rarities. A block has `size` rows."""
    counts = np.zeros(len(terms), np.int64)
    for block in range(len(starts)):
        for at in range(len(terms)):
            counts[at] += starts[block, terms[at] + 1] - starts[block, terms[at]]
    rarities = np.log((len(starts) * size + 1) / (counts + 0.5)).astype(np.float32)  # as in Lucene's BM25
    rows, weights = np.empty(counts.sum() + 1, np.intp), np.empty(counts.sum() + 1, np.float32)
    sums, found = np.zeros(size, np.float32), 0
    for block in range(len(starts)):
        for at in range(len(terms)):
            for posting in range(starts[block, terms[at]], starts[block, terms[at] + 1]):
                sums[postings[block, posting]] += rarities[at]
        for row in range(size):
            rows[found], weights[found] = block * size + row, sums[row]
            found += (sums[row] > 0) & passes[block * size + row]
            sums[row] = 0
    return rows[:found], weights[:found]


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
