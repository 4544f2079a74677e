"""Many labelled samples of a signal on one graph."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.matrices import float_type
from .labelled import Details, Labelled, check_is_graph


class SignalData(Labelled):
    """The input of signal classification: each sample has a value on every node of one graph.

    Parameters
    ----------
    graph : Graph
    signals : (n_samples, n_nodes) or (n_samples, n_nodes, n_channels), finite
        Kept as float32 of the second shape.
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
        self.signals = _checked_signals(signals, graph.n_nodes)
        self.reading: dict[str, Any] = {}  # The `options` with which `read_samples` would read other files alike.
        super().__init__(graph, self._checked_ids(ids, len(self.signals)), labels, (train, val, test), **details)

    @property
    def n_samples(self) -> int:
        return len(self.signals)

    @property
    def n_channels(self) -> int:
        return self.signals.shape[2]

    def __repr__(self) -> str:
        return self._describe(n_samples=self.n_samples, n_nodes=self.graph.n_nodes, n_channels=self.n_channels)


def _checked_signals(given: ArrayLike, n_nodes: int) -> np.ndarray:
    values = np.asarray(given)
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
