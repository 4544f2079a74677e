"""An activation and dropout, with the mask of `tile_math.drop`."""

import torch
from torch import Tensor

from ..dropout import ELU, IDENTITY, RELU, Mask
from .blocks import readable, writable

# Positions hashed at a time, which bounds the hash's temporaries to about 300 MB.
STRETCH = 1 << 24
# `tile_math.drop`'s shifts and multipliers, as signed words: PyTorch has no arithmetic on unsigned ones.
ROUNDS = (16, 0x85EBCA6B - 2**32), (13, 0xC2B2AE35 - 2**32)


def drop_(block: Tensor, mask: Mask, first: int = 0, stride: int = 1) -> Tensor:
    """Scale and mask a contiguous block in place. Its element k has the position `first + k * stride`."""
    if mask.scale != 1:
        block.mul_(mask.scale)
    for start in range(0, block.numel() if mask.threshold else 0, STRETCH):
        part = block.view(-1)[start : start + STRETCH]
        counters = torch.arange(
            first + start * stride, first + (start + len(part)) * stride, stride, device=part.device
        )
        bits, key = counters.add_(mask.seed).view(torch.int32).view(-1, 2).unbind(1)  # Low and high words.
        for shift, multiplier in ROUNDS:
            shifted = (bits >> shift).bitwise_and_(2 ** (32 - shift) - 1)
            bits = shifted.bitwise_xor_(bits).mul_(multiplier).bitwise_xor_(key)
        # Flipping the sign bit turns the unsigned order into the signed one.
        part.masked_fill_(bits.bitwise_xor_(-(2**31)) < mask.threshold - 2**31, 0)
    return block


def activate(x: Tensor, activation: int, mask: Mask) -> Tensor:
    out = writable(None, x.shape, x).copy_(x)
    if activation == RELU:
        out.relu_()
    elif activation == ELU:
        torch.nn.functional.elu_(out)
    return drop_(out, mask)


def activate_backward(
    gradient: Tensor, out: Tensor, activation: int, mask: Mask, result: Tensor | None = None
) -> Tensor:
    out, result = readable(out, gradient.shape, gradient), writable(result, gradient.shape, gradient)
    if activation == IDENTITY:
        return drop_(result.copy_(gradient), mask)
    slope = (out > 0).to(out.dtype).mul_(mask.scale) if activation == RELU else out.clamp(max=0).add_(mask.scale)
    return drop_(torch.mul(gradient, slope, out=result), mask._replace(scale=1.0))
