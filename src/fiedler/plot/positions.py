"""The default layout: each component alone, then the small ones in rings around the largest."""

import numpy as np

from ..graph import Graph
from ..graph.graph import check_graph
from ..spectral import components
from .placement import by_forces, by_stress

MAX_STRESS_NODES = 250
# The entries of the distance matrices that are worked on at a time.
STRESS_ENTRIES = 2**18
MARGIN = 0.7


def layout(graph: Graph) -> np.ndarray:
    """`(n_nodes, 2)` read-only positions, in which components do not overlap. They are kept with the graph.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.plot.layout(fd.generators.ring(12)).shape
    (12, 2)
    """
    check_graph(graph)
    return graph.derived("layout", lambda: _layout(graph))


def _layout(graph: Graph) -> np.ndarray:
    labels = components(graph)
    sizes, order = np.bincount(labels), np.argsort(labels, kind="stable")
    starts = np.cumsum(sizes) - sizes
    z, radii = np.zeros(graph.n_nodes, complex), np.zeros(len(sizes))
    for size in np.unique(sizes[sizes > 1]):
        alike = np.flatnonzero(sizes == size)
        batch = max(STRESS_ENTRIES // size**2, 1) if size <= MAX_STRESS_NODES else 1
        for chosen in np.split(alike, range(batch, len(alike), batch)):
            rows = order[starts[chosen, None] + np.arange(size)]
            # Area follows the number of nodes, so that the picture shows each component's share.
            radii[chosen] = 0.8 * np.sqrt(size - 1)
            z[rows] = _in_unit_disc(_place(graph, rows)) * radii[chosen, None]
    z += _rings(radii + MARGIN)[labels]
    positions = np.column_stack([z.real, z.imag])
    positions.flags.writeable = False
    return positions


def _place(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Places for components of one size, whose nodes are the rows of `rows`."""
    (count, size), adjacency = rows.shape, graph.adjacency_view[rows.ravel()][:, rows.ravel()]
    if size > MAX_STRESS_NODES:
        z = by_forces(adjacency)
        z -= z.mean()
        # A few stragglers would shrink everything else, so the outermost are drawn in.
        reach = abs(z) / np.quantile(abs(z), 0.95)
        return (z * np.where(reach > 1, (1 + 0.1 * np.tanh(10 * (reach - 1))) / np.maximum(reach, 1), 1))[None]
    linked, entries = np.zeros((count, size, size), bool), adjacency.tocoo()
    linked[entries.row // size, entries.row % size, entries.col % size] = True
    return by_stress(linked)


def _in_unit_disc(z: np.ndarray) -> np.ndarray:
    """Each row centred, scaled, and turned so that its long axis is level."""
    z = z - z.mean(axis=1, keepdims=True)
    z = z * np.exp(-0.5j * np.angle((z**2).sum(axis=1, keepdims=True)))
    return z / abs(z).max(axis=1, keepdims=True)


def _rings(radii: np.ndarray) -> np.ndarray:
    """Centres for discs of falling radii: the first in the middle, and the rest in rings around it."""
    centers, first, inner = np.zeros(len(radii), complex), 1, radii[:1].sum()
    while first < len(radii):
        distance = inner + radii[first]
        arcs = 2 * np.arcsin(radii[first:] / distance)
        arcs = arcs[: np.cumsum(arcs).searchsorted(2 * np.pi, side="right")]
        angles = (np.cumsum(arcs) - (arcs + arcs[0]) / 2) * 2 * np.pi / arcs.sum()
        centers[first : first + len(arcs)] = distance * np.exp(1j * angles)
        inner, first = distance + radii[first], first + len(arcs)
    return centers
