"""Chosen rows of the adjacency matrix, from a graph in memory or in a store."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy.sparse

from ...graph import Graph

BLOCK_ENTRIES = 1 << 19


class Adjacency:
    def __init__(self, graph: Graph) -> None:
        self.indptr, self.indices, self.weights = graph._rows
        self.n_nodes, self.n_entries = graph.n_nodes, len(self.indices)

    def blocks(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """The first row, the pointers and the columns of each block of rows."""
        for first, last in spans(self.indptr):
            pointers = np.array(self.indptr[first : last + 1], np.int64)
            columns = np.array(self.indices[pointers[0] : pointers[-1]], np.int32)
            pointers -= pointers[0]
            yield first, pointers, columns

    def rows(self, rows: np.ndarray) -> scipy.sparse.csr_array:
        """`(len(rows), n_nodes)`. No other row's entries are read."""
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        columns = np.empty(indptr[-1], np.int32)
        weights = np.ones(len(columns), np.float32 if self.weights is None else self.weights.dtype)
        for first, last in spans(indptr):
            here = slice(indptr[first], indptr[last])
            places = np.repeat(starts[first:last] - indptr[first:last], lengths[first:last])
            places += np.arange(here.start, here.stop)
            columns[here] = self.indices[places]
            if self.weights is not None:
                weights[here] = self.weights[places]
        return compressed(weights, columns, indptr, self.n_nodes)


def spans(indptr: np.ndarray, entries: int = BLOCK_ENTRIES) -> Iterator[tuple[int, int]]:
    """Ranges of rows with about so many entries each."""
    starts = indptr.searchsorted(np.arange(0, indptr[-1], entries, dtype=indptr.dtype))
    return pairwise(np.unique([0, *starts, len(indptr) - 1]).tolist())


def compressed(values: np.ndarray, columns: np.ndarray, indptr: np.ndarray, width: int) -> scipy.sparse.csr_array:
    """With narrow pointers where they do, or SciPy would widen the columns too."""
    narrow = indptr.astype(scipy.sparse.get_index_dtype(maxval=len(columns)), copy=False)
    return scipy.sparse.csr_array((values, columns, narrow), (len(indptr) - 1, width))
