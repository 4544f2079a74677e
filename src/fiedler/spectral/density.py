"""Histograms over the spectrum that need no eigenvectors: of a signal's energy, and of the eigenvalues."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.graph import on_nodes
from ..graph.rules import Laplacian
from ..kernels.blocks import reusing_blocks
from .fourier import full_basis
from .laplacians import eigenvalue_bound, root_degrees
from .recurrence import chebyshev_basis, expand
from .signals import as_block, as_signals, by_row, check_count

# With this degree for each bin, the blur has a standard deviation of at most a tenth of a bin.
DEGREE_PER_BIN = 16
N_PROBES = 32


class Histogram(NamedTuple):
    """`values` `(n_bins, ...)` between `edges` `(n_bins + 1,)`, in the order of `numpy.histogram`."""

    values: np.ndarray
    edges: np.ndarray


def energy_spectrum(
    graph: Graph, x: ArrayLike, n_bins: int = 20, laplacian: Laplacian = "combinatorial", *, exact: bool = False
) -> Histogram:
    """The sum of (u' x)^2 over the eigenvectors in each of `n_bins` equal bands, for x `(n_nodes, ...)`.

    The bands are never negative and add up to the signal's energy. They come from Chebyshev moments, which
    blur each eigenvalue by at most a tenth of a band (one standard deviation). `exact` uses the full basis.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> energy, edges = fd.energy_spectrum(fd.generators.ring(100), np.ones(100), n_bins=4)
    >>> energy.round(2), edges.round(6)
    (array([100.,   0.,   0.,   0.]), array([0., 1., 2., 3., 4.]))
    """
    given = on_nodes(graph, x)
    signals = as_signals(given.values, graph.n_nodes)
    edges = _edges(graph, n_bins, laplacian)
    block = as_block(signals).astype(np.float64, copy=False)
    if exact:
        basis, energy = full_basis(graph, laplacian), np.zeros((n_bins, block.shape[1]))
        np.add.at(energy, _bins(basis.eigenvalues, edges), basis.energy(block))
    else:
        block = by_row(root_degrees(graph), block) if laplacian == "random-walk" else block
        energy = _band_energies(graph, laplacian, block, edges)
    bands = energy.reshape(n_bins, *signals.shape[1:]).astype(signals.dtype)
    return Histogram(given.along(bands, band=np.arange(n_bins)), edges)


def eigenvalue_density(
    graph: Graph, n_bins: int = 20, laplacian: Laplacian = "combinatorial", *, exact: bool = False
) -> Histogram:
    """The number of eigenvalues in each of `n_bins` equal bands. They add up to `n_nodes`.

    It is the mean energy spectrum of 32 seeded signals of random signs, so a count m is blurred as there, and
    has a standard error of at most sqrt(m) / 4. `exact` counts the true eigenvalues.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.eigenvalue_density(fd.generators.path(3), n_bins=2, exact=True).values
    array([2., 1.])
    """
    edges = _edges(graph, n_bins, laplacian)
    if exact:
        bins = _bins(full_basis(graph, laplacian).eigenvalues, edges)
        return Histogram(np.bincount(bins, minlength=n_bins).astype(np.float64), edges)
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (graph.n_nodes, N_PROBES))
    return Histogram(_band_energies(graph, laplacian, probes, edges).mean(axis=1), edges)


def _edges(graph: Graph, n_bins: int, laplacian: Laplacian) -> np.ndarray:
    return np.linspace(0, eigenvalue_bound(graph, laplacian) or 1.0, check_count("n_bins", n_bins) + 1)


def _bins(eigenvalues: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """An eigenvalue on an edge goes to the band above, whichever way it was rounded."""
    return edges[1:-1].searchsorted(eigenvalues + 1e-10 * edges[-1])


@reusing_blocks()
def _band_energies(graph: Graph, laplacian: Laplacian, block: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The kernel polynomial method: x' T_k x, damped by Jackson's factors and integrated over each band."""
    half = DEGREE_PER_BIN * (len(edges) - 1) // 2
    operator = graph.operator("combinatorial" if laplacian == "combinatorial" else "normalized", block.dtype)
    # 2 T_j T_k = T_(j+k) + T_(j-k), so each product gives two moments.
    products, previous = [], None
    for term in expand(operator, chebyshev_basis(half, (0, edges[-1])), block):
        products += [np.einsum("ij,ij->j", other, term) for other in (previous, term) if other is not None]
        previous = term
    k = np.arange(len(products))
    moments = 2 * np.array(products) - np.array(products[:2])[k % 2]

    step = np.pi / (len(k) + 1)
    damping = ((len(k) + 1 - k) * np.cos(k * step) + np.sin(k * step) / np.tan(step)) / (len(k) + 1)
    angles = np.arccos(2 * edges / edges[-1] - 1)[:, None]
    energy_above = angles / np.pi * np.sinc(k * angles / np.pi) * np.where(k, 2, 1) * damping
    return np.maximum(-np.diff(energy_above, axis=0) @ moments, 0)
