"""Block Lanczos on the inverse of a Laplacian that has been factorised exactly.

The inverse turns the lowest eigenvalues into the largest, far apart, so a narrow block needs few steps. A random
block of width w reaches w copies of a repeated eigenvalue. If fewer turn up, there are no more.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...graph import Operator
from ...kernels import columns, dense
from ..signals import BlockMap
from .subspaces import orthonormal

# Eigenvalues that differ by less than this many residuals may be copies of one another.
RESOLUTION = 1000
# An overlap this small is left alone. The square of the second is lost in rounding.
NEGLIGIBLE, SLIGHT = 1e-13, 1e-7
# About how many digits the residuals gain in a step. Checking them costs a dense eigenproblem.
DIGITS_PER_STEP = 1.1


def lanczos_eigenpairs(
    operator: Operator, inverse: BlockMap, null: np.ndarray, count: int, allowed: BlockMap, max_vectors: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The `count` lowest non-null eigenpairs, with residuals within `allowed(values)`. None if it cannot be sure."""
    # Fewer than four columns would cost hardly less, and could by chance miss the lower of two close eigenvalues.
    width = 4 if count < 24 else 8 if count < 128 else 16
    while (vectors := _converged_vectors(inverse, null, count, width, allowed, max_vectors)) is not None:
        residuals = operator.step(vectors)
        values = columns.dots(vectors, residuals)
        columns.add_scaled(residuals, -values, vectors, residuals)
        norms = np.sqrt(columns.dots(residuals, residuals))
        if not (norms <= allowed(values)).all():
            break
        # Only rounding can put the values out of order.
        values = np.maximum.accumulate(values)
        if width >= count or not _may_lack_copies(values, np.maximum(norms, allowed(np.zeros(count))), width):
            return values, vectors
        width = min(4 * width, 8 * -(-count // 8))
    return None


def _may_lack_copies(values: np.ndarray, errors: np.ndarray, width: int) -> bool:
    """Whether `width` values in a row look alike. More copies of the last value would change nothing."""
    first = np.arange(len(values) - width)
    alike = values[first + width - 1] - values[first] <= RESOLUTION * sliding_window_view(errors, width).max(1)[first]
    return bool((alike & (values[-1] - values[first] > errors[first])).any())


def _converged_vectors(
    inverse: BlockMap, null: np.ndarray, count: int, width: int, allowed: BlockMap, max_vectors: int
) -> np.ndarray | None:
    # The basis has a vector in each row, so only the memory in use is touched. `projected` is the inverse in it.
    basis, projected = np.empty((max_vectors + width, len(null))), np.zeros((max_vectors, max_vectors))
    basis[0] = null
    block = _next_block(np.random.default_rng(0).random((len(null), width)) - 0.5, basis[:1])
    basis[1 : 1 + width], next_check = block.T, 2 * count + 5 * width
    for end in range(1 + width, max_vectors + 1, width):
        image, recent = inverse(block), slice(max(end - 2 * width, 0), end)
        # Rounding leaves a little of the null vector in a block, and the inverse magnifies it.
        dense.product(basis[:1].T, -dense.product(basis[:1], image), image, image)
        projected[recent, end - width : end] = overlap = dense.product(basis[recent], image)
        dense.product(basis[recent].T, -overlap, image, image)
        block = _next_block(image, basis[:end])
        if block.shape[1] < width:
            break
        basis[end : end + width] = block.T
        if end > next_check:
            inverses, rotation = np.linalg.eigh(projected[1:end, 1:end], "U")
            inverses, rotation = inverses[: -count - 1 : -1], rotation[:, : -count - 1 : -1]
            if not inverses[-1] > 0:
                break
            # One more step of the inverse is free. It adds this much of the next block, which sets the residual.
            tails = dense.transposed_product(block, image) @ rotation[-width:] / inverses
            limits = np.minimum(allowed(1 / inverses) * inverses / 2, 10 * SLIGHT)
            excess = (np.linalg.norm(tails, axis=0) / limits).max()
            if excess <= 1:
                return dense.product(basis[1 : end + width].T, np.vstack([rotation, tails]))
            next_check = end - 1 + width * int(np.log10(excess) / DIGITS_PER_STEP)
    return None


def _next_block(image: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """`orthonormal(image, basis.T)`, in fewer passes over the basis where they hardly overlap."""
    block = orthonormal(image)
    overlap = dense.product(basis, block)
    largest = abs(overlap).max(initial=0)
    if largest > NEGLIGIBLE:
        dense.product(basis.T, -overlap, block, block)
    return block if largest < SLIGHT else orthonormal(block, basis.T)
