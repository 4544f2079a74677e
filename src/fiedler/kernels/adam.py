"""One update of Adam (Kingma and Ba, 2015), with PyTorch's constants and its coupled weight decay.

PyTorch's fused update wakes every thread even for a few thousand weights. When another program holds a
core, that one call then takes longer than the rest of a small epoch.
"""

import math

import numpy as np

from .blocks import readable, writable
from .runtime import Kernel
from .tile_math import sqrt
from .tiles import Tile, fill, lanes, load, one_vector, store

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def update(weights: np.ndarray, gradient: np.ndarray, moments: np.ndarray, count: int, lr: float, decay: float) -> None:
    """Take step number `count`, in place. The weights and gradient are one row, and the moments two."""
    size, dtype = weights.size, weights.dtype
    blocks = (
        writable(weights, 1, size, dtype),
        readable(gradient, 1, size, dtype),
        writable(moments, 2, size, dtype),
    )
    correction, tile = math.sqrt(1 - BETA2**count), one_vector(dtype)
    rate = lr * correction / (1 - BETA1**count)
    _update(tile, -(-size // tile.lanes), 4, rate, EPSILON * correction, float(decay), *blocks)


@Kernel
def _update(
    zero: Tile,
    start: int,
    stop: int,
    rate: float,
    epsilon: float,
    decay: float,
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
) -> None:
    for column in range(start * lanes(zero), stop * lanes(zero), lanes(zero)):
        weight = load(zero, weights, 0, column)
        slope = load(zero, gradient, 0, column) + fill(zero, decay) * weight
        mean = fill(zero, BETA1) * load(zero, moments, 0, column) + fill(zero, 1 - BETA1) * slope
        square = fill(zero, BETA2) * load(zero, moments, 1, column) + fill(zero, 1 - BETA2) * slope * slope
        store(mean, moments, 0, column)
        store(square, moments, 1, column)
        store(weight - fill(zero, rate) * mean / (sqrt(square) + fill(zero, epsilon)), weights, 0, column)
