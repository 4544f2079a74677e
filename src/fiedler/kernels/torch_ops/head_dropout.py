"""A product for each head, with one masked copy of x alive at a time."""

import torch
from torch import Tensor

from ..dropout import Mask
from ..pattern import Pattern
from . import dense, sparse
from .blocks import head_columns, writable
from .dropout import drop_


def _masked(x: Tensor, head: int, heads: int, mask: Mask) -> Tensor:
    return drop_(writable(None, x.shape, x).copy_(x), mask, head, heads)


def product(pattern: Pattern | None, x: Tensor, weight: Tensor, heads: int, mask: Mask) -> Tensor:
    parts = []
    for head, own in enumerate(head_columns(weight.shape[-1], heads)):
        factors = _masked(x, head, heads, mask), weight[:, own]
        parts.append(dense.product(*factors) if pattern is None else sparse.step(pattern, *factors))
    return torch.cat(parts, 1)


def weight_gradient(pattern: Pattern | None, x: Tensor, gradient: Tensor, heads: int, mask: Mask) -> Tensor:
    parts = []
    for head, own in enumerate(head_columns(gradient.shape[-1], heads)):
        pair = _masked(x, head, heads, mask), gradient[:, own]
        parts.append(dense.transposed_product(*pair) if pattern is None else sparse.transposed_product(pattern, *pair))
    return torch.cat(parts, 1)


def input_gradient(
    pattern: Pattern | None, x: Tensor, weight: Tensor, gradient: Tensor, heads: int, mask: Mask
) -> Tensor:
    total = writable(None, x.shape, x).zero_()
    for head, own in enumerate(head_columns(weight.shape[-1], heads)):
        left, right = gradient[:, own], weight[:, own]
        part = dense.product(left, right.T) if pattern is None else sparse.sampled_product(pattern, left, right)
        total += drop_(part, mask, head, heads)
    return total
