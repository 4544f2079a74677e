"""The sum and the maximum over each group of a block's rows. Row g of the pattern lists the members of group g."""

from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from .blocks import allocate, readable
from .devices import Block, dispatched_on
from .pattern import Pattern
from .runtime import Kernel
from .tile_math import if_greater
from .tiles import Tile, at, fill, lanes, load, one_vector, store, vectors_of


@dispatched_on("x")
def reduce(groups: Pattern, x: Block, with_sums: bool, with_maxima: bool) -> list[Any]:
    """The sums and the maxima in one pass, each `(n_groups, width)` or None. An empty group gives zeros."""
    (n_groups, n_rows), width, tile = groups.shape, x.shape[1], one_vector(x.dtype)
    outs = [allocate(n_groups, width, x.dtype) if wanted else None for wanted in (with_sums, with_maxima)]
    blocks = readable(x, n_rows, width, x.dtype), *(readable(out, n_groups, width, x.dtype) for out in outs)
    _reduce(tile, groups.indptr, -(-width // tile.lanes), groups.indptr, groups.indices, *blocks)
    return outs


def reduce_backward(groups: Pattern, x: Any, maxima: Any, to_sums: Any, to_maxima: Any) -> Block:
    """The gradient to x, each of whose rows is in one group. Members that tie for a maximum share it equally.

    Either gradient may be None. x and the maxima are needed only with the second.
    """
    return spread_back(groups, x, maxima, to_sums, to_maxima, to_sums if to_maxima is None else to_maxima)


@dispatched_on("given")
def spread_back(groups: Pattern, x: Any, maxima: Any, to_sums: Any, to_maxima: Any, given: Block) -> Block:
    """`reduce_backward`, told of a gradient that is not None."""
    (n_groups, n_rows), width, dtype, tile = groups.shape, given.shape[1], given.dtype, one_vector(given.dtype)
    by_group = [readable(block, n_groups, width, dtype) for block in (maxima, to_sums, to_maxima)]
    blocks = readable(x, n_rows, width, dtype), *by_group, (to_x := allocate(n_rows, width, dtype))
    _spread(tile, groups.indptr, 2 * -(-width // tile.lanes), groups.indptr, groups.indices, *blocks)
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
def _reduce(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    members: np.ndarray,
    x: np.ndarray,
    sums: np.ndarray,
    maxima: np.ndarray,
) -> None:
    for group in range(start, stop):
        first, last = at(indptr, group), at(indptr, group + 1)
        for column in range(0, x.shape[1], lanes(zero)):
            total = best = load(zero, x, at(members, first), column) if first < last else zero
            for entry in range(first + 1, last):
                value = load(zero, x, at(members, entry), column)
                total, best = total + value, _larger(best, value)
            if len(sums):
                store(total, sums, group, column)
            if len(maxima):
                store(best, maxima, group, column)


@Kernel
def _spread(
    zero: Tile,
    start: int,
    stop: int,
    indptr: np.ndarray,
    members: np.ndarray,
    x: np.ndarray,
    maxima: np.ndarray,
    to_sums: np.ndarray,
    to_maxima: np.ndarray,
    to_x: np.ndarray,
) -> None:
    one = fill(zero, 1.0)
    for group in range(start, stop):
        first, last = at(indptr, group), at(indptr, group + 1)
        for column in range(0, to_x.shape[1], lanes(zero)):
            for_all = load(zero, to_sums, group, column) if len(to_sums) else zero
            if not len(to_maxima):
                for entry in range(first, last):
                    store(for_all, to_x, at(members, entry), column)
                continue
            best, winners = load(zero, maxima, group, column), zero
            for entry in range(first, last):
                winners += if_greater(best, load(zero, x, at(members, entry), column), zero, one)
            for_winners = for_all + load(zero, to_maxima, group, column) / winners
            for entry in range(first, last):
                row = at(members, entry)
                store(if_greater(best, load(zero, x, row, column), for_all, for_winners), to_x, row, column)
