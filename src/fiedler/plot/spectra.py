"""Charts over the Laplacian's spectrum."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.graph import check_graph
from ..graph.rules import Laplacian
from ..spectral import FourierBasis, eigenvalue_density, energy_spectrum, fourier_basis
from .style import BLUE, dress, panels

MAX_EXACT_NODES, DEFAULT_K = 500, 50
# The noise of an estimated density falls with nodes times random signals, so a large graph needs few signals.
PROBE_ENTRIES = 1_000_000


def spectrum(
    source: Graph | FourierBasis,
    x: ArrayLike | None = None,
    *,
    k: int | None = None,
    laplacian: Laplacian = "combinatorial",
    ax: Axes | None = None,
) -> Figure:
    """The lowest eigenvalues in order, or the Fourier coefficients of a signal x `(n_nodes,)` against them.

    For a graph, k is by default all of them up to 500 nodes, and otherwise 50. A basis is drawn as it is.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.plot.spectrum(fd.generators.path(3)).axes[0].lines[0].get_ydata().round(6)
    array([0., 1., 3.])
    """
    if not isinstance(source, FourierBasis):
        check_graph(source)
        source = fourier_basis(source, DEFAULT_K if k is None and source.n_nodes > MAX_EXACT_NODES else k, laplacian)
    if x is not None and np.ndim(x) != 1:
        raise ValueError(f"Expected one signal, of shape (n_nodes,), not {np.shape(x)}.")
    if x is None:
        return draw_eigenvalues(source.eigenvalues, ax)
    (figure, [ax]), coefficients = panels(ax), source.transform(x)
    ax.plot(source.eigenvalues, coefficients, "o", color=BLUE, markersize=3)
    ax.vlines(source.eigenvalues, 0, coefficients, color=BLUE, linewidth=1)
    dress(ax, "eigenvalue", "Fourier coefficient")
    return figure


def draw_eigenvalues(eigenvalues: np.ndarray, ax: Axes | None = None) -> Figure:
    figure, [ax] = panels(ax)
    ax.plot(eigenvalues, "o", color=BLUE, markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    dress(ax, "index", "eigenvalue")
    return figure


def density(graph: Graph, n_bins: int = 21, *, laplacian: Laplacian = "normalized", ax: Axes | None = None) -> Figure:
    """The share of the eigenvalues in each band: counted up to 500 nodes, and otherwise estimated.

    An odd number of bands keeps the normalised Laplacian's common eigenvalue 1 off their borders.

    Examples
    --------
    >>> import fiedler as fd
    >>> [round(float(bar.get_height()), 2) for bar in fd.plot.density(fd.generators.ring(4), 3).axes[0].patches]
    [0.25, 0.5, 0.25]
    """
    check_graph(graph)
    if graph.n_nodes <= MAX_EXACT_NODES:
        counts, edges = eigenvalue_density(graph, n_bins, laplacian, exact=True)
    else:
        shape = graph.n_nodes, np.clip(PROBE_ENTRIES // graph.n_nodes, 1, 32)
        probes = np.random.default_rng(0).choice([-1.0, 1.0], shape)
        # The random-walk Laplacian has the normalised one's eigenvalues, but weights a signal's energy.
        kind: Laplacian = "normalized" if laplacian == "random-walk" else laplacian
        energies, edges = energy_spectrum(graph, probes, n_bins, kind)
        counts = energies.mean(axis=1)
    return draw_shares(counts / max(graph.n_nodes, 1), edges, ax)


def draw_shares(shares: np.ndarray, edges: np.ndarray, ax: Axes | None = None) -> Figure:
    figure, [ax] = panels(ax)
    ax.bar((edges[:-1] + edges[1:]) / 2, shares, 0.88 * np.diff(edges), color=BLUE)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    dress(ax, "eigenvalue", "share of eigenvalues")
    return figure
