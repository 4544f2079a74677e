"""The estimators for nodes."""

import os
from abc import ABC, abstractmethod
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch

from ..data import FeatureEncoder, NodeData, read_dataset
from ..models import NETWORKS, recipe_for
from . import metrics, model_file
from .fitted import Fitted, FittedNetwork, FittedPropagation
from .targets import Classes, Numbers, labels_of
from .training import OnEpoch

REMEMBERED = ("id", "columns", "combine", "variable")


class NodeEstimator(ABC):
    """What `NodeClassifier` and `NodeRegressor` share."""

    task: ClassVar[str]
    _target: ClassVar[type[Classes] | type[Numbers]]

    def __init__(
        self, model: str = "gcn", *, random_state: int | None = None, device: Any = "cpu", **settings: Any
    ) -> None:
        self.model, self.random_state, self.device, self.settings = model, random_state, device, settings
        if str(device) != "cpu":
            raise ValueError(f"The device {device!r} is not supported: fiedler runs on the CPU.")
        if random_state is not None and not (isinstance(random_state, Integral) and 0 <= random_state < 2**63):
            raise ValueError(f"random_state must be None or a whole number from 0 to 2**63 - 1, not {random_state!r}.")
        recipe_for(model, None, settings)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn's `clone` expects."""
        return {"model": self.model, "random_state": self.random_state, "device": self.device, **self.settings}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments. It is then no longer fitted."""
        self.__dict__ = vars(type(self)(**{**self.get_params(), **params}))
        return self

    def fit(self, data: NodeData, on_epoch: OnEpoch = None) -> Self:
        """Train anew. `on_epoch` is called with each epoch's record.

        Raises `FloatingPointError` if the loss stops being finite.
        """
        recipe = recipe_for(self.model, _checked(data).name, self.settings)
        if len(data.train) == 0:
            raise ValueError("The data has no training nodes. Name a label, or pass train=... to NodeData.")
        if data.task != self.task:
            raise ValueError(
                f"The data is for {data.task}, but this is a {type(self).__name__}. Give it task={self.task!r}."
            )
        target = self._target.fit(data)
        if self.model not in NETWORKS:
            return self._adopt(FittedPropagation.train(recipe, self.settings, data, target), data)
        seed = int(torch.randint(2**62, ())) if self.random_state is None else int(self.random_state)
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            return self._adopt(FittedNetwork.train(self.model, recipe, self.settings, data, target, on_epoch), data)

    @abstractmethod
    def predict(self, data: NodeData) -> np.ndarray:
        """The prediction for every node, `(n_nodes,)`."""

    def score(self, data: NodeData, split: str = "test") -> float:
        """The accuracy, or for a regressor R squared, on the "test", "val" or "train" nodes."""
        rows = _checked(data).splits.get(split, np.empty(0, int))
        if len(rows) == 0:
            raise ValueError(f"The data has no {split!r} nodes to score.")
        return metrics.headline(self.task, labels_of(data, rows), self.predict(data)[rows])

    def embed(self, data: NodeData) -> np.ndarray:
        """The last hidden layer's activations, `(n_nodes, width)`."""
        return self._model().embed(_checked(data))

    def attention(self, data: NodeData) -> dict[str, np.ndarray]:
        """For gat, columns of `source` and `target` ids, loops included, then `layer1_head1` and so on.

        Each head's weights into a target sum to 1.
        """
        (source, target), layers = self._model().attention(_checked(data))
        return {"source": data.graph.nodes[source], "target": data.graph.nodes[target]} | {
            f"layer{layer}_head{head}": column
            for layer, weights in enumerate(layers, 1)
            for head, column in enumerate(weights.T, 1)
        }

    def read(self, edges: Any, nodes: Any = None, **options: Any) -> NodeData:
        """`read_dataset` as the training files were read: with the same encoder, id column and edge columns."""
        fitted = self._model()
        takes_arrays = isinstance(fitted, FittedNetwork) and fitted.has_features and fitted.encoder is None
        defaults: dict[str, Any] = {"encoder": None if takes_arrays else self.encoder_ or FeatureEncoder(())}
        defaults |= {name: value for name, value in fitted.reading.get("options", {}).items() if name in REMEMBERED}
        if nodes is None:
            defaults.pop("id", None)
        return read_dataset(edges, nodes, **{**defaults, **options})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with the weights, encoders, classes and settings, whole or not at all."""
        seed = None if self.random_state is None else int(self.random_state)
        model_file.write(Path(path), self._model(), self.model, self.task, seed, list(self.settings))

    def _adopt(self, fitted: Fitted, data: NodeData | None = None) -> Self:
        if data is not None and data.raw_features is not None:
            fitted.reading = data.raw_features.reading
        self._fitted, self.recipe_, self.history_ = fitted, fitted.recipe, fitted.history
        self.network_, self.scaler_ = getattr(fitted, "network", None), getattr(fitted, "scaler", None)
        self.encoder_ = getattr(fitted, "encoder", None)
        if isinstance(fitted.target, Classes):
            self.classes_ = fitted.target.names
        return self

    def _model(self) -> Fitted:
        if not hasattr(self, "_fitted"):
            raise ValueError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"{type(self).__name__}({self.model!r}, random_state={self.random_state}{settings})"


class NodeClassifier(NodeEstimator):
    """Predicts each node's class from its features and the graph, given the labels of a few nodes.

    It minimises the mean cross-entropy over the training nodes, and stops by the validation nodes. Test
    labels are read by `score` alone.

    Parameters
    ----------
    model : a name from `fd.models.NAMES`
    random_state : int, optional
        The same seed gives the same result. By default a seed is drawn from PyTorch's generator.
    device : "cpu"
    **settings
        Changes to the published recipe, such as `hidden`, `dropout`, `lr`, `max_epochs` or
        `early_stopping=False`. `fd.models.Recipe` describes them.

    Attributes
    ----------
    classes_ : the labels, in order, of the training and validation nodes, as names if the data has them
    history_ : for each epoch, a dict of `epoch`, `train_loss`, `train_accuracy`, `val_loss`, `val_accuracy`
        and the weight decay's `penalty`, which the losses leave out
    network_, recipe_, encoder_ : the trained PyTorch module, its settings, and the encoder of a table's columns

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> model = fd.NodeClassifier("gcn", random_state=0, hidden=32).fit(data)
    >>> model.predict_proba(data).shape, model.score(data) > 0.8
    ((1797, 10), True)
    """

    task, _target = "classification", Classes

    def predict_proba(self, data: NodeData) -> np.ndarray:
        """`(n_nodes, n_classes)` probabilities, with columns in the order of `classes_`."""
        return self._model().outputs(_checked(data))

    def predict(self, data: NodeData) -> np.ndarray:
        """The most probable label of every node, `(n_nodes,)`."""
        columns = self.predict_proba(data).argmax(1)
        return self.classes_[columns]


class NodeRegressor(NodeEstimator):
    """Predicts a number for each node, by least mean squared error. It takes `NodeClassifier`'s arguments.

    In `history_`, losses are those of the standardised target, and the accuracies hold R squared.

    Examples
    --------
    >>> import numpy as np, fiedler as fd
    >>> data = fd.NodeData(fd.generators.path(5), None, [0, 1, 2, 3, 4], train=[0, 4], task="regression")
    >>> fd.NodeRegressor("label-propagation").fit(data).predict(data)
    array([0., 1., 2., 3., 4.])
    """

    task, _target = "regression", Numbers

    def predict(self, data: NodeData) -> np.ndarray:
        """The number for every node, `(n_nodes,)`."""
        return self._model().outputs(_checked(data))[:, 0]


ESTIMATORS: dict[str, type[NodeEstimator]] = {one.task: one for one in (NodeClassifier, NodeRegressor)}


def load_model(path: str | os.PathLike[str]) -> Any:
    """The `NodeClassifier` or `NodeRegressor` in a file that `save` wrote. Loading runs no code from the file.

    Examples
    --------
    >>> import fiedler as fd
    >>> data, path = fd.datasets.load("digits"), getfixture("tmp_path") / "model.fiedler"
    >>> fd.NodeClassifier("gcn", random_state=0).fit(data).save(path)
    >>> fd.load_model(path).score(data) > 0.8
    True
    """
    fitted, model, task, seed, chosen = model_file.read(Path(path))
    settings = {name: value for name, value in vars(fitted.recipe).items() if name in chosen}
    return ESTIMATORS[task](model, random_state=seed, **settings)._adopt(fitted)


def _checked(data: NodeData) -> NodeData:
    if not isinstance(data, NodeData):
        raise TypeError(f"Expected NodeData, not {type(data).__name__}. See fd.read_dataset and fd.datasets.load.")
    return data
