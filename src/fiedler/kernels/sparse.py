"""Products with a sparse matrix S, given as a pattern and its values. Blocks are `(rows, columns)`."""

from typing import Any

import numpy as np

from .blocks import readable, writable, zeros
from .devices import Block, dispatched_on
from .pattern import Pattern
from .runtime import MIN_PARALLEL_WORK, Kernel, jit, share
from .tape import recorded
from .tile_math import lane_sum
from .tiles import CACHE_LINE_BYTES, Tile, at, fill, lanes, load, prefetch, store

# A panel larger than this leaves the core's own cache, so its rows are fetched LOOKAHEAD entries early.
PREFETCH_ABOVE_BYTES = 1 << 21
LOOKAHEAD = 16
MAX_PARTIAL_SUMS = 16


@dispatched_on("x")
def step(
    pattern: Pattern,
    values: Block,
    x: Block,
    a: float = 1.0,
    b: float = 0.0,
    c: float = 0.0,
    previous: Block | None = None,
    addend: Block | None = None,
    gain: Block | None = None,
    bias: Block | None = None,
    out: Block | None = None,
) -> Block:
    """`a * (S @ x) + b * x + c * previous + gain * addend + bias`, in one pass.

    `gain` and `bias` are one row each. `out` may be `previous` or `addend`, but not `x`.
    """
    blocks = checked_blocks(pattern, values.dtype, x, b, c, previous, addend, gain, bias, out)
    fixed = pattern.indptr, pattern.indices, pattern.check(values), float(a), float(b), float(c), is_far(x)
    _step.by_panel(pattern.indptr, 1, fixed, blocks, loops=True)
    return blocks[-1]


def checked_blocks(
    pattern: Pattern, dtype: np.dtype, x: np.ndarray, b: float, c: float, *others: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """x, and the step's `previous`, `addend`, `gain`, `bias` and `out`, as a kernel takes them."""
    (n_rows, n_columns), width, (previous, addend, gain, bias, out) = pattern.shape, x.shape[-1], others
    check_step(pattern, x, b, c, previous, out is not None and np.may_share_memory(out, x) and np.shares_memory(out, x))
    return (
        readable(x, n_columns, width, dtype),
        readable(previous if c else None, n_rows, width, dtype),
        readable(addend, n_rows, width, dtype),
        readable(gain, 1, width, dtype),
        readable(bias, 1, width, dtype),
        writable(out, n_rows, width, dtype),
    )


def is_far(x: np.ndarray) -> bool:
    return len(x) * min(x.itemsize * x.shape[1], 8 * CACHE_LINE_BYTES) > PREFETCH_ABOVE_BYTES


def check_step(pattern: Pattern, x: Block, b: float, c: float, previous: Block | None, out_overlaps_x: bool) -> None:
    if x.ndim != 2:
        raise ValueError(f"x must have two axes, (rows, width), but its shape is {tuple(x.shape)}.")
    if b and pattern.shape[0] != pattern.shape[1]:
        raise ValueError("Only a square matrix can add a multiple of x.")
    if c and previous is None:
        raise ValueError("c multiplies previous, which was not given.")
    if out_overlaps_x:
        raise ValueError("out may not overlap x, whose rows are read many times.")


@Kernel
def _step(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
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
    last = len(indices) - 1
    for column in range(0, out.shape[1], lanes(zero)):
        panel = x[:, column:]
        for row in range(start, stop):
            total = zero
            for entry in range(at(indptr, row), at(indptr, row + 1)):
                if far:
                    prefetch(zero, panel, at(indices, min(entry + LOOKAHEAD, last)))
                total += fill(zero, at(values, entry)) * load(zero, panel, at(indices, entry), 0)
            store(finished(total, row, column, a, b, c, x, previous, addend, gain, bias), out, row, column)


@jit
def finished(
    product: Any,
    row: int,
    column: int,
    a: float,
    b: float,
    c: float,
    x: np.ndarray,
    previous: np.ndarray,
    addend: np.ndarray,
    gain: np.ndarray,
    bias: np.ndarray,
) -> Any:
    """A tile of the step's result, from that of `S @ x`."""
    total = product * fill(product, a)
    if b != 0:
        total += fill(total, b) * load(total, x, row, column)
    if len(previous):
        total += fill(total, c) * load(total, previous, row, column)
    if len(addend):
        term = load(total, addend, row, column)
        total += load(total, gain, 0, column) * term if len(gain) else term
    return total + load(total, bias, 0, column) if len(bias) else total


@dispatched_on("y")
def transposed_product(pattern: Pattern, values: Block, y: Block) -> Block:
    """`S.T @ y` without building the transpose: for a matrix that is used once and has few columns."""
    (n_rows, n_columns), width = pattern.shape, y.shape[-1]
    y = readable(y, n_rows, width, values.dtype)
    parts = count_partial_sums(pattern.n_entries, n_columns, width * y.itemsize)
    sums = zeros(parts * n_columns, width, values.dtype)
    fixed = parts, pattern.indptr, pattern.indices, pattern.check(values), n_columns
    _scatter.by_panel(parts, pattern.n_entries // parts, fixed, (y, sums))
    return add_partial_sums(sums, parts)


def count_partial_sums(updates: int, result_rows: int, row_bytes: int) -> int:
    """How many private copies of a result to sum into: few enough that adding them up is cheap.

    The thread count plays no part, so that it cannot change the rounding.
    """
    work = updates * -(-row_bytes // CACHE_LINE_BYTES)
    affordable = min(MAX_PARTIAL_SUMS, 2 * work // MIN_PARALLEL_WORK, updates // (16 * result_rows + 1))
    return 1 << max(0, affordable.bit_length() - 1)


def add_partial_sums(sums: np.ndarray, parts: int) -> np.ndarray:
    if parts == 1:
        return sums
    total = np.empty((len(sums) // parts, sums.shape[1]), sums.dtype)
    recorded(np.add.reduce, sums.reshape(parts, *total.shape), 0, None, total)
    return total


@Kernel
def _scatter(
    zero: Tile,
    start: int,
    stop: int,
    parts: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    n_columns: int,
    y: np.ndarray,
    sums: np.ndarray,
) -> None:
    for part in range(start, stop):
        for row in range(*share(indptr, part, parts)):
            tile = load(zero, y, row, 0)
            for entry in range(at(indptr, row), at(indptr, row + 1)):
                place = part * n_columns + at(indices, entry)
                store(load(zero, sums, place, 0) + fill(zero, at(values, entry)) * tile, sums, place, 0)


@dispatched_on("left")
def sampled_product(pattern: Pattern, left: Block, right: Block) -> Block:
    """`left @ right.T` at the pattern's entries only: the gradient of `S @ right` to the values of S."""
    width, dtype = left.shape[-1], left.dtype
    left = readable(left, pattern.shape[0], width, dtype)
    right = readable(right, pattern.shape[1], width, dtype)
    out = np.zeros((pattern.n_entries, 1), dtype)
    _sample.by_panel(pattern.indptr, 2, (pattern.indptr, pattern.indices, out), (left, right))
    return out[:, 0]


@Kernel
def _sample(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    out: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> None:
    last = len(indices) - 1
    for row in range(start, stop):
        tile = load(zero, left, row, 0)
        for entry in range(at(indptr, row), at(indptr, row + 1)):
            prefetch(zero, right, at(indices, min(entry + LOOKAHEAD, last)))
            dot = lane_sum(tile * load(zero, right, at(indices, entry), 0))
            store(dot + load(dot, out, entry, 0), out, entry, 0)
