"""An activation and dropout in one pass, with the mask of `tile_math.drop`."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from .. import dropout
from ..dropout import Mask
from ..torch_ops.blocks import checked, writable

RELU, ELU = tl.constexpr(dropout.RELU), tl.constexpr(dropout.ELU)
STRETCH = 1024


def mask_arguments(mask: Mask, like: Tensor) -> tuple[Any, int, float]:
    """The seed on the device, or None if nothing is dropped; the threshold as a signed word; and the scale."""
    seed = mask.seed if mask.threshold else None
    if seed is not None and not (isinstance(seed, Tensor) and seed.device == like.device):
        seed = like.new_full((), int(seed), dtype=torch.int64)
    return seed, mask.threshold - 2**31, float(mask.scale)


@triton.jit
def drop(value, position, seed, threshold):
    if seed is not None:
        counter = tl.load(seed) + position
        bits, key = counter.to(tl.uint32), (counter >> 32).to(tl.uint32)
        bits = ((bits ^ (bits >> 16)) * 0x85EBCA6B) ^ key
        bits = ((bits ^ (bits >> 13)) * 0xC2B2AE35) ^ key
        value = tl.where((bits ^ 0x80000000).to(tl.int32, bitcast=True) >= threshold, value, 0.0)
    return value


def activate(x: Tensor, activation: int, mask: Mask) -> Tensor:
    return _launch(x, None, activation, mask, None)


def activate_backward(
    gradient: Tensor, out: Tensor, activation: int, mask: Mask, result: Tensor | None = None
) -> Tensor:
    return _launch(gradient, checked(out, gradient.shape, gradient).contiguous(), activation, mask, result)


def _launch(x: Tensor, out: Tensor | None, activation: int, mask: Mask, result: Tensor | None) -> Tensor:
    result = writable(result, x.shape, x)
    if not result.is_contiguous():
        raise ValueError("The output of dropout must be contiguous.")
    if size := x.numel():
        arguments = size, x.contiguous(), out, result, *mask_arguments(mask, x), activation, STRETCH
        _activate[(triton.cdiv(size, STRETCH),)](*arguments, enable_fp_fusion=True)
    return result


@triton.jit(do_not_specialize=["threshold"])
def _activate(size, x, out, result, seed, threshold, scale, ACTIVATION: tl.constexpr, STRETCH: tl.constexpr):
    """The forward pass, or, given its `out`, the backward pass with x as the gradient."""
    position = tl.program_id(0).to(tl.int64) * STRETCH + tl.arange(0, STRETCH)
    inside = position < size
    value = tl.load(x + position, inside, 0.0).to(tl.float32)
    if ACTIVATION != RELU and ACTIVATION != ELU:
        value *= scale
    elif out is None:
        below = 0.0 if ACTIVATION == RELU else tl.exp(tl.minimum(value, 0.0)) - 1.0
        value = scale * tl.where(value < 0.0, below, value)
    else:
        activated = tl.load(out + position, inside, 0.0).to(tl.float32)
        value *= tl.where(activated > 0.0, scale, 0.0 if ACTIVATION == RELU else activated + scale)
    tl.store(result + position, drop(value, position, seed, threshold), inside)
