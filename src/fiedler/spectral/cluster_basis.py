"""The Fourier bases of the subgraphs that clusters induce, side by side in one sparse matrix."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from ..graph import Graph
from ..graph.groups import count_groups, ranks_within
from .eigen import Spectrum
from .embedding import TOL
from .memory import check_memory

# A sum this small beside its terms could be rounding, and cannot fix a sign.
DECISIVE = 1e-6
# An entry, its indices, and the copies made on the way to a sparse matrix.
BYTES_PER_ENTRY = 80

# The nodes at which some vectors are not zero, the vector's number within the node's cluster, and the values.
Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


def cluster_basis(graph: Graph, clusters: np.ndarray, n_vectors: int) -> scipy.sparse.csr_array:
    """`(n_clusters * n_vectors, n_nodes)`: each cluster's lowest eigenvectors of D - A, one in each row.

    The first is constant, and the rows beyond a cluster's size are zero.
    """
    sizes = np.bincount(clusters)
    n_entries = float(sizes @ np.minimum(sizes, n_vectors)) + len(sizes) * n_vectors
    advice = "Use fewer vectors or smaller clusters."
    check_memory(BYTES_PER_ENTRY * n_entries, f"{n_vectors:,} eigenvectors of each cluster", advice)
    entries = [(np.arange(graph.n_nodes), np.zeros(graph.n_nodes, np.int64), sizes[clusters] ** -0.5)]
    if n_vectors > 1 and graph.n_nodes:
        source, target, weight = graph.edges
        inside = clusters[source] == clusters[target]
        induced = Graph.from_edges(source[inside], target[inside], weight[inside], np.arange(graph.n_nodes))
        spectrum = Spectrum(induced, "combinatorial", TOL)
        owners = np.empty(len(spectrum.sizes), np.int64)
        owners[spectrum.labels] = clusters
        entries += [*_contrasts(spectrum, owners, n_vectors), *_oscillations(spectrum, owners, n_vectors)]
    nodes, numbers, values = map(np.concatenate, zip(*entries, strict=True))
    shape = count_groups(clusters) * n_vectors, graph.n_nodes
    return _oriented(scipy.sparse.csr_array((values, (clusters[nodes] * n_vectors + numbers, nodes)), shape), graph)


def _contrasts(spectrum: Spectrum, owners: np.ndarray, n_vectors: int) -> Iterator[Entries]:
    """The other null vectors of a cluster that is in pieces. Each sets one piece against all the smaller ones."""
    ranks, nodes = ranks_within(owners)[spectrum.labels], np.arange(len(spectrum.labels))
    for number in range(1, min(n_vectors, ranks.max() + 1)):
        nodes = nodes[ranks[nodes] >= number - 1]
        clusters, leads = owners[spectrum.labels[nodes]], ranks[nodes] == number - 1
        ahead, behind = (np.bincount(clusters, side)[clusters] for side in (leads, ~leads))
        nodes, leads, ahead, behind = (values[behind > 0] for values in (nodes, leads, ahead, behind))
        values = np.where(leads, behind, -ahead) / np.sqrt(ahead * behind * (ahead + behind))
        yield nodes, np.full(len(nodes), number), values


def _oscillations(spectrum: Spectrum, owners: np.ndarray, n_vectors: int) -> Iterator[Entries]:
    """The eigenvectors after the null vectors, by rising eigenvalue over all the pieces of a cluster."""
    pieces = list(spectrum.pieces(n_vectors - 1))
    if not pieces:
        return
    clusters = np.concatenate([owners[spectrum.labels[p.nodes[:, 0]]].repeat(p.values.shape[1]) for p in pieces])
    ranks = ranks_within(clusters, np.concatenate([piece.values.ravel() for piece in pieces]))
    by_piece = np.split(np.bincount(owners)[clusters] + ranks, np.cumsum([piece.values.size for piece in pieces]))
    for piece, numbers in zip(pieces, by_piece, strict=False):
        nodes, numbers = np.broadcast_arrays(piece.nodes[:, :, None], numbers.reshape(len(piece.nodes), 1, -1))
        kept = numbers < n_vectors
        yield nodes[kept], numbers[kept], piece.vectors[kept]


def _oriented(basis: scipy.sparse.csr_array, graph: Graph) -> scipy.sparse.csr_array:
    """Fix each row's sign by the first decisive one of several sums that do not depend on the order of the nodes:
    its cubes, and its products with functions of the degrees and their averages over ever longer walks."""
    degrees = np.where(graph.degrees > 0, graph.degrees, 1)
    probes = [np.log(degrees) ** 2, degrees]
    for _ in range(4):
        probes.append(graph.adjacency_view @ probes[-1] / degrees)
    signs, magnitudes = np.zeros(basis.shape[0]), abs(basis)
    sums = [(basis.power(3).sum(axis=1), magnitudes.power(3).sum(axis=1))]
    for total, scale in sums + [(basis @ probe, magnitudes @ probe) for probe in probes]:
        signs = np.where((signs == 0) & (abs(total) > DECISIVE * scale), np.sign(total), signs)
    basis.data *= np.repeat(np.where(signs < 0, -1, 1), np.diff(basis.indptr))
    return basis
