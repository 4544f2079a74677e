"""The one Laplacian solver, for many right-hand sides: (G + L) x = b, where the diagonal G ties nodes to the ground.

It starts with Jacobi's preconditioner, which costs nothing to build. Where that proves slow, or too coarse for weights
of very different sizes, it goes on with an approximate factorisation.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import scipy.sparse

from ..graph.layout import Layout
from ..kernels import columns
from ..kernels.blocks import allocate, reusing_blocks, zeros
from ..kernels.conjugate import FLOAT, Iteration, widest_block
from ..kernels.differences import difference_sums
from ..kernels.pattern import Pattern
from ..kernels.tiles import tile_for
from .errors import ConvergenceError
from .factorization import Factorization
from .signals import BlockMap

MAX_ITERATIONS, MAX_RESTARTS = 1000, 5
# A factorisation, and a solution with it, cost about this many of Jacobi's steps. Their pace is judged at intervals.
FACTORIZATION_STEPS, INTERVAL = 900, 25
# A residual times the horizon is usually over 100 times the error.
HORIZON_MARGIN = 10


class Solver:
    """For the rows of a layout. The solution is zero on a component with no `ground`."""

    def __init__(self, layout: Layout, ground: np.ndarray) -> None:
        self.layout, self.ground, self._totals = layout, ground, layout.degrees + ground
        self._totals[self._totals == 0] = 1
        unit = layout.unit if layout.weights is None else 1.0
        self._scales = np.column_stack([-unit / self._totals, self._totals / self._totals.max()])

    def between_one_and_two(self, b: np.ndarray, tol: float) -> np.ndarray:
        """For a solution that is known to lie there, with an estimated error of at most `tol` in each value.

        A part of the graph that is too loosely tied to show in the residual is still near zero, and so is noticed.
        """

        def excess(steps: Iteration, some: slice) -> float:
            return max(steps.residual.max(), -steps.residual.min()) * steps.horizon.max() / (HORIZON_MARGIN * tol)

        return self._solve(b, excess, tol, np.full(b.shape[1], tol), least=1 - 2 * tol)

    def resolve(self, x: np.ndarray, tol: float) -> np.ndarray:
        """(G + L)^-1 G x, with an error of at most `tol` times x, in the norm that G weighs."""
        shares, peaks = self.ground / self.ground.sum(), np.maximum(abs(x).max(axis=0), np.finfo(FLOAT).tiny)
        x, weights = x / peaks, shares * (self._totals / self.ground) ** 2
        allowed = tol * np.sqrt(np.einsum("i,ij,ij->j", shares, x, x)).clip(1e-100)

        def excess(steps: Iteration, some: slice) -> float:
            return (np.sqrt(np.einsum("i,ij,ij->j", weights, steps.residual, steps.residual)) / allowed[some]).max()

        return peaks * self._solve(x * self.ground[:, None], excess, tol, allowed)

    @reusing_blocks()
    def _solve(
        self, b: np.ndarray, excess: Callable[..., float], tol: float, allowed: np.ndarray, least: float = -np.inf
    ) -> np.ndarray:
        x = allocate(len(b), b.shape[1], FLOAT)
        for first in range(0, b.shape[1], widest_block()):
            some = slice(first, first + widest_block())
            residual = b[:, some] / self._totals[:, None]
            steps = Iteration(self.layout.pattern, self.layout.weights, self._scales, residual)
            is_solved = "_factorized" not in vars(self) and _converges(steps, partial(excess, steps, some), tol)
            if is_solved and (is_low := steps.x[:, 0] < least).any():
                is_solved = not (self.ground + self.layout.neighbor_sums(1.0 - is_low))[is_low].any()
            x[:, some] = steps.x if is_solved else self._finish(b[:, some], steps.x, allowed[some])
        return x

    @cached_property
    def _factorized(self) -> tuple[BlockMap, Factorization]:
        """The ground is one more node, which never moves and so needs no row of its own."""
        grounded = scipy.sparse.hstack([self.layout.adjacency, scipy.sparse.csr_array(self.ground[:, None])], "csr")
        grounded.resize(grounded.shape[1], grounded.shape[1])
        return difference_laplacian(grounded), Factorization.approximate(grounded, ground_last=True)

    def _finish(self, b: np.ndarray, start: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        (laplacian, factorization), width = self._factorized, b.shape[1]
        x, inflow = (zeros(len(b) + 1, tile_for(FLOAT, width).lanes, FLOAT) for _ in range(2))
        x[:-1, :width], inflow[:-1, :width] = np.nan_to_num(start), b
        balance(x, lambda x: laplacian(x) - inflow, laplacian, factorization.solve, np.resize(allowed, x.shape[1]))
        return x[:-1, :width]


def _converges(steps: Iteration, excess: Callable[[], float], tol: float) -> bool:
    """`excess` is the error over what is allowed. It costs a pass, so it is measured when the residual may do."""
    goal, horizons = np.inf, [0.0]
    for count in range(1, 2 * FACTORIZATION_STEPS):
        steps.advance()
        horizons.append(max(steps.horizon.tolist()))
        if not horizons[-1] * np.finfo(FLOAT).eps < tol:
            return False
        if (size := max(steps.sizes.tolist())) <= goal:
            if (over := excess()) <= 1:
                return True
            goal = size / min(over, 1e50) ** 2 or np.inf
        elif count % INTERVAL == 0:
            # The horizon grows in each step by about the steps that it takes to gain a factor of e. An eigenvalue
            # that stands alone costs only a few steps, and makes it jump.
            pace = np.diff(horizons[-INTERVAL:]).min()
            if pace * (np.log(size) - np.log(goal)) / 2 > FACTORIZATION_STEPS:
                return False
    return False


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
