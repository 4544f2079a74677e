"""How many threads a kernel should use.

OpenMP threads wait for one another by spinning. If another program holds a core, each parallel call then waits a
whole time slice of the scheduler, and short calls become many times slower than on one thread.
"""

import contextlib
import math
import os
import sys
import time
from collections.abc import Iterator
from contextvars import ContextVar

import numba
import psutil

# The system counts time in hundredths of a second, so a shorter look would be mostly rounding.
LOOK_SECONDS = 0.1
# A core counts as taken once other programs use this much of it.
TAKEN_SHARE = 0.4

_reserved: ContextVar[int | None] = ContextVar("threads", default=None)


def requested_threads() -> int:
    """Numba ignores both PyTorch's thread count and OMP_NUM_THREADS, so we pass them on."""
    threads: int = numba.config.NUMBA_NUM_THREADS
    if torch := sys.modules.get("torch"):
        return min(threads, _reserved.get() or torch.get_num_threads())
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return min(threads, int(limit)) if limit.isdecimal() else threads


@contextlib.contextmanager
def threads_for_kernels_only() -> Iterator[None]:
    """Run PyTorch's own operations on one thread. Their rounding depends on the count, so it cannot follow the load."""
    torch = sys.modules["torch"]
    token, before = _reserved.set(requested_threads()), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        _reserved.reset(token)


class SpareCores:
    """Counts the cores of this process that other programs have lately left alone."""

    def __init__(self) -> None:
        self._count, self._when, self._others = sys.maxsize, -math.inf, 0.0

    def __call__(self) -> int:
        if (elapsed := time.monotonic() - self._when) >= LOOK_SECONDS:
            n_cores, others = _used_by_others()
            if elapsed < math.inf:
                self._count = max(1, math.floor(n_cores - (others - self._others) / elapsed + TAKEN_SHARE))
            self._when, self._others = time.monotonic(), others
        return self._count


def _used_by_others() -> tuple[int, float]:
    """The number of cores that this process may use, and the seconds that other programs have spent on them."""
    cores = psutil.cpu_times(percpu=True)
    if sys.platform == "linux":
        allowed = os.sched_getaffinity(0)
        cores = [core for number, core in enumerate(cores) if number in allowed] or cores
    return len(cores), sum(core.user + core.system + getattr(core, "nice", 0) for core in cores) - time.process_time()


spare_cores = SpareCores()
