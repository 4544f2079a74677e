"""The maximum over each group of a block's rows. Row g of the pattern lists the members of group g."""

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from .blocks import allocate, readable
from .pattern import Pattern
from .runtime import Kernel
from .tile_math import if_greater
from .tiles import Tile, at, fill, lanes, load, one_vector, store, vectors_of


def maxima(groups: Pattern, x: np.ndarray) -> np.ndarray:
    """`(n_groups, width)`. An empty group gives zeros, and a NaN gives NaN."""
    (n_groups, n_rows), width, tile = groups.shape, x.shape[1], one_vector(x.dtype)
    x, out = readable(x, n_rows, width, x.dtype), allocate(n_groups, width, x.dtype)
    _maxima(tile, groups.indptr, -(-width // tile.lanes), groups.indptr, groups.indices, x, out)
    return out


def maxima_backward(groups: Pattern, x: np.ndarray, out: np.ndarray, to_out: np.ndarray) -> np.ndarray:
    """The gradient to x, each of whose rows is in one group. Members that tie share it equally."""
    (n_groups, n_rows), width, tile = groups.shape, x.shape[1], one_vector(x.dtype)
    x, to_x = readable(x, n_rows, width, x.dtype), allocate(n_rows, width, x.dtype)
    out, to_out = (readable(block, n_groups, width, x.dtype) for block in (out, to_out))
    _share_ties(tile, groups.indptr, 2 * -(-width // tile.lanes), groups.indptr, groups.indices, x, out, to_out, to_x)
    return to_x


@intrinsic
def _larger(typing: Any, left: Any, right: Any) -> Any:
    """The larger in each lane, or NaN if either is."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def larger(a: Any, b: Any) -> Any:
            return builder.select(
                builder.or_(builder.fcmp_ordered(">", b, a), builder.fcmp_unordered("!=", b, b)), b, a
            )

        return cgutils.pack_array(builder, list(map(larger, *(vectors_of(builder, tile) for tile in arguments))))

    return left(left, left), emit


@Kernel
def _maxima(
    zero: Tile, start: int, stop: int, indptr: np.ndarray, members: np.ndarray, x: np.ndarray, out: np.ndarray
) -> None:
    for group in range(start, stop):
        first, last = at(indptr, group), at(indptr, group + 1)
        for column in range(0, x.shape[1], lanes(zero)):
            best = load(zero, x, at(members, first), column) if first < last else zero
            for entry in range(first + 1, last):
                best = _larger(best, load(zero, x, at(members, entry), column))
            store(best, out, group, column)


@Kernel
def _share_ties(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    members: np.ndarray,
    x: np.ndarray,
    out: np.ndarray,
    to_out: np.ndarray,
    to_x: np.ndarray,
) -> None:
    one = fill(zero, 1.0)
    for group in range(start, stop):
        first, last = at(indptr, group), at(indptr, group + 1)
        for column in range(0, x.shape[1], lanes(zero)):
            best, winners = load(zero, out, group, column), zero
            for entry in range(first, last):
                winners += if_greater(best, load(zero, x, at(members, entry), column), zero, one)
            part = load(zero, to_out, group, column) / winners
            for entry in range(first, last):
                row = at(members, entry)
                store(if_greater(best, load(zero, x, row, column), zero, part), to_x, row, column)
