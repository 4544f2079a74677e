"""How many threads a kernel should use."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

import numba

from . import forks

RETRY_EVERY = 100

_reserved: ContextVar[int | None] = ContextVar("threads", default=None)


def requested_threads() -> int:
    """Numba ignores both PyTorch's thread count and OMP_NUM_THREADS, so we pass them on."""
    threads: int = 1 if forks.is_child else numba.config.NUMBA_NUM_THREADS
    if reserved := _reserved.get():
        return min(threads, reserved)
    if torch := sys.modules.get("torch"):
        return min(threads, torch.get_num_threads())
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return min(threads, int(limit)) if limit.isdecimal() else threads


@contextlib.contextmanager
def threads_for_kernels_only() -> Iterator[None]:
    """Run PyTorch's own operations on one thread."""
    torch = sys.modules["torch"]
    token, before = _reserved.set(requested_threads()), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        _reserved.reset(token)


class Paced:
    """Repeats a short step with threads or without, whichever has lately been faster. Results do not depend on that.

    Threads lose where their cores share no cache, or where another program has one of them.
    """

    def __init__(self, step: Callable[[], None]) -> None:
        self._step, self._count, self._seconds = step, 0, [0.0, 0.0]

    def __call__(self) -> None:
        """Each way is tried twice in a row, since the first try moves the data between caches."""
        turn, self._count = self._count % RETRY_EVERY, self._count + 1
        is_alone = turn >= 3 if turn < 5 else self._seconds[True] < self._seconds[False]
        token, started = _reserved.set(1 if is_alone else _reserved.get()), time.perf_counter()
        try:
            self._step()
        finally:
            _reserved.reset(token)
        weight = 1 if turn < 5 else 0.25
        self._seconds[is_alone] += weight * (time.perf_counter() - started - self._seconds[is_alone])
