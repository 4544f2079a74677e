"""Softmax cross-entropy on some rows, with the loss and accuracy left on the device."""

import torch
from torch import Tensor

from ..loss import Targets
from .blocks import once_per_device, readable, upload


@once_per_device
def _places(targets: Targets, device: torch.device) -> tuple[Tensor, Tensor]:
    return upload(targets.rows, device), upload(targets.columns[:, None], device)


def cross_entropy(scores: Tensor, targets: Targets, with_gradient: bool) -> tuple[Tensor, Tensor, Tensor]:
    scores, (rows, columns) = readable(scores, targets.shape, scores), _places(targets, scores.device)
    chosen = scores.index_select(0, rows)
    logarithms = chosen.log_softmax(1)
    right = logarithms.gather(1, columns)
    accuracy = (chosen.argmax(1, keepdim=True) == columns).mean(dtype=torch.float64)
    gradient = scores.new_empty(targets.shape)
    if with_gradient:
        slopes = logarithms.exp_().scatter_(1, columns, right.expm1()).div_(len(rows))
        gradient.zero_().index_copy_(0, rows, slopes)
    return -right.mean(dtype=torch.float64), accuracy, gradient
