"""Sums of a signal's differences across edges. Subtracting first keeps what D x - A x would cancel."""

import numpy as np

from .blocks import allocate, readable
from .pattern import Pattern
from .runtime import Kernel
from .sparse import LOOKAHEAD
from .tiles import Tile, at, fill, load, prefetch, store


def difference_sums(pattern: Pattern, weights: np.ndarray, x: np.ndarray, squared: bool) -> np.ndarray:
    """For each row i, the sum over j of `w_ij (x_i - x_j)`, which is L x, or of `w_ij (x_i - x_j)^2`."""
    if pattern.shape[0] != pattern.shape[1]:
        raise ValueError("Differences need a square matrix.")
    x = readable(x, pattern.shape[0], x.shape[-1], weights.dtype)
    out = allocate(len(x), x.shape[1], x.dtype)
    fixed = pattern.indptr, pattern.indices, pattern.check(weights), squared
    _difference_sums.by_panel(pattern.indptr, 1, fixed, (x, out), vectors=4)
    return out


@Kernel
def _difference_sums(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    squared: bool,
    x: np.ndarray,
    out: np.ndarray,
) -> None:
    last = len(indices) - 1
    for row in range(start, stop):
        own, total = load(zero, x, row, 0), zero
        for entry in range(at(indptr, row), at(indptr, row + 1)):
            prefetch(zero, x, at(indices, min(entry + LOOKAHEAD, last)))
            difference = own - load(zero, x, at(indices, entry), 0)
            total += fill(zero, at(weights, entry)) * (difference * difference if squared else difference)
        store(total, out, row, 0)
