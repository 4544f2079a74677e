"""Responses that are polynomials of a resolvent (I + s L)^-1, whose product is a linear solve.

A polynomial of L needs a degree that grows with the largest eigenvalue, which one hub or one heavy edge can set.
A solve does not mind those.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...graph import Graph
from ...graph.layout import Layout, Similar, gains_by_layout
from ...graph.rules import Laplacian, check_laplacian
from ...kernels.placement import Constant
from ..errors import ConvergenceError
from ..recurrence import Basis, chebyshev_basis
from ..solver import Solver
from .chebyshev import MAX_DEGREE, MIN_SAMPLES, Responses, sample_points, to_tolerance

Rational = tuple[Similar, Basis, Constant]

# A polynomial of up to this degree is cheaper than a solve, or of twice this in float32.
CHEAP_DEGREE, MAX_SOLVES = 50, 60
# Rounding leaves a solve no surer than this.
LEAST_TOL = 1e-13


@dataclass(frozen=True)
class Resolvent:
    solver: Solver
    tol: float
    dtype = np.dtype(np.float64)

    def step(
        self, x: np.ndarray, a: float, b: float, c: float, previous: np.ndarray | None, **blocks: np.ndarray | None
    ) -> np.ndarray:
        """As `Operator.step`, without a bias, and always into a new block."""
        out, addend, gain = self.solver.resolve(x, self.tol), blocks.get("addend"), blocks.get("gain")
        out *= a
        for factor, block in (b, x), (c, previous), (1 if gain is None else gain, addend):
            if block is not None and np.any(factor):
                out += factor * block
        return out


def for_one_pole(
    graph: Graph, responses: Responses, laplacian: Laplacian, dtype: np.dtype, tol: float
) -> Rational | None:
    """One solve, if the response is g(0) / (1 + s lambda), as Tikhonov's and PageRank's are, and that pays."""
    check_laplacian(laplacian)
    if tol < 10 * LEAST_TOL or graph.n_edges == 0:
        return None
    source = Layout.of(graph) if gains_by_layout(graph) else graph
    bound = 2 * source.degrees.max() if laplacian == "combinatorial" else 2.0
    with np.errstate(all="ignore"), suppress(ValueError):  # A response need not be finite beyond the spectrum.
        first, last = responses(np.array([0.0, bound]))
        ratio, points = first[0] / last[0], sample_points(MIN_SAMPLES)
        if len(first) > 1 or not CHEAP_DEGREE * 8 / dtype.itemsize < np.sqrt(ratio) * np.log(1 / tol) / 2 < np.inf:
            return None
        if abs(responses(bound * points)[:, 0] / first[0] * (1 + (ratio - 1) * points) - 1).max() < min(tol / 2, 1e-13):
            resolvent = _resolvent(graph, laplacian, (ratio - 1) / bound, tol / 2)
            return resolvent, [(1.0, 0.0, 0.0)], Constant(np.array([[0.0], first]))
    return None


def for_a_steep_start(
    graph: Graph, responses: Responses, laplacian: Laplacian, bound: float, tol: float
) -> Rational | None:
    """The fewest solves that follow a response too steep for any polynomial of L, such as heat on heavy edges."""
    fits = [fit for power in range(1, 40) if (fit := _fit(responses, 4.0**power / bound, bound, tol))]
    if not fits:
        return None
    strength, coefficients, sensitivity = min(fits, key=lambda fit: len(fit[1]))
    # A narrow feature that showed among the polynomial's samples may lie between these.
    points, low = bound * sample_points(4 * MAX_DEGREE), 1 / (1 + strength * bound)
    values, mapped = responses(points), 1 - 2 * (1 / (1 + strength * points) - low) / (1 - low)
    errors = abs(np.polynomial.chebyshev.chebval(mapped, coefficients).T - values).max(axis=0)
    if (errors > tol * abs(values).max(axis=0)).any() or tol / (4 * sensitivity) < LEAST_TOL:
        return None
    resolvent = _resolvent(graph, laplacian, strength, tol / (4 * sensitivity))
    return resolvent, chebyshev_basis(len(coefficients) - 1, (1.0, low)), Constant(coefficients)


def _fit(responses: Responses, strength: float, bound: float, tol: float) -> tuple[float, np.ndarray, float] | None:
    """In 1 - (I + s L)^-1, which runs from 0 to nearly 1."""
    top = strength * bound / (1 + strength * bound)

    def by_resolvent(points: np.ndarray) -> np.ndarray:
        return responses(np.minimum(points / np.maximum(1 - points, 1e-100) / strength, bound))

    with suppress(ConvergenceError):
        return strength, *to_tolerance(by_resolvent, top, tol / 2, MAX_SOLVES)
    return None


def _resolvent(graph: Graph, laplacian: Laplacian, strength: float, tol: float) -> Similar:
    layout = Layout.of(graph)
    ones = np.ones(graph.n_nodes)
    masses = ones if laplacian == "combinatorial" else np.where(layout.degrees > 0, layout.degrees, 1)
    resolvent = Resolvent(Solver(layout, masses / strength), tol)
    return layout.around(resolvent, masses**-0.5 if laplacian == "normalized" else ones)
