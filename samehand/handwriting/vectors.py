"""Arithmetic on rows of vectors, which graphemes, signatures and verification share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel, subroutine

# Products worked out at once in `nearest`: few enough to stay in the processor's cache until their maximum is found.
PRODUCTS_AT_ONCE = 1 << 17


def unit(rows: NDArray[np.float32], out: NDArray[np.float32] | None = None) -> NDArray[np.float32]:
    return np.divide(rows, np.sqrt(np.einsum("...i,...i", rows, rows))[..., None] + np.float32(1e-12), out=out)


def quantise(rows: NDArray[np.float32]) -> NDArray[np.int8]:
    """The rows' directions as bytes, with a standard deviation of 25."""
    return (unit(rows) * (25 * rows.shape[-1] ** 0.5)).round().clip(-127, 127).astype(np.int8)


def pool_signatures(signatures: NDArray[np.number], amounts: Sequence[float]) -> NDArray[np.float32]:
    """Several samples' rows as one, of unit length. A signature steadies as the root of its amount of writing."""
    return unit((np.sqrt(np.add(amounts, 1)) @ signatures).astype(np.float32))


def cosines_of(gram: NDArray[np.float32]) -> NDArray[np.float32]:
    """From the dot products of every two vectors."""
    lengths = np.sqrt(gram.diagonal().clip(1e-9))
    return gram / lengths / lengths[:, None]


def nearest(
    rows: NDArray[np.float32], centres: NDArray[np.float32], bias: NDArray[np.float32] | None = None
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """For each row, the first centre whose dot product with it, plus its bias, is highest; and that score."""
    found, scores = np.zeros(len(rows), np.int32), np.full(len(rows), -np.inf, np.float32)
    step = max(128, PRODUCTS_AT_ONCE // max(1, len(centres)))
    for start in range(0, len(rows) if len(centres) else 0, step):
        products = rows[start : start + step] @ centres.T
        if bias is not None:
            products += bias
        found[start : start + step] = best = products.argmax(axis=1)
        scores[start : start + step] = products[np.arange(len(best)), best]
    return found, scores


@subroutine
def integer_dot(row: NDArray[np.int8], vector: NDArray[np.integer]) -> np.int32:
    """In integers: a quarter of the memory to read, and the same sum in whatever order it is taken."""
    product = np.int32(0)
    for k in range(len(vector)):
        product = np.int32(product + np.int32(row[k]) * np.int32(vector[k]))
    return product


def along_rows(rows: NDArray[np.int8], vector: NDArray[np.float32]) -> NDArray[np.float64]:
    """The vector's product with each row, as if that were of unit length."""
    rows = rows.reshape(len(rows), len(vector))  # the compiled loop checks no bounds
    scale = 1023 / (float(abs(vector).max()) + 1e-9)  # 16,000 such products fit in 32 bits
    return _along_rows(rows, (vector * scale).round().astype(np.int16)) / scale


@kernel
def _along_rows(rows: NDArray[np.int8], vector: NDArray[np.int16]) -> NDArray[np.float64]:
    products = np.empty(len(rows))
    for i in range(len(rows)):
        products[i] = integer_dot(rows[i], vector) / np.sqrt(integer_dot(rows[i], rows[i]) + 1e-9)
    return products
