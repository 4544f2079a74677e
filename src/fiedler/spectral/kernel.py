"""A filter as a fixed linear map for networks: a thresholded matrix where that is sparse, else a polynomial."""

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..graph import Graph, Operator
from ..kernels.devices import Block
from ..kernels.placement import Constant, as_type
from .filters import Filter
from .filters.plan import plan
from .signals import BlockMap

# A matrix is stored only if it has at most this many entries in a row on average, and building it takes at
# most this many multiplications for each degree of the polynomial, which is a few seconds in all.
MAX_ENTRIES_PER_ROW, MAX_WORK = 800, 5e9
PROBES_AT_ONCE = 128


def kernel_map(graph: Graph, one: Filter, threshold: float, dtype: np.dtype, zero_diagonal: bool = False) -> BlockMap:
    """The symmetric map g(L) of the normalised Laplacian, on blocks of this dtype.

    Entries below `threshold` in magnitude are dropped if that leaves a sparse matrix. Otherwise none is dropped,
    and `threshold` is the tolerance of a polynomial.
    """
    if is_sparse(graph, one, threshold):
        matrix = one.matrix(graph, threshold, laplacian="normalized", dtype=dtype).tocoo()
        if zero_diagonal:
            matrix.data[matrix.row == matrix.col] = 0
        return Operator.from_matrix(matrix).step
    # A tolerance below the dtype's own rounding would only force the work into float64.
    tol = float(np.clip(threshold, 200 * np.finfo(dtype).eps, 1e-3))
    polynomial = plan(graph, one.column, dtype, "normalized", tol)

    def apply(block: Block) -> Block:
        return as_type(polynomial.analyze(block)[:, :, 0], dtype)

    if not zero_diagonal:
        return apply
    diagonal = Constant(_diagonal(apply, graph, dtype)[:, None])
    return lambda block: apply(block) - diagonal.beside(block) * block


def is_sparse(graph: Graph, one: Filter, threshold: float) -> bool:
    """Whether the thresholded matrix is worth storing, judged by a sample of its columns."""
    if threshold == 0 or _affordable_signals(graph) < graph.n_nodes:
        return False
    if graph.n_nodes <= MAX_ENTRIES_PER_ROW:
        return True
    impulses = np.zeros((graph.n_nodes, PROBES_AT_ONCE))
    impulses[np.random.default_rng(0).choice(graph.n_nodes, PROBES_AT_ONCE, replace=False), range(PROBES_AT_ONCE)] = 1
    columns = one.apply(graph, impulses, laplacian="normalized")
    return bool(np.count_nonzero(abs(columns) >= threshold) <= MAX_ENTRIES_PER_ROW * PROBES_AT_ONCE)


def _affordable_signals(graph: Graph) -> int:
    return int(MAX_WORK / (2 * graph.n_edges + 5 * graph.n_nodes + 1))


def _diagonal(apply: BlockMap, graph: Graph, dtype: np.dtype) -> np.ndarray:
    """Exact where each node can have a probe of its own. Beyond that, nodes share probes with random signs, which
    leaves an error of about the norm of the rest of the row over the root of the number of probes. Probes are
    dealt out in a bandwidth-reducing order, so that on a mesh only distant nodes share one."""
    generator, n_nodes = np.random.default_rng(0), graph.n_nodes
    place = reverse_cuthill_mckee(graph.adjacency_view, symmetric_mode=True).argsort()
    probe = place % max(_affordable_signals(graph), PROBES_AT_ONCE)
    signs, diagonal = generator.choice([-1, 1], n_nodes), np.zeros(n_nodes, dtype)
    block = np.zeros((n_nodes, PROBES_AT_ONCE), dtype)
    for group in np.unique(probe // PROBES_AT_ONCE):
        nodes = np.flatnonzero(probe // PROBES_AT_ONCE == group)
        places = nodes, probe[nodes] % PROBES_AT_ONCE
        block[places] = signs[nodes]
        diagonal[nodes] = apply(block)[places] * signs[nodes]
        block[places] = 0
    return diagonal
