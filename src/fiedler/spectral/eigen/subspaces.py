"""Tall blocks, which stay on their device, and the small matrices between them, which are on the host."""

import numpy as np

from ...kernels import dense
from ...kernels.devices import Block, beside, to_host


def overlaps(left: Block, right: Block) -> np.ndarray:
    return to_host(dense.transposed_product(left, right))


def times(block: Block, small: np.ndarray, total: Block | None = None) -> Block:
    """`block @ small`, added to `total` in place if there is one."""
    return dense.product(block, beside(small, block), total, total)


def orthonormal(block: Block, *against: Block) -> Block:
    """An orthonormal basis for what the block adds to the others. Directions lost in rounding are dropped."""
    for attempt in range(4):
        removed = np.zeros(block.shape[1])
        for other in against:
            overlap = overlaps(other, block)
            times(other, -overlap, block)
            removed += np.einsum("ij,ij->j", overlap, overlap)
        gram = overlaps(block, block)
        lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-300))
        sizes, directions = np.linalg.eigh(gram / np.outer(lengths, lengths))
        real = sizes > 1e-14 * sizes.max(initial=1)
        block = times(block, directions[:, real] / np.sqrt(sizes[real]) / lengths[:, None])
        # Rounding errors grow by these two factors. While they are small, one pass is enough.
        growth = (1 + (removed / lengths**2).max(initial=0)) / sizes[real].min(initial=1)
        if growth < (100 if attempt else 30):
            break
    return block
