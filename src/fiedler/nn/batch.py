"""Many graphs as one block-diagonal graph, from which mini-batches are sliced."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..graph import Graph
from ..graph.groups import whole_numbers
from ..kernels.pattern import Pattern
from .bridge import on_host
from .parts import Part


class GraphBatch(Part):
    """Graphs side by side, for a layer or `pool` to take as one. A graph's output does not depend on the others.

    Build one from all the graphs, and `take` mini-batches from it: each matrix is then normalised only once.

    Attributes
    ----------
    n_graphs, n_nodes : int
    sizes : (n_graphs,) the number of nodes in each graph
    nodes : (n_nodes,) its rows in the whole batch, to index features with
    whole : the batch that it was taken from, or itself
    members : (n_graphs,) the numbers of its graphs in the whole batch

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> graphs, x = fd.nn.GraphBatch([fd.generators.path(n) for n in (2, 3, 1)]), torch.ones(6, 4)
    >>> batch = graphs.take([2, 0])
    >>> batch.nodes, fd.nn.pool(fd.nn.GCNConv(4, 8)(x[batch.nodes], batch), batch).shape
    (array([5, 0, 1]), torch.Size([2, 8]))
    """

    def __init__(self, graphs: Iterable[Graph]) -> None:
        graphs = list(graphs)
        if not graphs or not all(isinstance(graph, Graph) for graph in graphs):
            raise ValueError("A GraphBatch needs one or more graphs, each a Graph.")
        joined = Graph(scipy.sparse.block_diag([graph.adjacency_view for graph in graphs], format="csr"))
        self._cover(joined, np.array([graph.n_nodes for graph in graphs]))

    @classmethod
    def from_joined(cls, graph: Graph, sizes: ArrayLike) -> Self:
        """From one graph whose first `sizes[0]` nodes are the first member, and so on."""
        counts = whole_numbers(on_host(sizes), "sizes")
        if counts.sum() != graph.n_nodes:
            raise ValueError(f"The sizes add up to {counts.sum():,}, but the graph has {graph.n_nodes:,} nodes.")
        batch = cls.__new__(cls)
        batch._cover(graph, counts)
        (source, target, _), labels = graph.edges, batch.labels.numpy()
        if len(crossing := np.flatnonzero(labels[source] != labels[target])):
            ends = [source[crossing[0]], target[crossing[0]]]
            raise ValueError(
                "The edge from {!r} to {!r} joins the graphs {} and {}. Each graph's nodes must be consecutive.".format(
                    *graph.nodes[ends].tolist(), *labels[ends]
                )
            )
        return batch

    def _cover(self, graph: Graph, sizes: np.ndarray) -> None:
        self._joined = graph
        self._whole: GraphBatch | None = None
        self._select(np.arange(len(sizes)), sizes.cumsum() - sizes, sizes)

    def _select(self, members: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> None:
        members.flags.writeable = starts.flags.writeable = sizes.flags.writeable = False
        self.members, self.starts, self.sizes = members, starts, sizes
        self.n_graphs = len(sizes)
        super().__init__(self._joined, int(sizes.sum()))

    def take(self, indices: ArrayLike) -> Self:
        """The batch of these graphs, in this order. It costs time in proportion to their size."""
        chosen = whole_numbers(on_host(indices), "indices")
        if chosen.max(initial=-1) >= self.n_graphs:
            raise ValueError(f"There is no graph {chosen.max():,} in a batch of {self.n_graphs:,}.")
        batch = type(self).__new__(type(self))
        batch._joined, batch._whole = self._joined, self.whole
        batch._select(self.members[chosen], self.starts[chosen], self.sizes[chosen])
        return batch

    @property
    def whole(self) -> "GraphBatch":
        return self if self._whole is None else self._whole

    @cached_property
    def nodes(self) -> np.ndarray:
        return np.arange(self.n_nodes) + np.repeat(self.starts + self.sizes - self.sizes.cumsum(), self.sizes)

    @cached_property
    def labels(self) -> Tensor:
        """The number of each node's graph, `(n_nodes,)`: PyG's `batch`."""
        with torch.inference_mode(False):
            return torch.from_numpy(np.repeat(np.arange(self.n_graphs), self.sizes))

    @cached_property
    def graph(self) -> Graph:
        """Its graphs as one `Graph`."""
        if self._whole is None:
            return self._joined
        part, places = self._sliced(self._joined.pattern(with_loops=False))
        weights = self._joined.adjacency_view.data[places]
        return Graph(scipy.sparse.csr_array((weights, part.indices, part.indptr), part.shape))

    def _slice(self, pattern: Pattern) -> tuple[Pattern, np.ndarray]:
        return pattern.blocks(self.starts, self.sizes, self.starts, self.sizes)

    def __repr__(self) -> str:
        return f"GraphBatch(n_graphs={self.n_graphs}, n_nodes={self.n_nodes})"


def split(graph: Graph, batch: Tensor) -> list[tuple[np.ndarray, Graph]]:
    """The rows and the graph of each member, given the number of each node's graph. They are kept with the whole."""
    labels, (source, target, _) = whole_numbers(on_host(batch), "batch"), graph.edges
    if len(labels) != graph.n_nodes or (labels[source] != labels[target]).any():
        raise ValueError("batch needs the number of each node's graph, and no edge may join two graphs.")

    def build() -> list[tuple[np.ndarray, Graph]]:
        members = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum())
        return [(rows, graph.subgraph(rows)) for rows in members if len(rows)]

    return graph.derived((split, labels.tobytes()), build)
