"""The positions of a sparse matrix's entries, checked once so that kernels need no bounds checks."""

from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

MAX_COLUMNS = 2**31 - 1


def check_compressed(indptr: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> None:
    """Raise unless the two arrays describe the rows of a matrix of this shape."""
    if any(array.ndim != 1 or array.dtype.kind not in "iu" for array in (indptr, indices)):
        raise ValueError("Malformed sparse matrix: its index arrays must be vectors of integers.")
    ends_match = len(indptr) == shape[0] + 1 and indptr[0] == 0 and indptr[-1] == len(indices)
    if not ends_match or (indptr[1:] < indptr[:-1]).any():
        raise ValueError("Malformed sparse matrix: its pointers must rise from 0 to the number of entries.")
    _check_range(indices, shape[1])


def _check_range(indices: np.ndarray, size: int) -> None:
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        outside = indices[(indices < 0) | (indices >= size)][0]
        raise ValueError(f"Malformed sparse matrix: the index {outside} is outside 0 to {size - 1}.")


class Pattern:
    """Compressed sparse rows without values. It keeps read-only copies, and allows repeated entries."""

    def __init__(self, indptr: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> None:
        if shape[1] > MAX_COLUMNS:
            raise ValueError(f"A sparse matrix may have {MAX_COLUMNS:,} columns, not {shape[1]:,}.")
        check_compressed(indptr, indices, shape)
        self.shape = shape
        self.indptr, self.indices = indptr.astype(np.int64), indices.astype(np.int32)
        self.indptr.flags.writeable = self.indices.flags.writeable = False

    @classmethod
    def from_entries(cls, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> tuple[Self, np.ndarray]:
        """The pattern of entries in any order, and the place in that list of each stored entry."""
        _check_range(rows, shape[0])
        # Transposing a matrix with one entry in each row is SciPy's counting sort: linear and stable.
        index_type = scipy.sparse.get_index_dtype(maxval=max(len(rows) + 1, shape[0]))
        starts = np.arange(len(rows) + 1, dtype=index_type)
        listed = (columns, rows.astype(index_type, copy=False), starts)
        by_row = scipy.sparse.csr_array(listed, shape=(len(rows), shape[0])).tocsc()
        return cls(by_row.indptr, by_row.data, shape), by_row.indices.astype(np.int64)

    @property
    def n_entries(self) -> int:
        return len(self.indices)

    def rows(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self.indptr))

    @cached_property
    def transposed(self) -> tuple["Pattern", np.ndarray]:
        """The transpose's pattern, and the place in this pattern of each of its entries."""
        return Pattern.from_entries(self.indices, self.rows(), self.shape[::-1])

    def submatrix(self, nodes: np.ndarray) -> tuple["Pattern", np.ndarray]:
        """The pattern of these rows and columns, and the place in this pattern of each of its entries."""
        places = np.arange(self.n_entries)
        part = scipy.sparse.csr_array((places, self.indices, self.indptr), self.shape)[nodes][:, nodes]
        return Pattern(part.indptr, part.indices, part.shape), part.data

    def check(self, values: np.ndarray) -> np.ndarray:
        """`values`, contiguous, if it has one number for each entry."""
        if values.shape != self.indices.shape:
            raise ValueError(f"Expected {self.n_entries} values, not an array of shape {values.shape}.")
        return np.ascontiguousarray(values)
