"""The fused step for S = diag(diagonal) + diag(left) A. If A has no weights, only its indices are read."""

from typing import Any

import numpy as np

from .blocks import readable
from .pattern import Pattern
from .runtime import Kernel, jit
from .sparse import LOOKAHEAD, checked_blocks, finished, is_far
from .tiles import CACHE_LINE_BYTES, Tile, at, fill, lanes, load, prefetch, store

# A row of up to this many signals leaves the processor waiting on each addition, unless it has several sums.
NARROW = 4
MAX_STREAMED_BYTES = 1 << 24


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
    fixed = pattern.indptr, pattern.indices, weights, scales, float(a), float(b), float(c), is_far(x)
    _scaled_step.by_panel(pattern.indptr, 1, fixed, blocks, loops=True)
    return blocks[-1]


@jit
def _term(zero: Tile, indices: np.ndarray, weights: np.ndarray | None, entry: int, x: np.ndarray) -> Any:
    if weights is None:
        return load(zero, x, at(indices, entry), 0)
    return fill(zero, at(weights, entry)) * load(zero, x, at(indices, entry), 0)


@jit
def fetch_others(zero: Tile, indptr: np.ndarray, indices: np.ndarray, x: np.ndarray, start: int, stop: int) -> None:
    """Rows that other cores have just written come far sooner in one stream than one by one as they are needed.

    That is for a narrow block, and if a sample of these rows' neighbours lies with the others.
    """
    first, last, outside = at(indptr, start), at(indptr, stop), 0
    if lanes(zero) > NARROW or last - first < len(x) or len(x) * x.strides[0] > MAX_STREAMED_BYTES:
        return
    for sample in range(32):
        outside += not start <= at(indices, first + (last - first) * sample // 32) < stop
    if outside > 2:
        for row in range(0, len(x), max(CACHE_LINE_BYTES // max(x.strides[0], 1), 1)):
            if not start <= row < stop:
                prefetch(zero, x, row)


@jit
def row_sum(
    zero: Tile, indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None, far: bool, x: np.ndarray, row: int
) -> Any:
    """A tile of `A @ x`."""
    total, other, entry, end = zero, zero, at(indptr, row), at(indptr, row + 1)
    while lanes(zero) <= NARROW and entry + 4 <= end:
        total += _term(zero, indices, weights, entry, x) + _term(zero, indices, weights, entry + 1, x)
        other += _term(zero, indices, weights, entry + 2, x) + _term(zero, indices, weights, entry + 3, x)
        entry += 4
    while entry < end:
        if lanes(zero) > NARROW and far:
            prefetch(zero, x, at(indices, min(entry + LOOKAHEAD, len(indices) - 1)))
        total += _term(zero, indices, weights, entry, x)
        entry += 1
    return total + other if lanes(zero) <= NARROW else total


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
    fetch_others(zero, indptr, indices, x, start, stop)
    for column in range(0, out.shape[1], lanes(zero)):
        panel = x[:, column:]
        for row in range(start, stop):
            total = row_sum(zero, indptr, indices, weights, far, panel, row) * fill(zero, at(scales, (row, 0)))
            total += fill(zero, at(scales, (row, 1))) * load(zero, panel, row, 0)
            store(finished(total, row, column, a, b, c, x, previous, addend, gain, bias), out, row, column)
