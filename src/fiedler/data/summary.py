"""The counts that describe a data set."""

from typing import Any

import numpy as np

from ..graph import Graph
from ..spectral import components
from .node_data import NodeData


def summarize(source: Graph | NodeData) -> dict[str, Any]:
    """Counts of nodes, edges and components, what was merged or dropped, and any labels and splits.

    Examples
    --------
    >>> import fiedler as fd
    >>> facts = fd.summarize(fd.Graph.from_edges([0, 2, 3], [1, 3, 4]))
    >>> facts["n_components"], facts["largest_component"]
    (2, 3)
    """
    graph = source.graph if isinstance(source, NodeData) else source
    sizes = np.bincount(components(graph))
    facts = {
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        "n_components": len(sizes),
        "largest_component": int(sizes.max(initial=0)),
        "n_isolated": int((sizes == 1).sum()),
        "changes": graph.changes.describe(),
    }
    if isinstance(source, NodeData):
        facts["n_features"], facts["n_classes"] = source.n_features, source.n_classes
        facts["n_unlabelled"] = int((~source.known).sum())
        facts["splits"] = {name: len(rows) for name, rows in source.splits.items()}
        facts["task"], facts["label_name"], facts["notes"] = source.task, source.label_name, list(source.notes)
        facts["has_features"], facts["class_sizes"] = source.has_features, _class_sizes(source)
    return facts


def _class_sizes(data: NodeData) -> dict[str, int]:
    if data.task == "regression":
        return {}
    classes, sizes = np.unique(data.labels[data.known], return_counts=True)
    names = [data.class_names[label] if data.class_names else str(label) for label in classes]
    return dict(zip(names, sizes.tolist(), strict=True))
