"""Conjugate gradients on I - D^-1 A, in the inner product of D: those on D - A with Jacobi's preconditioner.

The next residual's norm is predicted from this one's (Meurant, 1987), so that a step is two passes over memory.
"""

from collections.abc import Callable

import numpy as np

from .blocks import zeros
from .cores import Paced
from .pattern import Pattern
from .runtime import MIN_PARALLEL_WORK, ROW_COST, Kernel, boundary, compiled, share
from .scaled import row_sum
from .sparse import is_far
from .tiles import Tile, at, fill, lanes, load, one_vector, store, tile_for

FLOAT = np.dtype(np.float64)
MAX_PARTS = 64
# A larger block is not in a core's own cache anyway, so threads gain.
MAX_PACED_BYTES = 1 << 20


def widest_block() -> int:
    """The running sums of this many columns fit in the registers."""
    return 2 * one_vector(FLOAT).lanes


class Iteration:
    """It solves for a block of right-hand sides at once. `scales` has the columns -1 / D, times any unit of A, and D.

    `x` is the solution so far, and `residual` is b - (I - D^-1 A) x. `sizes` are the squares of that one's norms.
    `horizon` is the sum of the inverse eigenvalues that the steps have met: at least the inverse of the least.
    """

    def __init__(self, pattern: Pattern, weights: np.ndarray | None, scales: np.ndarray, residual: np.ndarray) -> None:
        (n_rows, width), register = residual.shape, one_vector(FLOAT).lanes
        if pattern.shape != (n_rows, n_rows) or scales.shape != (n_rows, 2) or not 0 < width <= widest_block():
            raise ValueError(f"The matrix does not fit a block of shape {residual.shape}.")
        # The second pass sees narrow blocks folded to whole registers.
        tile = tile_for(FLOAT, width)
        folded_tile, padded = tile_for(FLOAT, max(width, register)), -(-n_rows // register) * register
        blocks = [zeros(padded, tile.lanes, FLOAT) for _ in range(4)]
        x, z, direction, image = (block[:n_rows] for block in blocks)
        z[:, :width] = direction[:, :width] = residual
        self.x, self.residual = x[:, :width], z[:, :width]
        work = (pattern.n_entries + ROW_COST * n_rows) * tile.count
        parts = min(1 << (2 * work // MIN_PARALLEL_WORK).bit_length(), MAX_PARTS)
        cost, sums = work // parts, np.zeros((4 * parts, tile.lanes))
        gains, state = np.zeros((2, folded_tile.lanes)), np.zeros((3, tile.lanes))
        self.sizes, self.horizon, state[2] = state[0, :width], state[1, :width], 1
        matrix = pattern.indptr, pattern.indices, weights if weights is None else pattern.check(weights), scales
        first = parts, *matrix, is_far(z), z, direction, image, sums
        folded = [block.reshape(-1, folded_tile.lanes) for block in blocks]
        second = parts, pattern.indptr, folded_tile.lanes // tile.lanes, gains, *folded

        def advance() -> None:
            _multiply(tile, parts, cost, *first)
            compiled(_choose_gains)(sums, gains, state)
            _update(folded_tile, parts, cost, *second)

        self.advance: Callable[[], None] = Paced(advance) if z.nbytes < MAX_PACED_BYTES else advance


@Kernel
def _multiply(
    zero: Tile,
    start: int,
    stop: int,
    parts: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    scales: np.ndarray,
    far: bool,
    residual: np.ndarray,
    direction: np.ndarray,
    image: np.ndarray,
    sums: np.ndarray,
) -> None:
    for part in range(start, stop):
        zz = pq = zq = qq = zero
        for row in range(*share(indptr, part, parts)):
            q = row_sum(zero, indptr, indices, weights, far, direction, row, lanes(zero) == 1)
            p, z, degree = load(zero, direction, row, 0), load(zero, residual, row, 0), fill(zero, at(scales, (row, 1)))
            q = p + q * fill(zero, at(scales, (row, 0)))
            store(q, image, row, 0)
            weighted = degree * q
            zz, pq, zq, qq = zz + degree * z * z, pq + p * weighted, zq + z * weighted, qq + q * weighted
        store(zz, sums, 4 * part, 0)
        store(pq, sums, 4 * part + 1, 0)
        store(zq, sums, 4 * part + 2, 0)
        store(qq, sums, 4 * part + 3, 0)


def _choose_gains(sums: np.ndarray, gains: np.ndarray, state: np.ndarray) -> None:
    """The horizon is what the same steps make of an eigenvalue of zero, whose direction is the state's last row."""
    for column in range(sums.shape[1]):
        zz = pq = zq = qq = 0.0
        for first in range(0, len(sums), 4):
            zz, pq = zz + sums[first, column], pq + sums[first + 1, column]
            zq, qq = zq + sums[first + 2, column], qq + sums[first + 3, column]
        step = zz / pq if pq > 1e-280 else 0.0  # A column that has converged stays as it is.
        state[0, column] = max(zz - 2 * step * zq + step * step * qq, 0.0)
        turn = state[0, column] / zz if step else 0.0
        state[1, column] += step * state[2, column]
        state[2, column] = 1 + turn * state[2, column]
        for lane in range(column, gains.shape[1], sums.shape[1]):
            gains[0, lane], gains[1, lane] = step, turn


@Kernel
def _update(
    zero: Tile,
    start: int,
    stop: int,
    parts: int,
    indptr: np.ndarray,
    fold: int,
    gains: np.ndarray,
    x: np.ndarray,
    residual: np.ndarray,
    direction: np.ndarray,
    image: np.ndarray,
) -> None:
    """Each thread has the rows that it had in the first pass, which are in its own cache."""
    step, turn = load(zero, gains, 0, 0), load(zero, gains, 1, 0)
    for row in range(-(-boundary(indptr, start, parts) // fold), -(-boundary(indptr, stop, parts) // fold)):
        p, z = load(zero, direction, row, 0), load(zero, residual, row, 0) - step * load(zero, image, row, 0)
        store(load(zero, x, row, 0) + step * p, x, row, 0)
        store(z, residual, row, 0)
        store(z + turn * p, direction, row, 0)
