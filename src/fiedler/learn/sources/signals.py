"""Many samples of a signal on one graph."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import nn

from ...data import SignalData
from ...data.scaling import FeatureScaler
from ...models import recipe_for
from ...models.recipe import Optimization
from ..training.checkpoints import checksum
from .preprocessing import Preprocessing
from .source import Batch, Batcher, Job, Source, in_batches

# The paper's 20 epochs in batches of 100 are 11,000 steps on MNIST, but only 20 on a hundred subjects.
MIN_BATCHES, MIN_BATCH_SIZE, MIN_STEPS = 8, 8, 400


class Signals(Source):
    """A network gets `(n_samples, n_nodes, n_channels)` and the graph."""

    data: SignalData

    def fit_preprocessing(self, recipe: Optimization) -> Preprocessing:
        """By default each node is centred, and each channel has one scale, since a filter mixes the nodes' values."""
        signals = self.data.signals[self.data.train]
        if recipe.feature_scaling != "auto":
            scaler = FeatureScaler.fit(signals.reshape(len(signals), -1), recipe.feature_scaling)
        else:
            variances = (signals.var(axis=0, dtype=np.float64) * (np.ptp(signals, axis=0) > 0)).mean(axis=0)
            factors = np.tile(np.where(variances > 0, variances, 1) ** -0.5, signals.shape[1])
            scaler = FeatureScaler("columns", signals.mean(axis=0, dtype=np.float64).ravel(), factors)
        return Preprocessing(self.data.n_channels, scaler, graph=self.data.graph, needs_edges=True)

    def batcher(self, preprocessing: Preprocessing, network: nn.Module, recipe: Optimization) -> Batcher:
        graph, order = preprocessing.graph_for(self.data.graph)
        if self.data.n_channels != preprocessing.n_features:
            raise ValueError(
                f"The model was fitted on {preprocessing.n_features} channels, not {self.data.n_channels}."
            )

        def batches(rows: np.ndarray) -> Iterator[Batch]:
            for some in in_batches(rows, recipe.batch_size or len(rows)):
                signals = self.data.signals[some][:, slice(None) if order is None else order]
                scaled = preprocessing.scaler.transform(signals.reshape(len(some), -1))
                yield Batch((scaled.reshape(signals.shape), graph), some)

        return Batcher(batches)

    def adaptations(self, job: Job, preprocessing: Preprocessing) -> dict[str, Any]:
        """For few samples: smaller batches and more epochs, over which the learning rate falls as far as it would."""
        recipe, n_samples = job.recipe, len(job.data.train)
        size = job.chosen.get("batch_size", int(np.clip(n_samples // MIN_BATCHES, MIN_BATCH_SIZE, recipe.batch_size)))
        epochs = job.chosen.get("max_epochs", max(recipe.max_epochs, MIN_STEPS // -(-n_samples // size)))
        stretch = epochs / recipe_for(job.model, unit="sample").max_epochs
        return {"batch_size": size, "max_epochs": epochs, "lr_decay": recipe.lr_decay ** (1 / stretch)}

    def fingerprint(self) -> object:
        return checksum(*self.data.graph._rows, self.data.signals)
