"""Graphs from points."""

from numbers import Integral
from typing import Literal

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .frames import Frame, by_id
from .graph import Graph
from .ids import distinct_ids
from .matrices import float_type

MAX_TREE_DIMENSIONS = 10


def nearest_neighbor_graph(
    points: ArrayLike, k: int, weights: Literal["gaussian", "binary"] = "gaussian", nodes: ArrayLike | None = None
) -> Graph:
    """Join two points if either is among the other's k nearest, by Euclidean distance.

    Parameters
    ----------
    points : (n_nodes, n_dimensions)
        float32 gives float32 weights. Equal points are neighbours like any others, with weight 1.
    k : from 1 to n_nodes - 1
    weights : "gaussian" or "binary"
        exp(-(d / s)^2), where s is the mean of the non-zero distances d to neighbours; or 1. A Gaussian
        weight is at least 1e-12, so that a far outlier keeps its edges.
    nodes : (n_nodes,) ids, by default those of a DataFrame: its column `id`, or its index

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.nearest_neighbor_graph([[0], [1], [5]], k=1, weights="binary").adjacency.toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]])
    """
    if weights not in ("gaussian", "binary"):
        raise ValueError(f"Unknown weights {weights!r}. Choose from gaussian, binary.")
    if frame := Frame.of(points):
        nodes = frame.own_ids() if nodes is None else distinct_ids(nodes)
        points = by_id(points, nodes).values
    cloud = np.asarray(points)
    dtype = float_type(cloud.dtype, "points")
    if cloud.ndim != 2 or 0 in cloud.shape:
        raise ValueError(f"points must have the shape (n_nodes, n_dimensions), not {cloud.shape}.")
    if (bad := np.argwhere(~np.isfinite(cloud))).size:
        raise ValueError(f"The point in row {bad[0, 0]} has the coordinate {cloud[tuple(bad[0])]}.")
    n_nodes = len(cloud)
    if not isinstance(k, Integral) or not 1 <= k < n_nodes:
        raise ValueError(f"k must be a whole number from 1 up, and below the {n_nodes:,} points, not {k!r}.")

    distances, neighbors = _nearest(cloud.astype(np.float64), k)
    values = _gaussian(distances) if weights == "gaussian" else np.ones(distances.shape)
    row_starts = np.arange(n_nodes + 1) * k
    listed = scipy.sparse.csr_array((values.astype(dtype).ravel(), neighbors.ravel(), row_starts), (n_nodes, n_nodes))
    listed.sort_indices()
    return Graph(listed.maximum(listed.T), nodes)


def _nearest(cloud: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances and rows of each point's k nearest others. Both libraries are slow to import."""
    if cloud.shape[1] > MAX_TREE_DIMENSIONS:
        from sklearn.neighbors import NearestNeighbors

        # Its distances come from inner products, which lose their digits far from the origin.
        return NearestNeighbors(n_neighbors=k).fit(cloud - np.median(cloud, axis=0)).kneighbors()
    from scipy.spatial import KDTree

    tree, distances, rows = KDTree(cloud), np.empty((len(cloud), k + 1)), np.empty((len(cloud), k + 1), np.intp)
    # In the tree's own order, each search finds its branches still in the cache.
    distances[tree.indices], rows[tree.indices] = tree.query(cloud[tree.indices], k + 1)
    is_self = rows == np.arange(len(cloud))[:, None]
    is_self[~is_self.any(axis=1), -1] = True  # Among many equal points, one may not find itself.
    return distances[~is_self].reshape(-1, k), rows[~is_self].reshape(-1, k)


def _gaussian(distances: np.ndarray) -> np.ndarray:
    scale = distances[distances > 0].mean() if distances.any() else 1.0
    return np.maximum(np.exp(-((distances / scale) ** 2)), 1e-12)
