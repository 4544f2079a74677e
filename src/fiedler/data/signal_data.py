"""Many labelled samples of a signal on one graph."""

from functools import cached_property
from typing import Any, Unpack

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.frames import Frame, listed
from ..graph.graph import check_graph
from ..graph.ids import as_text, hashes, mixed, positions_in
from ..graph.matrices import float_type
from .labelled import Details, Labelled


class SignalData(Labelled):
    """The input of signal classification: each sample has a value on every node of one graph.

    Parameters
    ----------
    graph : Graph
    signals : (n_samples, n_nodes) or (n_samples, n_nodes, n_channels), finite
        Kept as float32 of the second shape. A DataFrame's columns go by name, if any is named after a node.
    labels, train, val, test, name, task, class_names, label_name, notes : as for `NodeData`, but of samples
        With labels and no splits, a stratified split of 80%, 10% and 10% is drawn with seed 0.
    ids : (n_samples,) distinct names, by default a DataFrame's index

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
        check_graph(graph)
        self.signals = _checked_signals(_in_node_order(signals, graph), graph.n_nodes)
        if ids is None and (frame := Frame.of(signals)) and frame.has_own_index and frame.index.is_unique:
            ids = frame.index if frame.index.dtype.kind in "iu" else frame.row_labels()
        super().__init__(graph, self._checked_ids(ids, len(self.signals)), labels, (train, val, test), **details)

    @cached_property
    def keys(self) -> np.ndarray:
        """Unrelated samples are often numbered alike, so their values count too."""
        return hashes(self.ids) ^ mixed(self.signals.view(np.uint32).sum(axis=(1, 2), dtype=np.uint64))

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
    return list(map(str, frame.names)) if (frame := Frame.of(signals)) else []


def _in_node_order(signals: Any, graph: Graph) -> np.ndarray:
    if (frame := Frame.of(signals)) is None:
        return signals.toarray() if scipy.sparse.issparse(signals) else np.asarray(signals)
    names, nodes = column_names(signals), as_text(graph.nodes)
    rows = positions_in(as_text(names), nodes)
    is_unnamed = names == list(map(str, range(len(names))))  # As pandas numbers the columns of an array.
    if (rows < 0).all() or (is_unnamed and (rows < 0).any()):
        return frame.numbers(range(len(names)))
    check_node_columns(names, rows, nodes, "", "Name one column after each node, or give an array in the nodes' order.")
    return frame.numbers(np.argsort(rows).tolist())


def check_node_columns(names: list[str], rows: np.ndarray, nodes: Any, place: str, cure: str) -> None:
    """Raise unless each node has exactly one of these columns, whose `rows` are -1 if they name no node."""
    counts, strays = np.bincount(rows[rows >= 0], minlength=len(nodes)), [names[at] for at in np.flatnonzero(rows < 0)]
    problems = {
        "There is no column for the nodes {}.": nodes.filter(counts == 0).to_pylist(),
        "The columns {} are not nodes of the graph.": strays,
        "There are two columns for {}.": nodes.filter(counts > 1).to_pylist(),
    }
    if found := [problem.format(listed(culprits)) for problem, culprits in problems.items() if culprits]:
        raise ValueError(f"{place}{' '.join(found)} {cure}")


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
