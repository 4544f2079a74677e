"""Removing a signal's imbalance: the Laplace problem behind both interpolation and the null space."""

from functools import partial

import numpy as np
import scipy.sparse

from ..kernels import columns
from ..kernels.blocks import reusing_blocks
from ..kernels.differences import difference_sums
from ..kernels.pattern import Pattern
from .errors import ConvergenceError
from .signals import BlockMap

MAX_ITERATIONS, MAX_RESTARTS = 1000, 5


def difference_laplacian(adjacency: scipy.sparse.csr_array) -> BlockMap:
    """L x as sums of differences across edges, which is exactly zero wherever x is constant."""
    pattern = Pattern(adjacency.indptr, adjacency.indices, adjacency.shape)
    return partial(difference_sums, pattern, adjacency.data, squared=False)


@reusing_blocks()
def balance(x: np.ndarray, imbalance: BlockMap, product: BlockMap, solve: BlockMap, tolerance: np.ndarray) -> None:
    """Change the block x in place until `imbalance(x)` vanishes, by preconditioned conjugate gradients.

    `product` is the linear part of `imbalance`, and `solve` approximates its inverse. Solving for the
    imbalance therefore estimates the error of x itself, which must fall below each column's `tolerance`.
    """
    for _ in range(MAX_RESTARTS):
        # The updated residual drifts from the true one, so only a fresh one can end the work.
        residual = imbalance(x)
        error = solve(residual)
        if _within(error, tolerance):
            return
        direction, size = error, columns.dots(residual, error)
        for _ in range(MAX_ITERATIONS):
            image = product(direction)
            step = _ratio(size, columns.dots(direction, image))
            columns.add_scaled(x, -step, direction, x)
            columns.add_scaled(residual, -step, image, residual)
            error = solve(residual)
            if _within(error, tolerance / 10):
                break
            size, previous_size = columns.dots(residual, error), size
            columns.add_scaled(error, _ratio(size, previous_size), direction, direction)
    raise ConvergenceError(
        "The Laplace equation could not be solved to its tolerance. The weights may span too many orders of "
        "magnitude: drop the weakest edges, or loosen tol."
    )


def _within(error: np.ndarray, tolerance: np.ndarray) -> bool:
    """A few rows are usually enough to say no."""
    return all((abs(rows) <= tolerance).all() for rows in (error[::61], error))


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Zero for a column that has already converged."""
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
