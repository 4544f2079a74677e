"""Label propagation as a fitted model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...data import NodeData
from ...models.label_propagation import propagate_labels
from ..targets import Classes, labels_of
from .base import Arrays, Facts, Fitted, Job


@dataclass(kw_only=True)
class FittedPropagation(Fitted):
    """It spreads the training labels of the data that it is asked about or, if that has none, its own by id."""

    nodes: np.ndarray
    labels: np.ndarray

    @classmethod
    def train(cls, job: Job) -> Self:
        """Classes are balanced if that clearly helps on the validation nodes, unless the user has chosen."""
        data, target = job.data, job.target
        nodes, labels = data.graph.nodes[data.train], labels_of(data, data.train)
        plain = cls(model=job.model, recipe=job.recipe, target=target, nodes=nodes, labels=labels)
        if "balance" in job.chosen or not isinstance(target, Classes) or len(data.val) == 0:
            return plain
        balanced = replace(plain, recipe=job.recipe.override({"balance": True}))
        true = target.encode(labels_of(data, data.val))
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

    def describe(self) -> tuple[Facts, Arrays]:
        return {"nodes": self.nodes.tolist(), "labels": self.labels.tolist()}, {}

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **fields: Any) -> Self:
        return cls(nodes=np.array(facts["nodes"]), labels=np.array(facts["labels"]), **fields)
