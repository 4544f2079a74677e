"""The largest component of a graph or of a data set."""

from typing import Any, TypeVar, cast

import numpy as np

from ..graph import Graph
from ..spectral.components import Method, components
from .node_data import NodeData

Source = TypeVar("Source", Graph, NodeData)


def largest_component(source: Source, method: Method = "traversal") -> Source:
    """The largest component, with its nodes' ids and order. `NodeData` keeps features, labels and splits too.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.largest_component(fd.Graph.from_edges(["a", "c", "d"], ["b", "d", "e"])).nodes.tolist()
    ['c', 'd', 'e']
    """
    if isinstance(source, NodeData):
        return cast(Any, restrict(source, components(source.graph, method) == 0))
    return source.subgraph(components(source, method) == 0)


def restrict(data: NodeData, inside: np.ndarray) -> NodeData:
    """The data on the nodes of a mask. A split with none of them is left out."""
    new_rows = np.cumsum(inside) - 1
    splits = {name: new_rows[rows[inside[rows]]] for name, rows in data.splits.items() if inside[rows].any()}
    features = data.features[np.flatnonzero(inside)] if data.has_features else None
    details: dict[str, Any] = data._details() | {"encoder": data.encoder}
    if data.raw_features is not None:
        details["raw_features"] = data.raw_features.take(np.flatnonzero(inside))
    part = NodeData(data.graph.subgraph(inside), features, data.labels[inside], **splits, **details)
    part.draw = data.draw
    return part
