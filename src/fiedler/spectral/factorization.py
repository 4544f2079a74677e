"""Sparse factorisations of a Laplacian: exact for meshes and paths, and approximate for any graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from ..kernels import triangular
from ..kernels.elimination import eliminate
from ..kernels.pattern import Pattern

# The mean width of a plane mesh's band is 0.7 to 1.5 times the root of its size. Solid meshes and social
# graphs are wider, and their exact factors fill in too much, unless they are small.
MESH_WIDTH, SMALL_WIDTH = 2.2, 150
# A tree has no fill, and each cycle adds little, up to this many times the root of the size.
FEW_CYCLES = 4
# Ordering the nodes takes the square of the largest degree. Up to this many times the size, that does not show.
HUB_COST = 1000
# Makes a singular Laplacian definite, and is still below the gap of a path of a million nodes.
SHIFT = 1e-13


def has_small_factor(adjacency: scipy.sparse.csr_array) -> bool:
    """Whether a connected graph is narrow enough, or near enough to a tree, to factorise exactly."""
    size = adjacency.shape[0]
    if int(np.diff(adjacency.indptr).max()) ** 2 > HUB_COST * size:
        return False
    if adjacency.nnz // 2 - size < FEW_CYCLES * np.sqrt(size):
        return True
    place = _places(reverse_cuthill_mckee(adjacency, symmetric_mode=True))
    width = np.maximum(place - np.minimum.reduceat(place[adjacency.indices], adjacency.indptr[:-1]), 0).mean()
    return bool(width <= max(MESH_WIDTH * np.sqrt(size), SMALL_WIDTH))


def _places(permutation: np.ndarray) -> np.ndarray:
    """Its inverse, without sorting."""
    places = np.empty_like(permutation)
    places[permutation] = np.arange(len(permutation))
    return places


@dataclass(frozen=True)
class Factorization:
    """D - A, or an approximation of it, as (I + F)' diag(pivots) (I + F) with the nodes in `order`."""

    pattern: Pattern
    values: np.ndarray
    inverse_pivots: np.ndarray
    order: np.ndarray

    @classmethod
    def exact(cls, adjacency: scipy.sparse.csr_array) -> Self:
        """For a graph without isolated nodes."""
        matrix = scipy.sparse.diags_array((1 + SHIFT) * adjacency.sum(axis=1), format="csr") - adjacency
        # The matrix is definite, so it needs no pivoting, and U is the transpose of L times the pivots.
        # Most of its columns are too short to repay SuperLU's usual panels.
        factors = splu(matrix.T, "MMD_AT_PLUS_A", 0, relax=1, panel_size=2, options={"SymmetricMode": True})
        upper, pivots = factors.L.T, factors.U.diagonal()
        upper.setdiag(0)
        upper.eliminate_zeros()
        order = _places(factors.perm_c)
        pattern = Pattern.without_copy(upper.indptr.astype(np.int64), order[upper.indices], upper.shape)
        return cls(pattern, upper.data, 1 / pivots, order.astype(np.int64))

    @classmethod
    def approximate(cls, adjacency: scipy.sparse.csr_array, ground_last: bool = False) -> Self:
        """For any graph, from its upper triangle. With `ground_last`, solutions are zero at the last node."""
        size = adjacency.shape[0]
        rows = np.repeat(np.arange(size, dtype=np.int32), np.diff(adjacency.indptr))
        upper = np.flatnonzero(rows < adjacency.indices)
        edges = rows[upper], adjacency.indices[upper], adjacency.data[upper]
        pattern, values, pivots, order = eliminate(*edges, size, ground_last)
        return cls(pattern, values, np.divide(1, pivots, out=np.zeros_like(pivots), where=pivots > 0), order)

    @property
    def nullity(self) -> int:
        """The number of zero pivots of an approximate factorisation: the dimension of the null space."""
        return int(np.count_nonzero(self.inverse_pivots == 0))

    def solve(self, b: np.ndarray) -> np.ndarray:
        """A solution of L x = b for a float64 block, as far as the factorisation is exact."""
        return triangular.solve(self.pattern, self.values, self.inverse_pivots, self.order, b)
