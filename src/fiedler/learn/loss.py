"""The classification loss."""

from typing import Any

import torch
from torch import Tensor

from ..kernels import loss
from ..nn.bridge import array, refuse_second_derivatives


class CrossEntropy(torch.autograd.Function):
    """The mean cross-entropy of the targets' rows of scores, and the accuracy there."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, targets: loss.Targets) -> tuple[Tensor, float]:
        value, accuracy, gradient = loss.cross_entropy(array(scores), targets, ctx.needs_input_grad[0])
        ctx.save_for_backward(torch.from_numpy(gradient))
        return torch.scalar_tensor(value, dtype=scores.dtype), accuracy

    @staticmethod
    def backward(ctx: Any, to_loss: Tensor, _: None) -> tuple[Tensor, None]:
        refuse_second_derivatives()
        (gradient,) = ctx.saved_tensors
        return gradient if to_loss.item() == 1 else gradient * to_loss, None
