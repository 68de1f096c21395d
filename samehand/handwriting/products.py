"""Matrix products that are used up as they are made: a network's layer, and the nearest of many centres.

BLAS writes a whole product to memory, and NumPy reads it again to add a bias or find a maximum. Here each small tile
is finished while it is still in the cache. A row's result does not depend on the rows beside it, or on threads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from samehand.handwriting.compiled import kernel

# A tile's sums stay in vector registers while it is made.
HEIGHT, WIDTH = 6, 32


@intrinsic
def _fill_tile(_: Any, *arguments: Any) -> Any:
    """(tile, rows, first, panel): `tile[:] = rows[first : first + HEIGHT] @ panel`, repeating the last row if need be.

    The arrays are contiguous. This is spelt out in vectors, since the compiler would keep a loop's sums in memory.
    """

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> None:
        kinds, values = signature.args[0], cgutils.unpack_tuple(builder, packed[0])
        tile, rows, panel = (context.make_array(kinds[at])(context, builder, values[at]) for at in (0, 1, 3))
        count, depth = cgutils.unpack_tuple(builder, rows.shape)
        number, last = count.type, builder.sub(count, count.type(1))
        # Narrower registers hold half a tile at a time.
        lanes = WIDTH if "+avx512f" in context.codegen().magic_tuple()[2] else WIDTH // 2
        vector, everywhere = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(ir.IntType(32), lanes)(None)
        name, kind = f"llvm.fmuladd.v{lanes}f32", ir.FunctionType(vector, [vector] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, name)

        def place(array: Any, row: Any, width: Any, column: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def vector_at(array: Any, row: Any, column: int) -> Any:
            return builder.bitcast(place(array, row, number(WIDTH), number(column)), vector.as_pointer())

        chosen = [builder.add(values[2], number(row)) for row in range(HEIGHT)]
        chosen = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in chosen]
        for column in range(0, WIDTH, lanes):
            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in chosen]
            with cgutils.for_range(builder, depth) as loop:
                weights = builder.load(vector_at(panel, loop.index, column), align=4)
                for row, total in zip(chosen, sums, strict=True):
                    one = builder.load(place(rows, row, depth, loop.index))
                    spread = builder.insert_element(vector(None), one, number(0))
                    spread = builder.shuffle_vector(spread, spread, everywhere)
                    builder.store(builder.call(multiply_add, [spread, weights, builder.load(total)]), total)
            for row, total in enumerate(sums):
                builder.store(builder.load(total), vector_at(tile, number(row), column), align=4)

    return types.none(types.StarArgTuple.from_types(arguments)), generate


@kernel
def _affine(rows: NDArray[np.float32], layer: NDArray[np.float32], least: np.float32) -> NDArray[np.float32]:
    depth, outputs = rows.shape[1], layer.shape[1]
    panels = np.zeros((-(-outputs // WIDTH), depth, WIDTH), np.float32)
    for k in range(depth):
        for j in range(outputs):
            panels[j // WIDTH, k, j % WIDTH] = layer[k, j]
    out, tile = np.empty((len(rows), outputs), np.float32), np.empty((HEIGHT, WIDTH), np.float32)
    for first in range(0, len(rows), HEIGHT):
        for panel in range(len(panels)):
            _fill_tile(tile, rows, first, panels[panel])
            left = np.uint64(panel * WIDTH)
            for i in range(min(HEIGHT, len(rows) - first)):
                for j in range(np.uint64(min(WIDTH, outputs - panel * WIDTH))):
                    out[first + i, left + j] = max(tile[i, j] + layer[depth, left + j], least)
    return out


@kernel
def _nearest(
    rows: NDArray[np.float32], centres: NDArray[np.float32], handicaps: NDArray[np.float32]
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    found, scores = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
    panel, tile = np.zeros((rows.shape[1], WIDTH), np.float32), np.empty((HEIGHT, WIDTH), np.float32)
    for start in range(0, len(rows), WIDTH):
        count = min(WIDTH, len(rows) - start)
        for j in range(count):
            for k in range(rows.shape[1]):
                panel[k, j] = rows[start + j, k]
        which, best = np.zeros(WIDTH, np.int32), np.full(WIDTH, -np.inf, np.float32)
        for first in range(0, len(centres), HEIGHT):
            _fill_tile(tile, centres, first, panel)
            for i in range(min(HEIGHT, len(centres) - first)):
                centre, handicap = np.int32(first + i), handicaps[first + i]
                for j in range(WIDTH):
                    score, so_far, holder = tile[i, j] - handicap, best[j], which[j]
                    which[j], best[j] = centre if score > so_far else holder, max(so_far, score)
        for j in range(count):
            found[start + j], scores[start + j] = which[j], best[j]
    return found, scores


def affine(rows: NDArray[np.float32], layer: NDArray[np.float32], *, least: float = -np.inf) -> NDArray[np.float32]:
    """`rows @ layer[:-1] + layer[-1]`, raised to `least`."""
    return _affine(_checked(rows, len(layer) - 1), np.ascontiguousarray(layer, np.float32), np.float32(least))


def nearest(
    rows: NDArray[np.float32], centres: NDArray[np.float32], handicaps: NDArray[np.float32] | None = None
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """For each row, the first centre whose dot product with it, less its handicap, is highest; and that score."""
    handicaps = np.zeros(len(centres), np.float32) if handicaps is None else handicaps
    return _nearest(_checked(rows, centres.shape[1]), np.ascontiguousarray(centres, np.float32), handicaps)


def _checked(rows: NDArray[np.float32], depth: int) -> NDArray[np.float32]:
    """The kernels would read past the end of anything else."""
    if rows.shape[1:] != (depth,):
        raise ValueError(f"expected rows of depth {depth}, not an array of shape {rows.shape}")
    return np.ascontiguousarray(rows, np.float32)
