"""Roughly the lowest eigenvectors of the normalised Laplacian, which is all that a cut needs.

Those of a coarser graph are already right at long range. Polynomial filters in float32 mend them at short range,
until the eigenvalues stop falling.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from ...graph.layout import Layout
from ...graph.rules import LaplacianRule
from ...kernels import dense
from ...kernels.blocks import allocate, reusing_blocks
from ...kernels.matching import aggregate
from ...kernels.runtime import compiled
from ..recurrence import chebyshev_basis, expand, last
from .iteration import block_size

FLOAT = np.dtype(np.float32)
# A round amplifies zero by at most this, with at most this degree, which damps no eigenvalue below the `REACH`.
AMPLIFICATION, MAX_DEGREE, MAX_ROUNDS, REACH = 100, 24, 20, 0.02
# Rounds end when the sum of the eigenvalues falls by less than a share of it. Below the reach they only smooth, and
# the larger share will do.
SETTLED, SMOOTHED = 0.002, 0.03
# float32 cannot put smaller eigenvalues in order.
LEAST_EIGENVALUE = 2e-6


def rough_eigenpairs(adjacency: scipy.sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The `count` lowest after the null vector of a connected graph. None if float32 does not do for them."""
    layout = Layout(adjacency)
    with reusing_blocks():
        values, vectors = _subspace(layout, count, block_size(count))
    if not values[count] > LEAST_EIGENVALUE:
        return None
    roots = np.sqrt(layout.degrees / layout.degrees.sum()).astype(FLOAT)
    return values[:count], (vectors[:, :count] * roots[:, None])[layout.places]


def _subspace(layout: Layout, count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs of I - D^-1 A. A coarse graph keeps its inner edges as loops, so it has the same form."""
    adjacency, n_nodes = layout.adjacency, len(layout.order)
    groups = compiled(aggregate)(layout.pattern.indptr, layout.pattern.indices, adjacency.data)
    if (n_groups := int(groups.max()) + 1) > 8 * width:
        members = scipy.sparse.csc_array((np.ones(n_nodes), groups, np.arange(n_nodes + 1, dtype=np.int32))).tocsr()
        to_groups = adjacency.data, groups[adjacency.indices], adjacency.indptr
        coarse = Layout(members @ scipy.sparse.csr_array(to_groups, (n_nodes, n_groups)))
        values, block = _subspace(coarse, count, width)
        block = block.take(coarse.places[groups], axis=0, out=allocate(n_nodes, width, FLOAT), mode="clip")
    else:
        values, block = np.full(width, 0.5), np.random.default_rng(0).random((n_nodes, width), FLOAT) - 0.5

    operator = layout.scaled(LaplacianRule("random-walk")(layout.degrees), FLOAT)
    masses, total = (layout.degrees / layout.degrees.sum()).astype(FLOAT)[:, None], np.inf
    for _ in range(MAX_ROUNDS):
        cut = float(np.clip(values[-1], REACH, 1.0))
        degree = min(int(np.arccosh(AMPLIFICATION) / np.arccosh((2 + cut) / (2 - cut))) + 1, MAX_DEGREE)
        block = last(expand(operator, chebyshev_basis(degree, (cut, 2.0)), block))
        block -= dense.transposed_product(masses, block)
        weighted = np.multiply(block, masses, out=allocate(n_nodes, width, FLOAT))
        gram, energy = (dense.transposed_product(weighted, one).astype(float) for one in (block, operator.step(block)))
        slack = 1e-6 * np.diag(gram.diagonal() + 1e-30)  # A direction that rounding has lost goes to the top.
        values, rotation = scipy.linalg.eigh((energy + energy.T) / 2 + values[-1] * slack, gram + slack)
        block, before, total = dense.product(block, rotation.astype(FLOAT)), total, values[:count].sum()
        if before - total < (SETTLED if values[-1] > REACH else SMOOTHED) * total:
            break
    return values, block
