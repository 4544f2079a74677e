"""Polynomial models on a store: trained in mini-batches from precomputed hops, and applied in stretches of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data import NodeData
from ..data.scaling import SAMPLE_ROWS
from ..graph import Graph
from ..kernels.blocks import allocate, scratch, stretches
from ..learn.batches import Batches
from ..learn.fitted.base import Facts, Job, new_network
from ..learn.fitted.features import FeatureMap
from ..learn.fitted.nodes import FittedOnNodes, adaptations
from ..learn.labelled_nodes import as_input
from ..learn.targets import labels_of
from ..learn.training import Trainer
from ..models import NETWORKS, Network, Polynomial
from ..models.polynomial import Filtered
from ..nn import PolynomialFilter
from ..spectral.recurrence import chebyshev_basis, expand, series
from .store import Store

FLOAT = np.dtype(np.float32)
BATCH_SIZE = 4096
# The recipes count epochs of one step each. With many steps in an epoch, these steps take their place.
MOST_STEPS, PATIENT_STEPS, MIN_EPOCHS, MIN_PATIENCE = 10_000, 500, 10, 3


def train(store: Store, job: Job) -> FittedOnNodes:
    """The filter goes before the first layer, where it commutes with that layer's weights."""
    _check_trainable(job)
    sample = _sample(store)
    features, _ = FeatureMap.fit(sample, job.recipe)
    recipe = job.adapted(adaptations(sample, features) | _for_batches(job))
    network = new_network(lambda: NETWORKS[job.model](store.n_features, job.target.n_outputs, recipe))
    rows, n_train = np.concatenate([store.train, store.val]), len(store.train)
    layer = network.filter if isinstance(network, Polynomial) else None
    hops = _hops(store, features, layer, rows)

    def inputs(places: np.ndarray) -> tuple[Tensor, None]:
        batch = torch.from_numpy(hops.take(places, axis=0))
        if layer is None or not recipe.learn:
            return batch[:, 0], None
        if recipe.per_channel:
            return batch.transpose(0, 1), None
        return layer.chebyshev_coefficients()[:, 0] @ batch, None

    def examples(places: np.ndarray) -> Batches:
        return Batches(inputs, places, labels_of(store, rows[places]), job.target, BATCH_SIZE)

    training, validation = np.split(np.arange(len(rows)), [n_train])
    with Trainer(network, job.on_epoch, job.checkpoints) as trainer:
        trainer.run(examples(training), examples(validation) if len(validation) else None, recipe.max_epochs)
    parts: Facts = {"network": network, "features": features, "graph": None, "history": trainer.history}
    return FittedOnNodes(model=job.model, recipe=recipe, target=job.target, **parts)


@torch.no_grad()
def outputs(store: Store, fitted: FittedOnNodes) -> np.ndarray:
    """Only the filter needs every row at once. The layers around it take a stretch at a time."""
    _check_features(store, fitted.features)
    network: Network = fitted.network
    layers: list[Any] = list(network.layers)
    place = next((place for place, layer in enumerate(layers) if isinstance(layer, Filtered)), None)

    def through(some: list[Any], x: Any) -> Any:
        for layer in some:
            x = layer(x) if layer is layers[-1] else layer(x).relu_()
        return x

    def scaled(rows: slice) -> Any:
        return as_input(fitted.features.scaled(_features(store)[rows]))

    with store.on_disk():
        if place is None:
            return _by_rows(store, lambda rows: fitted.target.finish(through(layers, scaled(rows))))
        middle = layers[place]
        before = _by_rows(store, lambda rows: middle.lin(through(layers[:place], scaled(rows))))
        filtered = _filtered(store, middle.filter, before)

        def after(rows: slice) -> Tensor:
            x = torch.from_numpy(filtered[rows]) + (0 if middle.bias is None else middle.bias)
            return fitted.target.finish(through(layers[place + 1 :], x if middle is layers[-1] else x.relu_()))

        return _by_rows(store, after)


def _hops(store: Store, features: FeatureMap, layer: PolynomialFilter | None, rows: np.ndarray) -> np.ndarray:
    """`(rows, terms, n_features)`: T_k(S) X at these rows only. A fixed filter has its sum as the one term."""
    with store.on_disk():
        x = _features(store)
        if features.changes_values:
            x = _by_rows(store, lambda some: torch.from_numpy(_dense(features.scaled(_features(store)[some]))))
        terms: Any
        if layer is None:
            n_terms, terms = 1, [x]
        elif layer.coefficients.requires_grad:
            operator = store.graph.adjacency_operator(layer.add_self_loops)
            n_terms, terms = layer.degree + 1, expand(operator, chebyshev_basis(layer.degree), x)
        else:
            n_terms, terms = 1, [_filtered(store, layer, x, columns=slice(1))]
        hops = scratch(len(rows) * n_terms * store.n_features, FLOAT).reshape(len(rows), n_terms, -1)
        for k, term in enumerate(terms):
            for some in stretches(len(rows), FLOAT.itemsize * store.n_features):
                hops[some, k] = term[rows[some]]
    return hops


def _filtered(store: Store, layer: PolynomialFilter, x: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
    gains = layer.chebyshev_coefficients().numpy(force=True)[:, columns]
    return series(store.graph.adjacency_operator(layer.add_self_loops), chebyshev_basis(layer.degree), gains, x)


def _by_rows(store: Store, function: Callable[[slice], Tensor]) -> np.ndarray:
    """The function's results for each stretch of nodes, in one block."""
    out = None
    for rows in stretches(store.n_examples, FLOAT.itemsize * max(store.n_features, 256)):
        part = function(rows).numpy()
        out = allocate(store.n_examples, part.shape[1], part.dtype) if out is None else out
        out[rows] = part
    assert out is not None
    return out


def _sample(store: Store) -> NodeData:
    """Rows from all over the store, to fit the scaling on."""
    count = max(SAMPLE_ROWS, 2**24 // store.n_features)
    x = _features(store)[:: -(-store.n_examples // count)]
    graph = Graph.from_edges([], [], nodes=np.arange(len(x)))
    return NodeData(graph, x, task=store.task, encoder=store.encoder)


def _for_batches(job: Job) -> Facts:
    recipe, steps = job.recipe, -(-len(job.data.train) // BATCH_SIZE)
    changes: Facts = {"filter_at": "first", "filter_dropout": 0.0} if job.model == "polynomial" else {}
    if steps > 1:
        changes["max_epochs"] = min(recipe.typical_epochs, max(MIN_EPOCHS, MOST_STEPS // steps))
        changes["patience"] = min(recipe.patience, max(MIN_PATIENCE, PATIENT_STEPS // steps))
        changes |= {"dropout": min(recipe.dropout, 0.1), "weight_decay": recipe.weight_decay / steps}
    return changes


def _check_trainable(job: Job) -> None:
    recipe = job.recipe
    if job.chosen.get("filter_at") == "last" and recipe.layers > 1:
        raise ValueError("On a store the filter comes first, since its hops are computed once. Leave out filter_at.")
    if recipe.consistency or getattr(recipe, "node_dropout", 0):
        raise ValueError("On a store the hops are computed once, so give consistency=0 and node_dropout=0.")


def _check_features(store: Store, features: FeatureMap) -> None:
    """A store keeps its features encoded, and another encoder's columns would mean other things."""
    if not features.has_features or not features.encodes_like(store):
        raise ValueError(
            f"The features in {store.path} were not encoded as the model's were. "
            "Convert the files again with --model MODEL, or with encoder=model.encoder_."
        )


def _features(store: Store) -> np.ndarray:
    assert store.features is not None
    return store.features


def _dense(features: Any) -> np.ndarray:
    return np.require(features, requirements="W") if isinstance(features, np.ndarray) else features.toarray()
