"""What the page says about the graph itself."""

from typing import Any

import numpy as np

from ...data import NodeData
from ...graph import Graph
from ...spectral import ConvergenceError, components, fourier_basis
from ..network import component_colors, draw_numbers
from ..scene import scene_of
from ..spectra import density, draw_eigenvalues, draw_shares
from ..style import UNKNOWN, Key, class_colors, linear_width, panels
from .images import embedded

N_EIGENVALUES, N_BANDS, N_HUBS = 20, 21, 5
# LAPACK finds every eigenvalue of this many nodes in a third of a second, and has nothing to compile on a first run.
MAX_EXACT_NODES = 2000
# Eigenpairs of a larger component could take minutes.
MAX_SOLVED_NODES, MAX_SOLVED_EDGES = 50_000, 1_000_000


def picture(graph: Graph, labelled: NodeData | None) -> dict[str, Any]:
    """The legend is left to the page, where a name in any script has a font."""
    scene, (figure, [ax]) = scene_of(graph), panels(None, size=(8.0, 6.6) if graph.n_nodes > 50 else (8.0, 4.0))
    if labelled is not None and labelled.task == "regression":
        keys: list[Key] = []
        draw_numbers(scene, ax, labelled.labels, linear_width(labelled.labels))
    else:
        colors, keys = component_colors(graph) if labelled is None else _label_colors(labelled)
        scene.draw(ax, colors, colors == UNKNOWN)
    return {"image": embedded(figure), "legend": keys, "caption": scene.caption}


def _label_colors(data: NodeData) -> tuple[np.ndarray, list[Key]]:
    """A node with several labels takes the colour of the commonest."""
    names = [str(name) for name in data.class_names or ()]
    if data.labels.ndim == 1:
        return class_colors(data.labels, names or None)
    has = data.labels == 1
    order = np.argsort(-has.sum(axis=0), kind="stable")
    codes = np.where(has.any(axis=1), order[has[:, order].argmax(axis=1)], len(names))
    return class_colors(np.where(data.known, codes, -1), [*names, "no label"])


def component_sizes(graph: Graph) -> list[tuple[str, int, int]]:
    """A range of sizes, its components and their nodes: the largest component, then the rest by powers of ten."""
    sizes = np.bincount(components(graph))
    rows, rest = [(f"{size:,} (the largest)", 1, int(size)) for size in sizes[:1]], sizes[1:]
    decades = np.where(rest == 1, -1, np.log10(rest).astype(int))
    for decade in np.unique(decades)[::-1]:
        group = rest[decades == decade]
        name = f"{group[0]:,}" if group[0] == group[-1] else f"{group[-1]:,} to {group[0]:,}"
        rows.append((name, len(group), int(group.sum())))
    return rows


def hubs(graph: Graph) -> list[tuple[str, int]]:
    """The ids with the most neighbours, and how many."""
    counts = np.diff(graph.adjacency_view.indptr)
    return [(str(graph.nodes[row]), counts[row]) for row in np.argsort(-counts, kind="stable")[:N_HUBS] if counts[row]]


def eigenvalues(graph: Graph) -> dict[str, Any]:
    """The density over the whole graph, and where it is cheap, the lowest of the largest component."""
    inside = components(graph) == 0
    if graph.n_nodes <= MAX_EXACT_NODES:
        matrix = graph.laplacian("normalized", np.float64)
        own, others = (np.linalg.eigvalsh(matrix[part][:, part].toarray()).clip(0, 2) for part in (inside, ~inside))
        counts, edges = np.histogram(np.concatenate([own, others]), N_BANDS, (0, 2))
        return {"density": embedded(draw_shares(counts / graph.n_nodes, edges)), "exact": True} | _lowest(own)
    facts = {"density": embedded(density(graph, N_BANDS)), "exact": False, "lowest": None}
    if inside.sum() > MAX_SOLVED_NODES or (largest := graph.subgraph(inside)).n_edges > MAX_SOLVED_EDGES:
        return facts | {"reason": "it is too large to solve quickly"}
    try:
        basis = fourier_basis(largest, min(N_EIGENVALUES, largest.n_nodes), "normalized", tol=1e-5)
    except ConvergenceError:
        return facts | {"reason": "they did not converge"}
    return facts | _lowest(basis.eigenvalues)


def _lowest(eigenvalues: np.ndarray) -> dict[str, Any]:
    shown = eigenvalues[:N_EIGENVALUES]
    return {"lowest": embedded(draw_eigenvalues(shown)), "k": len(shown), "gap": shown[1]}
