"""The two kinds of fitted node model behind `NodeClassifier`: a trained network, and label propagation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from ..data import NodeData
from ..data.node_data import Features
from ..data.scaling import FeatureScaler, compact
from ..models import GMNN, NETWORKS, Recipe
from ..models.label_propagation import PropagationSettings, propagate_labels
from .gmnn import expectation_maximization
from .labelled_nodes import LabelledNodes, as_input
from .stopping import Record
from .training import OnEpoch, Trainer


class FittedNetwork:
    """Trains on construction, drawing on PyTorch's generator. `chosen` has the settings that the user gave."""

    def __init__(
        self,
        model: str,
        recipe: Recipe,
        chosen: Mapping[str, Any],
        data: NodeData,
        classes: np.ndarray,
        on_epoch: OnEpoch,
    ) -> None:
        features = _unscaled(data, recipe)
        self.scaler = FeatureScaler.fit(features, recipe.feature_scaling)
        features = self.scaler.transform(features)
        self.recipe = recipe.override({**self._adaptations(recipe, data), **chosen})
        try:
            self.network = NETWORKS[model](data.n_features, len(classes), self.recipe, data.graph).float()
        except RuntimeError as error:  # How PyTorch reports a failed allocation.
            raise MemoryError(f"The network's weights do not fit in memory: {error}") from error
        self.n_features, self.tied_to = (
            data.n_features,
            self.network.tied_to or (None if data.has_features else "nodes"),
        )
        self.graph = data.graph if self.tied_to else None

        columns = classes.searchsorted(data.labels[data.train]), classes.searchsorted(data.labels[data.val])
        training = LabelledNodes(data.graph, features, data.train, columns[0], self.network)
        validation = LabelledNodes(data.graph, features, data.val, columns[1], self.network) if len(data.val) else None
        with Trainer(self.network, on_epoch) as trainer:
            trainer.run(training, validation, self.recipe.max_epochs, continues=isinstance(self.network, GMNN))
            if isinstance(self.network, GMNN):
                expectation_maximization(trainer, data.graph, features, data.train, columns[0], validation)
        self.history = trainer.history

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
        if self.graph is not None and data.graph is not self.graph:
            if not np.array_equal(self.graph.nodes, data.graph.nodes):
                raise ValueError(
                    "This model has weights for particular nodes, so it knows only its own nodes, in their original "
                    "order. To score other nodes, fit gcn, gat or graphheat on data with features."
                )
            if self.tied_to == "edges" and (self.graph.adjacency_view != data.graph.adjacency_view).nnz:
                raise ValueError("This model has weights for particular eigenvectors, which change with the edges.")
        if data.n_features != self.n_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, not {data.n_features:,}.")
        return as_input(self.scaler.transform(_unscaled(data, self.recipe)))


def _unscaled(data: NodeData, recipe: Recipe) -> Features:
    return compact((data.features != 0).astype(np.float32) if recipe.binarize else data.features)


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
