"""Nodes whose known labels are further input columns (Shi et al., 2021)."""

from collections.abc import Iterator

import numpy as np
from torch import nn

from ...data import NodeData
from ...data.scaling import dense
from ...models.recipe import Optimization
from .nodes import Nodes
from .preprocessing import Preprocessing
from .source import Batch, Batcher


class NodesWithLabels(Nodes):
    """The `values` of these `rows` follow the features, and then a column that marks them.

    In training, a `share` of the labels is drawn anew for each step, and the network is scored on the others.
    """

    def __init__(self, data: NodeData, rows: np.ndarray, values: np.ndarray, share: float) -> None:
        super().__init__(data)
        self.rows, self.values, self.share = rows, np.column_stack([values, np.ones(len(rows))]), share

    def batcher(self, preprocessing: Preprocessing, network: nn.Module, recipe: Optimization) -> Batcher:
        n_nodes, width = self.data.n_examples, self.values.shape[1]
        own = preprocessing.transform(self.data) if preprocessing.has_features else np.empty((n_nodes, 0))
        x = np.hstack([dense(own), np.zeros((n_nodes, width))], dtype="f")
        graph = preprocessing.weighted(self.data.graph)

        def batches(rows: np.ndarray) -> Iterator[Batch]:
            n_given = int(self.share * len(rows)) if network.training else 0  # They come shuffled.
            x[self.rows, -width:] = self.values
            if network.training:
                x[rows[n_given:], -width:] = 0
            yield Batch((x, graph), rows[n_given:], rows[n_given:])

        return Batcher(batches)
