"""One rank's share of a graph, which layers and filters take in the place of the graph."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...graph import Graph, Operator
from ...graph.graph import check_graph
from ...kernels.devices import Block, to_host
from ...kernels.pattern import Pattern
from ...kernels.placement import device_of, dtype_of
from ...nn import SparseMatrix
from ...nn.bridge import run
from ...nn.edges import Entries, Rule, View
from ...spectral.filters import Filter
from . import group
from .adjacency import BLOCK_ENTRIES, Adjacency, compressed, spans
from .halo import AppendHalo, Halo, HaloOperator
from .laplacians import OwnRows
from .partition import Method, partition


class Share(View):
    """This rank's nodes and the edges into them. Blocks have a row for each of `rows`, in that order.

    Parameters
    ----------
    graph : a `Graph`, or that of a store, the same on every rank
    method : "auto", "metis", "streaming", or each node's rank

    Attributes
    ----------
    rows : the rows of the whole graph that this rank owns
    columns, edges, degrees : those rows and then the halo's, the weights from these into `rows`, and their degrees
    n_nodes, n_edges, n_cut : the whole graph's counts of nodes, edges, and edges between ranks
    halo : its `size` counts the other ranks' nodes that this one reads, and `bytes_sent` the traffic so far
    """

    def __init__(self, graph: Graph, method: Method | ArrayLike = "auto") -> None:
        check_graph(graph)
        (rank, size), adjacency = group.place(), Adjacency(graph)
        self.n_nodes, self.n_edges = graph.n_nodes, graph.n_edges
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
        super().__init__(len(rows))

        self.columns = known = np.concatenate([self.rows, wanted])
        places = np.zeros(self.n_nodes, np.int32)
        places[known] = np.arange(len(known))
        self.edges = compressed(edges.data, places[edges.indices], edges.indptr, len(known))
        self.halo = Halo(wanted, np.bincount(owners[wanted], minlength=size).tolist(), places)
        self.n_cut = int(group.total(np.array([is_cut.sum()]))[0]) // 2
        # The largest degree comes last, as that of a further node, for the rules that bound the spectrum by it.
        self.degrees = np.append(graph.degrees[known], graph.degrees.max(initial=0))

    def filter(self, chosen: Filter, x: ArrayLike, **options: Any) -> Any:
        """This rank's rows of `chosen.apply(graph, ...)`, from its rows of the signals."""
        if options.get("exact"):
            raise ValueError("The eigenbasis cannot be shared among ranks. Give tol or degree, or use one process.")
        dtype = np.asarray(x).dtype if device_of(x) == "cpu" else dtype_of(x)
        kind = torch.device(options.get("device") or device_of(x)).type
        check_same("signals or options", (tuple(np.shape(x)[1:]), dtype, options | {"device": kind}))
        return chosen.apply(self.derived(OwnRows, lambda: OwnRows(self)), x, **options)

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

    def pattern(self, with_loops: bool) -> Pattern:
        def build() -> Pattern:
            edges = self._listed(0.0 if with_loops else None)
            return Pattern(edges.indptr, edges.indices, edges.shape)

        return self.derived((Pattern, with_loops), build)

    def at_sources(self, x: Tensor) -> Tensor:
        out = run(AppendHalo, self.halo, x.movedim(-2, 0).flatten(1))
        return out.view(len(out), *x.shape[:-2], x.shape[-1]).movedim(0, -2)

    def matrix(self, rule: Rule, dtype: torch.dtype, weight: None = None) -> SparseMatrix:
        def build() -> SparseMatrix:
            operator = self.operator(rule, rule.loop_weight, torch.empty(0, dtype=dtype).numpy().dtype)
            with torch.inference_mode(False):
                matrix = SparseMatrix(operator.pattern, torch.from_numpy(operator.values))
            matrix.operator = operator
            return matrix

        return self.derived((rule, dtype), build)

    def operator(self, rule: Callable[[Entries], Tensor], loop_weight: float | None, dtype: np.dtype) -> HaloOperator:
        """A rule's matrix. The graph is undirected, so the transpose's rows are the same edges, reversed."""
        edges = self._listed(loop_weight)
        values, transposed = self._values(edges, rule, dtype)
        build = partial(self._split, edges)
        if np.allclose(values, transposed, 4 * np.finfo(dtype).eps, 0):
            del transposed
            return HaloOperator(*build(values), self.halo)
        return HaloOperator(*build(values), self.halo, HaloOperator(*build(transposed), self.halo))

    def _values(self, edges: Any, rule: Callable[[Entries], Tensor], dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        values, transposed = np.empty(edges.nnz, dtype), np.empty(edges.nnz, dtype)
        degrees = torch.from_numpy(self.degrees)
        # A rule goes over all the degrees each time, so a block has at least as many entries.
        for first, last in spans(edges.indptr, max(BLOCK_ENTRIES, len(degrees))):
            here = slice(edges.indptr[first], edges.indptr[last])
            target = np.repeat(np.arange(first, last, dtype=np.int32), np.diff(edges.indptr[first : last + 1]))
            ends = torch.from_numpy(edges.indices[here]), torch.from_numpy(target)
            weight = torch.from_numpy(edges.data[here]).double()
            values[here] = rule(Entries(ends[0], ends[1], weight, len(degrees), degrees)).numpy()
            transposed[here] = rule(Entries(ends[1], ends[0], weight, len(degrees), degrees)).numpy()
        return values, transposed

    def _split(self, edges: Any, values: np.ndarray) -> tuple[Operator, Operator]:
        matrix, n_own = compressed(values, edges.indices, edges.indptr, edges.shape[1]), len(self.rows)
        inner, cut = (
            Operator(Pattern(part.indptr, part.indices, part.shape), part.data)
            for part in (matrix[:, :n_own], matrix[self._n_interior :, n_own:])
        )
        return inner, cut

    def _listed(self, loop_weight: float | None) -> scipy.sparse.csr_array:
        """The edges, with a loop at the end of each row if it has a weight."""
        edges, ends = self.edges, self.edges.indptr[1:]
        if loop_weight is None:
            return edges
        counts = np.arange(len(edges.indptr))
        weights, columns = np.insert(edges.data, ends, loop_weight), np.insert(edges.indices, ends, counts[:-1])
        return compressed(weights, columns, edges.indptr + counts, edges.shape[1])

    def __repr__(self) -> str:
        return f"Share(n_nodes={self.n_nodes}, n_own={len(self.rows)}, n_halo={self.halo.size})"


def check_same(what: str, value: object) -> None:
    """Ranks that disagree would wait for one another, or add up unrelated numbers."""
    first, *others = group.from_each(value)
    for rank, other in enumerate(others, 1):
        if other != first:
            raise ValueError(f"Ranks 0 and {rank} differ in their {what}. Give all the same files and options.")


def _owners(adjacency: Adjacency, method: Any) -> np.ndarray:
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
