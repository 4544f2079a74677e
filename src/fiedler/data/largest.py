"""The largest component of a graph or of a data set."""

from typing import TypeVar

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
    if not isinstance(source, NodeData):
        return source.subgraph(components(source, method) == 0)
    inside = components(source.graph, method) == 0
    new_rows = np.cumsum(inside) - 1
    splits = {name: new_rows[rows[inside[rows]]] for name, rows in source.splits.items() if inside[rows].any()}
    graph, features = source.graph.subgraph(inside), source.features[np.flatnonzero(inside)]
    return NodeData(graph, features, source.labels[inside], **splits, name=source.name)
