"""The nodes of a graph in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import nn

from ...data import NodeData
from ...data.scaling import are_word_counts
from ...graph import Graph
from ...models.recipe import Optimization, Settings
from ...nn.parts import Neighborhood
from .preprocessing import Preprocessing
from .source import Batch, Batcher, Job, Source

# The papers drop half of thousands of redundant words. Half of a few measurements is most of the information, and
# heavy dropout also shrinks a predicted number. On validation nodes of seven tables, 0.1 gained up to 29 points,
# and lost at most 4.
FEW_FEATURES, LIGHT_DROPOUT = 32, 0.1
# A neighbourhood with more of the nodes than this saves too little to pay for a copy of dense features.
MAX_COPIED_SHARE = 0.75


class Nodes(Source):
    """A network gets the whole graph. One that declares a `receptive_field` gets only what can affect its examples."""

    data: NodeData

    @property
    def has_word_counts(self) -> bool:
        return self.data.has_features and are_word_counts(self.data.features)

    def batcher(self, preprocessing: Preprocessing, network: nn.Module, recipe: Optimization) -> Batcher:
        graph, order = preprocessing.graph_for(self.data.graph)
        x, hops = preprocessing.transform(self.data), getattr(network, "receptive_field", None)
        if order is not None and preprocessing.has_features:
            x = x[order]

        def batches(rows: np.ndarray) -> Iterator[Batch]:
            own = rows if order is None else np.argsort(order)[rows]
            is_cut = hops is not None and graph.in_memory and len(rows) < graph.n_nodes
            nodes = within_hops(graph, own, hops or 0) if is_cut else None
            if nodes is None or len(nodes) > graph.n_nodes * (MAX_COPIED_SHARE if isinstance(x, np.ndarray) else 1):
                yield Batch((x, graph), rows, own)
                return
            # Rows of equal length follow one another, so the processor predicts where each loop ends.
            nodes = nodes[np.argsort(np.diff(graph.adjacency_view[nodes][:, nodes].indptr), kind="stable")]
            places = np.empty(graph.n_nodes, np.int64)
            places[nodes] = np.arange(len(nodes))
            yield Batch((x[nodes], Neighborhood(graph, nodes)), rows, places[own])

        return Batcher(batches, is_fixed=True)

    def adaptations(self, job: Job, preprocessing: Preprocessing) -> dict[str, Any]:
        return adaptations_for_nodes(job, preprocessing)


def adaptations_for_nodes(job: Job, preprocessing: Preprocessing) -> dict[str, Any]:
    """What suits the data where the papers' assumptions do not hold."""
    changes: dict[str, Any] = {}
    if preprocessing.scaler.method != "rows":  # Rows that sum to 1 carry a constant. Other features need a bias.
        changes["bias"] = True
    if job.task.reads == "regression" or (preprocessing.has_features and preprocessing.n_features <= FEW_FEATURES):
        changes["dropout"] = LIGHT_DROPOUT
    return changes


def whole_graph_setting(recipe: Settings | None) -> str | None:
    """The name of a setting that is on, and needs the whole graph in one process's memory."""
    return next((name for name in ("consistency", "label_input") if getattr(recipe, name, None)), None)


def within_hops(graph: Graph, rows: np.ndarray, hops: int) -> np.ndarray:
    reached = np.zeros(graph.n_nodes, bool)
    reached[rows] = True
    for _ in range(hops):
        reached |= graph.adjacency_view @ reached > 0
    return np.flatnonzero(reached)
