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
# Makes a singular Laplacian definite, and is still below the gap of a path of a million nodes.
SHIFT = 1e-13


def has_small_factor(adjacency: scipy.sparse.csr_array) -> bool:
    """Whether a connected graph is narrow enough to factorise exactly."""
    place = np.argsort(reverse_cuthill_mckee(adjacency, symmetric_mode=True))
    width = np.maximum(place - np.minimum.reduceat(place[adjacency.indices], adjacency.indptr[:-1]), 0).mean()
    return bool(width <= max(MESH_WIDTH * np.sqrt(len(place)), SMALL_WIDTH))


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
        factors = splu(matrix.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        upper, pivots = factors.L.T, factors.U.diagonal()
        upper.setdiag(0)
        upper.eliminate_zeros()
        order = factors.perm_c.argsort()
        return cls(Pattern(upper.indptr, order[upper.indices], upper.shape), upper.data, 1 / pivots, order)

    @classmethod
    def approximate(cls, adjacency: scipy.sparse.csr_array, ground_last: bool = False) -> Self:
        """For any graph. With `ground_last`, solutions are zero at the last node."""
        edges = scipy.sparse.triu(adjacency, format="coo")
        pattern, values, pivots, order = eliminate(edges.row, edges.col, edges.data, edges.shape[0], ground_last)
        return cls(pattern, values, np.divide(1, pivots, out=np.zeros_like(pivots), where=pivots > 0), order)

    @property
    def nullity(self) -> int:
        """The number of zero pivots of an approximate factorisation: the dimension of the null space."""
        return int(np.count_nonzero(self.inverse_pivots == 0))

    def solve(self, b: np.ndarray) -> np.ndarray:
        """A solution of L x = b for a float64 block, as far as the factorisation is exact."""
        return triangular.solve(self.pattern, self.values, self.inverse_pivots, self.order, b)
