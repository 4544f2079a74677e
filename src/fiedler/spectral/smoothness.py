"""How much a signal changes across edges."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph, Operator
from ..graph.graph import on_nodes
from ..kernels.differences import difference_sums
from ..kernels.pattern import Pattern
from .laplacians import root_degrees
from .signals import as_block, as_signals, by_row

SymmetricLaplacian = Literal["combinatorial", "normalized"]


def smoothness(
    graph: Graph, x: ArrayLike, laplacian: SymmetricLaplacian = "combinatorial", *, per_node: bool = False
) -> Any:
    """x' L x, the sum over edges of w_ij (x_i - x_j)^2, for each signal. Smaller is smoother.

    x is `(n_nodes, ...)` and the result `(...)`. With `per_node` it has the shape of x, and each edge's term
    is shared equally by its ends. The normalised Laplacian first divides x by the root of the degree.

    Examples
    --------
    >>> import fiedler as fd
    >>> path = fd.generators.path(3)
    >>> float(fd.smoothness(path, [1, 2, 4])), fd.smoothness(path, [1, 2, 4], per_node=True)
    (5.0, array([0.5, 2.5, 2. ]))
    """
    given = on_nodes(graph, x)
    signals = _potential(graph, given.values, laplacian)
    adjacency = graph.derived(
        ("adjacency operator", signals.dtype), lambda: Operator.from_matrix(graph.adjacency_view.astype(signals.dtype))
    )
    twice = difference_sums(adjacency.pattern, adjacency.values, as_block(signals), squared=True).reshape(signals.shape)
    if per_node:
        return given.like(twice / 2)
    return given.per_signal((twice.sum(axis=0, dtype=np.float64) / 2).astype(signals.dtype))


def gradient(graph: Graph, x: ArrayLike, laplacian: SymmetricLaplacian = "combinatorial") -> Any:
    """sqrt(w_ij) (x_j - x_i) on each edge i < j, in the order of `graph.edges`. Its squares sum to x' L x.

    x is `(n_nodes, ...)` and the result `(n_edges, ...)`.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.gradient(fd.generators.path(3), [1, 2, 4])
    array([1., 2.])
    """
    given = on_nodes(graph, x)
    signals = _potential(graph, given.values, laplacian)

    def incidence() -> tuple[Operator, np.ndarray]:
        source, target, weight = graph.edges
        pattern = Pattern(2 * np.arange(len(source) + 1), np.c_[source, target].ravel(), (len(source), graph.n_nodes))
        return Operator(pattern, np.tile(np.array([-1, 1], signals.dtype), len(source))), np.sqrt(weight)

    # The signs are exact, so each difference is taken before it is scaled, and keeps its digits.
    signs, roots = graph.derived(("incidence", signals.dtype), incidence)
    differences = signs.step(as_block(signals))
    if roots.min(initial=1) != 1 or roots.max(initial=1) != 1:
        differences *= roots[:, None]
    ends = dict(zip(("source", "target"), graph.nodes[np.array(graph.edges[:2])], strict=True)) if given.match else {}
    return given.along(differences.reshape(len(roots), *signals.shape[1:]), **ends)


def _potential(graph: Graph, x: ArrayLike, laplacian: SymmetricLaplacian) -> np.ndarray:
    if laplacian not in ("combinatorial", "normalized"):
        raise ValueError(f"This needs a symmetric Laplacian, combinatorial or normalized, not {laplacian!r}.")
    signals = as_signals(x, graph.n_nodes)
    return signals if laplacian == "combinatorial" else by_row(1 / root_degrees(graph), signals)
