"""One update of Adam (Kingma and Ba, 2015), with PyTorch's constants and its coupled weight decay.
RMSprop is the same update with no momentum and no correction for the start.

PyTorch's fused update wakes every thread even for a few thousand weights. When another program holds a
core, that one call then takes longer than the rest of a small epoch.
"""

from typing import Any

import numpy as np

from .blocks import readable, writable
from .devices import Block, dispatched_on
from .runtime import Kernel
from .tile_math import sqrt
from .tiles import Tile, fill, lanes, load, one_vector, store

EPSILON = 1e-8


@dispatched_on("weights")
def update(
    weights: Block,
    gradient: Block,
    moments: Block,
    count: Any,
    lr: Any,
    decay: float,
    rmsprop: bool = False,
) -> None:
    """Take step number `count`, in place. The weights and gradient are one row, and the moments two.

    With tensors, `count` and `lr` may be tensors with no axes.
    """
    size, dtype = weights.size, weights.dtype
    blocks = (
        writable(weights, 1, size, dtype),
        readable(gradient, 1, size, dtype),
        writable(moments, 2, size, dtype),
    )
    tile = one_vector(dtype)
    _update(tile, -(-size // tile.lanes), 4, *constants(count, lr, rmsprop), float(decay), *blocks)


def betas(rmsprop: bool) -> tuple[float, float]:
    return (0.0, 0.99) if rmsprop else (0.9, 0.999)


def constants(count: Any, lr: Any, rmsprop: bool) -> tuple[Any, float, float, Any]:
    """The rate, both betas and epsilon, with the correction for the start folded into the first and last."""
    beta1, beta2 = betas(rmsprop)
    correction = 1.0 if rmsprop else (1 - beta2**count) ** 0.5
    return lr * correction / (1 - beta1**count), beta1, beta2, EPSILON * correction


@Kernel
def _update(
    zero: Tile,
    start: int,
    stop: int,
    rate: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    decay: float,
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
) -> None:
    for column in range(start * lanes(zero), stop * lanes(zero), lanes(zero)):
        weight = load(zero, weights, 0, column)
        slope = load(zero, gradient, 0, column) + fill(zero, decay) * weight
        mean = fill(zero, beta1) * load(zero, moments, 0, column) + fill(zero, 1 - beta1) * slope
        square = fill(zero, beta2) * load(zero, moments, 1, column) + fill(zero, 1 - beta2) * slope * slope
        store(mean, moments, 0, column)
        store(square, moments, 1, column)
        store(weight - fill(zero, rate) * mean / (sqrt(square) + fill(zero, epsilon)), weights, 0, column)
