"""The counts that describe a data set."""

from typing import Any

import numpy as np

from ..graph import Graph
from ..spectral import components
from .graph_data import GraphData
from .labelled import Labelled
from .node_data import NodeData
from .signal_data import SignalData


def summarize(source: Graph | Labelled) -> dict[str, Any]:
    """Counts of nodes, edges and components, what was merged or dropped, and any labels and splits.

    Examples
    --------
    >>> import fiedler as fd
    >>> facts = fd.summarize(fd.Graph.from_edges([0, 2, 3], [1, 3, 4]))
    >>> facts["n_components"], facts["largest_component"]
    (2, 3)
    """
    graph = source.graph if isinstance(source, Labelled) else source
    pieces = components(graph)
    sizes = np.bincount(pieces)
    facts = {
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        "n_components": len(sizes),
        "largest_component": int(sizes.max(initial=0)),
        "n_isolated": int((sizes == 1).sum()),
        "changes": graph.changes.describe(),
        "reading": graph.changes.reading,
    }
    if isinstance(source, Labelled):
        facts["unit"], facts["n_classes"] = source.unit, source.n_classes
        facts[f"n_{source.unit}s"] = source.n_examples
        facts["n_unlabelled"] = int((~source.known).sum())
        facts["splits"] = {name: len(rows) for name, rows in source.splits.items()}
        facts["task"], facts["label_name"], facts["notes"] = source.task, source.label_name, list(source.notes)
        facts["class_sizes"] = _class_sizes(source)
        if source.unit == "node":
            facts["n_components_without_label"] = len(sizes) - len(np.unique(pieces[source.known]))
    if isinstance(source, NodeData | GraphData):
        facts["n_features"], facts["has_features"] = source.n_features, source.has_features
    if isinstance(source, SignalData):
        facts["n_channels"] = source.n_channels
    return facts


def _class_sizes(data: Labelled) -> dict[str, int]:
    if data.task == "regression":
        return {}
    if data.labels.ndim > 1:
        return dict(zip(data.class_names or (), (data.labels == 1).sum(axis=0).tolist(), strict=True))
    classes, sizes = np.unique(data.labels[data.known], return_counts=True)
    names = [str(data.class_names[label] if data.class_names else label) for label in classes]
    return dict(zip(names, sizes.tolist(), strict=True))
