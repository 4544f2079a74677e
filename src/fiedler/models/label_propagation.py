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


def propagate_labels(
    graph: Graph, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, settings: PropagationSettings
) -> np.ndarray:
    """For each node and class, the chance that a random walk first meets a label of that class.

    `values` has a one-hot row for each of `rows`, or for regression a number. A component without a label gets
    their mean. With very few labels a walk forgets where it began, and the best-connected class wins everywhere.
    `balance` undoes that, by scaling each class to its share of the labels. A label counts as often as its weight.
    """
    is_weighted = np.ptp(weights) > 0
    known = np.full((graph.n_nodes, values.shape[1] + is_weighted), np.nan)
    known[rows] = np.column_stack([values * weights[:, None], weights]) if is_weighted else values
    chances = interpolate(graph, known, tol=settings.tol)
    if is_weighted:
        chances = chances[:, :-1] / np.where(chances[:, -1:] > 0, chances[:, -1:], np.nan)
    filled = np.isnan(known[:, 0]) & ~np.isnan(chances[:, 0])
    if settings.balance and values.shape[1] > 1:
        scaled = chances[filled] * values.mean(axis=0) / np.maximum(chances[filled].sum(axis=0), settings.tol)
        chances[filled] = scaled / scaled.sum(axis=1, keepdims=True)
    return np.where(np.isnan(chances), np.average(values, 0, weights), chances)
