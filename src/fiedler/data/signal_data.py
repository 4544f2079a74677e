"""Many labelled samples of a signal on one graph."""

from typing import Any, Unpack

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.matrices import float_type
from .encoding.raw import listed
from .labelled import Details, Labelled, check_is_graph


class SignalData(Labelled):
    """The input of signal classification: each sample has a value on every node of one graph.

    Parameters
    ----------
    graph : Graph
    signals : (n_samples, n_nodes) or (n_samples, n_nodes, n_channels), finite
        Kept as float32 of the second shape. A DataFrame's columns go by name, if any is named after a node.
    labels, train, val, test, name, task, class_names, label_name, notes : as for `NodeData`, but of samples
        With labels and no splits, a stratified split of 80%, 10% and 10% is drawn with seed 0.
    ids : (n_samples,) distinct names, optional

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> fd.SignalData(fd.Graph.from_edges([0, 1], [1, 2]), np.ones((20, 3)), ["ill", "well"] * 10)
    SignalData(n_samples=20, n_nodes=3, n_channels=1, n_classes=2, train=16, val=2, test=2)
    """

    unit = "sample"

    def __init__(
        self,
        graph: Graph,
        signals: ArrayLike,
        labels: ArrayLike | None = None,
        train: ArrayLike | None = None,
        val: ArrayLike | None = None,
        test: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        **details: Unpack[Details],
    ) -> None:
        check_is_graph(graph)
        self.signals = _checked_signals(_in_node_order(signals, graph), graph.n_nodes)
        super().__init__(graph, self._checked_ids(ids, len(self.signals)), labels, (train, val, test), **details)

    @property
    def n_samples(self) -> int:
        return len(self.signals)

    @property
    def n_channels(self) -> int:
        return self.signals.shape[2]

    def __repr__(self) -> str:
        return self._describe(n_samples=self.n_samples, n_nodes=self.graph.n_nodes, n_channels=self.n_channels)


def column_names(signals: Any) -> list[str]:
    """Those of a DataFrame, or none."""
    return list(map(str, getattr(signals, "columns", ())))


def _in_node_order(signals: Any, graph: Graph) -> np.ndarray:
    values = signals.toarray() if scipy.sparse.issparse(signals) else np.asarray(signals)
    if values.dtype == object and values.ndim:  # As from a DataFrame whose columns have several types.
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The signals must all be numbers, with none missing ({error}).") from None
    names = column_names(signals)
    nodes = graph.nodes.astype(str).tolist() if names else []
    places, known = {name: place for place, name in enumerate(names)}, set(nodes)
    is_unnamed = names == list(map(str, range(len(names))))  # As pandas numbers the columns of an array.
    if known.isdisjoint(places) or (is_unnamed and known != places.keys()):
        return values
    problems = {
        "There is no column for the nodes": [node for node in nodes if node not in places],
        "There are no nodes for the columns": [name for name in names if name not in known],
        "There are two columns for": [name for place, name in enumerate(names) if places[name] != place],
    }
    if found := [f"{problem} {listed(culprits)}." for problem, culprits in problems.items() if culprits]:
        raise ValueError(f"{' '.join(found)} Name one column after each node, or give an array in the nodes' order.")
    return values[:, [places[node] for node in nodes]]


def _checked_signals(values: np.ndarray, n_nodes: int) -> np.ndarray:
    float_type(values.dtype, "signals")
    if values.ndim not in (2, 3) or values.shape[1] != n_nodes or not values.size:
        is_transposed = values.ndim in (2, 3) and values.size and n_nodes in values.shape
        raise ValueError(
            f"The signals have shape {values.shape}, but need (n_samples, {n_nodes}) or (n_samples, {n_nodes}, "
            f"n_channels) for a graph of {n_nodes:,} nodes."
            + (" They look transposed: put the samples first and the nodes second." if is_transposed else "")
        )
    with np.errstate(over="ignore"):
        signals = np.ascontiguousarray(np.atleast_3d(values), np.float32)
    if not np.isfinite([signals.min(), signals.max()]).all():
        place = tuple(np.argwhere(~np.isfinite(signals))[0])
        raise ValueError(
            f"The signals have {np.atleast_3d(values)[place]} in sample {place[0]}, at node {place[1]}. They must be "
            "finite in float32. Fill in missing values first, as with fd.interpolate."
        )
    return signals
