"""Where a Laplacian's spectrum ends, and the scaling between the normalised and the random-walk ones."""

from collections.abc import Callable

import numpy as np

from ..graph import Graph
from ..graph.graph import check_graph
from ..graph.layout import Layout, gains_by_layout
from ..graph.rules import Laplacian, check_laplacian

BOUND_ITERATIONS = 8


def root_degrees(graph: Graph) -> np.ndarray:
    """D^1/2, with 1 at isolated nodes. It turns the random-walk Laplacian into the normalised one."""
    return np.sqrt(np.where(graph.degrees > 0, graph.degrees, 1))


def eigenvalue_bound(graph: Graph, laplacian: Laplacian = "combinatorial") -> float:
    """A number that no eigenvalue of the Laplacian exceeds. It is proved, not estimated.

    For the normalised and random-walk Laplacians it is 2. D - A is bounded by D + A, and that by the
    largest ((D + A) v)_i / v_i for any positive v (Collatz and Wielandt). A few power steps give a good v.

    Examples
    --------
    >>> import fiedler as fd
    >>> round(fd.eigenvalue_bound(fd.Graph.from_edges([0, 1], [1, 2], [10, 10])), 6)
    30.0
    """
    check_graph(graph)
    check_laplacian(laplacian)
    if graph.n_edges == 0:
        return 0.0
    if laplacian != "combinatorial":
        return 2.0
    if gains_by_layout(graph):
        return graph.derived("eigenvalue bound", lambda: combinatorial_bound(Layout.of(graph)))
    return graph.derived("eigenvalue bound", lambda: _bound(graph.degrees, graph._neighbor_sums, graph._largest))


def combinatorial_bound(layout: Layout) -> float:
    """`eigenvalue_bound` for D - A, where A has at least one edge."""
    return _bound(layout.degrees, layout.neighbor_sums, np.max)


def _bound(
    degrees: np.ndarray, neighbor_sums: Callable[[np.ndarray], np.ndarray], largest: Callable[..., float]
) -> float:
    v, bound = degrees, 2 * largest(degrees)
    for _ in range(BOUND_ITERATIONS):
        v = np.maximum(v / largest(v), 1e-100)
        image = degrees * v + neighbor_sums(v)
        v, bound = image, min(bound, largest(image / v))
    return float(bound) * (1 + 1e-12)
