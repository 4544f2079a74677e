"""Refusing, before any work, what the process cannot hold."""

import contextlib
import functools
import sys
from pathlib import Path

import psutil

USABLE_SHARE = 0.8
USE_A_STORE = "For a graph larger than memory, make a store with `fiedler convert`."
# Where each version of control groups keeps the limit, by the controller that /proc lists.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


class LimitError(ValueError):
    """An input that is, or claims to be, too large."""


class NoRoom(LimitError, MemoryError):
    """An input or a job that is too large for this process."""


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    if n_bytes > USABLE_SHARE * (limit := memory()):
        raise NoRoom(f"{what} would need about {gib(n_bytes)}, and this process may use {gib(limit)}. {advice}")


def memory() -> int:
    """The least of the machine's memory, `ulimit -d`, `ulimit -v` and the limit of a container."""
    return min([_machine_memory(), *process_limits(), *_group_limits(Path("/"))])


@functools.cache
def _machine_memory() -> int:
    return psutil.virtual_memory().total


def process_limits() -> list[int]:
    if sys.platform == "win32":
        return []
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    return [limit for limit in limits if limit != resource.RLIM_INFINITY]


def gib(n_bytes: float) -> str:
    return f"{n_bytes / 2**30:,.1f} GiB"


@functools.cache
def _group_limits(root: Path) -> list[int]:
    """Those of this process's control group, and of the groups above it."""
    listing, limits = root / "proc/self/cgroup", []
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controller, group = line.split(":", 2)
        for folder in (own := Path(group.lstrip("/")), *own.parents) if controller in _LIMIT_FILES else ():
            with contextlib.suppress(OSError, ValueError):  # No limit is a missing file, or the word max.
                limits.append(
                    int((root / "sys/fs/cgroup" / controller / folder / _LIMIT_FILES[controller]).read_text())
                )
    return limits
