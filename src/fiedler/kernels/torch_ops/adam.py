"""One update of Adam or RMSprop, whose step count and rate may be tensors with no axes."""

from torch import Tensor

from ..adam import constants
from .blocks import readable, writable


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
    (mean, square), row = writable(moments, (2, size), weights), writable(weights, (1, size), weights)[0]
    slope = readable(gradient, (1, size), weights)[0]
    if decay:
        slope = slope.add(row, alpha=decay)
    # In float32, 1 - 0.999**count would lose half of its digits.
    rate, beta1, beta2, epsilon = constants(count.double() if isinstance(count, Tensor) else count, lr, rmsprop)
    mean.lerp_(slope, 1 - beta1)
    square.mul_(beta2).addcmul_(slope, slope, value=1 - beta2)
    row.addcdiv_(mean * rate, square.sqrt().add_(epsilon), value=-1)
