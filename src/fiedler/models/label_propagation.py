"""Label propagation: the harmonic solution of Zhu, Ghahramani and Lafferty (2003). It uses no features."""

from dataclasses import dataclass

import numpy as np

from ..graph import Graph
from ..spectral import interpolate
from .recipe import Settings


@dataclass(frozen=True, kw_only=True)
class PropagationSettings(Settings):
    """`tol` is the error allowed in a probability. `balance` is the paper's class mass normalisation."""

    tol: float = 1e-8
    balance: bool = False


def propagate_labels(graph: Graph, rows: np.ndarray, values: np.ndarray, settings: PropagationSettings) -> np.ndarray:
    """For each node and class, the chance that a random walk first meets a label of that class.

    `values` has a one-hot row for each of `rows`, or for regression a number. A component without a label gets
    their mean. With very few labels a walk forgets where it began, and the best-connected class wins everywhere.
    `balance` undoes that, by scaling each class to its share of the labels.
    """
    known = np.full((graph.n_nodes, values.shape[1]), np.nan)
    known[rows] = values
    chances = interpolate(graph, known, tol=settings.tol)
    filled = np.isnan(known[:, 0]) & ~np.isnan(chances[:, 0])
    if settings.balance and values.shape[1] > 1:
        scaled = chances[filled] * values.mean(axis=0) / np.maximum(chances[filled].sum(axis=0), settings.tol)
        chances[filled] = scaled / scaled.sum(axis=1, keepdims=True)
    return np.where(np.isnan(chances), values.mean(axis=0), chances)
