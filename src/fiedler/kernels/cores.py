"""How many threads a kernel should use."""

import contextlib
import os
import sys
from collections.abc import Iterator
from contextvars import ContextVar

import numba

from . import forks

_reserved: ContextVar[int | None] = ContextVar("threads", default=None)


def requested_threads() -> int:
    """Numba ignores both PyTorch's thread count and OMP_NUM_THREADS, so we pass them on."""
    threads: int = 1 if forks.is_child else numba.config.NUMBA_NUM_THREADS
    if torch := sys.modules.get("torch"):
        return min(threads, _reserved.get() or torch.get_num_threads())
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
