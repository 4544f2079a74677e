"""The one engine under all filters and banks: responses, made ready to apply on one graph."""

from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ...graph import Graph, Operator
from ...graph.graph import Laplacian
from ...kernels import dense
from ...kernels.blocks import converted, reusing_blocks, zeros
from ..errors import ConvergenceError
from ..fourier import FourierBasis, full_basis
from ..laplacians import eigenvalue_bound, laplacian_operator
from ..recurrence import Basis, chebyshev_basis, combine, expand, last, series
from ..signals import check_count, check_number
from . import chebyshev
from .chebyshev import Responses

DEFAULT_TOL = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-9}
# A bank adds this many terms to its outputs in each pass over them.
TERMS_PER_PASS = 8


class Plan(Protocol):
    def analyze(self, block: np.ndarray) -> np.ndarray:
        """g_f(L) x for each filter f, from `(n_nodes, width)` to `(n_nodes, width, n_filters)`."""

    def synthesize(self, blocks: np.ndarray) -> np.ndarray:
        """The sum over f of g_f(L) x_f, the other way."""


def plan(
    graph: Graph,
    responses: Responses,
    dtype: np.dtype,
    laplacian: Laplacian,
    tol: float | None = None,
    degree: int | None = None,
    exact: bool = False,
) -> Plan:
    """Choose between the eigenbasis and a polynomial, and the polynomial's degree and precision."""
    if (tol is not None) + (degree is not None) + bool(exact) > 1:
        raise ValueError("Give at most one of tol, degree and exact=True.")
    if exact:
        basis = full_basis(graph, laplacian)
        return _Exact(basis, responses(basis.eigenvalues))
    bound = eigenvalue_bound(graph, laplacian)
    if degree is not None:
        coefficients = chebyshev.to_degree(responses, bound, check_count("degree", degree, least=0))
    else:
        tol = DEFAULT_TOL[dtype] if tol is None else check_number("tol", tol, positive=True)
        coefficients, sensitivity = chebyshev.to_tolerance(responses, bound, tol)
        if sensitivity * np.finfo(np.float64).eps > tol:
            raise ConvergenceError(f"Rounding errors in this filter exceed tol={tol:g}, even in float64. Loosen it.")
        if sensitivity * np.finfo(dtype).eps > tol / 2:
            dtype = np.dtype(np.float64)
    steps = chebyshev_basis(len(coefficients) - 1, (0, bound or 1.0))
    return _Polynomial(laplacian_operator(graph, laplacian, dtype), steps, coefficients.astype(dtype))


class _Exact(NamedTuple):
    basis: FourierBasis
    gains: np.ndarray  # (n_nodes, n_filters)

    def analyze(self, block: np.ndarray) -> np.ndarray:
        return self.basis.inverse(self.basis.transform(block)[:, :, None] * self.gains[:, None])

    def synthesize(self, blocks: np.ndarray) -> np.ndarray:
        return self.basis.inverse((self.basis.transform(blocks) * self.gains[:, None]).sum(axis=2))


class _Polynomial(NamedTuple):
    operator: Operator
    steps: Basis
    coefficients: np.ndarray  # (degree + 1, n_filters)

    @reusing_blocks()
    def analyze(self, block: np.ndarray) -> np.ndarray:
        block, (n_terms, n_filters) = converted(block, self.operator.dtype), self.coefficients.shape
        if n_filters == 1:
            return series(self.operator, self.steps, self.coefficients, block)[:, :, None]
        out, terms = zeros(block.size, n_filters, block.dtype), expand(self.operator, self.steps, block)
        stack = zeros(TERMS_PER_PASS, block.size, block.dtype)
        for first in range(0, n_terms, TERMS_PER_PASS):
            coefficients = self.coefficients[first : first + TERMS_PER_PASS]
            for row, term in enumerate(islice(terms, TERMS_PER_PASS)):
                stack[row] = term.ravel()
            dense.product(stack[: len(coefficients)].T, coefficients, out, out)
        return out.reshape(*block.shape, n_filters)

    @reusing_blocks()
    def synthesize(self, blocks: np.ndarray) -> np.ndarray:
        flat = blocks.reshape(-1, blocks.shape[2]).astype(self.operator.dtype, copy=False)
        terms = (dense.product(flat, row[:, None]).reshape(blocks.shape[:2]) for row in self.coefficients[::-1])
        return last(combine(self.operator, self.steps, terms))
