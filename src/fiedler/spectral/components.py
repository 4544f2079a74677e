"""Connected components, by traversal or from the Laplacian's null space."""

from typing import Literal

import numpy as np

from ..graph import Graph
from ..graph.graph import check_graph
from .errors import ConvergenceError
from .factorization import Factorization
from .solver import balance, difference_laplacian

Method = Literal["traversal", "spectral"]

# Four random 16-bit signals give each component a 64-bit signature.
N_PROBES, PROBE_TYPE = 4, np.uint16


def components(graph: Graph, method: Method = "traversal") -> np.ndarray:
    """Each node's component, `(n_nodes,)`. 0 is the largest; equal sizes go by their first node.

    "spectral" reads them from the null space of the Laplacian: L z = 0 exactly when z is constant on each
    component. It gives the same labels as "traversal", which is much faster, or raises `ConvergenceError`.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.components(fd.Graph.from_edges([0, 2, 3], [1, 3, 4]), method="spectral")
    array([1, 1, 0, 0, 0])
    """
    check_graph(graph)
    if method == "traversal":
        return graph.derived("components", lambda: by_size(graph._component_groups()).astype(np.int32)).astype(np.intp)
    if method == "spectral":
        return by_size(_null_space_signatures(graph))
    raise ValueError(f"Unknown method {method!r}. Choose from traversal, spectral.")


def by_size(groups: np.ndarray) -> np.ndarray:
    """Renumber groups from the largest, and equal ones by their first member."""
    count = len(groups)
    if groups.max(initial=0) >= count:
        groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups := groups.astype(np.intp, copy=False))
    if len(sizes) == 1:
        return np.zeros(count, np.intp)
    first = np.full(len(sizes), count)
    np.minimum.at(first, groups, np.arange(count))
    ranks, used = np.empty(len(sizes), np.intp), np.flatnonzero(sizes)
    ranks[used[np.argsort(first[used] - sizes[used] * count)]] = np.arange(len(used))
    return ranks[groups]


def _null_space_signatures(graph: Graph) -> np.ndarray:
    """Project random signals onto the null space. Nodes of one component end with equal values.

    Any null vectors in general position would do, so no basis is needed. The null space does not depend on
    the weights, so they are set to 1, and the weakest bridge is as plain as any other edge.
    """
    adjacency = graph.adjacency_view.astype(np.float64)
    adjacency.data[:] = 1
    laplacian, factorization = difference_laplacian(adjacency), Factorization.approximate(adjacency)

    z = np.random.default_rng(0).integers(2**16, size=(graph.n_nodes, N_PROBES)).astype(np.float64)
    balance(z, laplacian, laplacian, factorization.solve, np.full(N_PROBES, 1e-3))

    # The projection fixes the values at the zero pivots, so the true result is whole numbers, and the two
    # checks are exact: L z = 0 shows that no component is split, and the rank that no two are merged.
    z = np.rint(z)
    signatures = z.astype(PROBE_TYPE).view(np.uint64).ravel()
    if laplacian(z).any() or len(np.unique(signatures)) != factorization.nullity:
        raise ConvergenceError("The null space could not be resolved into components. Use method='traversal'.")
    return signatures
