"""A private copy of a graph's edges, in the order of nodes that makes many products fastest on a CPU.

Much of a sparse product's time goes to guessing wrongly where a row ends, so rows of equal length are put together.
The rest goes to fetching neighbours: a mesh is numbered breadth first, and any other graph has its hubs side by side.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse

from ..kernels import ordering, scaled
from ..kernels import rows as passes
from ..kernels.devices import Block
from ..kernels.pattern import Pattern
from ..kernels.runtime import compiled
from .cleaning import Changes
from .graph import Graph
from .operator import Operator, Stepping
from .rules import Rule, Scales

# Where neighbours lie close, rows are sorted by length only among this many.
WINDOW = 1024
# They lie close if most are within this share of the nodes, or if a breadth-first front is never wider.
CLOSE = 1 / 12
# With fewer edges, putting signals in order costs more than it saves.
MIN_EDGES = 10_000


def gains_by_layout(graph: Graph) -> bool:
    return graph.in_memory and graph.n_edges >= MIN_EDGES


@dataclass(frozen=True)
class RowScaled:
    """The operator diag(diagonal) + diag(left) A, with `left` and `diagonal` as the columns of `scales`."""

    pattern: Pattern
    weights: np.ndarray | None
    scales: np.ndarray

    @property
    def dtype(self) -> np.dtype:
        return self.scales.dtype

    def step(
        self,
        x: Block,
        a: float = 1.0,
        b: float = 0.0,
        c: float = 0.0,
        previous: Block | None = None,
        *,
        addend: Block | None = None,
        gain: Block | None = None,
        bias: Block | None = None,
        out: Block | None = None,
    ) -> Block:
        """As `Operator.step`, on the CPU."""
        return scaled.step(self.pattern, self.weights, self.scales, x, a, b, c, previous, addend, gain, bias, out)


class Similar(NamedTuple):
    """S as `leave @ operator @ enter`, where `leave` undoes `enter`. So g(S) is `leave @ g(operator) @ enter`."""

    operator: Stepping
    enter: Operator | None = None
    leave: Operator | None = None

    def entered(self, block: Block) -> Block:
        return block if self.enter is None else self.enter.step(block)

    def left(self, block: Block) -> Block:
        return block if self.leave is None else self.leave.step(block)


class Layout:
    """The edges among the kept nodes. Row k is the node `order[k]`. If all weigh `unit`, `weights` is None."""

    def __init__(self, adjacency: scipy.sparse.csr_array, is_kept: np.ndarray | None = None) -> None:
        indptr, indices, weights = adjacency.indptr, adjacency.indices, adjacency.data
        if is_kept is None:
            is_kept, lengths = np.ones(adjacency.shape[0], bool), np.diff(indptr).astype(np.int64)
        else:
            lengths = compiled(ordering.row_lengths)(indptr, indices, np.flatnonzero(is_kept), is_kept)
        self.order = _order(indptr, indices, is_kept, lengths)
        self.places, pointers = np.full(len(is_kept), -1, np.int32), np.zeros(len(self.order) + 1, np.int64)
        self.places[self.order] = np.arange(len(self.order), dtype=np.int32)
        np.cumsum(lengths[self.order], out=pointers[1:])
        self.unit = float(weights.max(initial=0)) or 1.0
        is_weighted = weights.min(initial=self.unit) < self.unit
        columns, own = np.empty(pointers[-1], np.int32), np.empty(pointers[-1] * is_weighted)
        compiled(ordering.renumber)(indptr, indices, weights, self.order, self.places, columns, own)
        self.pattern = Pattern.trusted(pointers, columns, (len(self.order), len(self.order)))
        self.weights = own if is_weighted else None

    @classmethod
    def of(cls, graph: Graph) -> "Layout":
        """That of a whole graph, made once."""
        return graph.derived("layout", lambda: cls(graph.adjacency_view))

    @property
    def adjacency(self) -> scipy.sparse.csr_array:
        weights = np.full(self.pattern.n_entries, self.unit) if self.weights is None else self.weights
        indptr = self.pattern.indptr.astype(scipy.sparse.get_index_dtype(maxval=len(weights)))
        return scipy.sparse.csr_array((weights, self.pattern.indices, indptr), self.pattern.shape)

    @cached_property
    def degrees(self) -> np.ndarray:
        if self.weights is None:
            return self.unit * np.diff(self.pattern.indptr)
        return self.neighbor_sums(np.ones(len(self.order)))

    def neighbor_sums(self, values: np.ndarray) -> np.ndarray:
        return self._plain.step(values[:, None])[:, 0]

    @cached_property
    def _plain(self) -> RowScaled:
        scales = np.zeros((len(self.order), 2))
        scales[:, 0] = self.unit if self.weights is None else 1
        return RowScaled(self.pattern, self.weights, scales)

    def similar(self, rule: Rule, dtype: np.dtype) -> Similar:
        """For a rule that adds no loops. Without weights, its scaling of columns moves to `enter` and `leave`."""
        scales, outer = rule(self.degrees), np.ones(len(self.order))
        if self.weights is None:
            outer = np.where(scales.right > 0, scales.right / (scales.right.max(initial=0) or 1), 1)
            scales = scales._replace(left=scales.left * scales.right)
        return self.around(self.scaled(scales, dtype), outer)

    def scaled(self, scales: Scales, dtype: np.dtype) -> RowScaled:
        """The matrix of these scales. Without weights, `scales.right` is not read."""
        columns, values = np.ones((len(self.order), 2), dtype), None
        columns[:, 1] = 0 if scales.diagonal is None else scales.diagonal
        if self.weights is None:
            columns[:, 0] = scales.left * (scales.factor * self.unit)
        else:
            values = np.empty(self.pattern.n_entries, dtype)
            arrays = self.pattern.indptr, self.pattern.indices, self.weights
            compiled(passes.scale)(*arrays, scales.left, scales.right, scales.factor, None, values)
        return RowScaled(self.pattern, values, columns)

    def operator(self, rule: Rule) -> Operator:
        """The usual form, in this order of nodes, which also runs on other devices."""
        graph = Graph.__new__(Graph)
        graph._adopt(self.adjacency, Changes(), self.order)
        return graph.operator(rule)

    def around(self, operator: Stepping, factors: np.ndarray) -> Similar:
        """For an operator whose signals are in this order, each row times its factor."""
        starts, shape = np.arange(len(self.order) + 1), self.pattern.shape
        enter = Operator(Pattern.trusted(starts, self.order, shape), factors.astype(operator.dtype))
        leave = Operator(Pattern.trusted(starts, self.places, shape), (1 / factors).astype(operator.dtype)[self.places])
        return Similar(operator, enter, leave)


def _order(indptr: np.ndarray, indices: np.ndarray, is_kept: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    nodes, reach = np.flatnonzero(is_kept).astype(np.int32), int(CLOSE * len(is_kept))
    sample = np.arange(0, len(indices), len(indices) // 256 + 1, dtype=indptr.dtype)
    gaps, window = abs(np.searchsorted(indptr, sample, "right") - 1 - indices[sample]), WINDOW
    if len(nodes) > WINDOW and 3 * np.count_nonzero(gaps > reach) > len(gaps):
        visited = compiled(ordering.breadth_first)(indptr, indices, is_kept, reach)
        nodes, window = (visited, WINDOW) if len(visited) else (nodes, len(nodes))
    return compiled(ordering.longest_first)(nodes, lengths, window)
