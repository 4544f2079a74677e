"""The one way in for a user's matrix: any SciPy or dense form becomes checked, canonical CSR."""

from typing import Any

import numpy as np
import scipy.sparse

from ..kernels.pattern import check_compressed


def float_type(dtype: np.dtype, what: str) -> np.dtype:
    """float32 stays float32. Other real types become float64, so that sums of small integers cannot wrap."""
    if dtype.kind not in "biuf":
        raise TypeError(f"The {what} must hold real numbers, not {dtype}.")
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)


def to_csr(matrix: Any, what: str) -> scipy.sparse.csr_array:
    """A floating-point copy with sorted, distinct entries. `what` names the matrix in errors."""
    if not scipy.sparse.issparse(matrix):
        matrix = np.asarray(matrix)
    dtype = float_type(matrix.dtype, what)
    if matrix.ndim != 2:
        raise ValueError(f"The {what} must have two axes, but its shape is {matrix.shape}.")
    if isinstance(matrix, np.ndarray):
        return scipy.sparse.csr_array(matrix.astype(dtype, copy=False))
    _check_structure(matrix)
    result = scipy.sparse.csr_array(matrix.astype(dtype, copy=True))
    _check_structure(result)
    result.sum_duplicates()
    if matrix.dtype == bool:
        np.minimum(result.data, 1, out=result.data)
    return result


def _check_structure(matrix: Any) -> None:
    """SciPy's own conversions trust the index arrays, and crash on bad ones."""
    if matrix.format == "coo":
        scipy.sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape)
    elif matrix.format in ("csr", "csc", "bsr"):
        height, width = getattr(matrix, "blocksize", (1, 1))
        shape = (matrix.shape[0] // height, matrix.shape[1] // width)
        check_compressed(matrix.indptr, matrix.indices, shape[::-1] if matrix.format == "csc" else shape)
        if len(matrix.data) != len(matrix.indices):
            raise ValueError("Malformed sparse matrix: it has not as many values as indices.")


def freeze(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Make a matrix's arrays read-only."""
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix
