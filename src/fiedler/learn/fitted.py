"""The two kinds of fitted node model behind the estimators: a trained network, and label propagation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from ..data import FeatureEncoder, NodeData
from ..data.node_data import Features
from ..data.scaling import FeatureScaler, compact
from ..graph import Graph
from ..models import GAT, GMNN, NETWORKS, Network, Recipe
from ..models.label_propagation import PropagationSettings, propagate_labels
from .gmnn import expectation_maximization
from .labelled_nodes import LabelledNodes, as_input
from .stopping import Record
from .targets import Classes, Target, labels_of
from .training import OnEpoch, Trainer

# The papers drop half of thousands of redundant words. Half of a few measurements is most of the information, and
# heavy dropout also shrinks a predicted number. On validation nodes of seven tables, 0.1 gained up to 29 points,
# and lost at most 4.
FEW_FEATURES, LIGHT_DROPOUT = 32, 0.1


@dataclass
class FittedNetwork:
    """A network, with all that turns data into its input. `graph` is kept only if the weights are tied to it."""

    network: Network
    target: Target
    n_features: int
    encoder: FeatureEncoder | None
    scaler: FeatureScaler
    has_features: bool
    graph: Graph | None
    history: list[Record] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def train(
        cls, model: str, recipe: Recipe, chosen: Mapping[str, Any], data: NodeData, target: Target, on_epoch: OnEpoch
    ) -> Self:
        """Draws on PyTorch's generator. `chosen` has the settings that the user gave."""
        if NETWORKS[model] is GMNN and not isinstance(target, Classes):
            raise ValueError("gmnn draws class labels, so it cannot do regression. Choose another model.")
        features = _compact(data.features, recipe)
        already_scaled = data.encoder is not None and recipe.feature_scaling == "auto"
        scaler = FeatureScaler.fit(features, "none" if already_scaled else recipe.feature_scaling)
        features, recipe = scaler.transform(features), recipe.override({**_adaptations(recipe, data, scaler), **chosen})
        try:
            network = NETWORKS[model](data.n_features, target.n_outputs, recipe, data.graph).float()
        except RuntimeError as error:  # How PyTorch reports a failed allocation.
            raise MemoryError(f"The network's weights do not fit in memory: {error}") from error

        def examples(rows: np.ndarray) -> LabelledNodes:
            return LabelledNodes(data.graph, features, rows, labels_of(data, rows), target, network.reach)

        validation = examples(data.val) if len(data.val) else None
        with Trainer(network, on_epoch) as trainer:
            trainer.run(examples(data.train), validation, recipe.max_epochs, continues=isinstance(network, GMNN))
            if isinstance(network, GMNN) and isinstance(target, Classes):
                classes = target.encode(labels_of(data, data.train))
                expectation_maximization(trainer, data.graph, features, data.train, classes, validation)
        graph = data.graph if network.tied_to or not data.has_features else None
        encoder = data.encoder if data.has_features else None
        return cls(network, target, data.n_features, encoder, scaler, data.has_features, graph, trainer.history)

    @property
    def recipe(self) -> Recipe:
        return self.network.recipe

    @torch.no_grad()
    def outputs(self, data: NodeData) -> np.ndarray:
        """A row of probabilities, or one number, for each node."""
        return self.target.finish(self.network(*self._inputs(data))).numpy()

    @torch.no_grad()
    def embed(self, data: NodeData) -> np.ndarray:
        if self.recipe.layers == 1:
            raise ValueError("A network of one layer has no hidden activations.")
        return np.asarray(self.network.embed(*self._inputs(data)))

    @torch.no_grad()
    def attention(self, data: NodeData) -> tuple[np.ndarray, list[np.ndarray]]:
        if not isinstance(self.network, GAT):
            raise ValueError("Only gat has attention weights.")
        edges, weights = self.network.attention(*self._inputs(data))
        return edges.numpy(), [layer.numpy() for layer in weights]

    def _inputs(self, data: NodeData) -> tuple[Any, Graph]:
        graph = self._checked_graph(data.graph)
        if not self.has_features:
            features = NodeData(graph, None).features
        elif self.encoder is not None and data.raw_features is not None:
            width, widths = data.raw_features.reading.get("width"), self.reading.get("widths")
            if width and widths and width not in widths:
                raise ValueError(
                    f"The model knows its columns by number, from a table of {widths[0]:,} without a header, and this "
                    f"one has {width:,}. Keep every column in its place; the label's may be blank."
                )
            # The data's own encoder may have met other categories or words, so its columns mean other things.
            features = data.features if data.encoder is self.encoder else self.encoder.transform(data.raw_features)
        elif not data.has_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, but this data has none.")
        elif data.encoder is not None:  # The model scales plain numbers itself, so they must reach it unscaled.
            if data.raw_features is None or data.raw_features.matrix is None:
                raise ValueError("The model was fitted on an array. Give the same columns as an .npy or .npz file.")
            features = NodeData(graph, data.raw_features.matrix).features
        else:
            features = data.features
        if features.shape[1] != self.n_features:
            raise ValueError(f"The model was fitted on {self.n_features:,} features, not {features.shape[1]:,}.")
        return as_input(self.scaler.transform(_compact(features, self.recipe))), graph

    def _checked_graph(self, graph: Graph) -> Graph:
        if self.graph is None or graph is self.graph:
            return graph
        if not np.array_equal(self.graph.nodes, graph.nodes):
            reason = "has weights for particular nodes" if self.has_features else "was fitted without features"
            raise ValueError(
                f"This model {reason}, so it knows only its own nodes, in their original order. "
                "If it was trained on the largest component, give it only that. To score other nodes, "
                "fit gcn, gat or graphheat on data with features."
            )
        if self.network.tied_to != "edges":
            return graph
        if (self.graph.adjacency_view != graph.adjacency_view).nnz:
            raise ValueError("This model has weights for particular eigenvectors, which change with the edges.")
        return self.graph  # It holds the very basis that the weights were learned on.


def _compact(features: Features, recipe: Recipe) -> Features:
    return compact((features != 0).astype(np.float32) if recipe.binarize else features)


def _adaptations(recipe: Recipe, data: NodeData, scaler: FeatureScaler) -> dict[str, Any]:
    """What suits the data where the paper's assumptions do not hold."""
    changes: dict[str, Any] = {}
    if scaler.method != "rows":  # Rows that sum to 1 carry a constant. Other features need a bias.
        changes["bias"] = True
    if data.task == "regression" or (data.has_features and data.n_features <= FEW_FEATURES):
        changes["dropout"] = LIGHT_DROPOUT
    if not (recipe.early_stopping and len(data.val)):
        changes["max_epochs"] = recipe.typical_epochs
    return changes


@dataclass
class FittedPropagation:
    """It spreads the training labels of the data that it is asked about or, if that has none, its own by id."""

    recipe: PropagationSettings
    target: Target
    nodes: np.ndarray
    labels: np.ndarray
    history: list[Record] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def train(cls, recipe: PropagationSettings, chosen: Mapping[str, Any], data: NodeData, target: Target) -> Self:
        """Classes are balanced if that clearly helps on the validation nodes, unless the user has chosen."""
        plain = cls(recipe, target, data.graph.nodes[data.train], labels_of(data, data.train))
        if "balance" in chosen or not isinstance(target, Classes) or len(data.val) == 0:
            return plain
        balanced, true = (
            replace(plain, recipe=recipe.override({"balance": True})),
            target.encode(labels_of(data, data.val)),
        )
        before, after = (np.sum(one.outputs(data)[data.val].argmax(1) == true) for one in (plain, balanced))
        return balanced if after - before > np.sqrt(len(true)) else plain

    def outputs(self, data: NodeData) -> np.ndarray:
        if len(data.train):
            rows, labels = data.train, labels_of(data, data.train)
        else:
            _, rows, own = np.intersect1d(data.graph.nodes.astype(str), self.nodes.astype(str), return_indices=True)
            labels = self.labels[own]
        if len(rows) == 0:
            raise ValueError("Label propagation needs training nodes, but this graph has none of the model's.")
        return propagate_labels(data.graph, rows, self.target.ideal_outputs(labels), self.recipe)

    def embed(self, data: NodeData) -> np.ndarray:
        raise ValueError("Label propagation has no hidden activations. See fd.spectral_embedding.")

    def attention(self, data: NodeData) -> tuple[np.ndarray, list[np.ndarray]]:
        raise ValueError("Only gat has attention weights.")


Fitted = FittedNetwork | FittedPropagation
