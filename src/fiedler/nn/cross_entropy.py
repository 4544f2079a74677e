"""Autograd for the fused loss of a classifier."""

from typing import Any

import torch
from torch import Tensor

from ..kernels import loss as kernel
from .bridge import array, refuse_second_derivatives, scaled, tensor_of


class CrossEntropy(torch.autograd.Function):
    """The mean cross-entropy of the targets' rows of scores, and the accuracy there, in one pass."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, targets: kernel.Targets) -> tuple[Tensor, Tensor]:
        value, accuracy, gradient = kernel.cross_entropy(array(scores), targets, ctx.needs_input_grad[0])
        ctx.save_for_backward(tensor_of(gradient))
        ctx.mark_non_differentiable(accuracy := tensor_of(accuracy))
        ctx.set_materialize_grads(False)
        return tensor_of(value).to(scores.dtype), accuracy

    @staticmethod
    def backward(ctx: Any, to_loss: Tensor, _: None) -> tuple[Tensor, None]:
        refuse_second_derivatives()
        (gradient,) = ctx.saved_tensors
        return scaled(gradient, to_loss), None
