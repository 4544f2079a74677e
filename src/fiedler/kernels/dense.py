"""Products of a tall block with a small matrix, the only dense products that a layer needs.

PyTorch's BLAS runs them at half speed on AMD processors, and NumPy's brings a second pool of threads that
competes with PyTorch's.
"""

import numpy as np

from .blocks import allocate, readable, writable, zeros
from .devices import Block, dispatched_on
from .runtime import Kernel, jit
from .sparse import add_partial_sums, count_partial_sums
from .tape import recorded
from .tiles import Tile, at, fill, lanes, load, one_vector, prefetch, register_bytes, store

# Rows of the tall blocks that `transposed_product` keeps in the first-level cache at a time.
CHUNK_ROWS = 64
# Up to this many rows, a panel of a block stays in the second-level cache whole.
SHORT_ROWS = 1024
# From this many rows, they are fetched ahead. The processor does not do so while it multiplies.
TALL_ROWS = 4096


def _panel_vectors() -> int:
    """Six rows of sums and a row of weights must fit in the registers: 32 with AVX-512, else 16."""
    return 4 if register_bytes() == 64 else 2


@dispatched_on("x")
def product(x: Block, weight: Block, addend: Block | None = None, out: Block | None = None) -> Block:
    """`x @ weight + addend`. The addend is one row or a whole block, and may be `out`."""
    (n_rows, inner), width = x.shape, weight.shape[-1]
    addend = readable(addend, 1 if addend is None or len(addend) == 1 else n_rows, width, x.dtype)
    out = writable(out, n_rows, width, x.dtype)
    if weight.flags.f_contiguous and 0 < 2 * n_rows * (inner + width) < inner * width:
        # Transposing these few rows, and their result, costs less than transposing the weight.
        recorded(np.add, product(weight.T, x.T).T, addend if len(addend) else 0, out)
        return out
    weight = readable(weight, inner, width, x.dtype)
    _product.by_panel(n_rows, 1 + inner // 3, (x,), (weight, addend, out), _panel_vectors(), loops=True)
    return out


@dispatched_on("x")
def transposed_product(x: Block, y: Block) -> Block:
    """`x.T @ y` for two tall blocks."""
    (n_rows, height), width = x.shape, y.shape[-1]
    y = readable(y, n_rows, width, x.dtype)
    if n_rows <= min(SHORT_ROWS, 4 * height):  # The result has rows enough to share out, with no partial sums.
        return product(x.T, y)
    parts = count_partial_sums(x.size // 3, height, width * y.itemsize)
    sums = zeros(parts * height, width, x.dtype)
    _transposed_product.by_panel(parts, x.size // (3 * parts), (parts, x, x.T), (y, sums), _panel_vectors())
    return add_partial_sums(sums, parts)


@dispatched_on("first")
def side_by_side(first: Block, *others: Block) -> Block:
    """Blocks of one shape, joined along their rows."""
    (n_rows, width), dtype = first.shape, first.dtype
    out = allocate(n_rows, width * (1 + len(others)), dtype)
    for k, block in enumerate((first, *others)):
        _copy(one_vector(dtype), n_rows, 4, readable(block, n_rows, width, dtype), out[:, k * width : (k + 1) * width])
    return out


@Kernel
def _copy(zero: Tile, start: int, stop: int, block: np.ndarray, out: np.ndarray) -> None:
    for row in range(start, stop):
        for column in range(0, out.shape[1], lanes(zero)):
            store(load(zero, block, row, column), out, row, column)


@Kernel
def _product(
    zero: Tile, start: int, stop: int, x: np.ndarray, weight: np.ndarray, initial: np.ndarray, out: np.ndarray
) -> None:
    is_tall = len(x) >= TALL_ROWS and x.strides[1] == x.itemsize
    for column in range(0, out.shape[1], lanes(zero)):
        panel, height = out[:, column:], 6 if is_tall else len(x) + 1
        for first in range(start, stop, height):
            if is_tall:
                _fetch(zero, first + 12, first + 18, x, panel)
            _multiply(zero, first, min(first + height, stop), x, weight[:, column:], initial[:, column:], panel)


@Kernel
def _transposed_product(
    zero: Tile, start: int, stop: int, parts: int, x: np.ndarray, wide: np.ndarray, y: np.ndarray, sums: np.ndarray
) -> None:
    height = len(wide)
    for part in range(start, stop):
        own = sums[part * height : (part + 1) * height]
        end = len(y) * (part + 1) // parts
        for first in range(len(y) * part // parts, end, CHUNK_ROWS):
            last = min(first + CHUNK_ROWS, end)
            for top in range(0, height, 6):
                bottom = min(top + 6, height)
                if len(y) >= TALL_ROWS:
                    _fetch(zero, last + CHUNK_ROWS * top // height, last + CHUNK_ROWS * bottom // height, x, y)
                _multiply(zero, top, bottom, wide[:, first:last], y[first:last], own, own)


@jit
def _fetch(zero: Tile, start: int, stop: int, x: np.ndarray, panel: np.ndarray) -> None:
    """These rows of both, which need not exist."""
    for row in range(start, stop):
        prefetch(zero, panel, row)
        for column in range(0, x.shape[1], max(lanes(zero), 16)):
            prefetch(zero, x[:, column:], row)


@jit
def _multiply(
    zero: Tile, start: int, stop: int, a: np.ndarray, b: np.ndarray, initial: np.ndarray, out: np.ndarray
) -> None:
    """Rows `start` to `stop` of `initial + a @ b`, six at a time so that each load of `b` is used six times.

    `initial` has no rows, one row or every row. A short last group repeats its last row.
    """
    last, last_initial = stop - 1, len(initial) - 1
    for r0 in range(start, stop, 6):
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
        s0 = s1 = s2 = s3 = s4 = s5 = zero
        if len(initial):
            s0 = load(zero, initial, min(r0, last_initial), 0)
            s1 = load(zero, initial, min(r1, last_initial), 0)
            s2 = load(zero, initial, min(r2, last_initial), 0)
            s3 = load(zero, initial, min(r3, last_initial), 0)
            s4 = load(zero, initial, min(r4, last_initial), 0)
            s5 = load(zero, initial, min(r5, last_initial), 0)
        for k in range(len(b)):
            tile = load(zero, b, k, 0)
            s0 += fill(zero, at(a, (r0, k))) * tile
            s1 += fill(zero, at(a, (r1, k))) * tile
            s2 += fill(zero, at(a, (r2, k))) * tile
            s3 += fill(zero, at(a, (r3, k))) * tile
            s4 += fill(zero, at(a, (r4, k))) * tile
            s5 += fill(zero, at(a, (r5, k))) * tile
        store(s0, out, r0, 0)
        store(s1, out, r1, 0)
        store(s2, out, r2, 0)
        store(s3, out, r3, 0)
        store(s4, out, r4, 0)
        store(s5, out, r5, 0)
