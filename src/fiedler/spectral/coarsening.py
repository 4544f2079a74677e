"""Spectral clustering into many small clusters, one component at a time."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from ..graph import Graph
from ..graph.groups import by_first_member, ranks_within
from .components import components
from .eigen import Spectrum
from .embedding import TOL
from .fourier import fourier_basis
from .signals import check_count

# A component up to the first size is clustered whole. A larger one is first cut into parts of at most the second.
WHOLE_NODES, PART_NODES = 1000, 300
SMOOTHING_STEPS = 60


def spectral_coarsening(graph: Graph, pool_size: int = 10) -> np.ndarray:
    """Each node's cluster, `(n_nodes,)`: every component is split into k = max(1, size // pool_size).

    The clusters come from the component's k lowest eigenvectors of the normalised Laplacian, by pivoted QR (Damle,
    Minden and Ying, 2019), which draws nothing at random. A component of over 1,000 nodes is first cut into parts
    that share its k. Clusters are numbered by their first node, and those of a component do not depend on the others.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.spectral_coarsening(fd.generators.path(6), pool_size=3)
    array([0, 0, 0, 1, 1, 1])
    """
    check_count("pool_size", pool_size)
    labels, within = components(graph), np.zeros(graph.n_nodes, np.int64)
    sizes, adjacency = np.bincount(labels), graph.adjacency_view.astype(np.float64)

    small = np.flatnonzero(((sizes // pool_size > 1) & (sizes <= WHOLE_NODES))[labels])
    if len(small):
        spectrum = Spectrum(graph.subgraph(small), "normalized", TOL)
        # Asking for every eigenvector takes the same route through LAPACK for one component as for a stack.
        for piece in spectrum.pieces(WHOLE_NODES):
            for nodes, vectors in zip(piece.nodes, piece.vectors, strict=True):
                lowest = np.column_stack([spectrum.null[nodes], vectors[:, : len(nodes) // pool_size - 1]])
                within[small[nodes]] = _assign(lowest)

    by_component, ends = np.argsort(labels, kind="stable"), sizes.cumsum()
    adjacency = adjacency[by_component][:, by_component]
    for component in np.flatnonzero(sizes > WHOLE_NODES):
        rows, first = slice(ends[component] - sizes[component], ends[component]), 0
        for nodes, part, k in _parts(by_component[rows], adjacency[rows, rows], max(1, sizes[component] // pool_size)):
            within[nodes] = first + (_assign(fourier_basis(Graph(part), k, "normalized").eigenvectors) if k > 1 else 0)
            first += k
    return by_first_member(labels * graph.n_nodes + within)


def _assign(vectors: np.ndarray) -> np.ndarray:
    """Pick the k rows that are most nearly at right angles, and give every row to the one that it lies along."""
    k = vectors.shape[1]
    pivots = scipy.linalg.qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1][:k]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    labels = abs(vectors @ (left @ right)).argmax(axis=1)
    labels[pivots] = np.arange(k)
    return labels


def _parts(
    nodes: np.ndarray, adjacency: scipy.sparse.csr_array, k: int
) -> Iterator[tuple[np.ndarray, scipy.sparse.csr_array, int]]:
    """Cut in two until the parts are small. Yields each one's nodes, its matrix and its share of the k clusters."""
    if k == 1 or len(nodes) <= PART_NODES:
        yield nodes, adjacency, k
        return
    order = _smooth_order(adjacency)
    adjacency = adjacency[order][:, order]
    cut = _best_cut(adjacency)
    share = min(max(round(k * cut / len(nodes)), 1), k - 1)
    for rows, count in ((slice(cut), share), (slice(cut, None), k - share)):
        yield from _parts(nodes[order[rows]], adjacency[rows, rows], count)


def _smooth_order(adjacency: scipy.sparse.csr_array) -> np.ndarray:
    """Nodes by component, and then along a stand-in for the Fiedler vector whose cost is fixed in advance: the
    distance from an outlying node, after some steps of the power method."""
    labels, position = connected_components(adjacency, connection="strong")[1], np.zeros(adjacency.shape[0])
    for _ in range(2):
        farthest = np.flatnonzero(ranks_within(labels, -position) == 0)
        position = dijkstra(adjacency, indices=farthest, unweighted=True, min_only=True)
    degrees = adjacency.sum(axis=1)
    degrees[degrees == 0] = 1
    for _ in range(SMOOTHING_STEPS):
        position = (position + 2 * (adjacency @ position) / degrees) / 3
    return np.lexsort((position, labels))


def _best_cut(adjacency: scipy.sparse.csr_array) -> int:
    """How many leading nodes to cut off, from a third to two thirds, for the least weight per separated pair."""
    n_nodes = adjacency.shape[0]
    forward = scipy.sparse.triu(adjacency)
    crossing = np.cumsum(forward.sum(axis=1) - forward.sum(axis=0))
    counts = np.arange(n_nodes // 3, n_nodes - n_nodes // 3)
    return int(counts[np.argmin(crossing[counts - 1] / (counts * (n_nodes - counts)))])
