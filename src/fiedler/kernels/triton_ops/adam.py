"""One update of Adam or RMSprop in one launch, whose step count and rate may be tensors with no axes."""

import triton
import triton.language as tl
from torch import Tensor

from ..adam import EPSILON, betas
from ..torch_ops.blocks import readable, writable

STRETCH = 512


def update(
    weights: Tensor,
    gradient: Tensor,
    moments: Tensor,
    count: int | Tensor,
    lr: float | Tensor,
    decay: float,
    rmsprop: bool = False,
) -> None:
    size = weights.numel()
    moments, gradient = writable(moments, (2, size), weights), readable(gradient, (1, size), weights)
    blocks = writable(weights, (1, size), weights), gradient.contiguous(), moments[0], moments[1]
    numbers = [one if isinstance(one, Tensor) else float(one) for one in (count, lr)]
    on_device = [isinstance(one, Tensor) for one in numbers]
    settings = *betas(rmsprop), EPSILON, not rmsprop, *on_device, STRETCH
    _update[(triton.cdiv(size, STRETCH),)](size, *blocks, *numbers, float(decay), *settings)


@triton.jit
def _unbiased(BETA: tl.constexpr, count):
    """1 - beta^count, which in float32 would lose half of its digits."""
    return (1.0 - tl.exp(count.to(tl.float64) * tl.log(tl.full((), BETA, tl.float64)))).to(tl.float32)


@triton.jit
def _update(
    size,
    weights,
    gradient,
    means,
    squares,
    count,
    lr,
    decay,
    BETA1: tl.constexpr,
    BETA2: tl.constexpr,
    EPSILON: tl.constexpr,
    CORRECTS: tl.constexpr,
    LOADS_COUNT: tl.constexpr,
    LOADS_RATE: tl.constexpr,
    STRETCH: tl.constexpr,
):
    position = tl.program_id(0).to(tl.int64) * STRETCH + tl.arange(0, STRETCH)
    inside = position < size
    weight = tl.load(weights + position, inside, 0.0)
    slope = tl.load(gradient + position, inside, 0.0) + decay * weight
    mean = BETA1 * tl.load(means + position, inside, 0.0) + (1 - BETA1) * slope
    square = BETA2 * tl.load(squares + position, inside, 0.0) + (1 - BETA2) * slope * slope
    tl.store(means + position, mean, inside)
    tl.store(squares + position, square, inside)
    if CORRECTS:
        steps = tl.load(count) if LOADS_COUNT else tl.cast(count, tl.float32)
        mean, square = mean / _unbiased(BETA1, steps), square / _unbiased(BETA2, steps)
    rate = tl.load(lr).to(tl.float32) if LOADS_RATE else lr
    tl.store(weights + position, weight - rate * mean / (tl.sqrt_rn(square) + EPSILON), inside)
