"""Connected components."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..graph import Graph


def components(graph: Graph) -> np.ndarray:
    """Each node's component, `(n_nodes,)`. 0 is the largest; equal sizes go by their first node.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.components(fd.Graph.from_edges([0, 2, 3], [1, 3, 4]))
    array([1, 1, 0, 0, 0])
    """
    _, labels = connected_components(graph.adjacency, directed=False)
    _, first_nodes, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first_nodes, -sizes)))[labels]
