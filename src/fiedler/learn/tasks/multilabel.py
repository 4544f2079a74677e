"""Any number of labels for each example."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit
from torch import Tensor
from torch.nn.functional import softplus

from ...data import Labelled
from ...kernels.placement import Constant
from ...nn.bridge import placed
from . import metrics
from .classes import places_among, weights_by_class
from .metrics import FLOOR
from .task import ClassWeight, Columns, Task


@dataclass(frozen=True)
class Multilabel(Task):
    """Outputs are each label's own probability, and predictions 1 from `threshold` up. A target of NaN is unknown."""

    labels: list[str]
    shares: list[float]
    threshold: float = 0.5
    name, reads = "multilabel", "multilabel"

    @classmethod
    def fit(cls, data: Labelled) -> Self:
        known = data.labels[data.train]
        shares = (np.nansum(known, axis=0) + 0.5) / ((~np.isnan(known)).sum(axis=0) + 1)
        return cls(list(data.class_names or ()), shares.tolist())

    @property
    def names(self) -> np.ndarray:
        return np.array(self.labels)

    @property
    def n_outputs(self) -> int:
        return len(self.labels)

    def targets(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        """A label that the data never gives is one that its examples do not have."""
        places = places_among(self.names, np.array(data.class_names))
        return np.where(places < 0, 0, data.labels[rows][:, places]).astype(np.float64)

    @cached_property
    def _usual(self) -> Constant:
        return Constant(logit(self.shares).astype(np.float32))

    def _logits(self, scores: Tensor) -> Tensor:
        """A score of 0 stands for the label's share, so that training starts from there."""
        return scores + placed(self._usual, scores)

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        logits = self._logits(scores)
        return ((softplus(logits) - logits * targets.nan_to_num()) * ~targets.isnan()).sum(1)

    def errors(self, targets: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return -np.nansum(np.log(np.maximum(1 - abs(targets - outputs), FLOOR)), axis=1)

    def curvature(self, scores: Tensor) -> Tensor:
        return (chances := self.finish(scores)) * (1 - chances)

    def finish(self, scores: Tensor) -> Tensor:
        return self._logits(scores).sigmoid()

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return (outputs >= self.threshold).astype(np.int64)

    def ideal_outputs(self, targets: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(targets), self.shares, targets)

    def tempered(self, outputs: np.ndarray, temperature: float) -> np.ndarray:
        usual = logit(self.shares)
        return expit(usual + (logit(np.clip(outputs, FLOOR, 1 - FLOOR)) - usual) / temperature)

    def metrics(self, targets: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        known = ~np.isnan(targets)
        true, predicted = targets == 1, self.predict(outputs) * known
        hits, sizes = 2 * (true * predicted).sum(axis=0), (true + predicted).sum(axis=0)
        return {
            "micro_f1": float(hits.sum() / max(sizes.sum(), 1)),
            "macro_f1": float((hits / np.maximum(sizes, 1)).sum() / max(np.count_nonzero(sizes), 1)),
            "average_precision": metrics.average_precision(true[known], outputs[known]),
        }

    def tuned(self, validation: Callable[[], tuple[np.ndarray, np.ndarray]]) -> Self:
        targets, outputs = validation()
        known = ~np.isnan(targets)
        return replace(self, threshold=metrics.best_threshold(targets[known] == 1, outputs[known]))

    def like(self, earlier: Self) -> Self:
        return replace(self, threshold=earlier.threshold)

    def columns(self, outputs: np.ndarray) -> Columns:
        """The confidence is that of the least sure label."""
        chosen = self.predict(outputs) == 1
        table = {"prediction": np.array([";".join(map(str, self.names[row])) for row in chosen], str)}
        table["confidence"] = np.where(chosen, outputs, 1 - outputs).min(axis=1)
        return table | {f"p_{name}": column for name, column in zip(self.labels, outputs.T, strict=True)}

    def class_weights(self, targets: np.ndarray, class_weight: ClassWeight) -> np.ndarray:
        """The mean weight of an example's labels."""
        has = targets == 1
        totals = has @ weights_by_class(self.names, has.sum(axis=0), class_weight)
        return np.where(has.any(axis=1), totals / np.maximum(has.sum(axis=1), 1), 1)
