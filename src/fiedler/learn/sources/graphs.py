"""Many graphs, each of which is one example."""

from collections.abc import Iterator

import numpy as np
from torch import nn

from ...data import GraphData
from ...models.recipe import Optimization
from ...nn import GraphBatch
from .preprocessing import Preprocessing
from .source import Batch, Batcher, Source, in_batches


class Graphs(Source):
    """A network gets the nodes' features and a `GraphBatch`."""

    data: GraphData

    def batcher(self, preprocessing: Preprocessing, network: nn.Module, recipe: Optimization) -> Batcher:
        x, graph, sizes = preprocessing.transform(self.data), self.data.graph, self.data.sizes
        if preprocessing.unit_weights:  # Each graph by its own mean, so that none depends on the others.
            graph = graph.with_unit_weights(np.repeat(np.arange(len(sizes)), sizes))
        whole = GraphBatch.from_joined(graph, sizes)

        def batches(rows: np.ndarray) -> Iterator[Batch]:
            # Without a backward pass no activations are kept, so batches can be larger.
            for some in in_batches(rows, (recipe.batch_size or len(rows)) * (1 if network.training else 4)):
                batch = whole.take(some)
                yield Batch((x.take(batch.nodes, axis=0) if isinstance(x, np.ndarray) else x[batch.nodes], batch), some)

        return Batcher(batches)
