"""The fused step for S = diag(diagonal) + diag(left) A. If A has no weights, only its indices are read."""

from typing import Any

import numpy as np

from .blocks import readable
from .pattern import Pattern
from .runtime import Kernel, jit
from .sparse import LOOKAHEAD, checked_blocks, finished, is_far
from .tiles import Tile, at, fill, lanes, load, prefetch, store, tile_for

# A row of up to this many signals leaves the processor waiting on each addition, unless it has several sums.
NARROW = 4


def step(
    pattern: Pattern,
    weights: np.ndarray | None,
    scales: np.ndarray,
    x: np.ndarray,
    a: float,
    b: float,
    c: float,
    *others: np.ndarray | None,
) -> np.ndarray:
    """As `sparse.step`, for a square matrix. `scales` has the columns `left` and `diagonal`."""
    if pattern.shape[0] != pattern.shape[1] or (weights is not None and pattern.check(weights).dtype != scales.dtype):
        raise ValueError("The matrix must be square, with weights in the dtype of its scales.")
    blocks, scales = checked_blocks(pattern, scales.dtype, x, b, c, *others), readable(scales, len(x), 2, x.dtype)
    matrix = pattern.indptr, pattern.indices, weights, scales
    x, previous, addend, gain, bias, out = blocks
    if x.shape[1] == 1 and not len(bias) and all(block.flags.c_contiguous for block in (scales, *blocks)):
        # An absent block is x with a factor of zero, which spares each row its tests.
        factors = float(a), float(b), float(c), float(gain[0, 0] if len(gain) else 1) if len(addend) else 0.0
        present = previous if len(previous) else x, addend if len(addend) else x
        _single_step(tile_for(x.dtype, 1), pattern.indptr, 1, *matrix, *factors, x, *present, out)
    else:
        _scaled_step.by_panel(pattern.indptr, 1, (*matrix, float(a), float(b), float(c), is_far(x)), blocks, loops=True)
    return out


@jit
def _term(
    zero: Tile, indices: np.ndarray, weights: np.ndarray | None, entry: int, x: np.ndarray, is_packed: bool
) -> Any:
    term = load(zero, x, 0, at(indices, entry)) if is_packed else load(zero, x, at(indices, entry), 0)
    if weights is None:
        return term
    return fill(zero, at(weights, entry)) * term


@jit
def row_sum(
    zero: Tile,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    far: bool,
    x: np.ndarray,
    row: int,
    is_packed: bool,
) -> Any:
    """A tile of `A @ x`. If x `is_packed` in one contiguous column, its rows are found without a multiplication."""
    total, other, entry, end = zero, zero, at(indptr, row), at(indptr, row + 1)
    while lanes(zero) <= NARROW and entry + 4 <= end:
        first = _term(zero, indices, weights, entry, x, is_packed)
        total += first + _term(zero, indices, weights, entry + 1, x, is_packed)
        third = _term(zero, indices, weights, entry + 2, x, is_packed)
        other += third + _term(zero, indices, weights, entry + 3, x, is_packed)
        entry += 4
    while entry < end:
        if lanes(zero) > NARROW and far:
            prefetch(zero, x, at(indices, min(entry + LOOKAHEAD, len(indices) - 1)))
        total += _term(zero, indices, weights, entry, x, is_packed)
        entry += 1
    return total + other if lanes(zero) <= NARROW else total


@Kernel
def _single_step(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    scales: np.ndarray,
    a: float,
    b: float,
    c: float,
    gain: float,
    x: np.ndarray,
    previous: np.ndarray,
    addend: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(start, stop):
        own, left, diagonal = load(zero, x, 0, row), load(zero, scales, 0, 2 * row), load(zero, scales, 0, 2 * row + 1)
        rest = (
            fill(zero, b) * own
            + fill(zero, c) * load(zero, previous, 0, row)
            + fill(zero, gain) * load(zero, addend, 0, row)
        )
        product = left * row_sum(zero, indptr, indices, weights, False, x, row, True) + diagonal * own
        store(fill(zero, a) * product + rest, out, 0, row)


@Kernel
def _scaled_step(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    scales: np.ndarray,
    a: float,
    b: float,
    c: float,
    far: bool,
    x: np.ndarray,
    previous: np.ndarray,
    addend: np.ndarray,
    gain: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
) -> None:
    for column in range(0, out.shape[1], lanes(zero)):
        panel = x[:, column:]
        for row in range(start, stop):
            total = row_sum(zero, indptr, indices, weights, far, panel, row, False) * fill(zero, at(scales, (row, 0)))
            total += fill(zero, at(scales, (row, 1))) * load(zero, panel, row, 0)
            store(finished(total, row, column, a, b, c, x, previous, addend, gain, bias), out, row, column)
