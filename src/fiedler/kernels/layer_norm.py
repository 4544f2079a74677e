"""Layer normalisation of rows that fit in one tile. The backward pass works out each row's mean and spread again."""

import numpy as np

from .blocks import allocate, readable
from .runtime import Kernel, jit
from .sparse import add_partial_sums, count_partial_sums
from .tile_math import lane_sum, spread, sqrt
from .tiles import Tile, fill, load, register_bytes, store, tile_for

ROW_COST = 12


def fits(width: int, itemsize: int) -> bool:
    return width * itemsize <= 8 * register_bytes()


def normalize(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, epsilon: float) -> np.ndarray:
    """`(x - mean) / sqrt(variance + epsilon) * weight + bias` for each row. The weight and bias are one row each."""
    (n_rows, width), dtype = x.shape, x.dtype
    rows = (readable(row, 1, width, dtype) for row in (np.ones((1, width), dtype), weight, bias))
    blocks = readable(x, n_rows, width, dtype), *rows
    out = allocate(n_rows, width, dtype)
    _normalize(tile_for(dtype, width), n_rows, ROW_COST, float(epsilon), *blocks, out)
    return out


def normalize_backward(x: np.ndarray, weight: np.ndarray, to_out: np.ndarray, epsilon: float) -> tuple[np.ndarray, ...]:
    """The gradients to x, and as vectors to the weight and the bias."""
    (n_rows, width), dtype = x.shape, x.dtype
    parts = count_partial_sums(2 * ROW_COST * n_rows, 2, width * dtype.itemsize)
    rows = (readable(row, 1, width, dtype) for row in (np.ones((1, width), dtype), weight))
    blocks = (readable(block, n_rows, width, dtype) for block in (x, to_out))
    to_x, sums = allocate(n_rows, width, dtype), allocate(2 * parts, width, dtype)
    _backward(tile_for(dtype, width), parts, 2 * ROW_COST * n_rows // parts, float(epsilon), *blocks, *rows, to_x, sums)
    return to_x, *add_partial_sums(sums, parts)


@jit
def _mean(tile: Tile, width: int) -> Tile:
    return spread(tile, lane_sum(tile)) * fill(tile, 1 / width)


@jit
def _standardized(values: Tile, inside: Tile, width: int, epsilon: float) -> tuple[Tile, Tile]:
    """A row, and the factor that it was scaled by. `inside` is 0 in the lanes beyond its end."""
    centered = (values - _mean(values, width)) * inside
    squares = lane_sum(centered * centered)
    factor = spread(values, fill(squares, 1.0) / sqrt(squares * fill(squares, 1 / width) + fill(squares, epsilon)))
    return centered * factor, factor


@Kernel
def _normalize(
    zero: Tile,
    start: int,
    stop: int,
    epsilon: float,
    x: np.ndarray,
    ones: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
) -> None:
    inside, gain, shift = load(zero, ones, 0, 0), load(zero, weight, 0, 0), load(zero, bias, 0, 0)
    for row in range(start, stop):
        standard, _ = _standardized(load(zero, x, row, 0), inside, x.shape[1], epsilon)
        store(standard * gain + shift, out, row, 0)


@Kernel
def _backward(
    zero: Tile,
    start: int,
    stop: int,
    epsilon: float,
    x: np.ndarray,
    to_out: np.ndarray,
    ones: np.ndarray,
    weight: np.ndarray,
    to_x: np.ndarray,
    sums: np.ndarray,
) -> None:
    (n_rows, width), parts = x.shape, len(sums) // 2
    inside, gain = load(zero, ones, 0, 0), load(zero, weight, 0, 0)
    for part in range(start, stop):
        to_weight = to_bias = zero
        for row in range(n_rows * part // parts, n_rows * (part + 1) // parts):
            standard, factor = _standardized(load(zero, x, row, 0), inside, width, epsilon)
            gradient = load(zero, to_out, row, 0)
            to_weight, to_bias, slope = to_weight + gradient * standard, to_bias + gradient, gradient * gain
            store((slope - _mean(slope, width) - standard * _mean(slope * standard, width)) * factor, to_x, row, 0)
        store(to_weight, sums, 2 * part, 0)
        store(to_bias, sums, 2 * part + 1, 0)
