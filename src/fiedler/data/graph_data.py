"""Many labelled graphs, held as one."""

import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.graph import check_graph
from ..graph.ids import hashes, mixed
from .encoding import FeatureEncoder, RawFeatures
from .features import accept_features
from .labelled import Details, Labelled
from .scaling import Features

# A node is marked by the first of these that its number of neighbours does not exceed, or as beyond them.
DEGREE_BINS = (0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64, 128)


class GraphData(Labelled):
    """The input of graph classification.

    `graph` is one block-diagonal graph, in which member i has the `sizes[i]` rows from `starts[i]`. `features` has
    a row for each of its nodes, and `data[i]` is member i with its features.

    Parameters
    ----------
    graphs : sequence of Graph, each with at least one node
    features : an (n_nodes, n_features) array for each graph, dense or SciPy sparse, or a DataFrame; or None
        With None, a node with d neighbours has 16 features: 1, log(1 + d), and d one-hot in 14 ranges.
    labels, train, val, test, name, task, class_names, label_name, notes : as for `NodeData`, but of graphs
        With labels and no splits, a stratified split of 80%, 10% and 10% is drawn with seed 0.
    ids : (n_graphs,) distinct names, optional

    Examples
    --------
    >>> import fiedler as fd
    >>> path, triangle = fd.Graph.from_edges([0], [1]), fd.Graph.from_edges([0, 1, 2], [1, 2, 0])
    >>> data = fd.GraphData([path, triangle] * 10, None, ["path", "ring"] * 10)
    >>> data
    GraphData(n_graphs=20, n_nodes=50, n_edges=40, n_features=16, n_classes=2, train=16, val=2, test=2)
    >>> data[1][0]
    Graph(n_nodes=3, n_edges=3)
    """

    unit = "graph"

    def __init__(
        self,
        graphs: Sequence[Graph],
        features: Sequence[Any] | None = None,
        labels: ArrayLike | None = None,
        train: ArrayLike | None = None,
        val: ArrayLike | None = None,
        test: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        **details: Unpack[Details],
    ) -> None:
        if isinstance(graphs, Graph):
            raise TypeError("Expected a list of graphs, not one Graph.")
        members = list(graphs)
        for member in members:
            check_graph(member)
        sizes = _checked_sizes([member.n_nodes for member in members])
        graph = Graph(scipy.sparse.block_diag([member.adjacency_view for member in members], format="csr"))
        if features is not None and len(features := list(features)) != len(members):
            raise ValueError(
                f"There are {len(features):,} arrays of features for {len(members):,} graphs. Give one each."
            )
        self._hold(graph, sizes, np.concatenate([member.nodes for member in members]), features, members)
        super().__init__(graph, self._checked_ids(ids, len(sizes)), labels, (train, val, test), **details)

    @classmethod
    def from_joined(
        cls,
        graph: Graph,
        sizes: ArrayLike,
        features: Any = None,
        labels: ArrayLike | None = None,
        train: ArrayLike | None = None,
        val: ArrayLike | None = None,
        test: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        member_nodes: np.ndarray | None = None,
        encoder: FeatureEncoder | None = None,
        raw_features: RawFeatures | None = None,
        **details: Unpack[Details],
    ) -> Self:
        """From a block-diagonal graph, the sizes of its blocks, and one row of features for each of its nodes.

        `member_nodes` has the id that each node has within its member, if that is not its id in `graph`.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.GraphData.from_joined(fd.Graph.from_edges([0, 2, 3], [1, 3, 4]), [2, 3]).starts
        array([0, 2, 5])
        """
        check_graph(graph)
        sizes = _checked_sizes(sizes)
        if sizes.sum() != graph.n_nodes:
            raise ValueError(f"The sizes add up to {sizes.sum():,}, but the graph has {graph.n_nodes:,} nodes.")
        first, second = np.repeat(np.arange(len(sizes)), sizes)[np.array(graph.edges[:2])]
        if (crossing := np.flatnonzero(first != second)).size:
            raise ValueError(f"An edge joins the graphs at rows {first[crossing[0]]} and {second[crossing[0]]}.")
        data = cls.__new__(cls)
        own_ids = graph.nodes if member_nodes is None else member_nodes
        data._hold(graph, sizes, own_ids, None if features is None else [features], [graph])
        data.encoder, data.raw_features = encoder or data.encoder, raw_features or data.raw_features
        Labelled.__init__(data, graph, data._checked_ids(ids, len(sizes)), labels, (train, val, test), **details)
        return data

    def _hold(self, graph: Graph, sizes: np.ndarray, nodes: np.ndarray, features: Any, owners: list[Graph]) -> None:
        self.sizes, self.starts, self._member_nodes = sizes, np.concatenate([[0], np.cumsum(sizes)]), nodes
        self.has_features = features is not None
        accepted = accept_features(features, owners) if self.has_features else (_degree_features(graph), None, None)
        self.features, self.encoder, self.raw_features = accepted
        self.n_features = self.features.shape[1]

    @cached_property
    def keys(self) -> np.ndarray:
        """Unrelated graphs are often numbered alike, so their sizes and degrees count too."""
        degrees = np.add.reduceat(mixed(np.diff(self.graph.adjacency_view.indptr)), self.starts[:-1])
        return hashes(self.ids) ^ degrees

    @property
    def n_graphs(self) -> int:
        return len(self.sizes)

    def __getitem__(self, row: int) -> tuple[Graph, Features]:
        row = range(self.n_graphs)[operator.index(row)]
        block = slice(self.starts[row], self.starts[row + 1])
        return Graph(self.graph.adjacency_view[block, block], self._member_nodes[block]), self.features[block]

    def __repr__(self) -> str:
        return self._describe(
            n_graphs=self.n_graphs, n_nodes=self.graph.n_nodes, n_edges=self.graph.n_edges, n_features=self.n_features
        )


def _checked_sizes(given: ArrayLike) -> np.ndarray:
    sizes = np.asarray(given)
    if sizes.ndim != 1 or not len(sizes) or sizes.dtype.kind not in "iu":
        raise ValueError("There must be at least one graph, and a whole number of nodes in each.")
    if (empty := np.flatnonzero(sizes < 1)).size:
        raise ValueError(f"The graph at row {empty[0]} has no nodes. Leave it out.")
    return sizes.astype(np.int64)


def _degree_features(graph: Graph) -> np.ndarray:
    """Saved models depend on these columns, which mean the same in every graph."""
    counts = np.diff(graph.adjacency_view.indptr)
    features = np.zeros((graph.n_nodes, len(DEGREE_BINS) + 3), np.float32)
    features[:, 0], features[:, 1] = 1, np.log1p(counts)
    features[np.arange(graph.n_nodes), 2 + np.searchsorted(DEGREE_BINS, counts)] = 1
    return features
