"""What filters, banks and trained layers do to each eigenvalue."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..graph import Graph
from ..graph.rules import Laplacian
from ..spectral import eigenvalue_bound, fourier_basis
from ..spectral.filters import Filter, FilterBank
from .style import PALETTE, dress, legend, panels

N_POINTS = 400
N_LEARNED = 6

# The eigenvalues `(n,)`, the responses `(n, n_curves)`, and a name for each curve.
Curves = tuple[np.ndarray, np.ndarray, list[str]]


def responses(
    filters: Any, graph: Graph | None = None, *, laplacian: Laplacian | None = None, ax: Axes | None = None
) -> Figure:
    """The response of a filter, a function, a bank, a `PolynomialFilter`, `ChebConv` or `SpectralConv`, or a list.

    Filters run over the spectrum of `graph`, or without one from 0 to 2. A layer has a filter for each pair of
    channels, and the six with the largest weights are drawn, over the layer's own Laplacian.

    Examples
    --------
    >>> import fiedler as fd
    >>> len(fd.plot.responses([fd.filters.Heat(2), fd.filters.MexicanHat(4)]).axes[0].lines)
    5
    """
    curves = [_curves(one, graph, laplacian) for one in (filters if isinstance(filters, list | tuple) else [filters])]
    figure, [ax] = panels(ax, size=(6.8, 3.4))
    lines: list = []
    for points, values, _ in curves:
        for column in values.T:
            lines += ax.plot(points, column, color=PALETTE[len(lines) % len(PALETTE)], linewidth=1.8)
    if len(lines) <= len(PALETTE):
        legend(ax, lines, [name for *_, names in curves for name in names], outside=True)
    dress(ax, "eigenvalue", "response")
    return figure


def _curves(one: Any, graph: Graph | None, laplacian: Laplacian | None) -> Curves:
    # Layers are known by their attributes, because their classes would bring in PyTorch.
    if hasattr(one, "chebyshev_coefficients"):
        return _polynomial(one)
    if hasattr(one, "lins") and hasattr(one, "normalization"):
        return _chebyshev(one, graph)
    if hasattr(one, "form") and hasattr(one, "n_knots"):
        return _spectral(one, graph)
    if hasattr(one, "state_dict") or not (callable(one) or isinstance(one, FilterBank)):
        raise TypeError(f"Expected a filter, a bank, or a layer with a response, not {type(one).__name__}.")
    kind: Laplacian = laplacian or getattr(one, "default_laplacian", "combinatorial")
    bound = 2.0 if graph is None else eigenvalue_bound(graph, kind) or 1.0
    points = np.linspace(0, bound, N_POINTS)
    if isinstance(one, FilterBank):
        return points, one.responses(points, bound), [f"filter {index}" for index in range(one.n_filters)]
    if isinstance(one, Filter):
        return points, one.column(points), ["filter" if type(one) is Filter else repr(one)]
    return points, Filter(one).column(points), [getattr(one, "__name__", "filter")]


def _polynomial(layer: Any) -> Curves:
    points = np.linspace(0, 2, N_POINTS)
    values = layer.response(points)
    channels = np.argsort(-np.linalg.norm(values, axis=0), kind="stable")[:N_LEARNED]
    return points, values[:, channels], [f"channel {channel}" for channel in channels]


def _chebyshev(layer: Any, graph: Graph | None) -> Curves:
    top = 2.0
    if layer.normalization is None:
        top = 2 * _needed(graph, "A ChebConv without normalisation").degrees.max(initial=0) or 1.0
    points = np.linspace(0, top, N_POINTS)
    terms = np.polynomial.chebyshev.chebvander(2 * points / top - 1, len(layer.lins) - 1)
    return _strongest(points, terms, np.stack([_array(lin.weight) for lin in layer.lins]))


def _spectral(layer: Any, graph: Graph | None) -> Curves:
    points = fourier_basis(_needed(graph, "A SpectralConv"), layer.k, "normalized").eigenvalues.astype(float)
    if layer.form == "shared":
        return _strongest(points, _array(layer.filter), _array(layer.lin.weight)[None])
    if layer.form == "free":
        return _strongest(points, np.eye(layer.k), _array(layer.filter).transpose(0, 2, 1))
    from scipy.interpolate import BSpline  # Slow to import, and needed only here.

    knots = np.pad(np.linspace(0, points[-1] or 1.0, layer.n_knots - 2), 3, mode="edge")
    weights = _array(layer.lin.weight).reshape(layer.n_knots, layer.out_channels, -1)
    return _strongest(points, BSpline.design_matrix(points, knots, 3).toarray(), weights)


def _strongest(points: np.ndarray, terms: np.ndarray, weights: np.ndarray) -> Curves:
    """From `terms` `(n_points, n_terms)` and `weights` `(n_terms, out_channels, in_channels)`."""
    pairs = np.argsort(-np.linalg.norm(weights, axis=0), axis=None, kind="stable")[:N_LEARNED]
    outputs, inputs = np.unravel_index(pairs, weights.shape[1:])
    return (
        points,
        terms @ weights[:, outputs, inputs],
        [f"channel {i} to {o}" for i, o in zip(inputs, outputs, strict=True)],
    )


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().float().numpy()


def _needed(graph: Graph | None, what: str) -> Graph:
    if graph is None:
        raise ValueError(f"{what} has responses only on a graph. Call responses(layer, graph).")
    return graph
