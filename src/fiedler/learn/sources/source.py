"""The protocol of a source, and the request to train on one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from torch import nn

from ...data import Labelled
from ...kernels.blocks import allocate
from ...models.recipe import Optimization, Settings
from ..tasks import Task
from ..training.checkpoints import Checkpoints, checksum
from ..training.examples import Batch, Batcher, LabelledBatches, Targets
from ..training.loop import OnEpoch
from .preprocessing import Preprocessing

__all__ = ["Batch", "Batcher", "Job", "Source"]


@dataclass(frozen=True)
class Job:
    """A request to fit. `chosen` has the settings that the user gave, which are already in the `recipe`.

    `weights` has one for every example of the data, or is None.
    """

    name: str
    model: type | Settings  # What the registry has for that name.
    recipe: Any  # Each model has its own kind of `Settings`.
    chosen: Mapping[str, Any]
    source: "Source"
    task: Task
    weights: np.ndarray | None = None
    on_epoch: OnEpoch = None
    checkpoints: Checkpoints | None = None
    device: str = "cpu"

    @property
    def data(self) -> Labelled:
        return self.source.data

    def labelled(self, rows: np.ndarray) -> Targets:
        weights = None if self.weights is None else self.weights[rows] / (self.weights[rows].mean() or 1)
        return Targets(rows, self.task.targets(self.data, rows), weights)


class Source(ABC):
    """Examples, and the inputs that a network gets for them. Give one to an estimator in the place of a data set.

    `data` has their ids, labels and splits. Only `batcher` must be written.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> class Halves(fd.Source):            # Each step sees the subgraph of half of the nodes.
    ...     def batcher(self, preprocessing, network, recipe):
    ...         x = preprocessing.transform(self.data)
    ...         def batches(rows):
    ...             for half in np.array_split(rows, 2):
    ...                 yield fd.Batch((x[half], self.data.graph.subgraph(half)), half)
    ...         return fd.Batcher(batches)
    >>> source = Halves(fd.datasets.load("digits"))
    >>> fd.NodeClassifier("gcn", max_epochs=5).fit(source).predict(source).shape
    (1797,)
    """

    # The model to train when none is named, if the usual one for this kind of example cannot run here.
    default_model: ClassVar[str | None] = None

    # Set to see what a model would say if the labels that it takes as input told nothing.
    shuffles_labels = False

    def __init__(self, data: Labelled) -> None:
        self.data = data

    @abstractmethod
    def batcher(self, preprocessing: Preprocessing, network: nn.Module, recipe: Optimization) -> Batcher:
        """How this network is given any of the examples."""

    def fit_preprocessing(self, recipe: Optimization) -> Preprocessing:
        """What turns these features, and later ones, into the network's input."""
        return Preprocessing.fit(self.data, recipe)

    def adaptations(self, job: Job, preprocessing: Preprocessing) -> dict[str, Any]:
        """Changes to the recipe that suit these examples. They apply where the user has not chosen."""
        return {}

    def check(self, name: str, recipe: Settings, device: str) -> None:
        """Raise a `ValueError` that names the alternatives, if this model cannot run here."""
        self.data.graph.check_device(device)

    def with_data(self, data: Labelled) -> Self:
        """The same source for a copy of its data with other splits."""
        other = copy(self)
        other.data = data
        return other

    def fingerprint(self) -> object:
        """JSON that changes with the edges or the features, so that a checkpoint is not resumed on other data."""
        return checksum(*self.data.graph._rows, self.data.features)

    # These three differ where several processes each hold some of the examples.

    def start(self, job: Job) -> Job:
        """Called once the seed is set, before anything is trained."""
        return job

    def examples(self, job: Job, batcher: Batcher, rows: np.ndarray) -> LabelledBatches:
        return LabelledBatches(batcher, job.task, job.labelled(rows))

    def assemble(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """One block for all the examples, from pairs of some examples and their rows of it."""
        whole = None
        for rows, block in parts:
            whole = allocate(self.data.n_examples, block.shape[1], block.dtype) if whole is None else whole
            whole[rows] = block
        return np.empty((0, 0)) if whole is None else whole


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Batches of nearly equal size, since a short last one would be a noisy step."""
    return np.array_split(rows, -(-len(rows) // size))
