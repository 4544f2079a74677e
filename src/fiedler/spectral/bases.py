"""Bases for a polynomial's coefficients, on the spectrum [0, 2] of a normalised Laplacian L.

Each is rewritten in Chebyshev polynomials of S = I - L, so all run on one stable recurrence, in `degree` steps.
"""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np
import scipy.special
from numpy.polynomial import chebyshev

BasisName = Literal["monomial", "chebyshev", "bernstein", "jacobi"]


def check_basis(basis: str) -> None:
    if basis not in get_args(BasisName):
        raise ValueError(f"Unknown basis {basis!r}. Choose from {', '.join(get_args(BasisName))}.")


def to_chebyshev(basis: BasisName, degree: int, jacobi: tuple[float, float] = (1.0, 1.0)) -> np.ndarray:
    """The square matrix that turns coefficients in this basis into those of T_k(S).

    monomial    S^k
    chebyshev   the polynomial that is 1 at the k-th Chebyshev point, from the lowest frequency, and 0 at the others
    bernstein   binomial(degree, k) (L / 2)^k (I - L / 2)^(degree - k)
    jacobi      P_k^(a, b)(S), scaled to a peak of 1
    """
    s, k = _points(degree)[:, None], np.arange(degree + 1)
    if basis == "monomial":
        values = s**k
    elif basis == "chebyshev":
        values = np.eye(degree + 1)
    elif basis == "bernstein":
        values = scipy.special.comb(degree, k) * ((1 - s) / 2) ** k * ((1 + s) / 2) ** (degree - k)
    else:
        peaks = abs(scipy.special.eval_jacobi(k, *jacobi, np.linspace(-1, 1, 1001)[:, None])).max(axis=0)
        values = scipy.special.eval_jacobi(k, *jacobi, s) / peaks
    return np.linalg.solve(chebyshev.chebvander(s[:, 0], degree), values)


def fit_response(response: Callable[[np.ndarray], np.ndarray], conversion: np.ndarray) -> np.ndarray:
    """The coefficients, in the basis of this `to_chebyshev` matrix, that match a response at the Chebyshev points.

    At a high degree some bases have directions that only huge coefficients could reach. Those are left out.
    """
    s = _points(len(conversion) - 1)
    return np.linalg.lstsq(chebyshev.chebvander(s, len(s) - 1) @ conversion, response(1 - s), rcond=1e-6)[0]


def _points(degree: int) -> np.ndarray:
    return chebyshev.chebpts1(degree + 1)[::-1]
