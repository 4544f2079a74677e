"""A graph with a row of features and a label for each node, and the splits of the labelled ones."""

from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.matrices import float_type, to_csr
from .labelled import Details, Labelled, check_is_graph
from .labels import UNKNOWN as UNKNOWN

if TYPE_CHECKING:
    from .encoding import FeatureEncoder, RawFeatures

Features: TypeAlias = np.ndarray | scipy.sparse.csr_array


class NodeData(Labelled):
    """The input of node classification and regression.

    Parameters
    ----------
    graph : Graph
    features : (n_nodes, n_features), dense or SciPy sparse, or None
        With None, each node's only feature is its own identity.
    labels : (n_nodes,) whole numbers or text, or None
        -1, a blank or None means unknown. Text is kept as numbers that index `class_names`, in natural order.
        For regression they are kept as float64, and NaN means unknown.
    train, val, test : row indices or boolean masks, optional
        The nodes to learn from, to choose on and to score. They must be labelled and must not overlap.
        They are kept as sorted indices.
    name : str, optional
        Set for a named data set, for which a paper may have its own recipe.
    task : "classification" or "regression"
    class_names : the name of each class number, optional
    label_name : what the labels are called, optional
    encoder, raw_features, notes
        Set by `read_dataset`: `features` is `encoder.transform(raw_features)`, and the notes say what was done.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> path = fd.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> fd.NodeData(path, np.eye(4), [0, 0, -1, 1], train=[0, 3], test=[1])
    NodeData(n_nodes=4, n_edges=3, n_features=4, n_classes=2, train=2, val=0, test=1)
    """

    unit = "node"
    default_shares = None
    features: Features

    def __init__(
        self,
        graph: Graph,
        features: Any,
        labels: ArrayLike | None = None,
        train: ArrayLike | None = None,
        val: ArrayLike | None = None,
        test: ArrayLike | None = None,
        *,
        encoder: "FeatureEncoder | None" = None,
        raw_features: "RawFeatures | None" = None,
        **details: Unpack[Details],
    ) -> None:
        check_is_graph(graph)
        self.has_features, self.encoder, self.raw_features = features is not None, encoder, raw_features
        if features is None:
            self.features = scipy.sparse.eye_array(graph.n_nodes, dtype=np.float32, format="csr")
        else:
            self.features = checked_features(features, graph)
        super().__init__(graph, graph.nodes, labels, (train, val, test), **details)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    def __repr__(self) -> str:
        return self._describe(n_nodes=self.graph.n_nodes, n_edges=self.graph.n_edges, n_features=self.n_features)


def checked_features(features: Any, graph: Graph) -> Features:
    if scipy.sparse.issparse(features):
        features = to_csr(features, "features")
        values = features.data
    else:
        features = np.asarray(features)
        values = features = features.astype(float_type(features.dtype, "features"), copy=False)
    if features.ndim != 2 or features.shape[0] != graph.n_nodes or features.shape[1] == 0:
        raise ValueError(
            f"The features have shape {features.shape}, but need one row for each of the "
            f"{graph.n_nodes:,} nodes, and at least one column."
        )
    if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        entries = scipy.sparse.coo_array(features)
        bad = np.flatnonzero(~np.isfinite(entries.data))[0]
        raise ValueError(
            f"The features have {entries.data[bad]} at row {entries.row[bad]}, column {entries.col[bad]}. "
            "Fill in missing values first."
        )
    return features
