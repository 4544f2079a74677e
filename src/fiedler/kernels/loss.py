"""Softmax cross-entropy on some rows of a block of scores, with its gradient and accuracy in the same pass."""

import math
from typing import Any

import numpy as np

from .blocks import allocate, readable, zeros
from .devices import Block, dispatched_on
from .runtime import Kernel
from .tape import recorded
from .tile_math import exp_negative, if_greater, lane_sum
from .tiles import Tile, at, fill, lanes, load, one_vector, prefetch, store


class Targets:
    """Distinct rows of a block of this shape, and the right column for each."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> None:
        np.ravel_multi_index((rows, columns), shape)  # Raises if any lies outside.
        self.rows, self.columns, self.shape = rows.astype(np.int64), columns.astype(np.int64), shape


@dispatched_on("scores")
def cross_entropy(scores: Block, targets: Targets, with_gradient: bool) -> tuple[Any, Any, Block]:
    """The mean loss, the accuracy, and the loss's gradient to the scores, which is junk unless asked for.

    The first two are blocks with no axes.
    """
    dtype, count = scores.dtype, len(targets.rows)
    scores = readable(scores, *targets.shape, dtype)
    gradient = (zeros if with_gradient else allocate)(*targets.shape, dtype)
    results = allocate(2, count, dtype)
    arguments = (
        targets.rows,
        targets.columns,
        with_gradient,
        np.ones((1, scores.shape[1]), dtype),
        scores,
        gradient,
        results,
    )
    _cross_entropy(one_vector(dtype), count, 8 + scores.shape[1], *arguments)
    recorded(_average, results, means := np.empty(2))
    return means[0, ...], means[1, ...], gradient


def _average(rows: np.ndarray, means: np.ndarray) -> None:
    np.divide(np.add.reduce(rows, 1, np.float64), rows.shape[1], means)


@Kernel
def _cross_entropy(
    zero: Tile,
    start: int,
    stop: int,
    rows: np.ndarray,
    columns: np.ndarray,
    with_gradient: bool,
    ones: np.ndarray,
    scores: np.ndarray,
    gradient: np.ndarray,
    results: np.ndarray,
) -> None:
    single, width, share = lane_sum(zero), scores.shape[1], 1 / len(rows)
    for k in range(start, stop):
        row, right = at(rows, k), at(columns, k)
        ahead = at(rows, min(k + 8, stop - 1))
        for column in range(0, width, lanes(zero)):
            prefetch(zero, scores[:, column:], ahead)
            if with_gradient:
                prefetch(zero, gradient[:, column:], ahead)
        best, top = 0, at(scores, (row, 0))
        for column in range(1, width):
            score = at(scores, (row, column))
            best, top = (column if score > top else best), max(score, top)
        sums = zero
        for column in range(0, width, lanes(zero)):
            powers = exp_negative(load(zero, scores, row, column) - fill(zero, top))
            sums += if_greater(load(zero, ones, 0, column), zero, powers, zero)
        store(lane_sum(sums), results, 0, k)
        total = at(results, (0, k))
        store(fill(single, math.log(total) + (top - at(scores, (row, right)))), results, 0, k)
        store(fill(single, best == right), results, 1, k)
        if with_gradient:
            for column in range(0, width, lanes(zero)):
                powers = exp_negative(load(zero, scores, row, column) - fill(zero, top))
                store(powers * fill(zero, share / total), gradient, row, column)
            store(load(single, gradient, row, right) - fill(single, share), gradient, row, right)
