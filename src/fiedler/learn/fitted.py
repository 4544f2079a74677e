"""The two kinds of fitted node model behind `NodeClassifier`: a trained network, and label propagation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from ..data import NodeData
from ..data.scaling import FeatureScaler, compact
from ..models import NETWORKS, Recipe
from ..models.label_propagation import PropagationSettings, propagate_labels
from .labelled_nodes import LabelledNodes, as_input
from .stopping import Record
from .training import train


class FittedNetwork:
    """Trains on construction, drawing on PyTorch's generator. `chosen` has the settings that the user gave."""

    def __init__(
        self,
        model: str,
        recipe: Recipe,
        chosen: Mapping[str, Any],
        data: NodeData,
        classes: np.ndarray,
        on_epoch: Callable[[Record], None] | None,
    ) -> None:
        features = compact(data.features)
        self.scaler = FeatureScaler.fit(features, recipe.feature_scaling)
        features = self.scaler.transform(features)
        self.recipe = recipe.override({**self._adaptations(recipe, data), **chosen})
        self.n_features, self.nodes = data.n_features, None if data.has_features else data.graph.nodes
        try:
            self.network = NETWORKS[model](data.n_features, len(classes), self.recipe).float()
        except RuntimeError as error:  # How PyTorch reports a failed allocation.
            raise MemoryError(f"The network's weights do not fit in memory: {error}") from error

        def examples(rows: np.ndarray) -> LabelledNodes:
            return LabelledNodes(data.graph, features, rows, classes.searchsorted(data.labels[rows]), self.network)

        self.history = train(
            self.network, examples(data.train), examples(data.val) if len(data.val) else None, on_epoch
        )

    def _adaptations(self, recipe: Recipe, data: NodeData) -> dict[str, Any]:
        """What suits the data where the paper's assumptions do not hold."""
        changes: dict[str, Any] = {}
        if self.scaler.method != "rows":  # Rows that sum to 1 carry a constant. Other features need a bias.
            changes["bias"] = True
        if not (recipe.early_stopping and len(data.val)):
            changes["max_epochs"] = recipe.typical_epochs
        return changes

    @torch.no_grad()
    def probabilities(self, data: NodeData) -> np.ndarray:
        return self.network(self._input(data), data.graph).softmax(1).numpy()

    @torch.no_grad()
    def embed(self, data: NodeData) -> np.ndarray:
        if self.recipe.layers == 1:
            raise ValueError("A network of one layer has no hidden activations.")
        return np.asarray(self.network.embed(self._input(data), data.graph))

    def _input(self, data: NodeData) -> Any:
        if data.n_features != self.n_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, not {data.n_features:,}.")
        if self.nodes is not None and not np.array_equal(self.nodes, data.graph.nodes):
            raise ValueError("A model fitted without features knows only its own nodes, in their original order.")
        return as_input(self.scaler.transform(compact(data.features)))


class FittedPropagation:
    """There is nothing to learn: it spreads the training labels of whatever data it is asked about."""

    def __init__(self, recipe: PropagationSettings, classes: np.ndarray) -> None:
        self.recipe, self.classes = recipe, classes
        self.history: list[Record] = []

    def probabilities(self, data: NodeData) -> np.ndarray:
        one_hot = data.labels[data.train, None] == self.classes
        if len(one_hot) == 0 or not one_hot.any(axis=1).all():
            raise ValueError("Label propagation needs data with training nodes, of the classes that it was fitted on.")
        return propagate_labels(data.graph, data.train, one_hot, self.recipe.tol)

    def embed(self, data: NodeData) -> np.ndarray:
        raise ValueError("Label propagation has no hidden activations. See fd.spectral_embedding.")
