"""Label propagation as a fitted model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...graph.ids import hashes
from ...models.label_propagation import PropagationSettings, propagate_labels
from ...spectral import components
from ..model_file import Arrays, Facts
from ..sources import Job, Source
from ..tasks import Classes, Numbers
from ..tasks.classes import places_among
from .known_labels import KnownLabels
from .model import Model, prefixed, under


@dataclass(kw_only=True)
class LabelPropagation(Model, stands_for=PropagationSettings):
    """One that was saved before format 3 `is_early`. Its split is drawn differently now, and must not add labels."""

    known: KnownLabels
    is_early: bool = False

    @classmethod
    def train(cls, job: Job) -> Self:
        """Classes are balanced if that clearly helps on the validation nodes, unless the user has chosen."""
        plain, val = cls.of(job, known=KnownLabels.of(job)), job.data.val
        if "balance" in job.chosen or job.weights is not None or not isinstance(job.task, Classes) or len(val) == 0:
            return plain
        balanced, true = replace(plain, recipe=job.recipe.override({"balance": True})), job.task.targets(job.data, val)
        before, after = (np.sum(one.outputs(job.source)[val].argmax(1) == true) for one in (plain, balanced))
        return balanced if after - before > np.sqrt(len(true)) else plain

    def _seeds(self, source: Source) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.known.on(source, self.task, with_new=not (self.is_early and source.data.draw))

    def informed(self, source: Source) -> np.ndarray:
        pieces = components(source.data.graph)
        return np.isin(pieces, pieces[self._seeds(source)[0]])

    def outputs(self, source: Source) -> np.ndarray:
        rows, targets, weights = self._seeds(source)
        if len(rows) == 0:
            raise ValueError("Label propagation needs training nodes, but this graph has none of the model's.")
        return propagate_labels(source.data.graph, rows, self.task.ideal_outputs(targets), weights, self.recipe)

    def describe(self) -> tuple[Facts, Arrays]:
        return {"is_early": self.is_early}, prefixed("known.", self.known.arrays())

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **shared: Any) -> Self:
        if "labels" not in facts:
            return cls(known=KnownLabels.rebuild(under("known.", arrays)), is_early=facts["is_early"], **shared)
        task, labels = shared["task"], np.array(facts["labels"])
        is_number = isinstance(task, Numbers)
        targets = (labels[:, None] - task.mean) / task.spread if is_number else places_among(labels, task.names)
        witnesses = hashes(np.array(facts.get("witnesses", []), str).ravel()).reshape(2, -1)  # Format 1 has none.
        parts = {"keys": hashes(np.array(facts["nodes"])), "targets": targets, "weights": np.ones(len(labels))}
        known = KnownLabels.rebuild(parts | {"witnesses": witnesses, "gaps": np.zeros(1, bool)})
        return cls(known=known, is_early=True, **shared)
