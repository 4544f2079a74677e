"""Filling in missing values as smoothly as the graph allows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph
from ..graph.graph import on_nodes
from ..graph.layout import Layout
from .signals import as_block, as_signals, check_number
from .solver import Solver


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
    block = as_block(signals).astype(np.float64)
    columns_by_gaps: dict[bytes, list[int]] = {}
    for column, gaps in enumerate(np.isnan(block.T)):
        columns_by_gaps.setdefault(np.packbits(gaps).tobytes(), []).append(column)
    for columns in map(np.array, columns_by_gaps.values()):
        is_free = np.isnan(block[:, columns[0]])
        if 0 < len(known := np.flatnonzero(~is_free)) < len(block):
            free, filled = _fill(graph, is_free, known, block[np.ix_(known, columns)], tol)
            block[free if len(columns) == block.shape[1] else np.ix_(free, columns)] = filled
    return given.like(block.reshape(signals.shape).astype(signals.dtype, copy=False))


def _fill(
    graph: Graph, is_free: np.ndarray, known: np.ndarray, values: np.ndarray, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """The free nodes, and their values. Their edges to known nodes are their ties to the ground."""
    lowest, highest = values.min(axis=0), values.max(axis=0)
    spread = np.where(highest > lowest, highest - lowest, 1)
    layout, ties = Layout(graph.adjacency_view, is_free), graph.adjacency_view[known].T
    ground, inflow = ((ties @ x)[layout.order] for x in (np.ones(len(known)), 1 + (values - lowest) / spread))
    solution = Solver(layout, ground).between_one_and_two(inflow, tol)
    solution[solution < 0.5] = np.nan
    return layout.order, np.clip(lowest + spread * (solution - 1), lowest, highest)
