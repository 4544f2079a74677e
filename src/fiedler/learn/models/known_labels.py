"""The labels that a model takes as input: those that it learned from, and those of the data that it is asked about."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...data import Labelled
from ...graph import Graph
from ...spectral import components
from ..model_file import Arrays
from ..sources import Job, Source
from ..tasks import Task

N_WITNESSES = 200


@dataclass(frozen=True)
class KnownLabels:
    """The `keys` of the training nodes' ids, with their targets and weights.

    `witnesses` has the keys at both ends of some of their edges. Ids alone would not tell their graph again, since
    unrelated graphs often number their nodes alike.
    """

    keys: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    witnesses: np.ndarray

    @classmethod
    def of(cls, job: Job) -> Self:
        data, (rows, targets, weights) = job.data, job.labelled(job.data.train)
        indptr, indices, _ = data.graph._rows
        some = rows[indptr[rows + 1] > indptr[rows]]
        some = some[:: len(some) // N_WITNESSES + 1]
        witnesses = data.keys[np.stack([some, indices[indptr[some]]])]
        return cls(data.keys[rows], targets, np.ones(len(rows)) if weights is None else weights, witnesses)

    def recognizes(self, data: Labelled) -> bool:
        """Whether most of the edges whose ends are still there are there too."""
        ends = rows_by_key(data.keys, self.witnesses)
        source, target = ends[:, (ends >= 0).all(axis=0)]
        return not self.witnesses.size or 2 * _count_edges(data.graph, source, target) > len(source)

    def on(self, source: Source, task: Task, with_new: bool = True) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows of the data, their targets and their weights. Its own training labels come before the model's."""
        data = source.data
        rows = rows_by_key(data.keys, self.keys) if self.recognizes(data) else np.full(len(self.keys), -1)
        new = data.train if data.task == task.reads and (with_new or (rows < 0).all()) else data.train[:0]
        targets = task.targets(data, new) if len(new) else self.targets[:0]
        if targets.dtype.kind == "i":  # A class that the model does not know.
            new, targets = new[targets >= 0], targets[targets >= 0]
        weights, kept = np.ones(data.n_examples + 1), (rows >= 0) & ~np.isin(rows, new)
        weights[rows] = self.weights
        rows, targets = np.concatenate([new, rows[kept]]), np.concatenate([targets, self.targets[kept]])
        order = np.argsort(rows)
        drawn = np.random.default_rng(0).permutation(order) if source.shuffles_labels else order
        return rows[order], targets[drawn], weights[rows[order]]

    def reaches(self, source: Source, task: Task) -> np.ndarray:
        """A mask of the nodes that have a label in their component."""
        pieces = components(source.data.graph)
        return np.isin(pieces, pieces[self.on(source, task)[0]])

    def arrays(self) -> Arrays:
        """NaN, for a label that is unknown, is stored apart, since a model file has only finite numbers."""
        return vars(self) | {"targets": np.nan_to_num(self.targets), "gaps": self.targets != self.targets}

    @classmethod
    def rebuild(cls, arrays: Arrays) -> Self:
        targets = np.where(arrays["gaps"], np.nan, arrays["targets"]) if arrays["gaps"].any() else arrays["targets"]
        if not len(arrays["keys"]) == len(targets) == len(arrays["weights"]):
            raise ValueError("its nodes and labels do not match")
        return cls(arrays["keys"], targets, arrays["weights"], arrays["witnesses"])


def rows_by_key(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The place of each wanted key, or -1."""
    if keys.shape == wanted.shape and (keys == wanted).all():
        return np.arange(len(keys))
    order = np.argsort(keys)
    rows = order[np.minimum(keys[order].searchsorted(wanted), len(order) - 1)]
    return np.where(keys[rows] == wanted, rows, -1)


def _count_edges(graph: Graph, source: np.ndarray, target: np.ndarray) -> int:
    indptr, indices, _ = graph._rows
    return sum(b in indices[indptr[a] : indptr[a + 1]] for a, b in zip(source, target, strict=True))
