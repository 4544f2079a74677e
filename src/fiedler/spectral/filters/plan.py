"""The one engine under all filters and banks: responses, made ready to apply on one graph."""

from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ...graph import Graph
from ...graph.layout import Layout, Similar, gains_by_layout
from ...graph.rules import Laplacian, LaplacianRule
from ...kernels import dense
from ...kernels.blocks import reusing_blocks
from ...kernels.devices import Block, beside, to_host, zeros_like
from ...kernels.placement import Constant, as_type, converted
from ...kernels.tiles import CACHE_LINE_BYTES
from ..errors import ConvergenceError
from ..fourier import FourierBasis, full_basis
from ..laplacians import eigenvalue_bound, root_degrees
from ..recurrence import Basis, chebyshev_basis, combine, expand, last, series
from ..signals import as_block, check_count, check_number
from . import chebyshev, rational
from .chebyshev import Responses

DEFAULT_TOL = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-9}
ROUNDING = 10 * np.finfo(np.float64).eps
# A bank adds this many terms to its outputs in each pass over them.
TERMS_PER_PASS = 8
# Below this degree, padding the signals costs more than it saves.
MIN_PADDED_DEGREE = 10


class Plan(Protocol):
    def analyze(self, block: Block) -> Block:
        """g_f(L) x for each filter f, from `(n_nodes, width)` to `(n_nodes, width, n_filters)`."""

    def synthesize(self, blocks: Block) -> Block:
        """The sum over f of g_f(L) x_f, the other way."""


def plan(
    graph: Graph,
    responses: Responses,
    dtype: np.dtype,
    laplacian: Laplacian,
    tol: float | None = None,
    degree: int | None = None,
    exact: bool = False,
    device: str | None = None,
) -> Plan:
    """Choose the eigenbasis, a polynomial or a rational function, with its degree and precision.

    Without a `device`, the plan serves any.
    """
    if (tol is not None) + (degree is not None) + bool(exact) > 1:
        raise ValueError("Give at most one of tol, degree and exact=True.")
    if exact:
        # The random walk's eigenvectors are divided by the roots of the degrees, and so are their rounding errors.
        if laplacian == "random-walk" and np.ptp(np.log(root_degrees(graph))) > np.log(DEFAULT_TOL[dtype] / ROUNDING):
            raise ConvergenceError("The degrees span too many orders of magnitude for the eigenbasis. Drop exact=True.")
        basis = full_basis(graph, laplacian)
        return _Exact(basis, responses(basis.eigenvalues))
    can_solve = device == "cpu" and graph.in_memory and degree is None
    tol = DEFAULT_TOL[dtype] if tol is None else check_number("tol", tol, positive=True)
    if can_solve and (solved := rational.for_one_pole(graph, responses, laplacian, dtype, tol)):
        return _Polynomial(*solved)
    bound = eigenvalue_bound(graph, laplacian)
    try:
        coefficients = _coefficients(responses, bound, dtype, tol, degree)
    except ConvergenceError:
        if can_solve and (solved := rational.for_a_steep_start(graph, responses, laplacian, bound, tol)):
            return _Polynomial(*solved)
        raise
    if device == "cpu" and gains_by_layout(graph):
        rule = LaplacianRule(laplacian)
        key, dtype = (Layout, rule, coefficients.dtype), coefficients.dtype
        similar = graph.derived(key, lambda: Layout.of(graph).similar(rule, dtype))
    else:
        similar = Similar(graph.operator(laplacian, coefficients.dtype))
    return _Polynomial(similar, chebyshev_basis(len(coefficients) - 1, (0, bound or 1.0)), Constant(coefficients))


def _coefficients(responses: Responses, bound: float, dtype: np.dtype, tol: float, degree: int | None) -> np.ndarray:
    """They are in float64 if the work must be, to meet the tolerance."""
    if degree is not None:
        return chebyshev.to_degree(responses, bound, check_count("degree", degree, least=0)).astype(dtype)
    coefficients, sensitivity = chebyshev.to_tolerance(responses, bound, tol)
    if sensitivity * np.finfo(np.float64).eps > tol:
        raise ConvergenceError(f"Rounding errors in this filter exceed tol={tol:g}, even in float64. Loosen it.")
    return coefficients if sensitivity * np.finfo(dtype).eps > tol / 2 else coefficients.astype(dtype)


class _Exact(NamedTuple):
    """It works on the host, where the eigenbasis is."""

    basis: FourierBasis
    gains: np.ndarray  # (n_nodes, n_filters)

    def analyze(self, block: Block) -> Block:
        return beside(self.basis.inverse(self._transform(block)[:, :, None] * self.gains[:, None]), block)

    def synthesize(self, blocks: Block) -> Block:
        return beside(self.basis.inverse((self._transform(blocks) * self.gains[:, None]).sum(axis=2)), blocks)

    def _transform(self, block: Block) -> np.ndarray:
        return self.basis.transform(to_host(block).astype(np.float64, copy=False))


class _Polynomial(NamedTuple):
    matrix: Similar
    steps: Basis
    coefficients: Constant  # (degree + 1, n_filters)

    @reusing_blocks()
    def analyze(self, block: Block) -> Block:
        operator, table = self.matrix.operator, self.coefficients.beside(block)
        (n_terms, n_filters), (n_rows, width) = table.shape, block.shape
        block = converted(block, operator.dtype)
        if n_filters == 1:
            filtered = series(operator, self.steps, table, self.matrix.entered(self._padded(block)))
            return self.matrix.left(filtered)[:, :width, None]
        out = zeros_like(block, n_rows * width, n_filters)
        stack = zeros_like(block, TERMS_PER_PASS, n_rows * width)
        terms = expand(operator, self.steps, self.matrix.entered(block))
        for first in range(0, n_terms, TERMS_PER_PASS):
            coefficients = table[first : first + TERMS_PER_PASS]
            for row, term in enumerate(islice(terms, TERMS_PER_PASS)):
                stack[row] = term.ravel()
            dense.product(stack[: len(coefficients)].T, coefficients, out, out)
        return self.matrix.left(out.reshape(n_rows, width * n_filters)).reshape(n_rows, width, n_filters)

    def _padded(self, block: Block) -> Block:
        """A few more columns can spare each gathered row from straddling two cache lines."""
        width = block.shape[1]
        wider = 1 << (width - 1).bit_length()
        fits = wider * self.matrix.operator.dtype.itemsize <= CACHE_LINE_BYTES
        if not (fits and width < wider < 1.5 * width and len(self.steps) >= MIN_PADDED_DEGREE):
            return block
        padded = zeros_like(block, len(block), wider)
        padded[:, :width] = block
        return padded

    @reusing_blocks()
    def synthesize(self, blocks: Block) -> Block:
        entered = self.matrix.entered(as_type(as_block(blocks), self.matrix.operator.dtype))
        flat, rows = entered.reshape(-1, blocks.shape[2]), reversed(list(self.coefficients.beside(blocks)))
        terms = (dense.product(flat, row[:, None]).reshape(blocks.shape[:2]) for row in rows)
        return self.matrix.left(last(combine(self.matrix.operator, self.steps, terms)))
