"""Tensors as kernels need them, and copies of host data that are made once for each device."""

import functools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

Result = TypeVar("Result")


def working_dtype(block: Tensor) -> torch.dtype:
    """The dtype of sums and results."""
    return torch.float32 if block.dtype in (torch.float16, torch.bfloat16) else block.dtype


def checked(block: Any, shape: Sequence[int], like: Tensor) -> Any:
    """The block, if it has this shape and can be combined with `like`. None stays None."""
    if block is None:
        return None
    if not isinstance(block, Tensor) or block.device != like.device:
        place = f"one on {block.device}" if isinstance(block, Tensor) else type(block).__name__
        raise ValueError(f"Expected a tensor on {like.device}, not {place}.")
    if block.shape != tuple(shape) or working_dtype(block) != working_dtype(like):
        expected = f"{working_dtype(like)} of shape {tuple(shape)}"
        raise ValueError(f"Expected {expected}, not {block.dtype} of {tuple(block.shape)}.")
    return block


def readable(block: Any, shape: Sequence[int], like: Tensor) -> Any:
    """The block, checked, in the working dtype."""
    return None if block is None else checked(block, shape, like).to(working_dtype(like))


def writable(block: Tensor | None, shape: Sequence[int], like: Tensor) -> Tensor:
    """The block, checked for use as an output. None becomes a new one."""
    if block is None:
        return like.new_empty(tuple(shape), dtype=working_dtype(like))
    if checked(block, shape, like).dtype != working_dtype(like) or not has_contiguous_rows(block):
        raise ValueError("An output must be in full precision, and each of its rows contiguous.")
    return block


def has_contiguous_rows(block: Tensor) -> bool:
    return block.stride(-1) == 1 or block.shape[-1] == 1 or block.numel() == 0


def overlap(first: Tensor | None, second: Tensor | None) -> bool:
    """Whether the two share an element. NumPy works that out from addresses and strides, and reads nothing."""
    if first is None or second is None or not first.data_ptr() or not second.data_ptr():
        return False
    return first.device == second.device and np.shares_memory(_outline(first), _outline(second))


def _outline(block: Tensor) -> np.ndarray:
    layout = {"shape": tuple(block.shape), "strides": tuple(block.itemsize * stride for stride in block.stride())}
    memory = {"data": (block.data_ptr(), True), "typestr": f"V{block.itemsize}", "version": 3}
    return np.asarray(SimpleNamespace(__array_interface__=layout | memory))


def count_channels(width: int, heads: int) -> int:
    if width < heads or width % heads:
        raise ValueError(f"{width} columns do not divide among {heads} heads.")
    return width // heads


def head_columns(width: int, heads: int) -> list[slice]:
    channels = count_channels(width, heads)
    return [slice(first, first + channels) for first in range(0, width, channels)]


def concatenate(blocks: Sequence[Tensor], axis: int) -> Tensor:
    return torch.cat(list(blocks), axis)


def upload(array: np.ndarray, device: str | torch.device) -> Tensor:
    """A contiguous copy. PyTorch takes neither read-only arrays nor negative strides as they are."""
    return torch.from_numpy(np.array(array, order="C")).to(device)


def once_per_device(prepare: Callable[[Any, torch.device], Result]) -> Callable[[Any, torch.device], Result]:
    """Keep `prepare(owner, device)` for as long as the owner lives, but outside it, so that it is never pickled."""
    kept: WeakKeyDictionary[Any, dict[torch.device, Result]] = WeakKeyDictionary()

    @functools.wraps(prepare)
    def get(owner: Any, device: torch.device) -> Result:
        results = kept.setdefault(owner, {})
        if device not in results:
            with torch.inference_mode(False):  # Training may use it later.
                results[device] = prepare(owner, device)
        return results[device]

    return get
