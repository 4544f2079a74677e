"""Smaller graphs, whose nodes are clusters of a graph's nodes."""

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .frames import column_by_id
from .graph import Graph, check_graph
from .groups import check_clusters, count_groups


def coarsen(graph: Graph, clusters: ArrayLike) -> Graph:
    """The graph of the clusters: Omega' A Omega without loops, where Omega is the 0/1 matrix of membership.

    `clusters` is `(n_nodes,)`, and node c of the result is cluster c.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.coarsen(fd.generators.ring(4), [0, 0, 1, 1]).adjacency.toarray()
    array([[0., 2.],
           [2., 0.]])
    """
    check_graph(graph)
    labels = check_clusters(column_by_id(clusters, graph.nodes, "clusters"), graph.n_nodes)
    between = scipy.sparse.triu(contract(graph.adjacency_view, labels), k=1)
    return Graph(between.astype(graph.dtype))


def contract(adjacency: scipy.sparse.csr_array, labels: np.ndarray) -> scipy.sparse.csr_array:
    """Omega' A Omega in float64. The weight inside a cluster becomes its loop."""
    n_nodes = len(labels)
    omega = scipy.sparse.csr_array((np.ones(n_nodes), labels, np.arange(n_nodes + 1)), (n_nodes, count_groups(labels)))
    return (omega.T.tocsr() @ adjacency @ omega).sorted_indices()
