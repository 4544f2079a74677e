"""What a network learns to predict, classes or numbers, and how its outputs stand for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ..data import Labelled
from ..data.labels import class_keys
from ..graph.ids import positions_in
from ..kernels.loss import Targets
from ..kernels.placement import Constant
from ..nn.bridge import number, placed, run
from .loss import CrossEntropy

# From a network's outputs to the mean loss and the accuracy, which on a device is a tensor.
Loss = Callable[[Tensor], tuple[Tensor, Any]]


def labels_of(data: Labelled, rows: np.ndarray) -> np.ndarray:
    """The labels of labelled examples, as the user gave them: names or numbers."""
    return data.labels[rows] if data.class_names is None else np.array(data.class_names)[data.labels[rows]]


@dataclass(frozen=True, eq=False)
class Classes:
    """One output for each class, in the data's order."""

    names: np.ndarray

    @classmethod
    def fit(cls, data: Labelled) -> Self:
        rows = np.concatenate([data.train, data.val])
        return cls(labels_of(data, rows[np.unique(data.labels[rows], return_index=True)[1]]))

    @property
    def n_outputs(self) -> int:
        return len(self.names)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        """Each label's output."""
        outputs = positions_in(class_keys(labels), class_keys(self.names)).astype(np.int64)
        if (unknown := labels[outputs < 0]).size:
            raise ValueError(f"The model was not fitted on the class {unknown[:1].tolist()[0]!r}.")
        return outputs

    def ideal_outputs(self, labels: np.ndarray) -> np.ndarray:
        return (self.encode(labels)[:, None] == np.arange(self.n_outputs)).astype(np.float64)

    def loss(self, rows: np.ndarray, encoded: np.ndarray, n_rows: int) -> Loss:
        targets = Targets(rows, encoded, (n_rows, self.n_outputs))
        return lambda scores: run(CrossEntropy, scores, targets)

    def finish(self, scores: Tensor) -> Tensor:
        return scores.softmax(1)


@dataclass(frozen=True)
class Numbers:
    """One output: the target, standardised so that the recipes' rates and penalties suit it."""

    mean: float
    spread: float
    n_outputs = 1

    @classmethod
    def fit(cls, data: Labelled) -> Self:
        values = data.labels[data.train]
        return cls(float(values.mean()), float(values.std()) or 1.0)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return (labels - self.mean) / self.spread

    def ideal_outputs(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None].astype(np.float64)

    def loss(self, rows: np.ndarray, encoded: np.ndarray, n_rows: int) -> Loss:
        """The mean squared error, with R squared in the place of the accuracy."""
        places, values = Constant(np.array(rows)), Constant(encoded[:, None].astype(np.float32))
        variance = float(torch.from_numpy(values.array).var(correction=0)) or 1.0

        def squared_error(outputs: Tensor) -> tuple[Tensor, Any]:
            error = torch.nn.functional.mse_loss(
                outputs.index_select(0, placed(places, outputs)), placed(values, outputs)
            )
            return error, 1 - number(error) / variance

        return squared_error

    def finish(self, outputs: Tensor) -> Tensor:
        return outputs.double() * self.spread + self.mean


Target = Classes | Numbers
