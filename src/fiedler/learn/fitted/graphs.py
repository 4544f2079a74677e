"""A trained network for whole graphs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...data import GraphData
from ...models import GRAPH_NETWORKS
from ...nn import GraphBatch
from ..batches import Inputs
from ..labelled_nodes import as_input
from .base import Arrays, Facts, Job, new_network, stored_network, weights_of
from .batched import FittedInBatches
from .features import FeatureMap


@dataclass(kw_only=True)
class FittedOnGraphs(FittedInBatches):
    features: FeatureMap

    @classmethod
    def train(cls, job: Job) -> Self:
        (features, _), recipe = FeatureMap.fit(job.data, job.recipe), job.adapted({})
        sizes = features.n_features, job.target.n_outputs
        network = new_network(lambda: GRAPH_NETWORKS[job.model](*sizes, recipe), job.device)
        return cls(model=job.model, recipe=recipe, target=job.target, network=network, features=features).trained(job)

    @property
    def scoring_size(self) -> int:
        return 4 * self.recipe.batch_size  # No activations are kept for a backward pass.

    def inputs(self, data: GraphData) -> Inputs:
        x, whole = self.features.transform(data, self.reading), GraphBatch.from_joined(data.graph, data.sizes)
        device = self.network.device

        def take(rows: np.ndarray) -> tuple[Any, GraphBatch]:
            batch = whole.take(rows)
            own = x.take(batch.nodes, axis=0) if isinstance(x, np.ndarray) else x[batch.nodes]
            return as_input(own, device), batch

        return take

    def describe(self) -> tuple[Facts, Arrays]:
        facts, arrays = self.features.describe()
        return facts, arrays | weights_of(self.network)

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **fields: Any) -> Self:
        recipe, sizes = fields["recipe"], (facts["n_features"], fields["target"].n_outputs)
        network = stored_network(lambda: GRAPH_NETWORKS[fields["model"]](*sizes, recipe), recipe, arrays)
        return cls(network=network, features=FeatureMap.rebuild(facts, arrays, recipe), **fields)
