"""The nodes of a graph on disk."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from torch import nn

from ...graph import Graph
from ...kernels.blocks import scratch, stretches
from ...models import MLP, Polynomial
from ...models.polynomial import PolynomialRecipe
from ...models.recipe import Optimization, Recipe, Settings
from ...nn import PolynomialFilter
from ...spectral.recurrence import chebyshev_basis, expand, series
from .nodes import Nodes, whole_graph_setting
from .preprocessing import Preprocessing
from .source import Batch, Batcher, Job, in_batches

BATCH_SIZE = 4096
# The recipes count epochs of one step each. With many steps in an epoch, these steps take their place.
MOST_STEPS, PATIENT_STEPS, MIN_EPOCHS, MIN_PATIENCE = 10_000, 500, 10, 3
IN_MEMORY_ONLY = "spectral-cnn", "gwnn", "graphheat", "gmnn", "label-propagation"


class StoredNodes(Nodes):
    """Networks run as in memory, but their large blocks are files.

    An MLP, with or without a filter before it, trains in mini-batches from hops that are computed once.
    """

    def batcher(self, preprocessing: Preprocessing, network: nn.Module, recipe: Optimization) -> Batcher:
        whole = super().batcher(preprocessing, network, recipe)
        if not (network.training and _takes_hops(type(network), recipe)):
            return whole
        known, layer = np.union1d(self.data.train, self.data.val), getattr(network, "filter", None)
        hops = cache(lambda: _hops(*next(iter(whole.batches(known))).arguments, layer, known))  # type: ignore[call-arg]

        def batches(rows: np.ndarray) -> Iterator[Batch]:
            for some in in_batches(rows, BATCH_SIZE):
                terms = hops().take(known.searchsorted(some), axis=0)
                yield Batch((terms[:, 0] if terms.shape[1] == 1 else terms, None), some)

        return Batcher(batches)

    def adaptations(self, job: Job, preprocessing: Preprocessing) -> dict[str, Any]:
        recipe, steps = job.recipe, -(-len(job.data.train) // BATCH_SIZE)
        changes = super().adaptations(job, preprocessing)
        if job.model is Polynomial:
            changes |= {"filter_at": "first", "filter_dropout": 0.0}
        if steps > 1 and _takes_hops(job.model, recipe.override(changes | dict(job.chosen))):
            changes["max_epochs"] = min(recipe.typical_epochs, max(MIN_EPOCHS, MOST_STEPS // steps))
            changes["patience"] = min(recipe.patience, max(MIN_PATIENCE, PATIENT_STEPS // steps))
            changes |= {"dropout": min(recipe.dropout, 0.1), "weight_decay": recipe.weight_decay / steps}
        return changes

    def check(self, name: str, recipe: Settings, device: str) -> None:
        super().check(name, recipe, device)
        if name in IN_MEMORY_ONLY:
            raise ValueError(f"{name} cannot run on a store. Give the original files, or choose another model.")
        if setting := whole_graph_setting(recipe):
            raise ValueError(f"Training with {setting} cannot run on a store. Turn it off, or give the original files.")
        if not self.data.has_features and name not in ("auto", "trees"):
            raise ValueError("The store has no features, which a network needs there. Convert it with --features.")


def _takes_hops(network: object, recipe: Optimization) -> bool:
    if network is Polynomial and isinstance(recipe, PolynomialRecipe):
        return (recipe.filter_at == "first" or recipe.layers == 1) and not (recipe.node_dropout or recipe.residual)
    return network is MLP and isinstance(recipe, Recipe) and not recipe.residual


def _hops(x: np.ndarray, graph: Graph, layer: PolynomialFilter | None, rows: np.ndarray) -> np.ndarray:
    """`(rows, terms, n_features)`: T_k(S) X at these rows only. A fixed filter has its sum as the one term."""
    terms: Iterable[np.ndarray] = [x]
    n_terms = layer.degree + 1 if layer and layer.coefficients.requires_grad else 1
    if layer:
        operator, basis = graph.operator(layer.rule, np.float32), chebyshev_basis(layer.degree)
        gains = layer.chebyshev_coefficients().numpy(force=True)[:, :1]
        terms = expand(operator, basis, x) if n_terms > 1 else [series(operator, basis, gains, x)]
    hops = scratch(len(rows) * n_terms * x.shape[1], np.float32).reshape(len(rows), n_terms, -1)
    for k, term in enumerate(terms):
        for some in stretches(len(rows), x[:1].nbytes):
            hops[some, k] = term[rows[some]]
    return hops
