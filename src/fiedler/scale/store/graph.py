"""A graph whose adjacency matrix stays in mapped files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...data.files.writing import NamedColumns
from ...graph import Graph, Operator
from ...graph.cleaning import Changes
from ...graph.graph import Laplacian, check_laplacian
from ...graph.ids import Ids
from ...graph.matrices import float_type
from ...kernels.blocks import disk_folder, on_disk, scratch, stretches
from ...kernels.pattern import Pattern
from ...kernels.runtime import compiled


def scratch_folder(store: Path) -> Path:
    """TMPDIR if it is set, or else the store's own disk: the system's temporary folder is often in memory."""
    beside = [] if os.environ.get("TMPDIR") else [store, store.resolve().parent]
    return next((folder for folder in beside if os.access(folder, os.W_OK)), None) or Path(tempfile.gettempdir())


class StoredGraph(Graph):
    """The graph of a `Store`. Filters and `components` take it, and whatever needs it in memory raises.

    `indptr`, `indices` and `weights` are the rows of the symmetric adjacency matrix, mapped and read-only.
    `weights` is None if all are 1. `ids[rows]` gives some of `nodes` without unpacking them all.
    """

    def __init__(
        self, path: Path, pattern: Pattern, weights: np.ndarray | None, dtype: np.dtype, ids: Ids, changes: Changes
    ) -> None:
        self.path, self.indptr, self.indices, self.weights = path, pattern.indptr, pattern.indices, weights
        self.ids, self._dtype, self._changes, self._derived = ids, dtype, changes, {}

    @property
    def n_nodes(self) -> int:
        return len(self.ids)

    @property
    def n_edges(self) -> int:
        return len(self.indices) // 2

    @property
    def dtype(self) -> np.dtype:
        return self._dtype

    @cached_property
    def _nodes(self) -> np.ndarray:  # type: ignore[override]
        nodes = self.ids[:]
        nodes.flags.writeable = False
        return nodes

    @property
    def _adjacency(self) -> Any:
        raise ValueError(
            f"{self.path} is a store, and this needs the whole graph in memory. Run it on the original files."
        )

    @cached_property
    def degrees(self) -> np.ndarray:
        is_plain = self.weights is None
        degrees = np.diff(self.indptr).astype(np.float64) if is_plain else self._neighbor_sums(np.ones(self.n_nodes))
        degrees.flags.writeable = False
        return degrees

    def adjacency_operator(self, self_loops: bool = True, dtype: DTypeLike = np.float32) -> Operator:
        """D^-1/2 A D^-1/2, where with `self_loops` A has 1 on its diagonal. The caller keeps it."""
        degrees = self.degrees + self_loops
        roots = np.sqrt(degrees)
        return self._operator(1 / degrees if self_loops else None, roots, roots, dtype)

    def edge_blocks(self, component: np.ndarray) -> Iterator[NamedColumns]:
        """The edges of whole components, given as a mask, as blocks for `write_table`."""
        for part in stretches(len(self.indices), 64):
            source = np.searchsorted(self.indptr, np.arange(part.start, part.stop), "right") - 1
            target = self.indices[part]
            kept = component[source] & (source < target)
            weight = np.ones(kept.sum()) if self.weights is None else self.weights[part][kept]
            yield [("source", self.ids[source[kept]]), ("target", self.ids[target[kept]]), ("weight", weight)]
        alone = self.ids[np.flatnonzero(component & (self.degrees == 0))]
        yield [("source", alone), ("target", alone), ("weight", np.zeros(len(alone)))]

    def _laplacian_operator(self, kind: Laplacian, dtype: np.dtype) -> Operator:
        check_laplacian(kind)
        degrees = self.degrees
        if kind == "combinatorial":
            return self._operator(degrees, np.full(self.n_nodes, -1.0), None, dtype)
        if kind == "random-walk":
            return self._operator(np.sign(degrees), -degrees, None, dtype)
        roots = np.sqrt(degrees)
        return self._operator(np.sign(degrees), -roots, roots, dtype)

    def _operator(
        self, diagonal: np.ndarray | None, by_row: np.ndarray, by_column: np.ndarray | None, dtype: DTypeLike
    ) -> Operator:
        """diag(diagonal) + A_ij / (by_row_i by_column_j). Its entries are mapped, and a step reads them in order."""
        indptr, indices = self.indptr, self.indices
        with self._workspace():
            if diagonal is not None:
                indptr, indices = indptr + np.arange(len(indptr)), scratch(len(indices) + self.n_nodes, np.int32)
            values = scratch(len(indices), float_type(np.dtype(dtype), "operator"))
        new_indices = np.empty(0, np.int32) if diagonal is None else indices
        compiled(_fill)(self.indptr, self.indices, self.weights, diagonal, by_row, by_column, new_indices, values)
        return Operator(Pattern.without_copy(indptr, indices, (self.n_nodes, self.n_nodes)), values)

    def _neighbor_sums(self, values: np.ndarray) -> np.ndarray:
        return compiled(_sums)(self.indptr, self.indices, self.weights, values)

    def _component_groups(self) -> np.ndarray:
        return compiled(_roots)(self.indptr, self.indices)

    def _check_device(self, device: str) -> None:
        if device != "cpu":
            raise ValueError(
                f"A store is worked on by the CPU, not by {device}. Use the device cpu, or the original files."
            )

    def _workspace(self) -> AbstractContextManager[None]:
        return nullcontext() if disk_folder() else on_disk(scratch_folder(self.path))

    def __repr__(self) -> str:
        return f"StoredGraph(n_nodes={self.n_nodes}, n_edges={self.n_edges})"


def _fill(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray | None,
    diagonal: np.ndarray | None,
    by_row: np.ndarray,
    by_column: np.ndarray | None,
    new_indices: np.ndarray,
    values: np.ndarray,
) -> None:
    """The diagonal goes in its sorted place, so that sums are rounded as they are in memory."""
    for row in range(len(indptr) - 1):
        own = indptr[row] + row
        for entry in range(indptr[row], indptr[row + 1]):
            column, place = indices[entry], entry
            if diagonal is not None:
                is_before = column < row and own == entry + row
                own, place = own + is_before, entry + row + 1 - is_before
                new_indices[place] = column
            divisor = by_row[row] if by_column is None else by_row[row] * by_column[column]
            values[place] = (1.0 if weights is None else weights[entry]) / divisor
        if diagonal is not None:
            new_indices[own], values[own] = row, diagonal[row]


def _sums(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    sums = np.empty(len(values))
    for row in range(len(sums)):
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            total += values[indices[entry]] * (1.0 if weights is None else weights[entry])
        sums[row] = total
    return sums


def _roots(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The first node of each node's component, by union-find with path halving. No parent is after its child."""
    parents = np.arange(len(indptr) - 1, dtype=np.int32)
    for row in range(len(parents)):
        own = row
        for other in indices[indptr[row] : indptr[row + 1]]:
            if other < row:
                while parents[other] != other:
                    parents[other] = parents[parents[other]]
                    other = parents[other]
                parents[max(own, other)] = own = min(own, other)
    for row in range(len(parents)):
        parents[row] = parents[parents[row]]
    return parents
