"""Solving with a sparse symmetric factorisation, for a whole block of right-hand sides at once."""

import numpy as np

from .blocks import allocate, readable
from .pattern import Pattern
from .runtime import Kernel
from .tiles import Tile, at, fill, lanes, load, one_vector, store, tile_for


def solve(
    factor: Pattern, values: np.ndarray, inverse_pivots: np.ndarray, order: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """x such that (I + F)' diag(pivots) (I + F) x = b, where F is strictly triangular with its nodes in `order`.

    Row k of the pattern, and pivot k, belong to the node `order[k]`. Columns are plain node numbers.
    """
    (n_rows, width), dtype = b.shape, values.dtype
    if b.size == 0:
        return b.copy()
    fits = factor.shape == (n_rows, n_rows) and len(order) == len(inverse_pivots) == n_rows
    if not (fits and 0 <= order.min() <= order.max() < n_rows):
        raise ValueError(f"The factorisation does not have {n_rows} rows.")
    # Rows depend on one another, so threads share the columns: two panels, or more if those would be wide.
    register = one_vector(dtype).lanes
    tile = tile_for(dtype, width if width <= register else min(-(-width // 2), 4 * register))
    panels = -(-width // tile.lanes)
    work = allocate(n_rows, panels * tile.lanes, dtype)
    work[:, :width], work[:, width:] = readable(b, n_rows, width, dtype), 0
    arrays = factor.indptr, factor.indices, factor.check(values), inverse_pivots, order.astype(np.int64, copy=False)
    _solve(tile, panels, 2 * factor.n_entries + 4 * n_rows, *arrays, work)
    return work[:, :width]


@Kernel
def _solve(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    inverse_pivots: np.ndarray,
    order: np.ndarray,
    x: np.ndarray,
) -> None:
    for column in range(start * lanes(zero), stop * lanes(zero), lanes(zero)):
        for row in range(len(x)):
            solved = load(zero, x, at(order, row), column)
            for entry in range(at(indptr, row), at(indptr, row + 1)):
                later = at(indices, entry)
                store(load(zero, x, later, column) - fill(zero, at(values, entry)) * solved, x, later, column)
        for row in range(len(x) - 1, -1, -1):
            total = load(zero, x, at(order, row), column) * fill(zero, at(inverse_pivots, row))
            for entry in range(at(indptr, row), at(indptr, row + 1)):
                total -= fill(zero, at(values, entry)) * load(zero, x, at(indices, entry), column)
            store(total, x, at(order, row), column)
