"""A quantity for each node, graph or sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from torch import Tensor

from ...data import Labelled
from ...data.tails import tail_of
from . import metrics
from .task import Task


@dataclass(frozen=True)
class Numbers(Task):
    """Targets and outputs are standardised, so that the recipes' rates and penalties suit them.

    A target with a heavy `tail` is first taken as asinh((y - centre) / width), or a few examples would decide
    everything. `stretch` undoes the bias that this gives. Predictions stay within the `bounds` of the known labels.
    """

    mean: float
    spread: float
    tail: list[float] | None = None
    stretch: float = 1.0
    bounds: list[float] | None = None
    name, progress = "regression", "r2"

    @classmethod
    def fit(cls, data: Labelled) -> Self:
        known, tail = data.labels[np.concatenate([data.train, data.val])], tail_of(data.labels[data.train])
        values = cls(0.0, 1.0, tail).targets(data, data.train)
        return cls(
            float(values.mean()), float(values.std()) or 1.0, tail, 1.0, [float(known.min()), float(known.max())]
        )

    @property
    def headline(self) -> str | None:
        return "spearman" if self.tail else None

    def targets(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        values = super().targets(data, rows)
        return ((np.arcsinh((values - self.tail[0]) / self.tail[1]) if self.tail else values) - self.mean) / self.spread

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores - targets).square()[:, 0]

    def merit(self, scores: Tensor, targets: Tensor, weights: Tensor, loss: Tensor) -> Tensor:
        """Against the variance of the training labels, which unlike that of a batch is always the same."""
        return 1 - loss

    def curvature(self, scores: Tensor) -> Tensor:
        return 2 * super().curvature(scores)

    def errors(self, targets: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return np.square(outputs - targets)[:, 0]

    def _decoded(self, outputs: np.ndarray, stretch: float = 1.0) -> np.ndarray:
        values = outputs[:, 0].astype(np.float64) * self.spread + self.mean
        return self.tail[0] + stretch * self.tail[1] * np.sinh(values.clip(-300, 300)) if self.tail else values

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self._decoded(outputs, self.stretch).clip(*self.bounds or (-np.inf, np.inf))

    def tuned(self, validation: Callable[[], tuple[np.ndarray, np.ndarray]]) -> Self:
        """The stretch with the least squared error, from 1 up to what normal errors would call for."""
        if not self.tail:
            return self
        targets, outputs = validation()
        true, predicted = (values - self.tail[0] for values in (self._decoded(targets), self.predict(outputs)))
        most = np.exp(min(self.errors(targets, outputs).mean() * self.spread**2 / 2, 2))
        return replace(self, stretch=float(np.clip(true @ predicted / (predicted @ predicted or 1), 1, most)))

    def plain(self) -> Self:
        return type(self)(0.0, 1.0)

    def like(self, earlier: Self) -> Self:
        return replace(earlier, bounds=self.bounds)

    def metrics(self, targets: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        """If the true values are all equal, R squared is 1 less the mean squared error."""
        true, predicted = self._decoded(targets), self.predict(outputs)
        squared = float(np.square(predicted - true).mean())
        scores = {"r2": 1 - squared / (float(true.var()) or 1.0), "rmse": squared**0.5}
        return scores | {"mae": float(abs(predicted - true).mean()), "spearman": metrics.spearman(true, predicted)}
