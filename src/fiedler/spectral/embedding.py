"""Coordinates and clusters from the lowest eigenvectors."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..graph import Graph
from ..graph.rules import Laplacian
from ..kernels.cuts import refine
from ..kernels.runtime import compiled
from .components import by_size
from .eigen import Spectrum
from .errors import ConvergenceError
from .fourier import eigenvectors_for
from .laplacians import root_degrees
from .partitions import by_pivots, k_means
from .signals import check_count

TOL, SWEEPS = 1e-8, 3
ROUNDING = 10 * np.finfo(np.float64).eps


class PositionalEncoding(NamedTuple):
    """Three arrays of shape `(n_nodes, n_dimensions)`. Where `mask` is False, the others hold zeros."""

    vectors: np.ndarray
    eigenvalues: np.ndarray
    mask: np.ndarray


def spectral_embedding(graph: Graph, n_dimensions: int, laplacian: Laplacian = "normalized") -> np.ndarray:
    """The lowest eigenvectors after all the null vectors, `(n_nodes, n_dimensions)`, padded with zero columns.

    Each column lives on one component. To give every component coordinates, use `positional_encoding`.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.spectral_embedding(fd.generators.path(2), 2).round(3)
    array([[ 0.707,  0.   ],
           [-0.707,  0.   ]])
    """
    spectrum = Spectrum(graph, laplacian, TOL)
    count = min(check_count("n_dimensions", n_dimensions), graph.n_nodes - len(spectrum.sizes))
    spectrum.check_memory(n_dimensions, count)
    _, vectors = spectrum.lowest(0, count)
    return np.pad(eigenvectors_for(graph, laplacian, vectors), [(0, 0), (0, n_dimensions - count)])


def positional_encoding(graph: Graph, n_dimensions: int, laplacian: Laplacian = "normalized") -> PositionalEncoding:
    """Each component's own lowest non-null eigenvectors, with their eigenvalues and a mask for the padding.

    A component's encoding does not depend on the others, so a batch of small graphs can be one `Graph`.

    Examples
    --------
    >>> import fiedler as fd
    >>> vectors, eigenvalues, mask = fd.positional_encoding(fd.generators.path(3), 4)
    >>> eigenvalues[0].round(6), mask[0]
    (array([1., 2., 0., 0.]), array([ True,  True, False, False]))
    """
    spectrum, shape = Spectrum(graph, laplacian, TOL), (graph.n_nodes, check_count("n_dimensions", n_dimensions))
    spectrum.check_memory(2 * n_dimensions, n_dimensions)
    vectors, eigenvalues, mask = np.zeros(shape), np.zeros(shape, graph.dtype), np.zeros(shape, bool)
    for piece in spectrum.pieces(n_dimensions):
        filled = piece.nodes, slice(piece.values.shape[1])
        vectors[filled], eigenvalues[filled], mask[filled] = piece.vectors, piece.values[:, None], True
    return PositionalEncoding(eigenvectors_for(graph, laplacian, vectors), eigenvalues, mask)


def fiedler_vector(graph: Graph, laplacian: Laplacian = "combinatorial") -> np.ndarray:
    """The eigenvector of the second-lowest eigenvalue of a connected graph, `(n_nodes,)`. Its signs give a good cut.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.fiedler_vector(fd.generators.path(4)).round(2)
    array([ 0.65,  0.27, -0.27, -0.65])
    """
    spectrum = Spectrum(graph, laplacian, TOL)
    if len(spectrum.sizes) != 1 or graph.n_nodes < 2:
        raise ValueError(
            f"The Fiedler vector needs a connected graph of two or more nodes. This has {len(spectrum.sizes):,} "
            f"components and {graph.n_nodes:,} nodes: take fd.largest_component first."
        )
    return eigenvectors_for(graph, laplacian, _vectors_to_cut_by(spectrum, 0, 1))[:, 0]


def spectral_clustering(
    graph: Graph, n_clusters: int, laplacian: Laplacian = "normalized", random_state: int | None = 0
) -> np.ndarray:
    """Each node's cluster, `(n_nodes,)`, with 0 the largest, from the `n_clusters` lowest eigenvectors.

    It runs k-means, for the normalised Laplacian on rows of unit length (Ng, Jordan and Weiss, 2001), and moves single
    nodes to lower the normalised cut, or for the combinatorial Laplacian the ratio cut. Where a pivoted QR still cuts
    less, it starts from that instead.
    Separating components cuts nothing, so they are separated first. With more components than clusters, the
    smallest share the last cluster; cluster `largest_component(graph)` to look inside the largest.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.spectral_clustering(fd.generators.path(6), 2)
    array([0, 0, 0, 1, 1, 1])
    """
    spectrum = Spectrum(graph, laplacian, TOL, rough=True)
    if check_count("n_clusters", n_clusters) > graph.n_nodes:
        raise ValueError(f"A graph of {graph.n_nodes:,} nodes cannot have {n_clusters:,} clusters.")
    n_components = len(spectrum.sizes)
    if n_clusters <= n_components:
        return by_size(np.minimum(spectrum.labels, n_clusters - 1))
    vectors = _vectors_to_cut_by(spectrum, n_components, n_clusters - n_components)
    # A component gets one cluster for each eigenvector that lives on it, so no cluster spans two.
    options, owners = np.tile(spectrum.labels * n_clusters, (2, 1)), _owners(spectrum, vectors)
    points = vectors / root_degrees(graph)[:, None] if spectrum.normalized else vectors
    for component in np.flatnonzero(np.bincount(owners) > 1):
        nodes = spectrum.labels == component if n_components > 1 else slice(None)
        own = points[nodes][:, owners == component] if n_components > 1 else points
        options[1, nodes] += by_pivots(own)
        own = own / np.sqrt(np.einsum("ij,ij->i", own, own))[:, None] if laplacian == "normalized" else own
        options[0, nodes] += k_means(own, own.shape[1], random_state)
    matrix, masses = graph.adjacency_view, root_degrees(graph) ** 2 if spectrum.normalized else np.ones(graph.n_nodes)
    lowered = partial(compiled(refine), matrix.indptr, matrix.indices, matrix.data, masses)
    means, pivots = map(by_size, options)
    # The lowest cut is often of small fringes, and the groups of k-means are more like the known ones.
    if (-means.max(), lowered(means, SWEEPS)) <= (-pivots.max(), lowered(pivots, 0)):
        return by_size(means)
    lowered(pivots, SWEEPS)
    return by_size(pivots)


def _owners(spectrum: Spectrum, vectors: np.ndarray) -> np.ndarray:
    """The component of each vector."""
    return spectrum.labels[(vectors != 0).argmax(axis=0)]


def _vectors_to_cut_by(spectrum: Spectrum, n_null: int, count: int) -> np.ndarray:
    """Eigenvalues that are lost in rounding have any mixture of their vectors, so a cut must take them all."""
    values, vectors = spectrum.lowest(n_null, count)
    owner, graph = _owners(spectrum, vectors[:, -1:])[0], spectrum.graph
    floor = ROUNDING * (1 if spectrum.normalized else graph.degrees[spectrum.labels == owner].max())
    has_more = count + len(spectrum.sizes) < graph.n_nodes
    if values[-1] < floor and has_more and spectrum.lowest(0, count + 1)[0][-1] < floor:
        raise ConvergenceError(
            "Several cuts are too weak, beside the other weights, for float64 to tell which is the weakest. "
            "Drop the weakest edges and take the components, or ask for more clusters."
        )
    return vectors
