"""Dense blocks as kernels need them: two axes, each row contiguous, and of a known shape."""

import functools

import numpy as np

from .tiles import CACHE_LINE_BYTES

# Smaller blocks sit in the cache, where alignment repays less than it costs to arrange.
MIN_ALIGNED_BYTES = 1 << 18


def allocate(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """An uninitialised block that starts on a cache line.

    NumPy asks for huge pages and PyTorch does not, so first filling this is about five times faster.
    """
    size = rows * columns * dtype.itemsize
    if size < MIN_ALIGNED_BYTES:
        return np.empty((rows, columns), dtype)
    memory = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray((rows, columns), dtype, memory.data, -memory.ctypes.data % CACHE_LINE_BYTES)


def readable(block: np.ndarray | None, rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """The block, checked, and copied if its rows are not contiguous. None becomes a block with no rows."""
    if block is None:
        return _absent(dtype)
    if block.shape != (rows, columns) or block.dtype != dtype:
        raise ValueError(f"Expected {dtype} of shape {(rows, columns)}, not {block.dtype} of {block.shape}.")
    if block.strides[1] == dtype.itemsize or columns == 1 or block.size == 0:
        return block
    return block.copy()


def writable(block: np.ndarray | None, rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """The block, checked for use as an output. None becomes a new one."""
    if block is None:
        return allocate(rows, columns, dtype)
    if readable(block, rows, columns, dtype) is not block or not block.flags.writeable:
        raise ValueError("An output must be writable, and each of its rows contiguous.")
    return block


@functools.cache
def _absent(dtype: np.dtype) -> np.ndarray:
    return np.empty((0, 0), dtype)
