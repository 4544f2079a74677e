"""Arithmetic with one number for each column of a block. NumPy starts its loop anew on each short row."""

import numpy as np

from .blocks import readable, writable
from .runtime import Kernel
from .tiles import Tile, load, store


def add_scaled(x: np.ndarray, gains: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """`out = x + gains * y`, where `out` may be either."""
    shape = len(x), len(gains), x.dtype
    blocks = readable(x, *shape), readable(gains[None], 1, *shape[1:]), readable(y, *shape), writable(out, *shape)
    _add_scaled.by_panel(len(x), 3, (), blocks)


def dots(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The sum of `x * y` down each column."""
    shape, sums = (len(x), x.shape[1], x.dtype), np.empty((1, x.shape[1]), x.dtype)
    _dots.by_panel(1, 1, (), (readable(x, *shape), readable(y, *shape), sums))
    return sums[0]


@Kernel
def _add_scaled(
    zero: Tile, start: int, stop: int, x: np.ndarray, gains: np.ndarray, y: np.ndarray, out: np.ndarray
) -> None:
    gain = load(zero, gains, 0, 0)
    for row in range(start, stop):
        store(load(zero, x, row, 0) + gain * load(zero, y, row, 0), out, row, 0)


@Kernel
def _dots(zero: Tile, start: int, stop: int, x: np.ndarray, y: np.ndarray, sums: np.ndarray) -> None:
    total = zero
    for row in range(len(x)):
        total += load(zero, x, row, 0) * load(zero, y, row, 0)
    store(total, sums, 0, 0)
