"""A graph, and the eigenvectors that weights are tied to, as arrays for a model file."""

import numpy as np
import torch

from ...graph import Graph
from ...graph.ids import as_text, positions_in
from ...nn.spectral_conv import Modes, modes_of
from .base import Arrays


def describe_edges(graph: Graph) -> Arrays:
    return dict(zip(("source", "target", "weight"), graph.edges, strict=True))


def rebuild_graph(nodes: list, arrays: Arrays) -> Graph:
    """Without edges, if none were stored."""
    ids = np.array(nodes)
    if "source" not in arrays:
        return Graph.from_edges([], [], nodes=ids)
    return Graph.from_edges(ids[arrays["source"]], ids[arrays["target"]], arrays["weight"], nodes=ids)


def describe_modes(graph: Graph, k: int) -> Arrays:
    """Another machine could choose other vectors within a repeated eigenvalue, so the basis is stored."""
    modes = modes_of(graph, k, torch.float32)
    return {"eigenvalues": modes.values, "eigenvectors": modes.vectors}


def restore_modes(graph: Graph, arrays: Arrays) -> None:
    if "eigenvalues" in arrays:
        stored = Modes(arrays["eigenvalues"], arrays["eigenvectors"])
        modes_of(graph, len(stored.values), torch.float32, stored)


def rows_by_id(own: Graph, other: Graph) -> np.ndarray | slice | None:
    """The other graph's row for each of a model's own nodes. None unless both have the same nodes."""
    rows = positions_in(as_text(own.nodes), as_text(other.nodes))
    if own.n_nodes != other.n_nodes or (rows < 0).any():
        return None
    return slice(None) if (rows == np.arange(len(rows))).all() else rows
