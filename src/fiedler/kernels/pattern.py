"""The positions of a sparse matrix's entries, checked once so that kernels need no bounds checks."""

from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

from .runtime import compiled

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
        self._adopt(indptr.astype(np.int64), indices.astype(np.int32), shape)

    def _adopt(self, indptr: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> Self:
        indptr.flags.writeable = indices.flags.writeable = False
        self.indptr, self.indices, self.shape = indptr, indices, shape
        return self

    @classmethod
    def without_copy(cls, indptr: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> Self:
        """The pattern of int64 pointers and int32 indices that nothing else will write to."""
        check_compressed(indptr, indices, shape)
        if (indptr.dtype, indices.dtype) != (np.int64, np.int32):
            raise ValueError("Malformed sparse matrix: its pointers must be int64 and its indices int32.")
        return cls.trusted(indptr, indices, shape)

    @classmethod
    def trusted(cls, indptr: np.ndarray, indices: np.ndarray, shape: tuple[int, int]) -> Self:
        """The same, for arrays that derive from ones that were checked."""
        return cls.__new__(cls)._adopt(np.ascontiguousarray(indptr), np.ascontiguousarray(indices), shape)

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

    def blocks(
        self, tops: np.ndarray, heights: np.ndarray, lefts: np.ndarray, widths: np.ndarray
    ) -> tuple["Pattern", np.ndarray]:
        """Some blocks of a block-diagonal pattern along a new diagonal, and the place here of each entry.

        The work, which includes the transpose, is in proportion to the result.
        """
        bounds = np.array([tops, heights, lefts, widths], np.int64)
        indptr, indices, places = compiled(_copy_blocks)(self.indptr, self.indices, bounds)
        shape = len(indptr) - 1, int(widths.sum())
        part = Pattern.trusted(indptr, indices, shape)
        indptr, indices, order = compiled(_transpose)(indptr, indices, shape[1])
        part.__dict__["transposed"] = Pattern.trusted(indptr, indices, shape[::-1]), order
        return part, places

    def check(self, values: np.ndarray) -> np.ndarray:
        """`values`, contiguous, if it has one number for each entry."""
        if values.shape != self.indices.shape:
            raise ValueError(f"Expected {self.n_entries} values, not an array of shape {values.shape}.")
        return np.ascontiguousarray(values)


def _copy_blocks(indptr: np.ndarray, indices: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, ...]:
    n_rows = n_columns = n_entries = 0
    for block in range(bounds.shape[1]):
        top, height, width = bounds[0, block], bounds[1, block], bounds[3, block]
        n_rows, n_columns = n_rows + height, n_columns + width
        if min(top, height, width) < 0 or top + height >= len(indptr) or max(n_rows, n_columns) > MAX_COLUMNS:
            raise ValueError("A block lies outside the matrix.")
        n_entries += indptr[top + height] - indptr[top]
    pointers, columns, places = (
        np.empty(n_rows + 1, np.int64),
        np.empty(n_entries, np.int32),
        np.empty(n_entries, np.int64),
    )
    row = column = entry = pointers[0] = 0
    for block in range(bounds.shape[1]):
        top, height, left, width = bounds[0, block], bounds[1, block], bounds[2, block], bounds[3, block]
        first, count, outside = indptr[top], indptr[top + height] - indptr[top], False
        for k in range(height):
            pointers[row + k + 1] = indptr[top + k + 1] - first + entry
        old, new, new_places = indices[first:], columns[entry:], places[entry:]
        for k in range(count):
            outside |= (old[k] < left) | (old[k] >= left + width)
            new[k], new_places[k] = old[k] - left + column, first + k
        if outside:
            raise ValueError("The matrix has an entry outside its diagonal blocks.")
        row, column, entry = row + height, column + width, entry + count
    return pointers, columns, places


def _transpose(indptr: np.ndarray, indices: np.ndarray, n_columns: int) -> tuple[np.ndarray, ...]:
    """`Pattern.transposed` for small patterns, where SciPy's checks would cost ten times the work."""
    pointers = np.zeros(n_columns + 2, np.int64)
    rows, places = np.empty(len(indices), np.int32), np.empty(len(indices), np.int64)
    for column in indices:
        pointers[column + 2] += 1
    for column in range(n_columns):
        pointers[column + 2] += pointers[column + 1]
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            place = pointers[indices[entry] + 1]
            pointers[indices[entry] + 1], rows[place], places[place] = place + 1, row, entry
    return pointers[:-1], rows, places
