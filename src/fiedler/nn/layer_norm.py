"""Layer normalisation on the kernels' threads. PyTorch's own is slow for the narrow rows of a graph network."""

from typing import Any

import torch
from torch import Tensor, nn

from ..kernels import layer_norm as kernels
from .bridge import array, opaque_to_compiler, refuse_second_derivatives, run, tensor_of, tensors


class LayerNorm(nn.LayerNorm):
    """`torch.nn.LayerNorm(width)`."""

    def __init__(self, width: int) -> None:
        super().__init__(width)

    @opaque_to_compiler
    def forward(self, input: Tensor) -> Tensor:
        is_plain = input.is_cpu and input.dim() == 2 and input.dtype == self.weight.dtype and input.itemsize > 2
        if is_plain and kernels.fits(len(self.weight), input.itemsize):
            return run(_Normalize, input, self.weight, self.bias, self.eps)
        return super().forward(input)


class _Normalize(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, epsilon: float) -> Tensor:
        ctx.epsilon = epsilon
        ctx.save_for_backward(x, weight)
        return tensor_of(kernels.normalize(array(x), array(weight)[None], array(bias)[None], epsilon))

    @staticmethod
    def backward(ctx: Any, to_out: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivatives()
        x, weight = map(array, ctx.saved_tensors)
        return *tensors(*kernels.normalize_backward(x, weight[None], array(to_out), ctx.epsilon)), None
