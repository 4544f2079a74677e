"""Removing a signal's imbalance: the Laplace problem behind both interpolation and the null space."""

from functools import partial

import numpy as np
import scipy.sparse

from ..graph import Operator
from ..kernels.blocks import reusing_blocks
from ..kernels.differences import difference_sums
from .errors import ConvergenceError
from .signals import BlockMap

MAX_ITERATIONS, MAX_RESTARTS = 1000, 5


def difference_laplacian(adjacency: scipy.sparse.csr_array) -> BlockMap:
    """L x as sums of differences across edges, which is exactly zero wherever x is constant."""
    operator = Operator.from_matrix(adjacency)
    return partial(difference_sums, operator.pattern, operator.values, squared=False)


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
        direction, size = error, _dots(residual, error)
        for _ in range(MAX_ITERATIONS):
            image = product(direction)
            step = _ratio(size, _dots(direction, image))
            x -= step * direction
            residual -= np.multiply(image, step, out=image)
            error = solve(residual)
            if _within(error, tolerance / 10):
                break
            size, previous_size = _dots(residual, error), size
            direction *= _ratio(size, previous_size)
            direction += error
    raise ConvergenceError(
        "The Laplace equation could not be solved to its tolerance. The weights may span too many orders of "
        "magnitude: drop the weakest edges, or loosen tol."
    )


def _within(error: np.ndarray, tolerance: np.ndarray) -> bool:
    return bool((abs(error) <= tolerance).all())


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Zero for a column that has already converged."""
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0)
