"""The immutable graph, which owns everything that is derived from it."""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from ..kernels import rows as passes
from ..kernels.blocks import scratch
from ..kernels.devices import Block
from ..kernels.pattern import Pattern
from ..kernels.runtime import compiled
from .cleaning import Changes, Cleaner, Combine, is_clean
from .frames import Frame, Values, by_id, chosen_rows, in_order_of, library_of
from .ids import as_ids, as_text, as_typed, distinct_ids, positions_in, rows_of
from .matrices import float_type, freeze, to_csr
from .operator import Operator
from .rules import Laplacian, LaplacianRule, Rule, Scales

Derived = TypeVar("Derived")


class Rows(NamedTuple):
    """The compressed rows of an adjacency matrix. `weights` may be None if all are 1."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None


def check_graph(graph: object) -> None:
    """Raise, with the way to convert it, unless this is a `Graph`."""
    if not isinstance(graph, Graph):
        library = type(graph).__module__.partition(".")[0]
        cures = {"networkx": "fd.from_networkx(...)", "torch_geometric": "fd.from_pyg(...)", "fiedler": "its .graph"}
        cures |= {"pygsp": "fd.Graph(graph.W)", "pandas": "fd.read_graph(...)", "polars": "fd.read_graph(...)"}
        cure = cures.get(library, "fd.Graph(...) for a matrix, or fd.read_graph(...) for a file")
        raise TypeError(f"Expected a fiedler Graph, not {library}'s {type(graph).__name__}. Use {cure}.")


def on_nodes(graph: "Graph", x: Any, complete: bool = True) -> Values:
    """A user's signals, in the order of the graph's nodes."""
    check_graph(graph)
    return by_id(x, graph.nodes, complete=complete) if library_of(x) else Values(x)


class Graph:
    """An undirected graph with finite, non-negative weights and no self-loops.

    An edge given in one direction or in both is one edge. Self-loops and zero weights are dropped, and
    `changes` records what was dropped or merged.

    Parameters
    ----------
    adjacency : (n_nodes, n_nodes) matrix, SciPy sparse or dense
        float32 stays float32; any other type becomes float64. A DataFrame's columns are matched to its rows by label.
    nodes : (n_nodes,) ids, optional
        Distinct names for the rows. By default 0, 1, 2, ...
    combine : "max", "min", "mean" or "sum"
        The weight of an edge that is given more than once. "sum" adds every listing, so it doubles a
        symmetric matrix.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.Graph([[0, 1, 0], [1, 0, 2], [0, 2, 0]], nodes=["ann", "bob", "cy"])
    Graph(n_nodes=3, n_edges=2)
    """

    in_memory = True

    def __init__(self, adjacency: Any, nodes: ArrayLike | None = None, *, combine: Combine = "max") -> None:
        if type(adjacency).__module__.partition(".")[0] in ("networkx", "pygsp", "torch_geometric"):
            check_graph(adjacency)
        if (frame := Frame.of(adjacency)) is not None:
            adjacency, nodes = _labelled_matrix(frame, nodes)
        matrix = to_csr(adjacency, "adjacency matrix")
        n_nodes = matrix.shape[0]
        if matrix.shape[1] != n_nodes:
            raise ValueError(
                f"An adjacency matrix must be square, but its shape is {matrix.shape}. "
                "For a list of edges, use Graph.from_edges."
            )
        ids = np.arange(n_nodes) if nodes is None else distinct_ids(nodes)
        if len(ids) != n_nodes:
            raise ValueError(f"There are {len(ids):,} node ids for a matrix with {n_nodes:,} rows.")
        if is_clean(matrix, combine):
            self._adopt(matrix, Changes(combine=combine), ids)
            return
        entries = matrix.tocoo(copy=False)
        cleaner = Cleaner([(entries.row, entries.col, entries.data)], ids, combine, matrix.dtype, is_matrix=True)
        self._adopt(*cleaner.matrix(), ids)

    @classmethod
    def from_edges(
        cls,
        source: ArrayLike,
        target: ArrayLike,
        weight: ArrayLike | None = None,
        nodes: ArrayLike | None = None,
        *,
        combine: Combine = "max",
    ) -> Self:
        """Build a graph from the ids at the two ends of each edge.

        Parameters
        ----------
        source, target : (n_listings,) ids, numbers or text
        weight : (n_listings,), optional
            1 by default.
        nodes : (n_nodes,) ids, optional
            Every node, in row order, including those without edges. By default the ids that occur, in natural
            order: 2 before 10, and "n2" before "n10".
        combine : as for `Graph`

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Graph.from_edges([19, 31], [31, 6]).nodes
        array([ 6, 19, 31])
        """
        target, weight = in_order_of(source, target), in_order_of(source, weight)
        source, target = as_ids(source, "source"), as_ids(target, "target")
        weight = np.ones(len(source)) if weight is None else np.asarray(weight)
        if not source.shape == target.shape == weight.shape:
            raise ValueError(
                "source, target and weight must have one entry for each edge, but their shapes are "
                f"{source.shape}, {target.shape} and {weight.shape}."
            )
        weight = weight.astype(float_type(weight.dtype, "weights"), copy=False)
        ids, source_rows, target_rows = rows_of(source, target, None if nodes is None else distinct_ids(nodes))
        return cls._cleaned(Cleaner([(source_rows, target_rows, weight)], ids, combine, weight.dtype))

    @classmethod
    def _cleaned(cls, cleaner: Cleaner, reading: str = "") -> Self:
        """For the package's readers, which have already turned distinct ids into rows."""
        graph = cls.__new__(cls)
        graph._adopt(*cleaner.matrix(reading), cleaner.nodes)
        return graph

    def _adopt(self, adjacency: scipy.sparse.csr_array, changes: Changes, nodes: np.ndarray) -> None:
        self._adjacency, self._nodes, self._changes = freeze(adjacency), nodes, changes
        self._nodes.flags.writeable = False
        self._derived: dict[Hashable, Any] = {}

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self._nodes)

    @property
    def n_rows(self) -> int:
        """The rows of a block of signals: one for each node, or in a rank's share one for each of its own."""
        return self.n_nodes

    @property
    def n_edges(self) -> int:
        """The number of undirected edges."""
        return self._adjacency.nnz // 2

    @property
    def nodes(self) -> np.ndarray:
        """The ids, in row order."""
        return self._nodes

    @property
    def changes(self) -> Changes:
        """What was merged or dropped when the graph was built."""
        return self._changes

    @property
    def adjacency(self) -> scipy.sparse.csr_array:
        """A new copy of the symmetric matrix A of weights, which other libraries are free to change."""
        return self._adjacency.copy()

    @property
    def adjacency_view(self) -> scipy.sparse.csr_array:
        """The same matrix without a copy. Its arrays are read-only."""
        return scipy.sparse.csr_array(self._adjacency)

    @property
    def dtype(self) -> np.dtype:
        """The type of the weights: float32 or float64."""
        return self._adjacency.dtype

    @property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each edge once, sorted: the rows of its earlier and later end, and its weight."""
        entries = self._adjacency.tocoo(copy=False)
        upper = np.flatnonzero(entries.row < entries.col)
        return entries.row[upper], entries.col[upper], entries.data[upper]

    @property
    def degrees(self) -> np.ndarray:
        """The sum of each node's weights, in float64."""

        def build() -> np.ndarray:
            degrees = self._neighbor_sums(np.ones(self.n_nodes))
            degrees.flags.writeable = False
            return degrees

        return self.derived("degrees", build)

    def laplacian(self, kind: Laplacian = "combinatorial", dtype: DTypeLike | None = None) -> scipy.sparse.csr_array:
        """A new `(n_nodes, n_nodes)` Laplacian, by default in the dtype of the weights.

            combinatorial   D - A
            normalized      I - D^-1/2 A D^-1/2
            random-walk     I - D^-1 A

        An isolated node has a zero row in all three, so each component gives one zero eigenvalue.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Graph.from_edges([0], [1], nodes=[0, 1, 2]).laplacian("normalized").toarray()
        array([[ 1., -1.,  0.],
               [-1.,  1.,  0.],
               [ 0.,  0.,  0.]])
        """
        self._adjacency  # noqa: B018  It raises unless the graph is in memory.
        operator = self._operator(LaplacianRule(kind), float_type(np.dtype(dtype or self.dtype), "Laplacian"))
        index_type = scipy.sparse.get_index_dtype(maxval=operator.pattern.n_entries)
        parts = operator.values, operator.pattern.indices.astype(index_type), operator.pattern.indptr.astype(index_type)
        matrix = scipy.sparse.csr_array(parts, operator.shape)
        if not self.degrees.all():
            matrix.eliminate_zeros()
        return matrix

    def operator(self, rule: Rule | Laplacian = "combinatorial", dtype: DTypeLike = np.float64) -> Operator:
        """A Laplacian by its name, or the matrix of a rule such as `fd.Propagation`. It is made once and kept.

        Every filter and layer gets its matrix here, whether the graph is in memory, in a store or shared among ranks.

        Examples
        --------
        >>> import numpy as np, fiedler as fd
        >>> fd.generators.path(3).operator("combinatorial").step(np.array([[1.0], [0.0], [0.0]])).ravel()
        array([ 1., -1.,  0.])
        """
        chosen = LaplacianRule(rule) if isinstance(rule, str) else rule
        kind = float_type(np.dtype(dtype), "operator")
        return self.derived((chosen, kind), lambda: self._operator(chosen, kind))

    def pattern(self, with_loops: bool) -> Pattern:
        """The places of the adjacency matrix's entries, with or without the diagonal."""

        def build() -> Pattern:
            indptr, indices, _ = self._rows
            indptr, indices = indptr.astype(np.int64, copy=False), indices.astype(np.int32, copy=False)
            if with_loops:
                with self.workspace():
                    looped = scratch(len(indices) + self.n_rows, np.int32)
                compiled(passes.add_diagonal)(indptr, indices, looped)
                indptr, indices = indptr + np.arange(len(indptr)), looped
            return Pattern.trusted(indptr, indices, (self.n_rows, self._n_columns))

        return self.derived((Pattern, with_loops), build)

    def _operator(self, rule: Rule, dtype: np.dtype) -> Operator:
        scales = rule(self._column_degrees + (rule.loops or 0))
        if rule.loops is not None:
            own = rule.loops * scales.factor * scales.left * scales.right
            scales = scales._replace(diagonal=own if scales.diagonal is None else own + scales.diagonal)
        return self._scaled(scales, dtype)

    def _scaled(self, scales: Scales, dtype: np.dtype) -> Operator:
        pattern = self.pattern(scales.diagonal is not None)
        with self.workspace():
            values = scratch(pattern.n_entries, dtype)
        compiled(passes.scale)(*self._rows, *scales, values)
        return Operator(pattern, values, scales.left is scales.right)

    def with_unit_weights(self, groups: np.ndarray | None = None) -> Self:
        """The graph with its weights divided by their mean, so that their unit plays no part. It is made once.

        `groups` numbers the nodes of several separate graphs, each of which is divided by its own mean.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Graph.from_edges([0, 1], [1, 2], [100, 300]).with_unit_weights().degrees
        array([0.5, 2. , 1.5])
        """

        if groups is None:
            mean = self.derived("mean weight", self._mean_weight)
            return self if abs(mean - 1) < 1e-12 else self.derived("unit weights", lambda: self._reweighted(mean))
        counts = np.diff(self._rows.indptr)
        means = np.bincount(groups, self.degrees) / np.maximum(np.bincount(groups, counts), 1)
        is_unit = np.isin(means, (0, 1)).all()
        return (
            self if is_unit else self.derived(groups.tobytes(), lambda: self._reweighted(means[groups].repeat(counts)))
        )

    def without_edges(self) -> "Graph":
        """The same nodes alone."""
        graph = Graph.__new__(Graph)
        graph._adopt(scipy.sparse.csr_array((self.n_nodes, self.n_nodes), dtype=self.dtype), Changes(), self._nodes)
        return graph

    def _mean_weight(self) -> float:
        return float((self.degrees / (2 * self.n_edges)).sum()) if self.n_edges else 1.0

    def _reweighted(self, divisors: float | np.ndarray) -> Self:
        other, matrix = copy(self), self.adjacency_view
        matrix.data = (matrix.data / divisors).astype(self.dtype, copy=False)
        other._adopt(matrix, self._changes, self._nodes)
        return other

    def subgraph(self, rows: ArrayLike) -> "Graph":
        """The graph on these rows, given as indices or a mask, with their ids. A Series or text names ids.

        Examples
        --------
        >>> import fiedler as fd
        >>> fd.Graph.from_edges(["a", "b"], ["b", "c"]).subgraph([2, 1]).nodes.tolist()
        ['c', 'b']
        """
        chosen = np.arange(self.n_nodes)[chosen_rows(rows, self._nodes)]
        graph, adjacency, ids = Graph.__new__(Graph), self._adjacency, self._nodes[chosen]
        if (chosen[1:] <= chosen[:-1]).any():
            adjacency, ids = adjacency[chosen][:, chosen].sorted_indices(), distinct_ids(ids)
        elif len(chosen) < self.n_nodes:
            adjacency = adjacency[chosen][:, chosen]
        graph._adopt(adjacency, Changes(), ids)
        return graph

    def derived(self, key: Hashable, build: Callable[[], Derived]) -> Derived:
        """The result of `build()`, computed once for each key and kept as long as the graph."""
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    # A graph on disk, or a rank's share, has its own way to do each of these.

    def workspace(self) -> AbstractContextManager[None]:
        """A context in which large blocks go where this graph is: for a store, in temporary files."""
        return nullcontext()

    def check_device(self, device: str) -> None:
        """Raise unless this graph's work can be done on the device. One in memory can go to any."""

    @property
    def _rows(self) -> Rows:
        return Rows(self._adjacency.indptr, self._adjacency.indices, self._adjacency.data)

    @property
    def _n_columns(self) -> int:
        return self.n_nodes

    @property
    def _column_degrees(self) -> np.ndarray:
        return self.degrees

    def _with_halo(self, x: Block) -> Block:
        """The rows of x, followed by those of any other columns of the pattern."""
        return x

    def _largest(self, values: np.ndarray) -> float:
        return float(values.max(initial=0))

    def _neighbor_sums(self, values: np.ndarray) -> np.ndarray:
        return self._adjacency @ values

    def _component_groups(self) -> np.ndarray:
        return compiled(passes.component_roots)(self._adjacency.indptr, self._adjacency.indices)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._adjacency, self._nodes, self._changes

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._adopt(state[0], state[2], state[1])

    def __repr__(self) -> str:
        return f"Graph(n_nodes={self.n_nodes}, n_edges={self.n_edges})"


def _labelled_matrix(frame: Frame, nodes: ArrayLike | None) -> tuple[np.ndarray, ArrayLike | None]:
    """The weights with the columns in the order of the rows, and the ids. An axis that only counts says nothing."""
    values, numbers = frame.numbers(range(len(frame.names))), list(range(len(frame.names)))
    labels = as_typed(as_text([str(name) for name in frame.names])) if frame.index is None else frame.given.columns
    if frame.has_own_index:
        labels, columns = frame.index, positions_in(frame.row_labels(), as_text(labels))
        if (columns >= 0).all() and len(columns) == len(numbers):
            values = values[:, columns]
        elif frame.names != numbers:
            raise ValueError("The index and the columns of an adjacency matrix must have the same ids.")
    elif set(map(str, frame.names)) == set(map(str, numbers)):
        return values[:, np.argsort([int(name) for name in frame.names])], nodes
    rows = None if nodes is None else positions_in(as_text(nodes), as_text(labels))
    is_reordered = rows is not None and len(rows) == len(values) and (rows >= 0).all()
    return values[np.ix_(rows, rows)] if is_reordered else values, labels if nodes is None else nodes  # type: ignore[arg-type]
