"""The protocol of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from torch import Tensor

from ...data import Labelled
from ...kernels.placement import Constant
from ...nn.bridge import number, placed

# A figure of one epoch. On a device it is a tensor with no axes, since reading it would wait.
Figure: TypeAlias = float | Tensor
# From a network's scores to the mean loss, and the figure that training tries to raise.
Loss: TypeAlias = Callable[[Tensor], tuple[Tensor, Figure]]
ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
Columns: TypeAlias = dict[str, np.ndarray]


class Task(ABC):
    """What a model learns to predict. Write one as a frozen dataclass, whose fields are saved with the model as JSON.

    Labels become `targets`. A network's scores are trained on them by `losses`, and become *outputs*, `(n, n_outputs)`,
    by `finish`. Other models give outputs directly. Defining a subclass with a `name` lets `load_model` find it.

    Examples
    --------
    >>> import dataclasses, numpy as np, fiedler as fd
    >>> @dataclasses.dataclass(frozen=True)
    ... class Median(fd.Task):
    ...     name = "median"
    ...     def losses(self, scores, targets):
    ...         return abs(scores - targets).sum(1)
    ...     def errors(self, targets, outputs):
    ...         return abs(outputs - targets).sum(1)
    >>> data = fd.NodeData(fd.generators.path(4), np.ones((4, 1)), [1, 1, 1, 50], [0, 1, 2, 3], task="regression")
    >>> fd.Estimator("mlp", task=Median, dropout=0, random_state=0).fit(data).predict(data).round()
    array([1., 1., 1., 1.], dtype=float32)
    """

    name: ClassVar[str]
    # The `task` of the data sets whose labels it reads.
    reads: ClassVar[str] = "regression"
    # What the history calls the figure that training tries to raise.
    progress: ClassVar[str] = "score"
    by_name: ClassVar[dict[str, type["Task"]]] = {}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            cls.by_name[cls.name] = cls

    @classmethod
    def fit(cls, data: Labelled) -> Self:
        """Learn what is needed of the training and validation labels, such as the classes or a scale."""
        return cls()

    @property
    def n_outputs(self) -> int:
        return 1

    def targets(self, data: Labelled, rows: np.ndarray) -> np.ndarray:
        """The labels of these examples, as the loss takes them."""
        return data.labels[rows].reshape(len(rows), *data.labels.shape[1:] or [1]).astype(np.float64)

    @abstractmethod
    def losses(self, scores: Tensor, targets: Tensor) -> Tensor:
        """Each example's loss, `(n,)`."""

    @abstractmethod
    def errors(self, targets: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The same from the outputs. Models are compared and averaged by it."""

    def weighted(self, targets: np.ndarray, weights: np.ndarray) -> Self:
        """With a `start` that suits these weights of the training examples."""
        return self

    def start(self) -> np.ndarray:
        """The scores from which trees begin."""
        return np.zeros(self.n_outputs)

    def curvature(self, scores: Tensor) -> Tensor:
        """The second derivative of the loss by each score, which sets the step that trees take."""
        return scores.new_ones(scores.shape)

    def finish(self, scores: Tensor) -> Tensor:
        return scores

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        """The outputs in the form of the user's labels."""
        return outputs[:, 0] if self.n_outputs == 1 else outputs

    def ideal_outputs(self, targets: np.ndarray) -> np.ndarray:
        """Those of a model that knew the answers. Label propagation averages them."""
        return targets

    def metrics(self, targets: np.ndarray, outputs: np.ndarray) -> dict[str, float]:
        """The first is what `score` returns, and is better when higher."""
        return {"score": -float(self.errors(targets, outputs).mean())}

    @property
    def headline(self) -> str | None:
        """The metric to put first in a report, if not the first."""
        return None

    def tuned(self, validation: Callable[[], tuple[np.ndarray, np.ndarray]]) -> Self:
        """With any threshold chosen. The function gives the validation examples' targets and a model's outputs."""
        return self

    def plain(self) -> Self:
        """Without any transformation or threshold, as a baseline has it."""
        return self

    def like(self, earlier: Self) -> Self:
        """With what `tuned` chose for an earlier model."""
        return self

    def columns(self, outputs: np.ndarray) -> Columns:
        """`prediction`, `confidence` and any others, for a table."""
        first, *others = self.predict(outputs).reshape(len(outputs), -1).T
        more = {f"prediction_{number}": column for number, column in enumerate(others, 2)}
        return {"prediction": first, "confidence": np.full(len(outputs), np.nan)} | more

    def class_weights(self, targets: np.ndarray, class_weight: ClassWeight) -> np.ndarray:
        """Each example's weight."""
        raise ValueError(f"class_weight is for classes, and this task is {self.name}. Give fit a sample_weight.")

    def tempered(self, outputs: np.ndarray, temperature: float) -> np.ndarray:
        """Probabilities made less sure, or below 1 surer. Other outputs stay as they are."""
        return outputs

    def loss(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, n_rows: int) -> Loss:
        """The weighted mean of `losses` on these of a network's `n_rows` scores."""
        parts = [rows, targets.astype(np.float32) if targets.dtype.kind == "f" else targets]
        constants = [Constant(np.array(part)) for part in (*parts, np.ones(1) if weights is None else weights)]

        def mean_loss(scores: Tensor) -> tuple[Tensor, Figure]:
            places, goals, factors = (placed(constant, scores) for constant in constants)
            own, factors = scores.index_select(0, places), factors.to(scores.dtype)
            loss = (self.losses(own, goals) * factors).mean()
            return loss, number(self.merit(own.detach(), goals, factors, loss.detach()))

        return mean_loss

    def merit(self, scores: Tensor, targets: Tensor, weights: Tensor, loss: Tensor) -> Tensor:
        """The figure that is called `progress`, as a mean over examples."""
        return -loss

    def describe(self) -> dict[str, Any]:
        """JSON, from which `rebuild` makes it again."""
        return asdict(self)  # type: ignore[call-overload]

    @classmethod
    def rebuild(cls, saved: dict[str, Any]) -> Self:
        return cls(**saved)
