"""One rank's share of a graph, which layers and filters take in the place of the graph."""

import zlib
from copy import copy
from typing import Any, NoReturn, Self

import numpy as np
import scipy.sparse
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...graph import Graph, Operator
from ...graph.graph import Rows, check_graph
from ...graph.rules import Scales
from ...kernels.devices import Block, to_host
from ...kernels.pattern import Pattern
from ...kernels.placement import device_of, dtype_of
from ...nn.bridge import run
from ...spectral.filters import Filter
from . import group
from .adjacency import Adjacency, compressed
from .halo import AppendHalo, Halo, HaloOperator
from .partition import Method, partition


class Share(Graph):
    """This rank's nodes and the edges into them. Blocks have a row for each of `rows`, in that order.

    Parameters
    ----------
    graph : a `Graph`, or that of a store, the same on every rank
    method : "auto", "metis", "streaming", or each node's rank

    Attributes
    ----------
    rows : the rows of the whole graph that this rank owns
    columns, edges : those rows and then the halo's, and the weights from these into `rows`
    degrees : those of `rows`
    n_nodes, n_edges, n_cut : the whole graph's counts of nodes, edges, and edges between ranks
    halo : its `size` counts the other ranks' nodes that this one reads, and `bytes_sent` the traffic so far
    """

    in_memory = False

    def __init__(self, graph: Graph, method: Method | ArrayLike = "auto") -> None:
        check_graph(graph)
        (rank, size), adjacency = group.place(), Adjacency(graph)
        self._counts, self._derived = (graph.n_nodes, graph.n_edges, graph._mean_weight()), {}
        check_same("graph", (self.n_nodes, self.n_edges, zlib.crc32(np.ascontiguousarray(graph.degrees).data)))
        owners = _owners(adjacency, method)
        rows = np.flatnonzero(owners == rank)
        edges = adjacency.rows(rows)
        is_cut = (owners != rank)[edges.indices]
        is_boundary = compressed(is_cut, edges.indices, edges.indptr, self.n_nodes) @ np.ones(self.n_nodes, bool)
        wanted = np.unique(edges.indices[is_cut])
        wanted = wanted[owners[wanted].argsort(kind="stable")]
        order = is_boundary.argsort(kind="stable")
        self.rows, self._n_interior, edges = rows[order], int((~is_boundary).sum()), edges[order]

        self.columns = known = np.concatenate([self.rows, wanted])
        places = np.zeros(self.n_nodes, np.int32)
        places[known] = np.arange(len(known))
        self._edges = compressed(edges.data, places[edges.indices], edges.indptr, len(known))
        self.halo = Halo(wanted, np.bincount(owners[wanted], minlength=size).tolist(), places)
        self.n_cut = int(group.total(np.array([is_cut.sum()]))[0]) // 2
        # The largest degree comes last, as that of a further node, for the rules that bound the spectrum by it.
        self._degrees = np.append(graph.degrees[known], graph.degrees.max(initial=0))

    @property
    def n_nodes(self) -> int:
        return self._counts[0]

    @property
    def n_edges(self) -> int:
        return self._counts[1]

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def edges(self) -> scipy.sparse.csr_array:
        return self._edges

    @property
    def degrees(self) -> np.ndarray:
        return self._degrees[: self.n_rows]

    def filter(self, chosen: Filter, x: ArrayLike, **options: Any) -> Block:
        """This rank's rows of `chosen.apply(graph, ...)`, from its rows of the signals."""
        if options.get("exact"):
            raise ValueError("The eigenbasis cannot be shared among ranks. Give tol or degree, or use one process.")
        dtype = np.asarray(x).dtype if device_of(x) == "cpu" else dtype_of(x)
        kind = torch.device(options.get("device") or device_of(x)).type
        check_same("signals or options", (tuple(np.shape(x)[1:]), dtype, options | {"device": kind}))
        return chosen.apply(self, x, **options)

    def gather(self, block: Block) -> np.ndarray:
        """Every rank's rows, in the order of the whole graph, on every rank's host."""
        (rank, _), block = group.place(), to_host(block)
        whole = np.empty((self.n_nodes, *block.shape[1:]), block.dtype)
        for source, count in enumerate(group.from_each(len(self.rows))):
            rows, values = (
                np.require(own, requirements=["C", "W"])
                if source == rank
                else np.empty((count, *own.shape[1:]), own.dtype)
                for own in (self.rows, block)
            )
            whole[group.spread(rows, source)] = group.spread(values, source)
        return whole

    @property
    def _adjacency(self) -> NoReturn:
        raise ValueError("This needs the whole graph in one process's memory, so it cannot run on a rank's share.")

    _nodes = _adjacency

    @property
    def _rows(self) -> Rows:
        return Rows(self._edges.indptr, self._edges.indices, self._edges.data)

    @property
    def _n_columns(self) -> int:
        return len(self.columns)

    @property
    def _column_degrees(self) -> np.ndarray:
        return self._degrees

    def _with_halo(self, x: Tensor) -> Tensor:
        out = run(AppendHalo, self.halo, x.movedim(-2, 0).flatten(1))
        return out.view(len(out), *x.shape[:-2], x.shape[-1]).movedim(0, -2)

    def _largest(self, values: np.ndarray) -> float:
        return float(group.total(np.array([values.max(initial=0)], np.float64), largest=True)[0])

    def _neighbor_sums(self, values: np.ndarray) -> np.ndarray:
        return self._edges @ self._with_halo(torch.from_numpy(values)[:, None])[:, 0].numpy()

    def _mean_weight(self) -> float:
        return self._counts[2]

    def _reweighted(self, divisors: float | np.ndarray) -> Self:
        other = copy(self)
        other._edges, other._degrees, other._derived = self._edges / divisors, self._degrees / divisors, {}
        other._counts = *self._counts[:2], 1.0
        return other

    def _scaled(self, scales: Scales, dtype: np.dtype) -> HaloOperator:
        """The graph is undirected, so the transpose's rows are the same edges with the two scales swapped."""
        swapped = scales._replace(left=scales.right, right=scales.left)
        transpose = None if scales.left is scales.right else HaloOperator(*self._split(swapped, dtype), self.halo)
        return HaloOperator(*self._split(scales, dtype), self.halo, transpose)

    def _split(self, scales: Scales, dtype: np.dtype) -> tuple[Operator, Operator]:
        """The edges within this rank, and those from the halo."""
        whole = super()._scaled(scales, dtype)
        self._derived.pop((Pattern, scales.diagonal is not None))  # It would double the memory.
        matrix = compressed(whole.values, whole.pattern.indices, whole.pattern.indptr, self._n_columns)
        parts = matrix[:, : self.n_rows], matrix[self._n_interior :, self.n_rows :]
        inner, cut = (Operator(Pattern(part.indptr, part.indices, part.shape), part.data) for part in parts)
        return inner, cut

    __getstate__ = object.__getstate__  # type: ignore[assignment]

    def __setstate__(self, state: dict[str, object]) -> None:  # type: ignore[override]
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"Share(n_nodes={self.n_nodes}, n_own={len(self.rows)}, n_halo={self.halo.size})"


def check_same(what: str, value: object) -> None:
    """Ranks that disagree would wait for one another, or add up unrelated numbers."""
    first, *others = group.from_each(value)
    for rank, other in enumerate(others, 1):
        if other != first:
            raise ValueError(f"Ranks 0 and {rank} differ in their {what}. Give all the same files and options.")


def _owners(adjacency: Adjacency, method: Method | ArrayLike) -> np.ndarray:
    (rank, size), owners = group.place(), np.empty(adjacency.n_nodes, np.int16)
    if not isinstance(method, str):
        given = np.asarray(method)
        if given.shape != owners.shape or not np.isin(given, np.arange(size)).all():
            raise ValueError(f"A partition must give each of the {len(owners):,} nodes a rank from 0 to {size - 1}.")
        owners[:] = given
    elif rank == 0:
        owners = partition(adjacency, size, method)  # type: ignore[arg-type]
    group.spread(owners.view(np.uint8))  # The backends have no 16-bit integers.
    return owners
