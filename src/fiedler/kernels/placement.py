"""The small operations that NumPy and PyTorch spell differently, and host data that follows blocks to a device."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import blocks
from .devices import Block, dispatched_on, to_device, to_host
from .pattern import Pattern
from .tape import recorded


class Constant:
    """A host array that never changes, with a copy on each device that it is used on. Copies are not pickled."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def beside(self, block: Block) -> Block:
        return self.array if isinstance(block, np.ndarray) else kept_copy(self, block)


@dispatched_on("block")
def kept_copy(constant: Constant, block: Block) -> Block:
    return constant.array


def device_of(x: Any) -> str:
    """Where a block or a tensor is. Anything else is on the "cpu"."""
    return "cpu" if getattr(x, "is_cpu", True) else str(x.device)


def moved(block: Block, device: str) -> Block:
    """A block from anywhere, as one for this device."""
    if device_of(block) == device:
        return block
    return to_device(block, device) if isinstance(block, np.ndarray) else _moved_tensor(block, device)


def _moved_tensor(block: Block, device: str) -> Block:
    return to_host(block) if device == "cpu" else block.to(device)


def same(first: Block | None, second: Block | None) -> bool:
    """Whether they are equal and in one place. A device sends back only the answer."""
    if device_of(first) == device_of(second) == "cpu":
        return np.array_equal(first, second)  # type: ignore[arg-type]
    return device_of(first) == device_of(second) and first.dtype == second.dtype and first.equal(second)  # type: ignore[union-attr]


@dispatched_on("block")
def dtype_of(block: Block) -> np.dtype:
    return block.dtype


@dispatched_on("block")
def converted(block: Block, dtype: DTypeLike) -> Block:
    """A block with two axes, contiguous and in this floating-point dtype."""
    return blocks.converted(block, np.dtype(dtype))


@dispatched_on("block")
def as_type(block: Block, dtype: DTypeLike) -> Block:
    """A block of any shape in this floating-point dtype, copied only if it has another."""
    return block.astype(dtype, copy=False)


@dispatched_on("block")
def multiply(block: Block, row: Block) -> Block:
    """A new contiguous block, with each column times its factor."""
    recorded(np.multiply, block, row, out := blocks.allocate(len(block), block.shape[1], block.dtype))
    return out


@dispatched_on("left")
def dot(left: Block, right: Block) -> Any:
    """The sum of all products: a float, or on a device a float64 tensor with no axes."""
    return float(np.einsum("ij,ij", left, right))


@dispatched_on("left")
def column_dots(left: Block, right: Block) -> Block:
    return np.einsum("ij,ij->j", left, right)


@dispatched_on("block")
def in_memory_order(block: Block) -> Block:
    """The values of a block without gaps, as they lie in memory."""
    return block.ravel(order="K")


@dispatched_on("block")
def is_row_major(block: Block) -> bool:
    return block.flags.c_contiguous


@dispatched_on("block")
def take_rows(block: Block, rows: Constant) -> Block:
    """A new block of these rows, which must exist."""
    out = blocks.allocate(len(rows.array), block.shape[1], block.dtype)
    return block.take(rows.array, 0, out, mode="clip")  # The default mode would buffer the output.


@dispatched_on("block")
def transposed_places(pattern: Pattern, block: Block) -> Block:
    """The place in the pattern of each entry of its transpose, where this block is."""
    return pattern.transposed[1]


@dispatched_on("block")
def piece_size(block: Block) -> int:
    """How many values to work on at a time. These stay in the cache from one product to the next."""
    return 1 << 19
