"""Label propagation: the harmonic solution of Zhu, Ghahramani and Lafferty (2003). It uses no features."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..spectral import interpolate
from .recipe import Settings


@dataclass(frozen=True, kw_only=True)
class PropagationSettings(Settings):
    """`tol` is the error allowed in a probability."""

    tol: float = 1e-8


def propagate_labels(graph: Graph, rows: np.ndarray, values: np.ndarray, tol: float) -> np.ndarray:
    """For each node and class, the chance that a random walk first meets a label of that class.

    A component without a label gets the classes' shares among the labels. `values` has a one-hot row for each of
    `rows`, or for regression a number.
    """
    known = np.full((graph.n_nodes, values.shape[1]), np.nan)
    known[rows] = values
    chances = interpolate(graph, known, tol=tol)
    return np.where(np.isnan(chances), values.mean(axis=0), chances)
