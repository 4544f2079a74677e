"""A record of work on the CPU, to do it again on the same memory without the Python that arranged it.

Kernels record themselves. NumPy cannot be watched, so code that writes to a block with it goes through `recorded`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .entry import PACKED_BYTES

current: ContextVar["Tape | None"] = ContextVar("tape", default=None)


class Seed(int):
    """A mask's seed, or an offset from one, which knows the `draw` that it came from."""

    draw: int

    @staticmethod
    def of(value: int, draw: int) -> "Seed":
        seed = Seed(value)
        seed.draw = draw
        return seed

    def __add__(self, offset: int) -> "Seed":
        return Seed.of(int(self) + offset, self.draw)


class Launch(NamedTuple):
    """A kernel with its arguments packed at an address."""

    entry: int
    address: int
    rows: int | np.ndarray
    work: int


class Tape:
    """The `steps` in order. Blocks of the `pool` are recycled as usual while it records, so a replay needs no more."""

    def __init__(self, pool: list[tuple[np.ndarray, int]]) -> None:
        self.steps: list[Launch | Callable[[], object]] = []
        self._pool, self._kept, self._draws = pool, list[object](), list[int]()
        self._spans: list[tuple[int, int]] = []
        # The packed words of a kernel, a place among them, the draw that goes there, and the offset from it.
        self._seeds: list[tuple[np.ndarray, int, int, int]] = []

    def seed(self, value: int) -> Seed:
        self._draws.append(value)
        return Seed.of(value, len(self._draws) - 1)

    @property
    def n_seeds(self) -> int:
        return len(self._draws)

    def reseed(self, draws: list[int]) -> None:
        for words, place, draw, offset in self._seeds:
            words[place] = draws[draw] + offset

    def add_kernel(self, variant: Any, given: tuple[Any, ...], rows: int | np.ndarray, work: int) -> tuple[Any, ...]:
        """Returns the arguments with seeds as plain numbers, whose type Numba finds a hundred times faster."""
        arguments = tuple(int(argument) if isinstance(argument, Seed) else argument for argument in given)
        words = np.zeros(PACKED_BYTES // 8, np.int64)
        address = words.ctypes.data
        self.steps.append(Launch(variant(arguments, address, 0), address, rows, work))
        self._kept += words, *map(self.held, arguments)
        for seed in (argument for argument in given if isinstance(argument, Seed)):
            self._seeds.append((words, int((words == int(seed)).argmax()), seed.draw, seed - self._draws[seed.draw]))
        return arguments

    def held(self, value: Any) -> Any:
        """The value, to keep. For a block of the pool that is a twin, which does not count as a use of its memory."""
        if not isinstance(value, np.ndarray) or not value.size:
            return value
        if len(self._spans) != len(self._pool):
            self._spans = [byte_bounds(memory) for memory, _ in self._pool]
        start = (interface := value.__array_interface__)["data"][0]
        is_pooled = any(low <= start < high for low, high in self._spans)
        return np.asarray(SimpleNamespace(__array_interface__=interface)) if is_pooled else value

    def take_memory(self) -> None:
        """Empty the pool, so that nothing else is given the blocks that a replay writes to."""
        self._kept += self._pool
        self._pool.clear()


@contextmanager
def recording(tape: Tape | None) -> Iterator[None]:
    token = current.set(tape)
    try:
        yield
    finally:
        current.reset(token)


def recorded(function: Callable[..., object], *arguments: Any) -> None:
    """Call a function that writes its result into an argument, now and in any replay."""
    if (tape := current.get()) is None:
        function(*arguments)
        return
    tape.steps.append(partial(function, *map(tape.held, arguments)))
    with recording(None):
        function(*arguments)
