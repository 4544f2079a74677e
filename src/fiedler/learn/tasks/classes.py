"""One class for each example."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from ...data import Labelled
from ...data.labels import class_keys
from ...graph.ids import positions_in
from ...kernels import loss as kernel
from ...nn.bridge import number, run
from ...nn.cross_entropy import CrossEntropy
from . import metrics
from .task import ClassWeight, Columns, Figure, Loss, Task

# With this share of the labels in one class, accuracy says little.
DOMINANT = 0.9


@dataclass(frozen=True, eq=False)
class Classes(Task):
    """Outputs are the probabilities of the classes `names`. A target is a place among those, or -1 for another.

    Of two classes, one may be `rare`. It is predicted from the probability `threshold` up.
    """

    names: np.ndarray
    shares: tuple[float, ...] = ()
    threshold: float | None = None
    weighted_shares: tuple[float, ...] = ()
    name, reads, progress = "classification", "classification", "accuracy"

    @classmethod
    def fit(cls, data: Labelled) -> Self:
        seen, counts = np.unique(data.labels[np.concatenate([data.train, data.val])], return_counts=True)
        names = seen if data.class_names is None else np.array(data.class_names)[seen]
        return cls(names, tuple((counts / counts.sum()).tolist()))

    @property
    def is_imbalanced(self) -> bool:
        return len(self.shares) > 1 and max(self.shares) >= DOMINANT

    @property
    def rare(self) -> int | None:
        return int(np.argmin(self.shares)) if self.is_imbalanced and self.n_outputs == 2 else None

    @property
    def headline(self) -> str | None:
        return None if not self.is_imbalanced else "macro_f1" if self.rare is None else "average_precision"

    def tuned(self, validation: Callable[[], tuple[np.ndarray, np.ndarray]]) -> Self:
        if self.rare is None:
            return self
        targets, outputs = validation()
        return replace(self, threshold=metrics.best_threshold(targets == self.rare, outputs[:, self.rare]))

    def plain(self) -> Self:
        return replace(self, threshold=None)

    def like(self, earlier: Self) -> Self:
        is_alike = self.n_outputs == earlier.n_outputs
        return replace(earlier, names=self.names, weighted_shares=self.weighted_shares) if is_alike else self

    @property
    def n_outputs(self) -> int:
        return len(self.names)

    def targets(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        used, labels = np.unique(data.labels[rows], return_inverse=True)
        return places_among(used if data.class_names is None else np.array(data.class_names)[used], self.names)[labels]

    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        return -scores.T.log_softmax(0).gather(0, targets[None])[0]  # For few classes, much faster this way round.

    def merit(self, scores: Tensor, targets: Tensor, weights: Tensor, loss: Tensor) -> Tensor:
        return ((scores.argmax(1) == targets) * weights).mean()

    def loss(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, n_rows: int) -> Loss:
        if weights is not None:
            return super().loss(rows, targets, weights, n_rows)
        fused = kernel.Targets(rows, targets, (n_rows, self.n_outputs))

        def mean_loss(scores: Tensor) -> tuple[Tensor, Figure]:
            loss, accuracy = run(CrossEntropy, scores, fused)
            return loss, number(accuracy)

        return mean_loss

    def errors(self, targets: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(outputs[np.arange(len(targets)), targets] * (targets >= 0), metrics.FLOOR))

    def weighted(self, targets: np.ndarray, weights: np.ndarray) -> Self:
        totals = np.bincount(targets, weights, self.n_outputs) + weights.mean() / 2  # No class starts at zero.
        return replace(self, weighted_shares=tuple((totals / totals.sum()).tolist()))

    def start(self) -> np.ndarray:
        return np.log(self.weighted_shares or self.shares)

    def curvature(self, scores: Tensor) -> Tensor:
        return (chances := scores.T.softmax(0).T) * (1 - chances)

    def finish(self, scores: Tensor) -> Tensor:
        return scores.softmax(1)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if self.threshold is None or self.rare is None:
            return outputs.argmax(1)
        return np.where(outputs[:, self.rare] >= self.threshold, self.rare, 1 - self.rare)

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self.names[self.decide(outputs)]

    def ideal_outputs(self, targets: np.ndarray) -> np.ndarray:
        return (targets[:, None] == np.arange(self.n_outputs)).astype(np.float64)

    def tempered(self, outputs: np.ndarray, temperature: float) -> np.ndarray:
        powers = (np.maximum(outputs, metrics.FLOOR) / outputs.max(1, keepdims=True)) ** (1 / temperature)
        return powers / powers.sum(1, keepdims=True)

    def metrics(self, targets: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        """Macro-F1 is over the classes that are true or predicted somewhere.

        Both of two classes give ROC-AUC, and the average precision of the smaller. For a rare class there are also its
        precision and recall, and the precision and the lift among the top k, where k is its true count.
        """
        _, counts = metrics.confusion(targets, predicted := self.decide(outputs))
        f1 = 2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1))
        scores = {"accuracy": float(np.mean(predicted == targets)), "macro_f1": float(f1.mean())}
        if self.n_outputs == 2 and set(np.unique(targets)) == {0, 1}:
            scores["roc_auc"] = metrics.roc_auc(targets == 1, outputs[:, 1])
            smaller = int(not self.shares or self.shares[1] <= self.shares[0])
            is_smaller, chances = targets == smaller, outputs[:, smaller]
            scores["average_precision"] = metrics.average_precision(is_smaller, chances)
            if self.rare is not None:
                hits, top = counts[smaller, smaller], metrics.precision_at(is_smaller, chances, is_smaller.sum())
                scores |= {
                    "precision": float(hits / max(counts[:, smaller].sum(), 1)),
                    "recall": float(hits / is_smaller.sum()),
                }
                scores |= {"precision_at_k": top, "lift_at_k": top / float(is_smaller.mean())}
        return scores

    def columns(self, outputs: np.ndarray) -> Columns:
        chosen = self.decide(outputs)
        table = {"prediction": self.names[chosen], "confidence": outputs[np.arange(len(chosen)), chosen]}
        return table | {f"p_{name}": column for name, column in zip(self.names, outputs.T, strict=True)}

    def class_weights(self, targets: np.ndarray, class_weight: ClassWeight) -> np.ndarray:
        return weights_by_class(self.names, np.bincount(targets, minlength=self.n_outputs), class_weight)[targets]

    def describe(self) -> dict[str, Any]:
        return {"names": self.names.tolist(), "shares": self.shares, "threshold": self.threshold}

    @classmethod
    def rebuild(cls, saved: dict[str, Any] | list[str]) -> Self:
        saved = {"names": saved} if isinstance(saved, list) else saved  # Before format 3.
        return cls(np.array(saved["names"]), tuple(saved.get("shares", ())), saved.get("threshold"))


def places_among(classes: ArrayLike, names: ArrayLike) -> np.ndarray:
    return positions_in(class_keys(classes), class_keys(names)).astype(np.int64)


def weights_by_class(names: np.ndarray, counts: np.ndarray, class_weight: ClassWeight) -> np.ndarray:
    """As in scikit-learn: "balanced" gives every class the same total, and a class that is not listed has 1."""
    if class_weight == "balanced":
        return counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be 'balanced', or a dict from classes to weights, not {class_weight!r}.")
    weights, places = np.ones(len(names)), places_among(list(map(str, class_weight)), names)
    if (places < 0).any():
        raise ValueError(f"class_weight has {list(class_weight)[places.argmin()]!r}, which is not in {names.tolist()}.")
    weights[places] = list(class_weight.values())
    return weights
