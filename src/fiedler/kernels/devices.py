"""Where a block lives, and so which code runs on it. No other module asks.

A block is a NumPy array, which the Numba kernels take, or a tensor on any device, which goes to the function
of the same name in `torch_ops` or `triton_ops`. PyTorch is imported only when a tensor or a GPU is asked for.

Tensors must need no gradient. Half-precision ones are read as float32, and give float32. No kernel waits for
the device, except to copy a pattern's indices there on first use, so later calls can be captured in a CUDA graph.
"""

import functools
import importlib
import operator
import os
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from . import tape
from .blocks import allocate, zeros
from .tape import recorded

Block: TypeAlias = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def dispatched_on(parameter: str) -> Callable[[Function], Function]:
    """Decorates a NumPy kernel, to pass the call on if this parameter (or its first field) is a tensor."""

    def decorate(kernel: Any) -> Any:
        position, module = kernel.__code__.co_varnames.index(parameter), kernel.__module__.rpartition(".")[2]

        @functools.wraps(kernel)
        def call(*arguments: Any, **keywords: Any) -> Any:
            block = arguments[position] if position < len(arguments) else keywords[parameter]
            if isinstance(block, np.ndarray) or isinstance(block := _first(block), np.ndarray):
                return kernel(*arguments, **keywords)
            return _backend("torch_ops.dispatch").run(module, kernel.__name__, block, arguments, keywords)

        return call

    return cast(Callable[[Function], Function], decorate)


def _first(block: Any) -> Block:
    return block[0] if isinstance(block, tuple) else block


@functools.cache
def _backend(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")


def check_device(name: object) -> str:
    """The name of a device that can be used: "cpu", "cuda" or "cuda:N". A `torch.device` serves too.

    >>> check_device("cpu")
    'cpu'
    """
    device = str(name)
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]*))?", device):
        raise ValueError(f"Unknown device {device!r}. Choose from cpu, cuda, or cuda:N for GPU number N.")
    if device != "cpu":
        _backend("torch_ops.dispatch").check_cuda(device)
        uses_triton()
    return device


def uses_triton() -> bool:
    """Whether FIEDLER_CUDA asks for the Triton kernels."""
    choice = os.environ.get("FIEDLER_CUDA") or "torch"
    if choice not in ("torch", "triton"):
        raise ValueError(f"FIEDLER_CUDA must be torch or triton, not {choice!r}.")
    return choice == "triton"


def allocate_like(block: Block, rows: int, columns: int) -> Block:
    """An uninitialised block with this one's dtype and device."""
    if isinstance(block, np.ndarray):
        return allocate(rows, columns, block.dtype)
    return block.new_empty((rows, columns))


def zeros_like(block: Block, rows: int, columns: int) -> Block:
    """A block of zeros with this one's dtype and device."""
    return zeros(rows, columns, block.dtype) if isinstance(block, np.ndarray) else block.new_zeros((rows, columns))


def contiguous(block: Block) -> Block:
    """The block, copied unless it lies in memory row after row."""
    if isinstance(block, np.ndarray):
        return block if block.flags.c_contiguous else assign(np.empty(block.shape, block.dtype), block)
    return block.contiguous()


def assign(out: Block, block: Block) -> Block:
    """`out[...] = block`, in a way that a tape records. Returns `out`."""
    recorded(operator.setitem, out, ..., block)
    return out


def copy(block: Block) -> Block:
    """A contiguous copy."""
    return block.copy() if isinstance(block, np.ndarray) else block.new_empty(block.shape).copy_(block)


def concatenate(blocks: Sequence[Block], axis: int = 0) -> Block:
    if isinstance(blocks[0], np.ndarray):
        out = np.concatenate(blocks, axis)
        if tape.current.get():
            recorded(np.concatenate, blocks, axis, out)
        return out
    return _backend("torch_ops.blocks").concatenate(blocks, axis)


def to_device(array: np.ndarray, device: str) -> Block:
    """A host array as a block for this device, in its own dtype. For "cpu" that is the array itself."""
    return array if device == "cpu" else _backend("torch_ops.blocks").upload(array, device)


def beside(array: np.ndarray, block: Block) -> Block:
    """A host array, in its own dtype, where this block is. A copy to a GPU waits for it and cannot be captured."""
    return array if isinstance(block, np.ndarray) else _backend("torch_ops.blocks").upload(array, block.device)


def to_host(block: Block) -> np.ndarray:
    """The block as a NumPy array, which shares its memory if it can. It waits for a GPU."""
    return block if isinstance(block, np.ndarray) else block.numpy(force=True)
