"""How kernels are compiled, cached on disk and spread over threads. No other module does either."""

import contextlib
import functools
import os
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from .tiles import Tile, register_bytes, tile_for, zeros_maker

# Below this many vector operations, about 60 microseconds, waking other threads gains nothing.
MIN_PARALLEL_WORK = 100_000
# What a row costs beyond its entries, in entries: its loop ends unpredictably and its result is stored.
ROW_COST = 4

# Numba's fallback pool aborts the process if two threads enter it, so latecomers run serially.
_pool = threading.Lock()
if hasattr(os, "register_at_fork"):
    # GNU OpenMP kills a forked child that uses the pool, so the child finds it taken for good.
    os.register_at_fork(after_in_child=lambda: _pool.acquire(blocking=False))


def jit(function: Callable[..., Any]) -> Any:
    """Compile a helper that kernels call. It may not allocate, so it needs no reference counts."""
    return numba.njit(function, _nrt=False, error_model="numpy", no_cpython_wrapper=True)


class Kernel:
    """Decorates `body(zero, start, stop, *arguments)`, which computes rows `start` to `stop` of its output.

    `zero` is a tile of zeros, whose type fixes the dtype and width. Each variant is compiled on first use.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self._body = jit(body)
        self._variants: dict[tuple[str, Any], Any] = {}

    def __call__(self, tile: Tile, rows: int | np.ndarray, cost: int, *arguments: Any) -> None:
        """Run over `rows` rows that each take `cost` operations on tiles.

        For a sparse matrix, `rows` is its `indptr` and `cost` is that of one entry.
        """
        n_rows = rows if isinstance(rows, int) else len(rows) - 1
        units = rows if isinstance(rows, int) else int(rows[-1]) + ROW_COST * n_rows
        worth_threads = n_rows > 1 and units * cost * tile.count >= MIN_PARALLEL_WORK
        if worth_threads and (threads := _requested_threads()) > 1 and _pool.acquire(blocking=False):
            try:
                self._run_parallel(tile, rows, threads, arguments)
            finally:
                _pool.release()
        else:
            self._run(tile, _serial, n_rows, arguments)

    def by_panel(
        self,
        rows: int | np.ndarray,
        cost: int,
        fixed: tuple[Any, ...],
        blocks: tuple[np.ndarray, ...],
        vectors: int = 8,
    ) -> None:
        """Run on the columns of `blocks` in panels of at most `vectors` registers, as wide as the last block."""
        columns, dtype = blocks[-1].shape[1], blocks[-1].dtype
        widest = vectors * register_bytes() // dtype.itemsize
        if 0 < columns <= widest:
            return self(tile_for(dtype, columns), rows, cost, *fixed, *blocks)
        for first in range(0, columns, widest):
            panels = [block[:, first : first + widest] for block in blocks]
            self(tile_for(dtype, min(widest, columns - first)), rows, cost, *fixed, *panels)

    def _run_parallel(self, tile: Tile, rows: Any, threads: int, arguments: tuple[Any, ...]) -> None:
        _start_pool()
        allowed = numba.get_num_threads()
        driver = _parallel if isinstance(rows, int) else _balanced
        if threads >= allowed:
            self._run(tile, driver, rows, allowed, arguments)
            return
        numba.set_num_threads(threads)
        try:
            self._run(tile, driver, rows, threads, arguments)
        finally:
            numba.set_num_threads(allowed)

    def _run(self, tile: Tile, driver: Any, *arguments: Any) -> None:
        key = tile.name, driver
        if key not in self._variants:
            self._variants[key] = _compile(driver, self._body, tile, arguments)
        self._variants[key](*arguments)


@jit
def share(indptr: np.ndarray, part: int, parts: int) -> tuple[int, int]:
    """The rows of one of `parts` ranges with equal work, in which a hub counts for all its entries."""
    return _boundary(indptr, part, parts), _boundary(indptr, part + 1, parts)


@jit
def _boundary(indptr: np.ndarray, part: int, parts: int) -> int:
    low, high = 0, len(indptr) - 1
    goal = (indptr[high] + ROW_COST * high) * part // parts
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if indptr[middle] + ROW_COST * middle < goal else (low, middle)
    return low


def _requested_threads() -> int:
    """Numba ignores both PyTorch's thread count and OMP_NUM_THREADS, so we pass them on."""
    threads: int = numba.config.NUMBA_NUM_THREADS
    if torch := sys.modules.get("torch"):
        return min(threads, torch.get_num_threads())
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return min(threads, int(limit)) if limit.isdecimal() else threads


@functools.cache
def _start_pool() -> None:
    """Numba shares OpenMP with PyTorch, and overwrites PyTorch's thread count when it starts."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else None
    numba.get_num_threads()
    if torch and torch.get_num_threads() != before:
        torch.set_num_threads(before)


# Templates: `_compile` copies one for each variant, with these two names bound.
_body: Any = None
_zeros: Any = None


def _serial(n_rows: int, arguments: tuple[Any, ...]) -> None:
    _body(_zeros(), 0, n_rows, *arguments)


def _parallel(n_rows: int, parts: int, arguments: tuple[Any, ...]) -> None:
    for index in numba.prange(parts):
        part = np.int64(index)
        _body(_zeros(), n_rows * part // parts, n_rows * (part + 1) // parts, *arguments)


def _balanced(indptr: np.ndarray, parts: int, arguments: tuple[Any, ...]) -> None:
    for part in numba.prange(parts):
        start, stop = share(indptr, np.int64(part), parts)
        _body(_zeros(), start, stop, *arguments)


def _compile(template: Any, body: Any, tile: Tile, arguments: tuple[Any, ...]) -> Any:
    driver = FunctionType(template.__code__, {**globals(), "_body": body, "_zeros": zeros_maker(tile)})
    # Numba's cache tells functions apart by name, and sees neither flags nor edits to other files.
    driver.__name__ = driver.__qualname__ = f"{body.__name__}_{tile}{template.__name__}_{_source_digest()}"
    compiled = numba.njit(driver, parallel=template is not _serial, nogil=True, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # Raised where no cache folder can be written.
        compiled.enable_caching()
    compiled.compile(tuple(map(_widest_type, arguments)))
    compiled.disable_compile()
    return compiled


def _widest_type(value: Any) -> Any:
    """One compiled variant serves slices and whole arrays, writable or not."""
    if isinstance(value, np.ndarray):
        layout = "C" if value.ndim == 1 else "A"
        return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, layout, readonly=True)
    return numba.types.Tuple([*map(_widest_type, value)]) if isinstance(value, tuple) else numba.typeof(value)


@functools.cache
def _source_digest() -> str:
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return f"{zlib.crc32(source):08x}"
