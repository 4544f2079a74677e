"""Pictures of a graph, with its nodes coloured."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from .. import spectral
from ..graph import Graph
from ..graph.frames import column_by_id
from ..graph.graph import check_graph
from ..graph.rules import Laplacian
from .scene import Scene, scene_of
from .style import PALETTE, UNKNOWN, Key, Panels, class_colors, legend, panels

SIZE = (6.4, 5.0)


def signal(
    graph: Graph,
    x: ArrayLike,
    positions: ArrayLike | None = None,
    *,
    classes: Sequence[str] | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Colour the nodes by x `(n_nodes,)`, at `positions` `(n_nodes, 2)` or else in the default layout.

    Numbers get a colour bar, and NaN is grey. Text and booleans get a legend, as do whole numbers that
    index into `classes`, where -1 is unknown.

    Examples
    --------
    >>> import fiedler as fd
    >>> graph, points = fd.generators.sensor(64)
    >>> fd.plot.signal(graph, points[:, 0], points)
    <Figure size 640x500 with 2 Axes>
    """
    check_graph(graph)
    values = np.asarray(x := column_by_id(x, graph.nodes, "signal", complete=False))
    if values.shape != (graph.n_nodes,):
        raise ValueError(f"Expected one value for each of the {graph.n_nodes:,} nodes, not the shape {values.shape}.")
    if classes is not None and (values.dtype.kind not in "iu" or ((values < -1) | (values >= len(classes))).any()):
        raise ValueError(f"With {len(classes)} classes, x must be whole numbers from -1 to {len(classes) - 1}.")
    if values.dtype.kind in "bUSOT":
        names, values = np.unique(np.array(list(map(str, values))), return_inverse=True)
        classes = names.tolist()
    scene, (figure, [ax]) = scene_of(graph, positions), panels(ax, size=SIZE)
    if classes is None:
        draw_numbers(scene, ax, np.ma.filled(np.ma.asarray(x if np.ma.isMA(x) else values, float), np.nan))
    else:
        _draw_classes(scene, ax, *class_colors(values, classes))
    scene.sign(ax)
    if title is not None:
        ax.set_title(title, parse_math=False)
    return figure


def eigenvectors(
    graph: Graph,
    indices: Sequence[int] | None = None,
    positions: ArrayLike | None = None,
    *,
    laplacian: Laplacian = "combinatorial",
    ax: Panels = None,
) -> Figure:
    """A panel for each of these eigenvectors, by default the first four. Red is positive and blue negative.

    Examples
    --------
    >>> import fiedler as fd
    >>> [panel.get_title() for panel in fd.plot.eigenvectors(fd.generators.path(3), [1, 2]).axes]
    ['u1, λ = 1', 'u2, λ = 3']
    """
    check_graph(graph)
    chosen = list(range(min(4, graph.n_nodes)) if indices is None else indices)
    if not chosen or not 0 <= min(chosen) <= max(chosen) < graph.n_nodes:
        raise ValueError(f"Choose at least one eigenvector from 0 to {graph.n_nodes - 1}, not {chosen}.")
    scene, (figure, axes) = scene_of(graph, positions), panels(ax, len(chosen), (3.0, 3.0))
    basis = spectral.fourier_basis(graph, max(chosen) + 1, laplacian)
    for panel, index in zip(axes, chosen, strict=True):
        u = basis.eigenvectors[:, index]
        scene.draw(panel, u, cmap="RdBu_r", vmin=-abs(u).max(), vmax=abs(u).max())
        panel.set_title(f"u{index}, λ = {basis.eigenvalues[index]:.3g}", size=10)
    scene.sign(axes[0])
    return figure


def components(graph: Graph, positions: ArrayLike | None = None, *, ax: Axes | None = None) -> Figure:
    """Colour the largest connected components, and leave the rest grey.

    Examples
    --------
    >>> import fiedler as fd
    >>> figure = fd.plot.components(fd.Graph.from_edges([0, 2, 3], [1, 3, 4]))
    >>> [text.get_text() for text in figure.axes[0].get_legend().texts]
    ['component 0 (3)', 'component 1 (2)']
    """
    scene, (figure, [ax]) = scene_of(graph, positions), panels(ax, size=SIZE)
    colors, keys = component_colors(graph)
    _draw_classes(scene, ax, colors, [key._replace(name=f"{key.name} ({key.n_nodes:,})") for key in keys])
    scene.sign(ax)
    return figure


def component_colors(graph: Graph) -> tuple[np.ndarray, list[Key]]:
    return class_colors(spectral.components(graph), [f"component {index}" for index in range(len(PALETTE))])


def draw_numbers(scene: Scene, ax: Axes, values: np.ndarray, width: float | None = None) -> None:
    """A signal with both signs is white at zero. The scale covers all nodes, and is logarithmic beyond a `width`."""
    known = np.isfinite(values)
    low, high = (values[known].min(), values[known].max()) if known.any() else (0, 1)
    name = "RdBu_r" if low < 0 < high else "viridis"
    if low < 0 < high:
        low, high = min(low, -high), max(high, -low)
    colormap = colormaps[name].with_extremes(bad=UNKNOWN)
    norm = SymLogNorm(width, vmin=low, vmax=high) if width else Normalize(low, high)
    dots = scene.draw(ax, values, ~known, cmap=colormap, norm=norm, plotnonfinite=True)
    bar = ax.figure.colorbar(dots, ax=ax, shrink=0.6, aspect=25, pad=0.02)
    bar.ax.tick_params(labelsize=8, length=0)
    bar.ax.spines[:].set_visible(False)


def _draw_classes(scene: Scene, ax: Axes, colors: np.ndarray, keys: list[Key]) -> None:
    scene.draw(ax, colors, colors == UNKNOWN)
    handles = [Line2D([], [], marker="o", linestyle="", color=key.color) for key in keys]
    legend(ax, handles, [key.name for key in keys], outside=True)
