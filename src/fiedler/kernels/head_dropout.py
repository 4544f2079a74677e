"""`x @ weight` where each head's columns see x through their own dropout mask, as in the GAT recipe.

The masks are drawn inside the product, so there is never a copy of x for each head. x is a pattern with
its values, or a dense block with no pattern.
"""

import numpy as np

from .blocks import allocate, readable, zeros
from .devices import Block, dispatched_on
from .dropout import Mask
from .pattern import Pattern
from .runtime import Kernel, jit, share
from .sparse import add_partial_sums, count_partial_sums
from .tile_math import drop, head_sums, lane_sum, spread
from .tiles import Tile, at, fill, head_panels, lanes, load, store

ENTRY_COST = 2


@dispatched_on("x")
def product(pattern: Pattern | None, x: Block, weight: Block, heads: int, mask: Mask) -> Block:
    """`(n, in) @ (in, heads * channels)`."""
    (n_rows, n_columns), (indptr, *entries) = _entries(pattern, x)
    weight = readable(weight, n_columns, weight.shape[-1], x.dtype)
    out = allocate(n_rows, weight.shape[1], x.dtype)
    for tile, columns, own in head_panels(out, heads):
        blocks = weight[:, columns], out[:, columns]
        _product(tile, indptr, ENTRY_COST, indptr, *entries, *mask.for_part(own.start), *blocks)
    return out


@dispatched_on("x")
def weight_gradient(pattern: Pattern | None, x: Block, gradient: Block, heads: int, mask: Mask) -> Block:
    """The gradient to `weight`, from that to the product."""
    (n_rows, n_columns), entries = _entries(pattern, x)
    gradient = readable(gradient, n_rows, gradient.shape[-1], x.dtype)
    parts = count_partial_sums(ENTRY_COST * x.size, n_columns, gradient.shape[1] * x.itemsize)
    sums = zeros(parts * n_columns, gradient.shape[1], x.dtype)
    fixed = parts, n_columns, *entries
    for tile, columns, own in head_panels(gradient, heads):
        blocks = gradient[:, columns], sums[:, columns]
        _weight_gradient(tile, parts, ENTRY_COST * x.size // parts, *fixed, *mask.for_part(own.start), *blocks)
    return add_partial_sums(sums, parts)


@dispatched_on("x")
def input_gradient(pattern: Pattern | None, x: Block, weight: Block, gradient: Block, heads: int, mask: Mask) -> Block:
    """The gradient to `x`, from that to the product."""
    (n_rows, n_columns), (indptr, indices, _) = _entries(pattern, x)
    weight = readable(weight, n_columns, weight.shape[-1], x.dtype)
    gradient = readable(gradient, n_rows, weight.shape[1], x.dtype)
    out = zeros(x.size, 1, x.dtype)
    for tile, columns, own in head_panels(gradient, heads):
        blocks = weight[:, columns], gradient[:, columns], out
        _input_gradient(tile, indptr, 2 * ENTRY_COST, indptr, indices, *mask.for_part(own.start), *blocks)
    return out.reshape(x.shape)


def _entries(pattern: Pattern | None, x: np.ndarray) -> tuple[tuple[int, int], tuple[np.ndarray, ...]]:
    """The shape of x, and its compressed rows. Dense rows need no column indices."""
    if pattern is not None:
        return pattern.shape, (pattern.indptr, pattern.indices, pattern.check(x))
    n_rows, n_columns = x.shape
    indptr = np.arange(n_rows + 1, dtype=np.int64) * n_columns
    return (n_rows, n_columns), (indptr, np.empty(0, np.int32), x.ravel())


@jit
def _column(indices: np.ndarray, first: int, entry: int) -> int:
    return at(indices, entry) if len(indices) else entry - first


@jit
def _masked(zero: Tile, value: float, entry: int, seed: int, threshold: int) -> Tile:
    """`value` in the lanes of the heads that keep this entry."""
    by_head = fill(head_sums(zero), value)
    return spread(zero, drop(by_head, seed, entry * lanes(by_head), threshold))


@Kernel
def _product(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    seed: int,
    threshold: int,
    scale: float,
    weight: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(start, stop):
        total, first = zero, at(indptr, row)
        for entry in range(first, at(indptr, row + 1)):
            value = _masked(zero, at(values, entry), entry, seed, threshold)
            total += value * load(zero, weight, _column(indices, first, entry), 0)
        store(total * fill(zero, scale), out, row, 0)


@Kernel
def _weight_gradient(
    zero: Tile,
    start: int,
    stop: int,
    parts: int,
    n_columns: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    seed: int,
    threshold: int,
    scale: float,
    gradient: np.ndarray,
    sums: np.ndarray,
) -> None:
    for part in range(start, stop):
        for row in range(*share(indptr, part, parts)):
            tile, first = load(zero, gradient, row, 0) * fill(zero, scale), at(indptr, row)
            for entry in range(first, at(indptr, row + 1)):
                value = _masked(zero, at(values, entry), entry, seed, threshold)
                place = part * n_columns + _column(indices, first, entry)
                store(load(zero, sums, place, 0) + value * tile, sums, place, 0)


@Kernel
def _input_gradient(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    seed: int,
    threshold: int,
    scale: float,
    weight: np.ndarray,
    gradient: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(start, stop):
        tile, first = load(zero, gradient, row, 0), at(indptr, row)
        for entry in range(first, at(indptr, row + 1)):
            factor = _masked(zero, scale, entry, seed, threshold)
            dot = lane_sum(factor * tile * load(zero, weight, _column(indices, first, entry), 0))
            store(dot + load(dot, out, entry, 0), out, entry, 0)
