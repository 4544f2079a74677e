"""Banks of filters, such as wavelets, which share one recurrence."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from ...graph import Graph
from ...graph.graph import on_nodes
from ...graph.rules import Laplacian
from ...kernels.placement import as_type, device_of, dtype_of, moved
from ..laplacians import eigenvalue_bound
from ..signals import as_block, check_count, placed_signals
from .chebyshev import Responses
from .filter import Filter
from .plan import plan

# The wavelets cover the spectrum down to this share of its top, and the first filter covers the rest.
LOWEST_SHARE = 1 / 20
# Reconstruction magnifies errors by the root of the ratio of the frame's bounds, which may be at most this.
MAX_FRAME_RATIO = 1e6


class FilterBank:
    """Several filters g_f, applied together. Methods take `Filter.apply`'s keywords, and tensors as it does.

    Examples
    --------
    >>> import fiedler as fd
    >>> path, bank = fd.generators.path(3), fd.filters.FilterBank([fd.filters.Heat(1), lambda value: value])
    >>> coefficients = bank.analyze(path, [1, 2, 4])
    >>> coefficients.shape, bank.reconstruct(path, coefficients).round(6)
    ((3, 2), array([1., 2., 4.]))
    """

    def __init__(self, filters: Iterable[Filter | Callable[[Any], Any]]) -> None:
        self.filters = [one if isinstance(one, Filter) else Filter(one) for one in filters]
        if any(one.default_laplacian != Filter.default_laplacian for one in self.filters):
            raise ValueError("A bank has one Laplacian, but PageRank brings its own. Pass its `response` instead.")
        self.n_filters = check_count("The number of filters", len(self.filters))

    def responses(self, eigenvalues: np.ndarray, bound: float) -> np.ndarray:
        """`(n, n_filters)` values at `(n,)` eigenvalues, for a spectrum that ends at `bound`."""
        return np.stack([one(eigenvalues) for one in self.filters], axis=-1)

    def analyze(
        self, graph: Graph, x: ArrayLike, *, laplacian: Laplacian = "combinatorial", device: Any = None, **accuracy: Any
    ) -> Any:
        """g_f(L) x for each filter, from `(n_nodes, ...)` to `(n_nodes, ..., n_filters)`.

        A Series or a DataFrame gives a DataFrame with a column for each signal and filter.
        """
        given = on_nodes(graph, x)
        signals = placed_signals(given.values, graph, device)
        dtype = dtype_of(signals)
        responses = self._on(graph, laplacian)
        ready = plan(graph, responses, dtype, laplacian, device=device_of(signals), **_tighter(dtype, accuracy))
        coefficients = ready.analyze(as_block(signals)).reshape(*signals.shape, self.n_filters)
        return given.like(moved(as_type(coefficients, dtype), device_of(given.values)))

    def synthesize(
        self,
        graph: Graph,
        coefficients: ArrayLike,
        *,
        laplacian: Laplacian = "combinatorial",
        device: Any = None,
        **accuracy: Any,
    ) -> Any:
        """The sum over f of g_f(L) c_f: the adjoint of `analyze`, and its inverse only for a tight frame."""
        return self._sum(graph, self._on(graph, laplacian), coefficients, laplacian, device, accuracy)

    def reconstruct(
        self,
        graph: Graph,
        coefficients: ArrayLike,
        *,
        laplacian: Laplacian = "combinatorial",
        device: Any = None,
        **accuracy: Any,
    ) -> Any:
        """The inverse of `analyze`: synthesis with the dual filters g_f / (sum of g^2). Give the same `laplacian`."""
        responses = self._on(graph, laplacian)

        def duals(eigenvalues: np.ndarray) -> np.ndarray:
            values = responses(eigenvalues)
            energy = (values**2).sum(axis=1, keepdims=True)
            if len(energy) and energy.min() * MAX_FRAME_RATIO <= energy.max():
                raise ValueError(
                    f"No filter of this bank passes the eigenvalue {eigenvalues[energy.argmin()]:.4g}, "
                    "so the signal cannot be reconstructed."
                )
            return values / energy

        return self._sum(graph, duals, coefficients, laplacian, device, accuracy)

    def _on(self, graph: Graph, laplacian: Laplacian) -> Responses:
        bound = eigenvalue_bound(graph, laplacian) or 1.0
        return partial(self.responses, bound=bound)

    def _sum(
        self,
        graph: Graph,
        responses: Responses,
        coefficients: ArrayLike,
        laplacian: Laplacian,
        device: Any,
        accuracy: dict[str, Any],
    ) -> Any:
        labelled, names = on_nodes(graph, coefficients).split(self.n_filters)
        given = placed_signals(labelled.values, graph, device)
        dtype, shape = dtype_of(given), tuple(given.shape)
        if given.ndim < 2 or given.shape[-1] != self.n_filters:
            raise ValueError(f"Expected coefficients of shape (n_nodes, ..., {self.n_filters}), not {shape}.")
        blocks = given.reshape(*as_block(given[..., 0]).shape, self.n_filters)
        ready = plan(graph, responses, dtype, laplacian, device=device_of(given), **_tighter(dtype, accuracy))
        signals = as_type(ready.synthesize(blocks).reshape(shape[:-1]), dtype)
        return labelled.like(moved(signals, device_of(labelled.values)), names)


def _tighter(dtype: np.dtype, accuracy: dict[str, Any]) -> dict[str, Any]:
    """A round trip adds up the errors of all filters, so by default float32 gets all the digits it can hold."""
    return accuracy or ({"tol": 1e-8} if dtype == np.float32 else {})


class MexicanHat(FilterBank):
    """Wavelets t lambda exp(-t lambda) (Hammond, Vandergheynst and Gribonval, 2011), after one low-pass filter.

    With b the graph's `eigenvalue_bound`, the scales t fall geometrically from 40 / b to 1 / b, and the
    low-pass filter is 1.2 / e * exp(-(50 lambda / b)^4).

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> path, bank, x = fd.generators.path(10), fd.filters.MexicanHat(n_filters=4), np.eye(10)[0]
    >>> bool(abs(bank.reconstruct(path, bank.analyze(path, x)) - x).max() < 1e-6)
    True
    """

    def __init__(self, n_filters: int = 6) -> None:
        self.n_filters = check_count("n_filters", n_filters, least=3)

    def responses(self, eigenvalues: np.ndarray, bound: float) -> np.ndarray:
        shares = np.asarray(eigenvalues)[:, None] / bound
        scaled = shares * np.geomspace(2 / LOWEST_SHARE, 1, self.n_filters - 1)
        return np.hstack([1.2 / np.e * np.exp(-((shares / (0.4 * LOWEST_SHARE)) ** 4)), scaled * np.exp(-scaled)])


class TightFrame(FilterBank):
    """Wavelets whose squares sum to 1 at every eigenvalue, so the coefficients keep the signal's energy.

    They are normalised Gaussians, evenly spaced in log(1 + 20 lambda / b), where b is the graph's
    `eigenvalue_bound`. Being smooth, they need a low degree.

    Examples
    --------
    >>> import fiedler as fd
    >>> float((fd.filters.TightFrame(4).analyze(fd.generators.path(3), [1, 2, 4]) ** 2).sum().round(6))
    21.0
    """

    def __init__(self, n_filters: int = 6) -> None:
        self.n_filters = check_count("n_filters", n_filters, least=2)

    def responses(self, eigenvalues: np.ndarray, bound: float) -> np.ndarray:
        warped = np.log1p(np.asarray(eigenvalues)[:, None] / bound / LOWEST_SHARE) / np.log1p(1 / LOWEST_SHARE)
        return np.sqrt(softmax(-3 * (warped * (self.n_filters - 1) - np.arange(self.n_filters)) ** 2, axis=1))
