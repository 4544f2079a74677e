"""The one engine under all filters and banks: responses, made ready to apply on one graph."""

from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ...graph import Graph, Operator
from ...graph.rules import Laplacian
from ...kernels import dense
from ...kernels.blocks import reusing_blocks
from ...kernels.devices import Block, beside, to_host, zeros_like
from ...kernels.placement import Constant, as_type, converted
from ...kernels.tiles import CACHE_LINE_BYTES
from ..errors import ConvergenceError
from ..fourier import FourierBasis, full_basis
from ..laplacians import eigenvalue_bound, root_degrees
from ..recurrence import Basis, chebyshev_basis, combine, expand, last, series
from ..signals import check_count, check_number
from . import chebyshev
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
) -> Plan:
    """Choose between the eigenbasis and a polynomial, and the polynomial's degree and precision."""
    if (tol is not None) + (degree is not None) + bool(exact) > 1:
        raise ValueError("Give at most one of tol, degree and exact=True.")
    if exact:
        # The random walk's eigenvectors are divided by the roots of the degrees, and so are their rounding errors.
        if laplacian == "random-walk" and np.ptp(np.log(root_degrees(graph))) > np.log(DEFAULT_TOL[dtype] / ROUNDING):
            raise ConvergenceError("The degrees span too many orders of magnitude for the eigenbasis. Drop exact=True.")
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
    return _Polynomial(graph.operator(laplacian, dtype), steps, Constant(coefficients.astype(dtype)))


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
    operator: Operator
    steps: Basis
    coefficients: Constant  # (degree + 1, n_filters)

    @reusing_blocks()
    def analyze(self, block: Block) -> Block:
        block, table = converted(block, self.operator.dtype), self.coefficients.beside(block)
        (n_terms, n_filters), size = table.shape, len(block) * block.shape[1]
        if n_filters == 1:
            return series(self.operator, self.steps, table, self._padded(block))[:, : block.shape[1], None]
        out, terms = zeros_like(block, size, n_filters), expand(self.operator, self.steps, block)
        stack = zeros_like(block, TERMS_PER_PASS, size)
        for first in range(0, n_terms, TERMS_PER_PASS):
            coefficients = table[first : first + TERMS_PER_PASS]
            for row, term in enumerate(islice(terms, TERMS_PER_PASS)):
                stack[row] = term.ravel()
            dense.product(stack[: len(coefficients)].T, coefficients, out, out)
        return out.reshape(*block.shape, n_filters)

    def _padded(self, block: Block) -> Block:
        """A few more columns can spare each gathered row from straddling two cache lines."""
        width = block.shape[1]
        wider = 1 << (width - 1).bit_length()
        fits = wider * self.operator.dtype.itemsize <= CACHE_LINE_BYTES
        if not (fits and width < wider < 1.5 * width and len(self.steps) >= MIN_PADDED_DEGREE):
            return block
        padded = zeros_like(block, len(block), wider)
        padded[:, :width] = block
        return padded

    @reusing_blocks()
    def synthesize(self, blocks: Block) -> Block:
        flat = as_type(blocks.reshape(-1, blocks.shape[2]), self.operator.dtype)
        rows = reversed(list(self.coefficients.beside(blocks)))
        terms = (dense.product(flat, row[:, None]).reshape(blocks.shape[:2]) for row in rows)
        return last(combine(self.operator, self.steps, terms))
