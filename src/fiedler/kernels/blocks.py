"""Dense blocks as kernels need them: two axes, each row contiguous, and of a known shape."""

import contextlib
import functools
import mmap
import operator
import os
import sys
import tempfile
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from . import tape
from .tape import recorded
from .tiles import CACHE_LINE_BYTES

# The C allocator recycles smaller blocks well, and aligning them repays less than it costs.
MIN_MANAGED_BYTES = 1 << 16
MIN_TAPED_BYTES = 1 << 12  # A replay pays nothing for either.
MAX_ROUNDED_BYTES = 1 << 22
MIN_DISK_BYTES = 1 << 26
# The size of the stretch of rows that is worked on at a time.
STRETCH_BYTES = 1 << 24

# Pairs of memory and the offset of its first cache line, smallest first.
_pool: ContextVar[list[tuple[np.ndarray, int]] | None] = ContextVar("pool", default=None)
_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


@contextlib.contextmanager
def reusing_blocks() -> Iterator[None]:
    """Recycle the memory of dead blocks inside a loop. The first touch of new memory costs more than most
    kernels do. All of it is released at the end."""
    token = _pool.set([])
    try:
        yield
    finally:
        _pool.reset(token)


def current_pool() -> list[tuple[np.ndarray, int]]:
    """That of the enclosing `reusing_blocks`, which there must be."""
    pool = _pool.get()
    assert pool is not None
    return pool


@contextlib.contextmanager
def on_disk(folder: Path) -> Iterator[None]:
    """Keep large blocks in nameless files in this folder, and recycle them. They stay valid after the end.

    The system holds as much of them in its page cache as it can spare, and `ulimit -d` does not count them.
    """
    token = _folder.set(folder)
    try:
        with reusing_blocks():
            yield
    finally:
        _folder.reset(token)


def disk_folder() -> Path | None:
    """The folder of the enclosing `on_disk`, if there is one."""
    return _folder.get()


def scratch(size: int, dtype: DTypeLike) -> np.ndarray:
    """An uninitialised vector that is not recycled. Inside `on_disk` a large one is a mapped file."""
    folder, n_bytes = _folder.get(), size * np.dtype(dtype).itemsize
    if folder is None or n_bytes < MIN_DISK_BYTES:
        return np.empty(size, dtype)
    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            file.truncate(n_bytes)
            if sys.platform == "linux":  # Otherwise a full disk would kill the process at some later write.
                os.posix_fallocate(file.fileno(), 0, n_bytes)
        except OSError as error:
            cause = f"{error.strerror}, for {n_bytes / 2**30:,.1f} GiB of working space. TMPDIR sets its folder"
            raise OSError(error.errno, cause, str(folder)) from None
        return np.frombuffer(mmap.mmap(file.fileno(), n_bytes), dtype)


def stretches(n_rows: int, row_bytes: int) -> Iterator[slice]:
    """Consecutive ranges of rows, each small enough to work on in memory."""
    height = max(1, STRETCH_BYTES // max(row_bytes, 1))
    return (slice(first, min(first + height, n_rows)) for first in range(0, n_rows, height))


def converted(block: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The block, contiguous and in this dtype. Any copy comes from `allocate`."""
    if block.dtype == dtype and block.flags.c_contiguous:
        return block
    copy = allocate(len(block), block.shape[1], dtype)
    recorded(operator.setitem, copy, ..., block)
    return copy


def allocate(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """An uninitialised block that starts on a cache line.

    NumPy asks for huge pages and PyTorch does not, so first filling this is about five times faster.
    """
    size = rows * columns * dtype.itemsize + CACHE_LINE_BYTES
    if size < MIN_MANAGED_BYTES and (size < MIN_TAPED_BYTES or tape.current.get() is None):
        return np.empty((rows, columns), dtype)
    pool = _pool.get()
    for entry in pool or ():
        if size <= len(entry[0]) <= 2 * size and _references(entry) == _UNUSED:
            return np.ndarray((rows, columns), dtype, *entry)
    # Mini-batches differ a little in size. Rounding up lets them share blocks.
    memory = scratch(1 << size.bit_length() if pool is not None and size < MAX_ROUNDED_BYTES else size, np.uint8)
    entry = memory, -memory.ctypes.data % CACHE_LINE_BYTES
    if pool is not None:
        pool.append(entry)
        pool.sort(key=lambda entry: len(entry[0]))
    return np.ndarray((rows, columns), dtype, *entry)


def aligned_at(vector: np.ndarray, place: int) -> np.ndarray:
    """A copy in which this element starts a cache line."""
    memory = np.empty(len(vector) + CACHE_LINE_BYTES, vector.dtype)
    first = (-memory.ctypes.data // vector.itemsize - place) % (CACHE_LINE_BYTES // vector.itemsize)
    memory[first : first + len(vector)] = vector
    return memory[first : first + len(vector)]


def _references(entry: tuple[object, int]) -> int:
    """Every view of the memory, and every tensor on such a view, adds one."""
    return sys.getrefcount(entry[0])


_UNUSED = _references((object(), 0))


def zeros(rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    block = allocate(rows, columns, dtype)
    recorded(np.ndarray.fill, block.view(np.uint8), 0)  # Bytes are filled by the C library, which is faster.
    return block


def readable(block: np.ndarray | None, rows: int, columns: int, dtype: np.dtype) -> np.ndarray:
    """The block, checked, and copied if its rows are not contiguous. None becomes a block with no rows."""
    if block is None:
        return _absent(dtype)
    if block.shape != (rows, columns) or block.dtype != dtype:
        raise ValueError(f"Expected {dtype} of shape {(rows, columns)}, not {block.dtype} of {block.shape}.")
    if block.strides[1] == dtype.itemsize or columns == 1 or block.size == 0:
        return block
    return converted(block, dtype)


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
