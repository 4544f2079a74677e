"""Rough low eigenvectors at a fixed cost, as coordinates for a learner. They need only the graph's operator."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ..graph import Graph
from ..graph.rules import Scales, inverse_power
from ..kernels import dense
from ..kernels.blocks import allocate, stretches
from ..kernels.devices import Block
from .recurrence import chebyshev_basis, expand, last

ROUNDS, DEGREE, SPARE_COLUMNS = 4, 6, 16
# The offset of the degrees, as a share of their mean.
REGULARIZATION = 0.1


@dataclass(frozen=True)
class Regularized:
    """(D + offset)^-1/2 A (D + offset)^-1/2 (Qin and Rohe, 2013). Small components and dangling trees, which would
    otherwise take up the lowest eigenvectors, then count for little."""

    offset: float
    loops = None

    def __call__(self, degrees: Block) -> Scales:
        factors = inverse_power(degrees + self.offset, 0.5)
        return Scales(factors, factors)


def rough_eigenvectors(graph: Graph, k: int) -> np.ndarray:
    """`(n_nodes, k)` float32, smoothest first, by a few rounds of filtered subspace iteration on the regularised graph.

    Each row is divided by the root of its degree, so that neighbours lie close whatever their degrees.
    """
    n_nodes, offset = graph.n_nodes, REGULARIZATION * float(graph.degrees.mean())
    operator, width = graph.operator(Regularized(offset), np.float32), min(k + SPARE_COLUMNS, n_nodes)
    block, generator, low = allocate(n_nodes, width, np.dtype(np.float32)), np.random.default_rng(0), 0.0
    for rows in stretches(n_nodes, 4 * width):
        block[rows] = generator.random((rows.stop - rows.start, width), np.float32) - 0.5
    for _ in range(ROUNDS):
        block = last(expand(operator, chebyshev_basis(DEGREE, (-1.0, max(low, 0.2))), block))
        gram, product = (dense.transposed_product(block, one).astype(float) for one in (block, operator.step(block)))
        gram += 1e-7 * gram.diagonal().max() * np.eye(width)
        values, rotation = scipy.linalg.eigh(product + product.T, 2 * gram)
        block, low = dense.product(block, rotation[:, ::-1].astype(np.float32)), values[0]
    vectors = allocate(n_nodes, min(k, width), block.dtype)
    factors = np.sqrt(n_nodes * offset) * inverse_power(graph.degrees + offset, 0.5) * (graph.degrees > 0)
    return np.multiply(block[:, :k], factors[:, None].astype(np.float32), out=vectors)
