"""Chebyshev coefficients of frequency responses, to a degree or to a tolerance."""

import functools
from collections.abc import Callable

import numpy as np
import scipy.fft

from ..errors import ConvergenceError

Responses = Callable[[np.ndarray], np.ndarray]  # From (n,) eigenvalues to (n, n_filters).

MAX_DEGREE = 30_000
# Responses are sampled at no fewer points than this, and at four times the degree.
MIN_SAMPLES = 1 << 13


def to_degree(responses: Responses, bound: float, degree: int) -> np.ndarray:
    """The first `degree + 1` coefficients on [0, bound], in NumPy's convention, with a column for each filter."""
    if degree > MAX_DEGREE:
        raise ValueError(f"degree may be at most {MAX_DEGREE:,}, not {degree:,}.")
    return _interpolate(responses, bound, max(1024, 4 * degree))[0][: degree + 1]


def to_tolerance(responses: Responses, bound: float, tol: float, most: int = MAX_DEGREE) -> tuple[np.ndarray, float]:
    """The fewest coefficients whose error is at most `tol` times each response's peak, all over [0, bound].

    Also returns by how many machine epsilons, on that scale, rounding in the operator may move the result.
    """
    samples = MIN_SAMPLES
    while samples <= max(8 * most, MIN_SAMPLES):
        coefficients, peaks = _interpolate(responses, bound, samples)
        sizes = abs(coefficients) / np.where(peaks > 0, peaks, 1)
        sizes[sizes < np.finfo(float).eps / 2] = 0  # The transform's own noise would add up to a false tail.
        # |T_k| <= 1, so the dropped coefficients bound the error. Half the tolerance is left for rounding.
        n_terms = int(np.count_nonzero(np.cumsum(sizes[::-1], axis=0).max(axis=1) > tol / 2))
        if n_terms <= min(samples // 4, most):
            slope = np.polynomial.chebyshev.chebder(coefficients[: n_terms + 1] / np.where(peaks > 0, peaks, 1))
            return coefficients[: max(n_terms, 1)], 1 + float(abs(slope).sum(axis=0).max())
        samples *= 4
    raise ConvergenceError(
        f"No polynomial of degree up to {MAX_DEGREE:,} follows this response within tol={tol:g} on [0, {bound:.4g}]. "
        "It has a jump, a corner or a very sharp edge. Smooth it, loosen tol, or pass exact=True or a degree."
    )


@functools.lru_cache(4)
def sample_points(samples: int) -> np.ndarray:
    """From 1 down to 0."""
    return np.sin(np.linspace(np.pi / 2, 0, samples + 1)) ** 2


def _interpolate(responses: Responses, bound: float, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and peaks. The points include both ends, where a fast decay would otherwise be missed."""
    values = responses(bound * sample_points(samples))
    coefficients = scipy.fft.dct(values, type=1, axis=0) / samples
    coefficients[[0, -1]] /= 2
    return coefficients, abs(values).max(axis=0)
