"""The block iteration for one connected component: LOBPCG (Knyazev, 2001), on an orthonormal basis.

Each round finds the best vectors in the span of the current ones, their last change, and a correction made
from their residuals. A random block wider than the answer reaches every copy of a repeated eigenvalue.
Blocks with a row for each node stay on the device, and the small problems are solved on the host.
"""

import functools

import numpy as np
import scipy.sparse
from threadpoolctl import ThreadpoolController

from ...graph import Operator
from ...graph.layout import Layout
from ...kernels.blocks import reusing_blocks
from ...kernels.devices import beside, copy, to_device, to_host
from ...kernels.placement import column_dots
from ..errors import ConvergenceError
from .corrections import Corrections
from .lanczos import lanczos_eigenpairs
from .subspaces import orthonormal, overlaps, times

MAX_ROUNDS, WIDEN_EVERY, MAX_WIDTH = 400, 12, 256
# This many of the last vectors may go without corrections.
SLACK = 5
# A residual must also be this small beside its own eigenvalue, or a long path's would all pass at once.
RELATIVE_RESIDUAL = 1e-5
# Residuals cannot fall much below the rounding error of the product.
ROUNDING = 100 * np.finfo(np.float64).eps
# Lanczos keeps at most this many times the vectors of a block, which is less than LOBPCG needs.
LANCZOS_BLOCKS = 10
# Finding the libraries takes a millisecond.
_thread_pools = functools.cache(ThreadpoolController)


def block_size(count: int) -> int:
    """Spare vectors widen the gap that sets the rate. A multiple of 8 fills whole registers."""
    return 8 * -(-(count + max(6, count // 3)) // 8)


def lowest_eigenpairs(
    adjacency: scipy.sparse.csr_array, normalized: bool, count: int, tol: float, device: str
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` lowest eigenpairs of a Laplacian, other than the null vector."""
    # In units of a typical weight, no tolerance depends on the scale and nothing overflows float32.
    unit = float(np.median(adjacency.data))
    layout = Layout(adjacency if unit == 1 else adjacency / unit)
    # The small eigenproblems gain nothing from threads, and idle BLAS threads would spin on our cores.
    with _thread_pools().limit(limits=1, user_api="blas"), reusing_blocks():
        corrections = Corrections(layout, normalized)
        operator, found = corrections.operator, None
        if corrections.exact and device == "cpu":
            allowed = functools.partial(_allowed_residuals, tol=tol, floor=ROUNDING * corrections.bound)
            limit = LANCZOS_BLOCKS * block_size(count)
            found = lanczos_eigenpairs(operator, corrections.solve, corrections.null_vector, count, allowed, limit)
        values, vectors = found or _iterate(operator, corrections, count, tol, device)
    return values if normalized else values * unit, vectors.take(layout.places, axis=0)


def _iterate(
    operator: Operator, corrections: Corrections, count: int, tol: float, device: str
) -> tuple[np.ndarray, np.ndarray]:
    n_nodes, width, is_far = operator.shape[0], block_size(count), True
    null = to_device(corrections.null_vector[:, None], device)
    fresh = to_device(np.random.default_rng(0).random((n_nodes, width)) - 0.5, device)
    # `basis` has the current vectors and then their last change. `projected` is L in that basis.
    basis, projected, active = to_device(np.empty((n_nodes, 0)), device), np.empty((0, 0)), slice(0)

    for round_number in range(1, MAX_ROUNDS):
        fresh = orthonormal(fresh, null, basis)
        image = operator.step(fresh)
        across, within = overlaps(basis, image), overlaps(fresh, image)
        projected = np.block([[projected, across], [across.T, within]])
        values, rotation = np.linalg.eigh(projected)
        # A cluster of near-equal eigenvalues that runs past the block leaves no gap, so take in more of it.
        is_slow = round_number % WIDEN_EVERY == 0 and (is_far or round_number > WIDEN_EVERY)
        if is_slow and values[width - 1] < 1.1 * values[count - 1]:
            width = min(block_size(width), len(values), max(MAX_WIDTH, block_size(count)))
        kept = np.hstack([rotation[:, :width], _last_change(rotation, width, active)])
        projected, values, known = kept.T @ projected @ kept, values[:width], basis.shape[1]
        basis = times(basis, kept[:known])
        times(fresh, kept[known:], basis)

        vectors = basis[:, :width]
        residuals = operator.step(vectors, addend=vectors, gain=beside(-values[None], vectors))
        norms = np.sqrt(to_host(column_dots(residuals, residuals)))
        excess = norms / _allowed_residuals(values, tol, ROUNDING * corrections.bound, round_number)
        if not np.isfinite(norms).all():
            break
        if (excess[:count] <= 1).all():
            return values[:count], to_host(copy(vectors[:, :count]))
        first, is_far = int((excess > 1).argmax()), excess[:count].max() > 1000
        # Whole cache lines of float32 cost no more than parts.
        size = min(16 * -(-(width - first - SLACK) // 16), width)
        active = slice(min(first, width - size), min(first + size, width))
        # Where the block ends inside a repeated eigenvalue, the cut must still lie beyond the wanted ones.
        cut = max(values[active.stop - 1], 1.03 * values[count - 1])
        fresh = corrections(residuals[:, active], values[active], cut)
    raise ConvergenceError(
        f"The {count} lowest eigenpairs of a component of {n_nodes:,} nodes did not converge: the largest "
        f"residual is {norms[:count].max():.1e}. They may end inside a tight cluster, so try a larger k, a looser tol, "
        "or the normalised Laplacian."
    )


def _allowed_residuals(values: np.ndarray, tol: float, floor: float, round_number: int = 0) -> np.ndarray:
    """Rounding sometimes holds a residual a few times above its usual floor. In time that is accepted, at first
    only within `tol`."""
    if round_number > 15:
        floor = 30 * floor if round_number > 60 else max(floor, min(30 * floor, tol))
    return np.maximum(np.minimum(tol, RELATIVE_RESIDUAL * values), floor)


def _last_change(rotation: np.ndarray, width: int, active: slice) -> np.ndarray:
    """Orthonormal coefficients for how the active vectors moved, at right angles to the new vectors."""
    others = rotation[:, width:]
    return others @ np.linalg.qr(others[width:].T @ rotation[width:, active])[0]
