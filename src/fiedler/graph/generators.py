"""Standard graphs, with nodes 0, 1, 2, ..."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from .graph import Graph
from .neighbors import nearest_neighbor_graph

__all__ = ["block_model", "grid", "path", "ring", "sensor"]

SENSOR_NEIGHBORS = 6


def path(n: int) -> Graph:
    """n nodes in a line.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.generators.path(4).degrees
    array([1., 2., 2., 1.])
    """
    nodes = np.arange(_size("n", n))
    return Graph.from_edges(nodes[:-1], nodes[1:], nodes=nodes)


def ring(n: int) -> Graph:
    """n nodes in a cycle, which takes at least 3.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.generators.ring(4)
    Graph(n_nodes=4, n_edges=4)
    """
    nodes = np.arange(_size("n", n, least=3))
    return Graph.from_edges(nodes, np.roll(nodes, -1), nodes=nodes)


def grid(rows: int, columns: int) -> Graph:
    """A lattice with four neighbours for each inner node. A signal on it reshapes to `(rows, columns)`.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.generators.grid(2, 3).degrees.reshape(2, 3)
    array([[2., 3., 2.],
           [2., 3., 2.]])
    """
    nodes = np.arange(_size("rows", rows) * _size("columns", columns)).reshape(rows, columns)
    source = np.concatenate([nodes[:, :-1], nodes[:-1]], axis=None)
    target = np.concatenate([nodes[:, 1:], nodes[1:]], axis=None)
    return Graph.from_edges(source, target, nodes=nodes.ravel())


def block_model(sizes: Sequence[int], p_in: float, p_out: float, random_state: int | None = 0) -> Graph:
    """Blocks of consecutive nodes. Each pair is joined with probability `p_in` inside a block, else `p_out`.

    The time is linear in the nodes and edges, however many blocks there are.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.components(fd.generators.block_model([3, 2], p_in=1, p_out=0))
    array([0, 0, 0, 1, 1])
    """
    counts = np.array([_size("Each size", size) for size in sizes], np.int64)
    for name, probability in [("p_in", p_in), ("p_out", p_out)]:
        if not 0 <= probability <= 1:
            raise ValueError(f"{name} is a probability, so it cannot be {probability!r}.")
    generator, nodes = np.random.default_rng(random_state), np.arange(counts.sum())
    block_ends = np.repeat(np.cumsum(counts), counts)
    inside = _random_pairs(nodes + 1, block_ends, p_in, generator)
    between = _random_pairs(block_ends, len(nodes), p_out, generator)
    source, target = np.hstack([inside, between])
    return Graph.from_edges(source, target, nodes=nodes)


def sensor(n: int, random_state: int | None = 0) -> tuple[Graph, np.ndarray]:
    """Random points in the unit square, each joined to its 6 nearest with Gaussian weights.

    Returns the graph, which need not be connected, and the points, `(n, 2)`.

    Examples
    --------
    >>> import fiedler as fd
    >>> graph, points = fd.generators.sensor(50)
    >>> graph.n_nodes, points.shape
    (50, (50, 2))
    """
    points = np.random.default_rng(random_state).random((_size("n", n, least=2), 2))
    return nearest_neighbor_graph(points, min(SENSOR_NEIGHBORS, n - 1)), points


def _random_pairs(
    starts: np.ndarray, stops: np.ndarray | int, probability: float, generator: np.random.Generator
) -> np.ndarray:
    """`(2, n_pairs)`: each (i, j) with starts[i] <= j < stops[i], independently with this probability."""
    # The candidates are numbered and only the winners drawn.
    offsets = np.concatenate([[0], np.cumsum(stops - starts)])
    n_pairs = generator.binomial(offsets[-1], probability)
    chosen = np.sort(generator.choice(offsets[-1], n_pairs, replace=False, shuffle=False))
    source = np.searchsorted(offsets, chosen, side="right") - 1
    return np.stack([source, starts[source] + chosen - offsets[source]])


def _size(name: str, value: int, least: int = 1) -> int:
    if not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)
