"""Softmax cross-entropy, its gradient and the accuracy in one pass."""

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from ..loss import Targets
from ..torch_ops import loss as unfused
from ..torch_ops.blocks import checked, once_per_device, upload, writable

# The scores that one program takes. A longer row would not stay in its registers.
TILE = 2048


@once_per_device
def _classes(targets: Targets, device: torch.device) -> Tensor:
    """The right column of every row, or -1."""
    classes = np.full(targets.shape[0], -1, np.int32)
    classes[targets.rows] = targets.columns
    return upload(classes, device)


def cross_entropy(scores: Tensor, targets: Targets, with_gradient: bool) -> tuple[Tensor, Tensor, Tensor]:
    n_rows, width = targets.shape
    if width > TILE:
        return unfused.cross_entropy(scores, targets, with_gradient)
    scores, gradient = checked(scores, targets.shape, scores).contiguous(), writable(None, targets.shape, scores)
    columns = triton.next_power_of_2(width)
    n_programs = triton.cdiv(n_rows, TILE // columns)
    sums = scores.new_empty((2, n_programs), dtype=torch.float64)
    blocks = _classes(targets, scores.device), scores, gradient if with_gradient else None, sums
    _cross_entropy[(n_programs,)](n_rows, len(targets.rows), *blocks, width, TILE // columns, columns)
    value, accuracy = sums.sum(1)
    return value, accuracy, gradient


@triton.jit(do_not_specialize=["n_rows", "n_targets"])
def _cross_entropy(
    n_rows, n_targets, classes, scores, gradient, sums, WIDTH: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr
):
    row, column = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    right = tl.load(classes + row, row < n_rows, -1)
    score = tl.load(scores + row * WIDTH + column, (right >= 0) & (column < WIDTH), 0.0).to(tl.float32)
    score = tl.where(column < WIDTH, score, -float("inf"))
    score -= tl.max(score, 1, keep_dims=True)
    power = tl.exp(score)
    total = tl.sum(power, 1, keep_dims=True)
    loss = tl.log(total) - tl.sum(tl.where(column == right, score, 0.0), 1, keep_dims=True)
    is_right = tl.min(tl.where(score == 0.0, column, WIDTH), 1, keep_dims=True) == right
    place = sums + tl.program_id(0)
    tl.store(place, tl.sum(tl.where(right >= 0, loss, 0.0).to(tl.float64)) / n_targets)
    tl.store(place + tl.num_programs(0), tl.sum(is_right.to(tl.float64)) / n_targets)
    if gradient is not None:
        slope = tl.where(right >= 0, (power / total - tl.where(column == right, 1.0, 0.0)) / n_targets, 0.0)
        tl.store(gradient + row * WIDTH + column, slope, (row < n_rows) & (column < WIDTH))
