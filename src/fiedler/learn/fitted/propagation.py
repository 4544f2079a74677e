"""Label propagation as a fitted model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...data import NodeData
from ...data.labels import class_keys
from ...graph.ids import as_text, positions_in
from ...models.label_propagation import propagate_labels
from ...spectral import components
from ..targets import Classes, labels_of
from .base import Arrays, Facts, Fitted, Job

N_WITNESSES = 200


@dataclass(kw_only=True)
class FittedPropagation(Fitted):
    """It spreads the training labels of the data that it is asked about or, if that has none, its own by id.

    `witnesses` has some edges of its training nodes, as two rows of ids, by which it knows their graph again.
    """

    nodes: np.ndarray
    labels: np.ndarray
    witnesses: np.ndarray

    @classmethod
    def train(cls, job: Job) -> Self:
        """Classes are balanced if that clearly helps on the validation nodes, unless the user has chosen."""
        data, target = job.data, job.target
        nodes, labels = data.graph.nodes[data.train], labels_of(data, data.train)
        adjacency, rows = data.graph.adjacency_view, data.train[:: len(data.train) // N_WITNESSES + 1]
        rows = rows[adjacency.indptr[rows + 1] > adjacency.indptr[rows]]
        witnesses = data.graph.nodes[np.stack([rows, adjacency.indices[adjacency.indptr[rows]]])].astype(str)
        plain = cls(model=job.model, recipe=job.recipe, target=target, nodes=nodes, labels=labels, witnesses=witnesses)
        if "balance" in job.chosen or not isinstance(target, Classes) or len(data.val) == 0:
            return plain
        balanced = replace(plain, recipe=job.recipe.override({"balance": True}))
        true = target.encode(labels_of(data, data.val))
        before, after = (np.sum(one.outputs(data)[data.val].argmax(1) == true) for one in (plain, balanced))
        return balanced if after - before > np.sqrt(len(true)) else plain

    def _known(self, data: NodeData) -> tuple[np.ndarray, np.ndarray]:
        """The rows to spread from, and their labels."""
        if len(data.train):
            return data.train, labels_of(data, data.train)
        _, rows, own = np.intersect1d(data.graph.nodes.astype(str), self.nodes.astype(str), return_indices=True)
        return rows, self.labels[own]

    def informed(self, data: NodeData) -> np.ndarray:
        pieces = components(data.graph)
        return np.isin(pieces, pieces[self._known(data)[0]])

    def outputs(self, data: NodeData) -> np.ndarray:
        rows, labels = self._known(data)
        if len(rows) == 0:
            raise ValueError("Label propagation needs training nodes, but this graph has none of the model's.")
        return propagate_labels(data.graph, rows, self.target.ideal_outputs(labels), self.recipe)

    def applies_to(self, data: NodeData) -> bool:
        """Ids alone would not tell, since unrelated graphs often number their nodes alike."""
        if len(data.train):
            return (
                bool((positions_in(class_keys(labels_of(data, data.train)), class_keys(self.target.names)) >= 0).all())
                if isinstance(self.target, Classes)
                else True
            )
        ids = as_text(data.graph.nodes)
        ends = np.stack([positions_in(as_text(row), ids) for row in self.witnesses])
        source, target = ends[:, (ends >= 0).all(axis=0)]
        return len(source) > 0 and 2 * np.count_nonzero(data.graph.adjacency_view[source, target]) > ends.shape[1]

    def embed(self, data: NodeData) -> np.ndarray:
        raise ValueError("Label propagation has no hidden activations. See fd.spectral_embedding.")

    def describe(self) -> tuple[Facts, Arrays]:
        return {"nodes": self.nodes.tolist(), "labels": self.labels.tolist(), "witnesses": self.witnesses.tolist()}, {}

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **fields: Any) -> Self:
        witnesses = np.array(facts.get("witnesses", [[], []]), str).reshape(2, -1)  # Format 1 has none.
        nodes, labels = np.array(facts["nodes"]), np.array(facts["labels"])
        if nodes.ndim != 1 or nodes.shape != labels.shape:
            raise ValueError("its nodes and labels do not match")
        return cls(nodes=nodes, labels=labels, witnesses=witnesses, **fields)
