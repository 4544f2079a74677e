"""Graphs to and from NetworkX, pandas and PyTorch Geometric. Each library is imported only when it is needed."""

from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from ..graph import Graph
from ..graph.cleaning import Cleaner, Combine
from ..graph.frames import Frame
from ..graph.graph import check_graph
from ..graph.ids import distinct_ids
from .files import edge_columns
from .graph_data import GraphData
from .node_data import NodeData


def from_networkx(network: Any, weight: str | None = "weight", *, combine: Combine = "max") -> Graph:
    """Any NetworkX graph, with its nodes in their order. An edge without the attribute `weight` weighs 1.

    Ids that are all integers, all floats or all text stay so. Others, such as tuples, become text.

    Examples
    --------
    >>> import fiedler as fd, networkx as nx
    >>> from_networkx(nx.DiGraph([("b", "007"), ("007", "b")])).nodes.tolist()
    ['b', '007']
    """
    rows = {node: row for row, node in enumerate(network)}
    if weight not in ("weight", None) and not any(weight in own for _, _, own in network.edges(data=True)):
        names = sorted({str(name) for _, _, own in network.edges(data=True) for name in own})
        raise ValueError(f"No edge has the attribute {weight!r}, only {names}. Choose one, or pass weight=None.")
    # A comprehension, because `list` would first walk the view to count it.
    edges = [edge for edge in network.edges(data=weight or True, default=1)]  # noqa: C416
    source, target = (np.array([rows[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    try:
        weights = np.array([edge[2] if weight else 1 for edge in edges], np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The edge attribute {weight!r} must hold numbers ({error}). Or pass weight=None.") from None
    nodes = distinct_ids(_of_one_type(list(rows)))
    return Graph._cleaned(Cleaner([(source, target, weights)], nodes, combine, directed=network.is_directed()))


def to_networkx(graph: Graph) -> Any:
    """A `networkx.Graph` with the same ids in the same order, and the edge attribute `weight`.

    Examples
    --------
    >>> import fiedler as fd
    >>> to_networkx(fd.Graph.from_edges(["a"], ["b"], [2.5])).edges["a", "b"]
    {'weight': 2.5}
    """
    check_graph(graph)
    network = import_module("networkx").Graph()
    source, target, weight = graph.edges
    network.add_nodes_from(graph.nodes.tolist())
    ends = graph.nodes[source].tolist(), graph.nodes[target].tolist()
    network.add_weighted_edges_from(zip(*ends, weight.tolist(), strict=True))
    return network


def from_pandas(
    edges: Any,
    source: str = "source",
    target: str = "target",
    weight: str | None = "weight",
    nodes: ArrayLike | None = None,
    *,
    combine: Combine = "max",
) -> Graph:
    """A DataFrame of pandas, polars or Arrow with a row for each edge. Unlike `read_graph`, it infers nothing.

    Without a column called "weight", or with `weight=None`, edges weigh 1. `nodes` lists every id in row order;
    by default they are those that occur, in natural order.

    Examples
    --------
    >>> import pandas as pd
    >>> from_pandas(pd.DataFrame({"a": [10, 2], "b": [2, 7]}), "a", "b").nodes.tolist()
    [2, 7, 10]
    """
    if (frame := Frame.of(edges)) is None:
        raise TypeError(f"Expected a DataFrame, not {type(edges).__name__}. For a file, use fd.read_graph.")
    columns = []
    for name in [source, target] + [weight] * (weight in frame.names or weight not in ("weight", None)):
        if name not in frame.names:
            raise ValueError(
                f"The DataFrame has no column {name!r}, only {frame.names[:10]}. "
                "Choose among them with source=, target= and weight=."
            )
        if (column := frame.column(frame.names.index(name))).null_count:
            row = frame.row_labels().filter(column.is_null())[0]
            raise ValueError(f"The DataFrame's column {name!r} is blank at {row}. Fill in or drop the row.")
        columns.append(column)
    return Graph.from_edges(columns[0], columns[1], columns[2] if len(columns) > 2 else None, nodes, combine=combine)


def to_pandas(graph: Graph) -> Any:
    """A DataFrame of `source`, `target` and `weight`. A node without edges is listed with itself, at weight 0.

    Examples
    --------
    >>> import fiedler as fd
    >>> to_pandas(fd.Graph.from_edges(["a"], ["b"], nodes=["a", "b", "c"])).values.tolist()
    [['a', 'b', 1.0], ['c', 'c', 0.0]]
    """
    check_graph(graph)
    return import_module("pandas").DataFrame(dict(edge_columns(graph))).astype({"weight": graph.dtype})


def from_pyg(data: Any, *, split: int = 0, combine: Combine = "max") -> Graph | NodeData | GraphData:
    """A PyG `Data`: a `NodeData` if it has `x`, a `y` for each node or masks, and otherwise a `Graph`.

    Weights come from `edge_weight` and ids from `node_id`. `split` chooses a column of masks that have several.
    A data set of several graphs, such as a `TUDataset`, is a `GraphData`.

    Examples
    --------
    >>> import fiedler as fd
    >>> from_pyg(to_pyg(fd.Graph.from_edges(["a"], ["b"]))).nodes.tolist()
    ['a', 'b']
    """
    if isinstance(data, list | import_module("torch.utils.data").Dataset):
        return from_pyg(data[0], split=split, combine=combine) if len(data) == 1 else _many_graphs(list(data), combine)
    if hasattr(data, "edge_types") or getattr(data, "edge_index", None) is None:
        raise ValueError("Expected a PyG Data with one edge_index. Convert a HeteroData with to_homogeneous().")
    n_nodes = data.num_nodes
    edges, weight, ids, features, labels, *masks = (
        _from_tensor(getattr(data, name, None))
        for name in ("edge_index", "edge_weight", "node_id", "x", "y", "train_mask", "val_mask", "test_mask")
    )
    if edges.size and not 0 <= edges.min() <= edges.max() < n_nodes:
        raise ValueError(f"edge_index runs from {edges.min()} to {edges.max()}, but num_nodes is {n_nodes:,}.")
    ids = np.arange(n_nodes) if ids is None else distinct_ids(ids)
    if len(ids) != n_nodes:
        raise ValueError(f"node_id has {len(ids):,} ids, but num_nodes is {n_nodes:,}.")
    weight = None if weight is None else weight.ravel()
    graph = Graph.from_edges(ids[edges[0]], ids[edges[1]], weight, ids, combine=combine)
    if labels is not None:
        labels = np.atleast_1d(labels)
        # A y of another length describes the whole graph.
        labels = None if len(labels) != n_nodes else labels.ravel() if labels.size == n_nodes else labels
    masks = [mask[:, split] if mask is not None and mask.ndim == 2 else mask for mask in masks]
    if features is None and labels is None and all(mask is None for mask in masks):
        return graph
    return NodeData(graph, features, labels, *(mask if mask is not None and mask.any() else None for mask in masks))


def to_pyg(source: Graph | NodeData, dtype: DTypeLike = np.float32) -> Any:
    """A PyG `Data` with each edge in both directions, `edge_weight`, and the ids as `node_id`.

    A `NodeData` adds whichever it has of a dense `x`, `y` and the masks. `dtype` is that of `x` and the weights;
    PyG's layers start as float32.

    Examples
    --------
    >>> import fiedler as fd
    >>> to_pyg(fd.Graph.from_edges(["a"], ["b"])).edge_index.tolist()
    [[0, 1], [1, 0]]
    """
    check_graph(graph := source.graph if isinstance(source, NodeData) else source)
    entries = graph.adjacency_view.tocoo()
    arrays = {"edge_index": np.array(entries.coords, np.int64), "edge_weight": entries.data.astype(dtype)}
    if isinstance(source, NodeData):
        if source.has_features:
            features = source.features.astype(dtype)
            arrays["x"] = features if isinstance(features, np.ndarray) else features.toarray()
        if source.known.any():
            arrays["y"] = source.labels.copy()
        for name, rows in source.splits.items():
            if len(rows):
                arrays[f"{name}_mask"] = np.bincount(rows, minlength=graph.n_nodes) > 0
    torch = import_module("torch")
    ids = torch.tensor(graph.nodes) if graph.nodes.dtype.kind == "i" else graph.nodes.tolist()
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return import_module("torch_geometric.data").Data(**tensors, node_id=ids, num_nodes=graph.n_nodes)


def _many_graphs(members: list[Any], combine: Combine) -> GraphData:
    bare = [
        type(one)(edge_index=one.edge_index, edge_weight=one.edge_weight, num_nodes=one.num_nodes) for one in members
    ]
    graphs: list[Any] = [from_pyg(one, combine=combine) for one in bare]
    features, labels = ([_from_tensor(getattr(one, name)) for one in members] for name in "xy")
    if any(one is not None and np.size(one) != 1 for one in labels):
        raise ValueError("Each graph needs one label as its y. For labelled nodes, convert the graphs one by one.")
    given = None if any(one is None for one in labels) else np.concatenate(labels, axis=None)
    task: Any = (
        "regression" if given is not None and given.dtype.kind == "f" and (given % 1).any() else "classification"
    )
    return GraphData(graphs, None if features[0] is None else features, given, task=task)


def _of_one_type(ids: list[Any]) -> np.ndarray:
    if all(isinstance(one, int | np.integer) and -(2**63) <= one < 2**63 for one in ids):
        return np.array(ids, np.int64)
    return np.array(ids if all(isinstance(one, float) for one in ids) else [str(one) for one in ids])


def _from_tensor(value: Any) -> Any:
    """A copy, so that changing the tensor later changes nothing here."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    if tensor.layout == import_module("torch").strided:
        return tensor.numpy().copy()
    entries = tensor.to_sparse_coo().coalesce()
    return scipy.sparse.csr_array(
        (entries.values().numpy(), tuple(entries.indices().numpy())), shape=tuple(tensor.shape)
    )
