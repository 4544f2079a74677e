"""Splitting the eigenproblem by component, and choosing a method for each.

A solver that sees the whole graph must discover one zero eigenvalue for each component, and Krylov methods
miss most of them. Here each null vector is written down, and the solvers look only for the rest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from ...graph import Graph
from ...graph.rules import Laplacian, LaplacianRule, Scales, check_laplacian
from ..components import components
from ..errors import ConvergenceError
from ..laplacians import root_degrees
from ..memory import check_memory
from .iteration import block_size, lowest_eigenpairs
from .multilevel import rough_eigenpairs

# LAPACK is fastest up to this size, or where the block would be more than this share of the nodes.
DENSE_NODES, DENSE_SHARE = 500, 1 / 12
# Or where the cube of the size is below this many times the entries, which the iteration reads a hundred times.
DENSE_ENTRY_COST = 3000
# From this size, and up to this share of the eigenpairs, LAPACK gains by leaving out the others.
SUBSET_NODES, SUBSET_SHARE = 32, 1 / 7
# LAPACK also takes over, up to this size, if the iteration fails.
RESCUE_NODES = 8000
# Small components of one size are solved together, in stacks of this many values.
STACK_VALUES = 1 << 22


class Piece(NamedTuple):
    """The lowest non-null eigenpairs of some components of equal size."""

    nodes: np.ndarray  # (components, size)
    values: np.ndarray  # (components, count)
    vectors: np.ndarray  # (components, size, count)


class Spectrum:
    """The eigenproblem of a graph. The random-walk Laplacian is solved as the normalised one.

    If it may be `rough`, a large component's vectors only span about the right space, and `tol` is not kept.
    """

    def __init__(
        self, graph: Graph, laplacian: Laplacian, tol: float, device: str = "cpu", rough: bool = False
    ) -> None:
        check_laplacian(laplacian)
        self.device, self.rough = device, rough and laplacian != "combinatorial"
        self.graph, self.tol, self.normalized = graph, tol, laplacian != "combinatorial"
        self.labels = components(graph)
        self.sizes = np.bincount(self.labels)
        # Every component's null vector, side by side in one array.
        null = root_degrees(graph) if self.normalized else np.ones(graph.n_nodes)
        self.null = null / np.sqrt(np.bincount(self.labels, null**2))[self.labels]

    def lowest(self, n_null: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The null vectors of the `n_null` largest components, then the `count` lowest other eigenpairs."""
        self.check_memory(n_null + count, count)
        values, vectors = np.zeros(n_null + count), np.zeros((self.graph.n_nodes, n_null + count))
        rows = np.flatnonzero(self.labels < n_null)
        vectors[rows, self.labels[rows]] = self.null[rows]
        if count == 0:
            return values, vectors
        pieces = list(self.pieces(count))
        found = np.concatenate([piece.values.ravel() for piece in pieces])
        order = np.argsort(found, kind="stable")
        values[n_null:] = found[order[:count]]
        columns = np.split(n_null + order.argsort(), np.cumsum([piece.values.size for piece in pieces]))
        for piece, places in zip(pieces, columns, strict=False):
            places = places.reshape(piece.values.shape)
            member, pair = np.nonzero(places < len(values))
            vectors[piece.nodes[member].T, places[member, pair]] = piece.vectors[member, :, pair].T
        return values, vectors

    def pieces(self, count: int) -> Iterator[Piece]:
        """Up to `count` non-null eigenpairs of every component that has any."""
        by_component, ends = np.argsort(self.labels, kind="stable"), np.cumsum(self.sizes)
        matrix = self.graph.adjacency_view.astype(np.float64, copy=False)
        matrix = matrix[by_component][:, by_component] if len(self.sizes) > 1 else matrix
        for size, first, number in zip(*np.unique(self.sizes, return_index=True, return_counts=True), strict=True):
            wanted = min(count, size - 1)
            together = max(1, STACK_VALUES // size**2) if size <= DENSE_NODES else 1
            for member in range(first, first + number if wanted else first, together):
                rows = slice(ends[member] - size, ends[min(member + together, first + number) - 1])
                nodes = by_component[rows].reshape(-1, size)
                part = matrix[rows, rows] if nodes.size < len(by_component) else matrix
                values, vectors = self._solve(part, nodes, int(wanted))
                yield Piece(nodes, np.maximum(values, 0), _with_fixed_signs(vectors))

    def check_memory(self, columns: int, count: int) -> None:
        """Refuse at once what the machine cannot hold."""
        n_nodes, largest = self.graph.n_nodes, int(self.sizes.max(initial=0))
        working = 4 * largest if _is_dense(largest, count) else 15 * block_size(count)
        check_memory(
            8 * (n_nodes * columns + largest * working * (count > 0)),
            f"{columns:,} eigenvectors of {n_nodes:,} nodes",
            "Ask for fewer with k. Filters (without exact=True), energy_spectrum and eigenvalue_density need none.",
        )

    def _solve(self, adjacency: scipy.sparse.csr_array, nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        size = nodes.shape[1]
        if not _is_dense(size, count) and size**3 > DENSE_ENTRY_COST * adjacency.nnz:
            try:
                found = rough_eigenpairs(adjacency, count) if self.rough else None
                values, vectors = found or lowest_eigenpairs(adjacency, self.normalized, count, self.tol, self.device)
                return values[None], vectors[None]
            except ConvergenceError:
                if size > RESCUE_NODES:
                    raise
        scales = LaplacianRule("normalized" if self.normalized else "combinatorial")(self.graph.degrees[nodes.ravel()])
        return _dense_eigenpairs(adjacency, scales, self.null[nodes], count)


def _is_dense(size: int, count: int) -> bool:
    return size <= DENSE_NODES or block_size(count) > DENSE_SHARE * size


def _dense_eigenpairs(
    adjacency: scipy.sparse.csr_array, scales: Scales, null: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For a block-diagonal matrix of equal blocks, given each block's null vector."""
    (number, size), rows = null.shape, np.repeat(np.arange(null.size), np.diff(adjacency.indptr))
    diagonal, columns = np.asarray(scales.diagonal).reshape(null.shape), adjacency.indices
    # Moving the null vector well below zero keeps it apart from the tiny eigenvalue of a weak bridge.
    stack = (-diagonal.max(axis=1, keepdims=True) * null)[:, :, None] * null[:, None, :]
    stack.reshape(-1)[rows * size + columns % size] -= adjacency.data * (scales.left[rows] * scales.right[columns])
    stack.reshape(number, -1)[:, :: size + 1] += diagonal
    # A small component takes one route alone or in a stack, so a repeated eigenvalue gets the same vectors.
    if size >= SUBSET_NODES and count < SUBSET_SHARE * size:
        pairs = [scipy.linalg.eigh(one.T, subset_by_index=(1, count), overwrite_a=True) for one in stack]
        return np.array([values for values, _ in pairs]), np.array([vectors for _, vectors in pairs])
    values, vectors = np.linalg.eigh(stack)
    return values[:, 1 : count + 1].copy(), np.ascontiguousarray(vectors[:, :, 1 : count + 1])


def _with_fixed_signs(vectors: np.ndarray) -> np.ndarray:
    """Make each vector's first large entry positive. Its very largest often has a twin of the other sign."""
    magnitudes = abs(vectors)
    first_large = (magnitudes >= 0.73 * magnitudes.max(axis=1, keepdims=True)).argmax(axis=1, keepdims=True)
    vectors *= np.sign(np.take_along_axis(vectors, first_large, axis=1))
    return vectors
