"""A graph whose adjacency matrix stays in mapped files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from ...data.files.writing import NamedColumns
from ...graph import Graph, Operator, Propagation
from ...graph.cleaning import Changes
from ...graph.graph import Rows
from ...graph.ids import Ids
from ...kernels import rows as passes
from ...kernels.blocks import disk_folder, on_disk, scratch, stretches
from ...kernels.pattern import Pattern
from ...kernels.runtime import compiled


def scratch_folder(store: Path) -> Path:
    """TMPDIR if it is set, or else the store's own disk: the system's temporary folder is often in memory."""
    beside = [] if os.environ.get("TMPDIR") else [store, store.resolve().parent]
    return next((folder for folder in beside if os.access(folder, os.W_OK)), None) or Path(tempfile.gettempdir())


class StoredGraph(Graph):
    """The graph of a `Store`. Filters, layers and `components` take it, and whatever needs it in memory raises.

    `indptr`, `indices` and `weights` are the rows of the symmetric adjacency matrix, mapped and read-only.
    `weights` is None if all are 1. `ids[rows]` gives some of `nodes` without unpacking them all.
    """

    in_memory = False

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
    def _adjacency(self) -> NoReturn:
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
        """D^-1/2 A D^-1/2, where with `self_loops` A has 1 on its diagonal."""
        return self.operator(Propagation(loops=1.0 if self_loops else None), dtype)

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

    def without_edges(self) -> Graph:
        empty = Pattern.trusted(np.zeros(self.n_nodes + 1, np.int64), self.indices[:0], (self.n_nodes, self.n_nodes))
        return StoredGraph(self.path, empty, None, self.dtype, self.ids, Changes())

    @property
    def _rows(self) -> Rows:
        return Rows(self.indptr, self.indices, self.weights)

    def _reweighted(self, divisors: float | np.ndarray) -> Self:
        with self.workspace():
            weights = np.divide(np.asarray(self.weights), divisors, out=scratch(len(self.indices), self.dtype))
        return type(self)(self.path, self.pattern(with_loops=False), weights, self.dtype, self.ids, self.changes)

    def _neighbor_sums(self, values: np.ndarray) -> np.ndarray:
        return compiled(passes.neighbor_sums)(*self._rows, values)

    def _component_groups(self) -> np.ndarray:
        return compiled(passes.component_roots)(self.indptr, self.indices)

    def check_device(self, device: str) -> None:
        if device != "cpu":
            raise ValueError(
                f"A store is worked on by the CPU, not by {device}. Use the device cpu, or the original files."
            )

    def workspace(self) -> AbstractContextManager[None]:
        return nullcontext() if disk_folder() else on_disk(scratch_folder(self.path))

    def __repr__(self) -> str:
        return f"StoredGraph(n_nodes={self.n_nodes}, n_edges={self.n_edges})"
