"""The pooling layer of Ma, Wang, Aggarwal and Tang (2019)."""

from typing import NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ..graph import Graph, Operator
from ..graph.coarsening import coarsen
from ..graph.groups import check_clusters
from ..kernels.placement import dtype_of
from ..spectral.cluster_basis import cluster_basis
from ..spectral.coarsening import spectral_coarsening
from ..spectral.signals import check_count
from .batch import GraphBatch
from .bridge import array, on_host, opaque_to_compiler
from .edges import Recent
from .features import Features
from .fixed_map import apply_map
from .pooling import on_node_block

Pooled = TypeVar("Pooled", Graph, GraphBatch)


class _Level(NamedTuple):
    """`basis` has `n_vectors` rows for each node of `coarse`."""

    basis: Operator
    n_vectors: int
    coarse: Graph | GraphBatch


class EigenPool(nn.Module):
    """Y = [Theta_1' X, ..., Theta_H' X], where column c of Theta_l is the l-th eigenvector of cluster c's subgraph.

    `layer(x, graph, clusters=None)` maps `(..., n_nodes, channels)` to `(..., n_clusters, H * channels)`, and also
    returns the graph of the clusters. `graph` is a `Graph` or a `GraphBatch`, and the second result is of that kind.
    The layer has no weights, and the eigenvectors, of D - A, are computed once for each graph.

    The first is constant, and a cluster of fewer than H nodes is padded with zeros. The others depend on the order of
    the nodes only within a repeated eigenvalue, and in sign where the graph looks the same from both their ends.

    Parameters
    ----------
    n_vectors : int or None
        H. None is the size of the largest cluster in the whole batch, which preserves energy and can be inverted.
    pool_size : int
        For `spectral_coarsening`, which gives the clusters unless the call has one for each row of x.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> fd.nn.EigenPool(2, pool_size=2)(torch.tensor([[1.0], [3.0], [5.0], [7.0]]), fd.generators.path(4))
    (tensor([[ 2.8284,  1.4142],
            [ 8.4853, -1.4142]]), Graph(n_nodes=2, n_edges=1))
    """

    def __init__(self, n_vectors: int | None = 1, pool_size: int = 10) -> None:
        super().__init__()
        self.n_vectors = None if n_vectors is None else check_count("n_vectors", n_vectors)
        self.pool_size = check_count("pool_size", pool_size)

    @opaque_to_compiler
    def forward(self, x: Features, graph: Pooled, clusters: ArrayLike | None = None) -> tuple[Tensor, Pooled]:
        basis, n_vectors, coarse = self._level(graph, clusters)
        rows = on_node_block(x, graph.n_nodes, lambda block: _times(basis, block, transposed=False))
        return rows.unflatten(-2, (coarse.n_nodes, n_vectors)).flatten(-2), cast(Pooled, coarse)

    @opaque_to_compiler
    def inverse(self, pooled: Tensor, graph: Graph | GraphBatch, clusters: ArrayLike | None = None) -> Tensor:
        """The sum of Theta_l Y_l, back on the nodes of the fine graph: X itself, if every eigenvector was kept."""
        basis, n_vectors, coarse = self._level(graph, clusters)
        if pooled.dim() < 2 or pooled.shape[-2] != coarse.n_nodes or pooled.shape[-1] % n_vectors:
            expected = f"(..., {coarse.n_nodes}, {n_vectors} * channels)"
            raise ValueError(f"Expected the shape {expected}, not {tuple(pooled.shape)}.")
        rows = pooled.unflatten(-1, (n_vectors, pooled.shape[-1] // n_vectors)).flatten(-3, -2)
        return on_node_block(rows, basis.shape[0], lambda block: _times(basis, block, transposed=True))

    def _level(self, graph: Graph | GraphBatch, clusters: ArrayLike | None) -> _Level:
        if not isinstance(graph, Graph | GraphBatch):
            raise TypeError(f"Expected a Graph or a GraphBatch, not {type(graph).__name__}.")
        key = EigenPool, self.n_vectors, self.pool_size
        joined = graph if isinstance(graph, Graph) else (graph.whole if clusters is None else graph).graph
        if clusters is not None:
            sizes = None if isinstance(graph, Graph) else graph.sizes.tobytes()
            labels = check_clusters(on_host(clusters), graph.n_nodes)
            return joined.derived(Recent, Recent).get((key, sizes), labels, lambda own: self._prepare(graph, own))
        if isinstance(graph, GraphBatch) and graph.whole is not graph:
            return graph.derived(key, lambda: _sliced(self._level(graph.whole, None), graph))
        found = spectral_coarsening, self.pool_size
        return graph.derived(
            key, lambda: self._prepare(graph, joined.derived(found, lambda: spectral_coarsening(joined, found[1])))
        )

    def _prepare(self, graph: Graph | GraphBatch, clusters: np.ndarray) -> _Level:
        joined = graph if isinstance(graph, Graph) else graph.graph
        coarse: Graph | GraphBatch = (merged := coarsen(joined, clusters))
        if isinstance(graph, GraphBatch):
            coarse = GraphBatch.from_joined(merged, _clusters_in_each(graph, clusters))
        n_vectors = self.n_vectors or int(np.bincount(clusters).max(initial=1))
        return _Level(Operator.from_matrix(cluster_basis(joined, clusters, n_vectors)), n_vectors, coarse)

    def extra_repr(self) -> str:
        return f"n_vectors={self.n_vectors}, pool_size={self.pool_size}"


def _clusters_in_each(batch: GraphBatch, clusters: np.ndarray) -> np.ndarray:
    ends = np.append(0, np.maximum.accumulate(clusters) + 1)[np.append(0, batch.sizes.cumsum())]
    if len(early := np.flatnonzero(clusters < ends[:-1].repeat(batch.sizes))):
        raise ValueError(
            f"Node {early[0]:,} is in cluster {clusters[early[0]]:,}, but each graph of a batch must have its own "
            "clusters, numbered after those of the graph before it."
        )
    return np.diff(ends)


def _sliced(whole: _Level, batch: GraphBatch) -> _Level:
    basis, n_vectors, coarse = whole.basis, whole.n_vectors, cast(GraphBatch, whole.coarse).take(batch.members)
    pattern, places = basis.pattern.blocks(
        n_vectors * coarse.starts, n_vectors * coarse.sizes, batch.starts, batch.sizes
    )
    return _Level(Operator(pattern, basis.values[places]), n_vectors, coarse)


def _times(basis: Operator, block: Tensor, transposed: bool) -> Tensor:
    typed = basis.astype(dtype_of(array(block)))
    maps = typed.step, lambda y: typed.T.step(y)
    return apply_map(block, *(maps[::-1] if transposed else maps))
