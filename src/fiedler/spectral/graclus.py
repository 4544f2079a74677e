"""Clusters from repeated matching (Dhillon, Guan and Kulis, 2007), as ChebNet pools by."""

import numpy as np

from ..graph import Graph
from ..graph.coarsening import contract
from ..graph.graph import check_graph
from ..graph.groups import count_groups, ranks_within
from ..kernels.matching import match
from .components import components
from .signals import check_count


def graclus(graph: Graph, levels: int = 1, random_state: int | None = 0) -> np.ndarray:
    """Each node's cluster, `(n_nodes,)`. Clusters are connected, and have at most `2**levels` nodes.

    Each level pairs a free node i with the free neighbour j of the largest w_ij (1 / d_i + 1 / d_j), and merges
    the pairs. The first visits nodes at random, and later ones by rising degree, which counts the weight inside a
    merged node. Clusters are numbered by their first node, and those of a component do not depend on the others.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.graclus(fd.Graph.from_edges([0, 1, 2], [1, 2, 3], [5, 1, 5], nodes=range(5)))
    array([0, 0, 1, 1, 2])
    """
    check_graph(graph)
    clusters, adjacency = np.arange(graph.n_nodes), graph.adjacency_view
    for level in range(check_count("levels", levels, least=0)):
        degrees = adjacency @ np.ones(adjacency.shape[0])
        own_degrees = np.repeat(degrees, np.diff(adjacency.indptr))
        scores = adjacency.data / own_degrees + adjacency.data / degrees[adjacency.indices]
        order = np.argsort(degrees if level else _draws(graph, random_state), kind="stable")
        leaders = match(adjacency.indptr, adjacency.indices, scores, order)
        pairs = (np.cumsum(leaders == np.arange(len(leaders))) - 1)[leaders]
        clusters = pairs[clusters]
        if level + 1 < levels:
            adjacency = contract(adjacency, pairs)
    return clusters


def _draws(graph: Graph, random_state: int | None) -> np.ndarray:
    """A random number for each node, which depends only on its place in its own component."""
    ranks = ranks_within(components(graph))
    return np.random.default_rng(random_state).random(count_groups(ranks))[ranks]
