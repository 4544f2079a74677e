"""Turning residuals into directions that improve the eigenvectors, in the way that suits the graph."""

import numpy as np
from scipy.special import eval_chebyt, eval_chebyu

from ...graph import Operator
from ...graph.layout import Layout
from ...graph.rules import LaplacianRule
from ...kernels.devices import Block, beside, to_host
from ...kernels.placement import as_type
from ..factorization import Factorization, has_small_factor
from ..laplacians import combinatorial_bound
from ..recurrence import chebyshev_basis, series

# A polynomial's degree grows with the root of the spectrum's width over the wanted part. Past this ratio,
# or this many rounds, an approximate factorisation does better.
MAX_POLYNOMIAL_RATIO, MAX_POLYNOMIAL_ROUNDS = 3000, 40
# The polynomial amplifies zero by at most this. Residuals have only rounding errors along converged vectors, so
# float32 bears more than its own precision, but less than the square of it.
MAX_AMPLIFICATION, MAX_DEGREE = 1e11, 80


class Corrections:
    """Meshes and paths get an exact factorisation. Other graphs get a polynomial filter on the fused step,
    until the eigenvalues turn out too small for that, and then an approximate factorisation."""

    def __init__(self, layout: Layout, normalized: bool) -> None:
        self._adjacency, self._rounds = layout.adjacency, 0
        self._roots = np.sqrt(layout.degrees)[:, None] if normalized else None
        null = np.ones(len(layout.order)) if self._roots is None else self._roots.ravel()
        self.null_vector = null / np.linalg.norm(null)
        self.bound = 2.0 if normalized else combinatorial_bound(layout)
        self.operator = layout.operator(LaplacianRule("normalized" if normalized else "combinatorial"))
        self._single = Operator(self.operator.pattern, (self.operator.values / self.bound).astype(np.float32))
        self.exact = has_small_factor(self._adjacency)
        self._factorization = Factorization.exact(self._adjacency) if self.exact else None

    def __call__(self, residuals: Block, values: np.ndarray, cut: float) -> Block:
        """For the residuals of vectors with these eigenvalues. None from `cut` up is wanted."""
        self._rounds += 1
        suits_polynomial = self.bound < MAX_POLYNOMIAL_RATIO * cut and self._rounds <= MAX_POLYNOMIAL_ROUNDS
        if self._factorization is None and suits_polynomial:
            return self._filtered(residuals, values / self.bound, min(cut / self.bound, 0.99))
        return beside(self.solve(to_host(residuals)), residuals)

    def solve(self, block: np.ndarray) -> np.ndarray:
        """The inverse of the Laplacian, if `exact`. On the host, since a triangular solve goes row after row."""
        self._factorization = self._factorization or Factorization.approximate(self._adjacency)
        if self._roots is None:
            return self._factorization.solve(block)
        solved = self._factorization.solve(block * self._roots)
        return np.multiply(solved, self._roots, out=solved)

    def _filtered(self, residuals: Block, values: np.ndarray, cut: float) -> Block:
        """The change that T_d would make to each vector, where T_d is small on the unwanted eigenvalues.

        With eigenvalue t and residual r, (T_d(S) - T_d(t)) x = q(S) r, where q is the divided difference
        U_(d-1)(t) + 2 sum of U_(d-1-k)(t) T_k. Filtering r, not x, lets float32 reach any accuracy.
        """
        degree = int(np.clip(np.arccosh(MAX_AMPLIFICATION) / np.arccosh((1 + cut) / (1 - cut)), 3, MAX_DEGREE))
        t = (2 * np.minimum(values, cut) - 1 - cut) / (1 - cut)
        coefficients = 2 * eval_chebyu(np.arange(degree)[::-1, None], t) / eval_chebyt(degree, t)
        coefficients[0] /= 2
        basis = chebyshev_basis(degree - 1, (cut, 1.0))
        filtered = series(self._single, basis, beside(coefficients, residuals), as_type(residuals, np.float32))
        return as_type(filtered, np.float64)
