"""The part of a graph that is drawn, and the drawing of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import dijkstra

from ..graph import Graph
from ..graph.graph import on_nodes
from ..spectral import components
from .positions import layout
from .style import INK, OTHER

MAX_NODES, MAX_EDGES = 30_000, 60_000
# Beyond this many nodes, a vector format holds them as an image.
MAX_VECTOR_NODES = 2_000


@dataclass(frozen=True)
class Scene:
    """The drawn nodes' `rows` and `points`, the drawn edges `(n, 2, 2)`, and a caption if any are left out."""

    rows: np.ndarray
    points: np.ndarray
    segments: np.ndarray
    caption: str

    def draw(self, ax: Axes, colors: np.ndarray, behind: np.ndarray | None = None, **options: Any) -> PathCollection:
        """`colors` has a colour or number for each node of the graph. Those marked `behind` hide no others."""
        n_nodes, box = max(len(self.rows), 1), ax.get_window_extent()
        side = 72 * np.sqrt(box.width * box.height) / ax.figure.dpi
        diameter, many = np.clip(0.45 * side / np.sqrt(n_nodes), 1.5, 11), n_nodes > MAX_VECTOR_NODES
        width, span = np.clip(diameter / 8, 0.35, 0.9), self._frame(ax, 0.53 if many else 0.57)
        # Edges fade as their ink would cover more of the picture.
        cover = np.linalg.norm(np.diff(self.segments, axis=1), axis=2).sum() / span * width / side
        alpha = np.clip(0.18 / (cover + 0.3), 0.03, 0.6)
        ax.add_collection(LineCollection(list(self.segments), color=OTHER, alpha=alpha, lw=width, rasterized=many))
        # In row order, the last class would cover the others.
        order = np.random.default_rng(0).permutation(len(self.rows))
        if behind is not None:
            order = order[np.argsort(~behind[self.rows[order]], kind="stable")]
        x, y = self.points[order].T
        options |= {"edgecolors": INK, "linewidths": 0.3 * (diameter > 4), "zorder": 2, "rasterized": many}
        dots = ax.scatter(x, y, diameter**2, colors[self.rows[order]], **options)
        return dots

    def _frame(self, ax: Axes, reach: float) -> float:
        """Show the points undistorted, with room around even a line or a single point. Returns their extent."""
        points = self.points if len(self.points) else np.zeros((1, 2))
        span = np.ptp(points, axis=0).max() or 1.0
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        half = reach * np.maximum(np.ptp(points, axis=0), span / 2)
        x_limits, y_limits = zip(middle - half, middle + half, strict=True)
        ax.set(xlim=x_limits, ylim=y_limits, aspect="equal")
        ax.set_axis_off()
        return span

    def sign(self, ax: Axes) -> None:
        if self.caption:
            ax.text(0.5, 0, self.caption, transform=ax.transAxes, ha="center", va="top", size=8, color=OTHER)


def scene_of(graph: Graph, positions: ArrayLike | None = None) -> Scene:
    given = on_nodes(graph, positions)
    if positions is None:
        return graph.derived("scene", lambda: _laid_out(graph))
    points = np.asarray(given.values, float)
    if points.shape != (graph.n_nodes, 2) or not np.isfinite(points).all():
        raise ValueError(f"positions must be finite, of shape ({graph.n_nodes}, 2). These have shape {points.shape}.")
    rows = _at_most(MAX_NODES, graph.n_nodes)
    return _captioned(graph, rows, points[rows], _segments(graph, points))


def _laid_out(graph: Graph) -> Scene:
    rows = np.arange(graph.n_nodes) if graph.n_nodes <= MAX_NODES else _sample(graph)
    part = graph if len(rows) == graph.n_nodes else graph.subgraph(rows)
    scene = _captioned(graph, rows, layout(part), _segments(part, layout(part)))
    warning = "\nA large component is shown by one neighbourhood, which may not be typical."
    return scene if part is graph else replace(scene, caption=scene.caption + warning)


def _sample(graph: Graph) -> np.ndarray:
    """About `MAX_NODES` rows: a connected piece of each large component, and some small components whole.

    Nodes drawn at random would have almost no edges between them.
    """
    labels, share = components(graph), MAX_NODES / graph.n_nodes
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    large = sizes > MAX_NODES // 10
    quotas = np.where(large, np.ceil(share * sizes), sizes * (np.arange(len(sizes)) * share % 1 < share))
    hops = np.zeros(graph.n_nodes)
    if large.any():
        hops = dijkstra(graph.adjacency_view, indices=first[large], unweighted=True, min_only=True)
    order = np.lexsort((hops, labels))
    ranks = np.arange(graph.n_nodes) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(order[ranks < np.repeat(quotas, sizes)])


def _segments(graph: Graph, points: np.ndarray) -> np.ndarray:
    (source, target, _), kept = graph.edges, _at_most(MAX_EDGES, graph.n_edges)
    return np.stack([points[source[kept]], points[target[kept]]], axis=1)


def _at_most(limit: int, n: int) -> np.ndarray:
    return np.arange(n) if n <= limit else np.sort(np.random.default_rng(0).choice(n, limit, replace=False))


def _captioned(graph: Graph, rows: np.ndarray, points: np.ndarray, segments: np.ndarray) -> Scene:
    counts = [(len(rows), graph.n_nodes, "nodes"), (len(segments), graph.n_edges, "edges")]
    parts = [f"{drawn:,} of {total:,} {name}" for drawn, total, name in counts if drawn < total]
    return Scene(rows, points, segments, f"Showing {' and '.join(parts)}." if parts else "")
