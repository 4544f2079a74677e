"""The small operations of `kernels.placement`."""

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from ..pattern import Pattern
from ..placement import Constant
from . import pattern as indices
from .blocks import once_per_device, upload, working_dtype


@once_per_device
def _copy(constant: Constant, device: torch.device) -> Tensor:
    return upload(constant.array, device)


def kept_copy(constant: Constant, block: Tensor) -> Tensor:
    return _copy(constant, block.device)


def dtype_of(block: Tensor) -> np.dtype:
    return np.dtype(str(working_dtype(block)).removeprefix("torch."))


def converted(block: Tensor, dtype: DTypeLike) -> Tensor:
    return as_type(block, dtype).contiguous()


def as_type(block: Tensor, dtype: DTypeLike) -> Tensor:
    return block.to(getattr(torch, np.dtype(dtype).name))


def multiply(block: Tensor, row: Tensor) -> Tensor:
    return torch.mul(block, row, out=block.new_empty(block.shape))


def dot(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum().double()


def column_dots(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(0)


def in_memory_order(block: Tensor) -> Tensor:
    return block.permute(sorted(range(block.dim()), key=block.stride, reverse=True)).reshape(-1)


def is_row_major(block: Tensor) -> bool:
    return block.is_contiguous()


def take_rows(block: Tensor, rows: Constant) -> Tensor:
    return block.index_select(0, kept_copy(rows, block))


def transposed_places(pattern: Pattern, block: Tensor) -> Tensor:
    return indices.transposed_places(pattern, block.device)


def piece_size(block: Tensor) -> int:
    """Large enough that launches cost little, and small enough to bound the temporaries."""
    return 1 << 25
