"""A graph with a row of features and a label for each node, and the splits of the labelled ones."""

from typing import Any, Unpack

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.graph import check_graph
from .encoding import FeatureEncoder, RawFeatures
from .features import accept_features
from .files import EdgeList
from .labelled import Details, Labelled


class NodeData(Labelled):
    """The input of node classification and regression.

    Parameters
    ----------
    graph : Graph
    features : (n_nodes, n_features), dense or SciPy sparse; a DataFrame; or None
        With None, each node's only feature is its own identity. A DataFrame's rows go by id and its columns by name.
        Unless it is all numbers without gaps, it is encoded as `read_dataset` would.
    labels : (n_nodes,) whole numbers, truth values or text; a Series, by id; or None
        -1, a blank or a gap means unknown. Other labels than numbers become numbers that index `class_names`.
        For regression they are kept as float64, and NaN means unknown. For several labels, give a matrix or a DataFrame
        of 1 and 0 with a column for each, or with task="multilabel" a list or a text such as "a;b" for each node.
    train, val, test : row indices or boolean masks, optional. Text, a Series or an Index names ids.
        The nodes to learn from, to choose on and to score. They must be labelled and must not overlap.
        They are kept as sorted indices.
    name : str, optional
        Set for a named data set, for which a paper may have its own recipe.
    task : "classification", "regression" or "multilabel"
    class_names : the name of each class number, optional
    label_name : what the labels are called, optional
    encoder, raw_features, edge_list, notes
        Set by `read_dataset`: `features` is `encoder.transform(raw_features)`, `edge_list` has the edges as the file
        lists them, with their direction and other columns, and the notes say what was done.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> path = fd.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> fd.NodeData(path, np.eye(4), [0, 0, -1, 1], train=[0, 3], test=[1])
    NodeData(n_nodes=4, n_edges=3, n_features=4, n_classes=2, train=2, val=0, test=1)
    """

    unit = "node"
    default_draw = None

    def __init__(
        self,
        graph: Graph,
        features: Any,
        labels: ArrayLike | None = None,
        train: ArrayLike | None = None,
        val: ArrayLike | None = None,
        test: ArrayLike | None = None,
        *,
        encoder: FeatureEncoder | None = None,
        raw_features: RawFeatures | None = None,
        edge_list: EdgeList | None = None,
        **details: Unpack[Details],
    ) -> None:
        check_graph(graph)
        self.has_features, self.edge_list = features is not None, edge_list
        if features is None:
            self.features = scipy.sparse.eye_array(graph.n_nodes, dtype=np.float32, format="csr")
        else:
            self.features, own_encoder, own_raw = accept_features([features], [graph])
            encoder, raw_features = encoder or own_encoder, raw_features or own_raw
        self.encoder, self.raw_features, self.n_features = encoder, raw_features, self.features.shape[1]
        super().__init__(graph, graph.nodes, labels, (train, val, test), **details)
        if features is not None and own_encoder:
            self.notes += own_encoder.notes

    def __repr__(self) -> str:
        return self._describe(n_nodes=self.graph.n_nodes, n_edges=self.graph.n_edges, n_features=self.n_features)
