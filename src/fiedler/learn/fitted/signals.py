"""A trained network for signals on one graph."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...data import SignalData
from ...data.scaling import FeatureScaler, Scaling
from ...graph import Graph
from ...models import SIGNAL_NETWORKS
from ...nn import SpectralConv
from ..batches import Inputs
from ..labelled_nodes import as_input
from .base import Arrays, Facts, Job, new_network, prefixed, stored_network, under, weights_of
from .batched import FittedInBatches
from .features import describe_scaler, rebuild_scaler
from .stored_graph import describe_edges, describe_modes, rebuild_graph, restore_modes, rows_by_id

# The paper's 20 epochs in batches of 100 are 11,000 steps on MNIST, but only 20 on a hundred subjects.
MIN_BATCHES, MIN_BATCH_SIZE, MIN_STEPS = 8, 8, 400


@dataclass(kw_only=True)
class FittedOnSignals(FittedInBatches):
    graph: Graph
    n_channels: int
    scaler: FeatureScaler

    @classmethod
    def train(cls, job: Job) -> Self:
        data, recipe = job.data, job.adapted(_for_few_samples(job))
        n_channels, scaler = data.signals.shape[2], _fit_scaler(data, recipe.feature_scaling)
        network = new_network(
            lambda: SIGNAL_NETWORKS[job.model](data.graph, n_channels, job.target.n_outputs, recipe), job.device
        )
        parts: Facts = {"network": network, "graph": data.graph, "n_channels": n_channels, "scaler": scaler}
        return cls(model=job.model, recipe=recipe, target=job.target, **parts).trained(job)

    def inputs(self, data: SignalData) -> Inputs:
        nodes = slice(None) if data.graph is self.graph else rows_by_id(self.graph, data.graph)
        if nodes is None or (data.graph.adjacency_view[nodes][:, nodes] != self.graph.adjacency_view).nnz:
            raise ValueError("This model was fitted on another graph. It needs the same nodes and edges.")
        if data.signals.shape[2] != self.n_channels:
            raise ValueError(f"The model was fitted on {self.n_channels} channels, not {data.signals.shape[2]}.")

        def take(rows: np.ndarray) -> tuple[Any]:
            signals = data.signals[rows][:, nodes]
            scaled = self.scaler.transform(signals.reshape(len(rows), -1))
            return (as_input(scaled.reshape(signals.shape), self.network.device),)

        return take

    def describe(self) -> tuple[Facts, Arrays]:
        facts, arrays = describe_scaler(self.scaler)
        arrays |= weights_of(self.network) | prefixed("graph.", describe_edges(self.graph))
        arrays |= {f"clusters.{level}": clusters for level, clusters in enumerate(self.network.clusters)}
        for level, (layer, graph) in enumerate(zip(self.network.layers, self.network.graphs, strict=True)):
            if isinstance(layer, SpectralConv):
                arrays |= prefixed(f"modes.{level}.", describe_modes(graph, layer.k))
        return facts | {"nodes": self.graph.nodes.tolist(), "n_channels": self.n_channels}, arrays

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **fields: Any) -> Self:
        recipe, graph = fields["recipe"], rebuild_graph(facts["nodes"], under("graph.", arrays))
        clusters = [arrays[f"clusters.{level}"] for level in range(len(under("clusters.", arrays)))]
        arguments = graph, facts["n_channels"], fields["target"].n_outputs, recipe, clusters
        network = stored_network(lambda: SIGNAL_NETWORKS[fields["model"]](*arguments), recipe, arrays)
        for level, coarse in enumerate(network.graphs):
            restore_modes(coarse, under(f"modes.{level}.", arrays))
        scaler, shape = rebuild_scaler(facts, arrays), (graph.n_nodes * facts["n_channels"],)
        if scaler.method == "columns" and {arrays[f"scaler.{part}"].shape for part in ("offset", "factor")} != {shape}:
            raise ValueError("its scaling does not fit its graph")
        return cls(network=network, graph=graph, n_channels=facts["n_channels"], scaler=scaler, **fields)


def _for_few_samples(job: Job) -> Facts:
    """Smaller batches and more epochs, over which the learning rate falls as far as it would have."""
    recipe, n_samples = job.recipe, len(job.data.train)
    size = job.chosen.get("batch_size", int(np.clip(n_samples // MIN_BATCHES, MIN_BATCH_SIZE, recipe.batch_size)))
    epochs = job.chosen.get("max_epochs", max(recipe.max_epochs, MIN_STEPS // -(-n_samples // size)))
    stretch = epochs / SIGNAL_NETWORKS[job.model].published.max_epochs
    return {"batch_size": size, "max_epochs": epochs, "lr_decay": recipe.lr_decay ** (1 / stretch)}


def _fit_scaler(data: SignalData, method: Scaling) -> FeatureScaler:
    """By default each node is centred, and each channel has one scale, since a filter mixes the values of nodes."""
    signals = data.signals[data.train]
    if method != "auto":
        return FeatureScaler.fit(signals.reshape(len(signals), -1), method)
    variances = (signals.var(axis=0, dtype=np.float64) * (np.ptp(signals, axis=0) > 0)).mean(axis=0)
    factors = np.where(variances > 0, variances, 1) ** -0.5
    return FeatureScaler("columns", signals.mean(axis=0, dtype=np.float64).ravel(), np.tile(factors, signals.shape[1]))
