"""A trained network for nodes."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Self, cast

import numpy as np
import torch

from ...data import NodeData
from ...graph import Graph
from ...models import GAT, GMNN, NETWORKS, Network
from ..consistency import ConsistentNodes
from ..gmnn import expectation_maximization
from ..labelled_nodes import LabelledNodes, as_input
from ..targets import Classes, labels_of
from ..training import Examples, Trainer
from .base import Arrays, Facts, Fitted, Job, new_network, prefixed, stored_network, under, weights_of
from .features import FeatureMap
from .stored_graph import describe_edges, describe_modes, rebuild_graph, restore_modes, rows_by_id

# The papers drop half of thousands of redundant words. Half of a few measurements is most of the information, and
# heavy dropout also shrinks a predicted number. On validation nodes of seven tables, 0.1 gained up to 29 points,
# and lost at most 4.
FEW_FEATURES, LIGHT_DROPOUT = 32, 0.1


@dataclass(kw_only=True)
class FittedOnNodes(Fitted):
    """`graph` is kept only if the weights are tied to it."""

    network: Network
    features: FeatureMap
    graph: Graph | None

    @classmethod
    def train(cls, job: Job) -> Self:
        data, target, kind = job.data, job.target, NETWORKS[job.model]
        if kind is GMNN and not isinstance(target, Classes):
            raise ValueError("gmnn draws class labels, so it cannot do regression. Choose another model.")
        if job.recipe.consistency and not isinstance(target, Classes):
            raise ValueError("Consistency training compares class probabilities, so it cannot do regression.")
        features, x = FeatureMap.fit(data, job.recipe)

        def encoded(rows: np.ndarray) -> np.ndarray:
            return target.encode(labels_of(data, rows))

        def examples(rows: np.ndarray, network: Network) -> Examples:
            if network.recipe.consistency and rows is data.train:
                return ConsistentNodes(data.graph, x, rows, encoded(rows), target, job.device)
            return LabelledNodes(data.graph, x, rows, encoded(rows), target, network)

        def alternate(trainer: Trainer, validation: Examples | None) -> None:
            expectation_maximization(trainer, data.graph, x, data.train, encoded(data.train), validation)

        return cls.train_on(job, features, examples, alternate if kind is GMNN else None)

    @classmethod
    def train_on(
        cls,
        job: Job,
        features: FeatureMap,
        examples: Callable[[np.ndarray, Network], Examples],
        further_stages: Callable[[Trainer, Examples | None], None] | None = None,
    ) -> Self:
        """Train on what `examples` makes of each split's rows."""
        data, target, recipe = job.data, job.target, job.adapted(adaptations(job.data, features))
        network = new_network(
            lambda: NETWORKS[job.model](data.n_features, target.n_outputs, recipe, data.graph), job.device
        )
        training, validation = examples(data.train, network), examples(data.val, network) if len(data.val) else None
        with Trainer(network, job.on_epoch, job.checkpoints) as trainer:
            trainer.run(training, validation, recipe.max_epochs, continues=further_stages is not None)
            if further_stages:
                further_stages(trainer, validation)
        graph = data.graph if network.tied_to or not data.has_features else None
        parts: Facts = {"network": network, "features": features, "graph": graph}
        return cls(model=job.model, recipe=recipe, target=target, history=trainer.history, **parts)

    @torch.no_grad()
    def outputs(self, data: NodeData) -> np.ndarray:
        return self._for_nodes(data, lambda *inputs: self.target.finish(self.network(*inputs)))

    @torch.no_grad()
    def embed(self, data: NodeData) -> np.ndarray:
        if self.recipe.layers == 1 and not self.recipe.residual:
            raise ValueError("A network of one layer has no hidden activations.")
        return self._for_nodes(data, self.network.embed)

    @torch.no_grad()
    def attention(self, data: NodeData) -> tuple[np.ndarray, list[np.ndarray]]:
        if not isinstance(self.network, GAT):
            return super().attention(data)
        x, graph, rows = self._inputs(data)
        edges, weights = self.network.attention(x, graph)
        return np.arange(graph.n_nodes)[rows][edges.numpy(force=True)], [layer.numpy(force=True) for layer in weights]

    def describe(self) -> tuple[Facts, Arrays]:
        facts, arrays = self.features.describe()
        facts["nodes"] = None if self.graph is None else self.graph.nodes.tolist()
        if self.graph is not None and self.network.tied_to == "edges":
            k = cast(int, self.network.layers[0].k)
            facts["recipe"] = asdict(self.recipe) | {"k": k}
            arrays |= prefixed("graph.", describe_edges(self.graph) | describe_modes(self.graph, k))
        return facts, arrays | weights_of(self.network)

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **fields: Any) -> Self:
        recipe, graph = fields["recipe"], None
        if facts["nodes"] is not None:
            graph = rebuild_graph(facts["nodes"], under("graph.", arrays))
            restore_modes(graph, under("graph.", arrays))
        sizes = facts["n_features"], fields["target"].n_outputs
        network = stored_network(lambda: NETWORKS[fields["model"]](*sizes, recipe, graph), recipe, arrays)
        return cls(network=network, features=FeatureMap.rebuild(facts, arrays, recipe), graph=graph, **fields)

    def _for_nodes(self, data: NodeData, function: Callable[..., torch.Tensor]) -> np.ndarray:
        x, graph, rows = self._inputs(data)
        result = function(x, graph).numpy(force=True)
        return result if isinstance(rows, slice) else result[np.argsort(rows)]

    def _inputs(self, data: NodeData) -> tuple[Any, Graph, np.ndarray | slice]:
        """A model that is tied to its nodes takes them in its own order. Last come their rows in the data."""
        graph = data.graph
        rows: Any = slice(None)
        if self.graph is not None and graph is not self.graph:
            rows = rows_by_id(self.graph, graph)
            if rows is None:
                reason = (
                    "has weights for particular nodes" if self.features.has_features else "was fitted without features"
                )
                raise ValueError(
                    f"This model {reason}, so it knows only its own nodes. "
                    "If it was trained on the largest component, give it only that. To score other nodes, "
                    "fit gcn, gat or graphheat on data with features."
                )
            graph = graph if isinstance(rows, slice) else graph.subgraph(rows)
            if self.network.tied_to == "edges":
                if (self.graph.adjacency_view != graph.adjacency_view).nnz:
                    raise ValueError("This model has weights for particular eigenvectors, which change with the edges.")
                graph = self.graph  # It holds the very basis that the weights were learned on.
        x = self.features.transform(data, self.reading)
        return (
            as_input(x[rows] if self.features.has_features and not isinstance(rows, slice) else x, self.network.device),
            graph,
            rows,
        )


def adaptations(data: NodeData, features: FeatureMap) -> Facts:
    """What suits the data where the paper's assumptions do not hold."""
    changes: Facts = {}
    if features.scaler.method != "rows":  # Rows that sum to 1 carry a constant. Other features need a bias.
        changes["bias"] = True
    if data.task == "regression" or (data.has_features and data.n_features <= FEW_FEATURES):
        changes["dropout"] = LIGHT_DROPOUT
    return changes
