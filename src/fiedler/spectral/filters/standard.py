"""The usual filters. Their parameters are in units of the eigenvalue, and are never rescaled by the graph."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.special import erfc

from ...graph import Graph
from ...graph.graph import on_nodes
from ...graph.rules import Laplacian
from ..laplacians import eigenvalue_bound, root_degrees
from ..signals import by_row, check_number, placed_signals
from .chebyshev import to_tolerance
from .filter import Filter


class Heat(Filter):
    """exp(-t L): diffusion for the time t.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.filters.Heat(1.0).apply(fd.generators.path(2), [1, 0]).round(4)
    array([0.5677, 0.4323])
    """

    def __init__(self, t: float = 1.0) -> None:
        self.t = check_number("t", t)

    def response(self, eigenvalues: np.ndarray) -> np.ndarray:
        return np.exp(-self.t * eigenvalues)


class Tikhonov(Filter):
    """(I + strength L)^-1: the y that minimises |y - x|^2 + strength y' L y.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.filters.Tikhonov(1.0).apply(fd.generators.path(2), [3, 0]).round(6)
    array([2., 1.])
    """

    def __init__(self, strength: float = 1.0) -> None:
        self.strength = check_number("strength", strength)

    def response(self, eigenvalues: np.ndarray) -> np.ndarray:
        return 1 / (1 + self.strength * eigenvalues)


class PageRank(Filter):
    """r (I - (1 - r) A D^-1)^-1: personalised PageRank, for a walk that restarts from x with probability r.

    It keeps the sum of x. Given a `laplacian`, it is r (r I + (1 - r) L)^-1, as in APPNP for "normalized".

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.filters.PageRank(0.5).apply(fd.generators.path(3), [1, 0, 0]).round(4)
    array([0.5833, 0.3333, 0.0833])
    """

    default_laplacian = "random-walk"

    def __init__(self, restart: float = 0.15) -> None:
        self.restart = check_number("restart", restart, positive=True)
        if restart > 1:
            raise ValueError(f"restart is a probability, so it cannot be {restart}.")

    def response(self, eigenvalues: np.ndarray) -> np.ndarray:
        return self.restart / (self.restart + (1 - self.restart) * eigenvalues)

    def apply(self, graph: Graph, x: ArrayLike, *, laplacian: Laplacian | None = None, **accuracy: Any) -> Any:
        if laplacian is not None:
            return super().apply(graph, x, laplacian=laplacian, **accuracy)
        # Probability moves by the transpose of the random-walk Laplacian, which is D L D^-1.
        given, degrees = on_nodes(graph, x), root_degrees(graph) ** 2
        scaled = by_row(1 / degrees, placed_signals(given.values, graph, None))
        return given.like(by_row(degrees, super().apply(graph, scaled, **accuracy)))

    def matrix(
        self, graph: Graph, threshold: float, *, laplacian: Laplacian | None = None, **accuracy: Any
    ) -> scipy.sparse.csr_array:
        matrix = super().matrix(graph, threshold, laplacian=laplacian, **accuracy)
        return matrix.T.tocsr() if laplacian is None else matrix


class LowPass(Filter):
    """Keeps the eigenvalues below `cutoff`.

    No polynomial can follow a jump, so the edge is a smooth step: 1/2 at the cutoff, and within 1e-9 of 1 or
    0 further than `width` from it. `tol` is measured against that step. The width is a fifth of the cutoff
    by default, and the degree grows as it narrows. `width=0` is the ideal filter, which needs `exact=True`.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.filters.LowPass(0.5).apply(fd.generators.path(3), [1, 2, 6]).round(6)
    array([3., 3., 3.])
    """

    def __init__(self, cutoff: float, width: float | None = None) -> None:
        self.cutoff = check_number("cutoff", cutoff, positive=True)
        self.width = self.cutoff / 5 if width is None else check_number("width", width)

    def response(self, eigenvalues: np.ndarray) -> np.ndarray:
        return _step(eigenvalues, self.cutoff, self.width)


class HighPass(LowPass):
    """1 minus the `LowPass` with the same arguments, so the two parts add up to the signal.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.filters.HighPass(0.5).apply(fd.generators.path(3), [1, 2, 6]).round(6)
    array([-2., -1.,  3.])
    """

    def response(self, eigenvalues: np.ndarray) -> np.ndarray:
        return _step(eigenvalues, self.cutoff, self.width, rising=True)


class BandPass(Filter):
    """Keeps the eigenvalues from `low` to `high`, with edges as in `LowPass`.

    The width is by default a fifth of `low` or of the band, whichever is less.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.filters.BandPass(0.5, 2)([0, 1, 3]).round(6)
    array([0., 1., 0.])
    """

    def __init__(self, low: float, high: float, width: float | None = None) -> None:
        self.low, self.high = check_number("low", low, positive=True), check_number("high", high)
        if high <= low:
            raise ValueError(f"high must be above low, but they are {high} and {low}.")
        self.width = min(low, high - low) / 5 if width is None else check_number("width", width)

    def response(self, eigenvalues: np.ndarray) -> np.ndarray:
        # On each side of the band, subtract the two steps in the form in which both are small.
        rising = eigenvalues < (self.low + self.high) / 2
        return abs(_step(eigenvalues, self.high, self.width, rising) - _step(eigenvalues, self.low, self.width, rising))

    def apply(self, graph: Graph, x: ArrayLike, **options: Any) -> Any:
        if not options.get("exact") and options.get("degree") is None:
            # A very narrow band could fall between the sampled points and pass for zero. One edge alone cannot.
            bound = eigenvalue_bound(graph, options.get("laplacian") or self.default_laplacian)
            to_tolerance(LowPass(self.low, self.width).column, bound, 1e-2)
        return super().apply(graph, x, **options)


def _step(eigenvalues: np.ndarray, cutoff: float, width: float, rising: ArrayLike = False) -> np.ndarray:
    if width == 0:  # An eigenvalue on the cutoff counts as below it, whichever way it was rounded.
        return ((eigenvalues > cutoff * (1 + 1e-10)) == rising).astype(np.float64)
    return erfc(np.where(rising, -4.3, 4.3) * (eigenvalues - cutoff) / width) / 2  # erfc(4.3) / 2 is 6e-10.
