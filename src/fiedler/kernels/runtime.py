"""How kernels are compiled, cached on disk and spread over threads. No other module does either."""

import contextlib
import ctypes
import functools
import sys
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from . import tape
from .cores import requested_threads
from .entry import PACKED_BYTES, call, packer
from .tiles import Tile, register_bytes, tile_for

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many vector operations, about 60 microseconds, waking other threads gains nothing.
MIN_PARALLEL_WORK = 100_000
# What a row costs beyond its entries, in entries: its loop ends unpredictably and its result is stored.
ROW_COST = 4

# Numba's fallback pool aborts the process if two threads enter it, so latecomers run serially.
_pool = threading.Lock()
# Where the holder of that lock leaves its arguments for the threads.
_packed = np.empty(PACKED_BYTES, np.uint8)
_PACKED_ADDRESS = _packed.ctypes.data
_EQUAL_ROWS = np.empty(0, np.int64)
_EQUAL_ROWS.flags.writeable = False
_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def jit(function: Callable[..., Any]) -> Any:
    """Compile a helper that kernels call. It may not allocate, so it needs no reference counts."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, _nrt=False, error_model="numpy", forceinline=True, **wrappers)


@functools.cache
def compiled(function: Callable[..., Any]) -> Any:
    """A serial function that may allocate, compiled on first use. It may call nothing of ours."""
    return _cached(numba.njit(function, nogil=True, no_cfunc_wrapper=True, error_model="numpy"))


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` for work that releases the interpreter's lock. Only a few results wait to be taken at any time."""
    rest, threads = iter(items), requested_threads()
    first = list(islice(rest, 2))
    if len(first) < 2 or threads < 2:
        yield from map(function, chain(first, rest))
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in chain(first, rest):
            waiting.append(pool.submit(function, item))
            if len(waiting) > min(2 * threads, 8):
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _cached(dispatcher: Any) -> Any:
    with contextlib.suppress(RuntimeError):  # Raised where no cache folder can be written.
        dispatcher._cache = _ForgivingCache(dispatcher.py_func)
    return dispatcher


class _ForgivingCache(FunctionCache):
    """A cache that is damaged, or cannot be written, costs only the time to compile again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that it can compile, which takes longer than loading a command's kernels."""
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling can raise almost anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*arguments)


class Kernel:
    """Decorates `body(zero, start, stop, *arguments)`, which computes rows `start` to `stop` of its output.

    `zero` is a tile of zeros, whose type fixes the dtype and width. Each variant is compiled on first use.
    One argument may be annotated `np.ndarray | None`, and then has variants with and without it.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self._body = jit(body)
        self._variants: dict[tuple[str, bool], Any] = {}
        kinds = list(body.__annotations__.values())[3:]
        self._optional = kinds.index(np.ndarray | None) if np.ndarray | None in kinds else None

    def __call__(self, tile: Tile, rows: int | np.ndarray, cost: int, *arguments: Any) -> None:
        """Run over `rows` rows that each take `cost` operations on tiles.

        For a sparse matrix, `rows` is its `indptr` and `cost` is that of one entry.
        """
        key = tile.name, self._optional is not None and arguments[self._optional] is None
        variant = self._variants.get(key)
        if variant is None:
            variant = self._variants[key] = _compile(self._body, tile, arguments)
        n_rows = rows if isinstance(rows, int) else len(rows) - 1
        units = rows if isinstance(rows, int) else int(rows[-1]) + ROW_COST * n_rows
        work = units * cost * tile.count if n_rows > 1 else 0
        if (record := tape.current.get()) is not None:
            arguments = record.add_kernel(variant, arguments, rows, work)
        if work >= MIN_PARALLEL_WORK and (threads := requested_threads()) > 1 and _pool.acquire(blocking=False):
            try:
                _run_parallel(variant(arguments, _PACKED_ADDRESS, 0), _PACKED_ADDRESS, rows, threads)
            finally:
                _pool.release()
        else:
            variant(arguments, 0, n_rows)

    def by_panel(
        self,
        rows: int | np.ndarray,
        cost: int,
        fixed: tuple[Any, ...],
        blocks: tuple[np.ndarray, ...],
        vectors: int = 8,
        loops: bool = False,
    ) -> None:
        """Run on the columns of `blocks` in panels of at most `vectors` registers, as wide as the last block.

        A kernel that `loops` over columns itself gets all the whole panels in one call, which threads can share.
        """
        columns, dtype = blocks[-1].shape[1], blocks[-1].dtype
        widest = vectors * register_bytes() // dtype.itemsize
        if 0 < columns <= widest:
            return self(tile_for(dtype, columns), rows, cost, *fixed, *blocks)
        stride = columns // widest * widest if loops and columns else widest
        for first in range(0, columns, stride):
            panels, width = [block[:, first : first + stride] for block in blocks], min(stride, columns - first)
            self(tile_for(dtype, min(widest, width)), rows, cost * -(-width // widest), *fixed, *panels)


def launcher(entry: int, packed: int, rows: int | np.ndarray, with_threads: bool) -> Callable[[], object]:
    """A call that runs a kernel on arguments that are already packed."""
    serial = functools.partial(_Entry(entry), packed, 0, rows if isinstance(rows, int) else len(rows) - 1)
    if not with_threads or (threads := requested_threads()) < 2:
        return serial

    def parallel() -> None:
        if not _pool.acquire(blocking=False):
            return serial()
        try:
            _run_parallel(entry, packed, rows, threads)
        finally:
            _pool.release()

    return parallel


def _run_parallel(entry: int, packed: int, rows: int | np.ndarray, threads: int) -> None:
    loop = _parallel_loop()
    allowed = numba.get_num_threads()
    sizes = (rows, _EQUAL_ROWS) if isinstance(rows, int) else (0, rows)
    if threads >= allowed:
        loop(entry, packed, allowed, *sizes)
        return
    numba.set_num_threads(threads)
    try:
        loop(entry, packed, threads, *sizes)
    finally:
        numba.set_num_threads(allowed)


def _share_out(entry: int, packed: int, parts: int, n_rows: int, indptr: np.ndarray) -> None:
    for index in numba.prange(parts):
        part = np.int64(index)
        if len(indptr):
            start, stop = share(indptr, part, parts)
        else:
            start, stop = n_rows * part // parts, n_rows * (part + 1) // parts
        call(entry, packed, start, stop)


@jit
def share(indptr: np.ndarray, part: int, parts: int) -> tuple[int, int]:
    """The rows of one of `parts` ranges with equal work, in which a hub counts for all its entries."""
    return boundary(indptr, part, parts), boundary(indptr, part + 1, parts)


@jit
def boundary(indptr: np.ndarray, part: int, parts: int) -> int:
    low, high = 0, len(indptr) - 1
    goal = (indptr[high] + ROW_COST * high) * part // parts
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if indptr[middle] + ROW_COST * middle < goal else (low, middle)
    return low


@functools.cache
def _parallel_loop() -> Any:
    """Starts the pool. Numba shares OpenMP with PyTorch, and overwrites PyTorch's thread count when it starts."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else None
    numba.get_num_threads()
    if torch and torch.get_num_threads() != before:
        torch.set_num_threads(before)
    return _specialized(_share_out, "share_out", (0, 0, 0, 0, _EQUAL_ROWS), parallel=True)


_pack: Any = None  # `_compile` binds this name anew for each variant.


def _run(arguments: tuple[Any, ...], address: int, n_rows: int) -> int:
    """Run the kernel on `n_rows` rows, and leave its arguments at `address`. Returns its entry."""
    entry, packed = _pack(arguments, address)
    call(entry, packed, 0, n_rows)
    return entry


def _compile(body: Any, tile: Tile, arguments: tuple[Any, ...]) -> Any:
    return _specialized(_run, f"{body.__name__}_{tile}", (arguments, 0, 0), _pack=packer(body, tile))


def _specialized(function: Any, name: str, example: tuple[Any, ...], parallel: bool = False, **bound: Any) -> Any:
    """A compiled copy of a function, with some of its globals bound, for arguments like the example."""
    copy = FunctionType(function.__code__, {**globals(), **bound})
    # Numba's cache tells functions apart by name, and does not see globals or edits to other files.
    copy.__name__ = copy.__qualname__ = f"{name}_{_source_digest()}"
    variant = _cached(
        numba.njit(copy, parallel=parallel, _nrt=parallel, nogil=True, no_cfunc_wrapper=True, error_model="numpy")
    )
    variant.compile(tuple(map(_widest_type, example)))
    variant.disable_compile()
    return variant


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
