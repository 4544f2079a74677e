"""Filling in missing values as smoothly as the graph allows."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.graph import on_nodes
from ..kernels.tiles import tile_for
from .balance import balance, difference_laplacian
from .components import components
from .factorization import Factorization
from .signals import as_block, as_signals, check_number


def interpolate(graph: Graph, x: ArrayLike, *, tol: float = 1e-9) -> Any:
    """Replace each NaN so that x' L x is least: every filled value is the weighted mean of its neighbours.

    x is `(n_nodes, ...)`, and each signal may have its own gaps. Known values are kept as they are. A
    component with no known value stays NaN. The estimated error is below `tol` times the range of the
    signal's known values. A Series or a DataFrame may leave nodes out, and the result then adds them.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> fd.interpolate(fd.generators.path(5), [0, np.nan, np.nan, np.nan, 4])
    array([0., 1., 2., 3., 4.])
    """
    given = on_nodes(graph, x, complete=False)
    signals, tol = as_signals(given.values, graph.n_nodes, allow_nan=True), check_number("tol", tol, positive=True)
    block, labels = as_block(signals).astype(np.float64), components(graph)
    adjacency = graph.adjacency_view.astype(np.float64, copy=False)
    columns_by_gaps: dict[bytes, list[int]] = {}
    for column, gaps in enumerate(np.isnan(block.T)):
        columns_by_gaps.setdefault(np.packbits(gaps).tobytes(), []).append(column)
    for columns in map(np.array, columns_by_gaps.values()):
        missing = np.isnan(block[:, columns[0]])
        known, free = np.flatnonzero(~missing), np.flatnonzero(missing & (np.bincount(labels, ~missing) > 0)[labels])
        if len(free):
            # Some columns are solved twice, since whole registers are faster than parts.
            padded = np.resize(columns, tile_for(block.dtype, len(columns)).lanes)
            filled = _fill(adjacency, free, known, block[np.ix_(known, padded)], tol)
            block[np.ix_(free, columns)] = filled[:, : len(columns)]
    return given.like(block.reshape(signals.shape).astype(signals.dtype, copy=False))


def _fill(
    adjacency: scipy.sparse.csr_array, free: np.ndarray, known: np.ndarray, values: np.ndarray, tol: float
) -> np.ndarray:
    """Solve on the free nodes, with all known nodes merged into one last node that is held at zero."""
    lowest, highest = values.min(axis=0), values.max(axis=0)
    spread = np.where(highest > lowest, highest - lowest, 1)
    rows, size = adjacency[free], len(free) + 1
    scaled, places = np.zeros((rows.shape[1], len(spread))), np.full(rows.shape[1], size - 1, rows.indices.dtype)
    scaled[known], places[free] = (values - lowest) / spread, np.arange(size - 1)
    inflow = np.vstack([rows @ scaled, np.zeros(len(spread))])
    # The last node never moves, so it needs no row of its own.
    indptr = np.append(rows.indptr, rows.indptr[-1])
    grounded = scipy.sparse.csr_array((rows.data, places[rows.indices], indptr), (size, size))
    laplacian, factorization = difference_laplacian(grounded), Factorization.approximate(grounded, ground_last=True)

    solution = np.zeros_like(inflow)
    balance(solution, lambda x: laplacian(x) - inflow, laplacian, factorization.solve, np.full(len(spread), tol))
    return np.clip(lowest + spread * solution[:-1], lowest, highest)
