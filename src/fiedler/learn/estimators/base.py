"""What all estimators share."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from ...data import FeatureEncoder, Labelled, stratified_splits
from ...data.external import ExternalNodes
from ...data.scaling import FeatureScaler
from ...kernels.devices import check_device
from ...models import default_model, recipe_for
from .. import metrics, model_file
from ..checkpoints import EVERY_SECONDS
from ..fitted import Fitted, FittedEnsemble, Job
from ..targets import Classes, Numbers, labels_of
from ..training import OnEpoch
from .jobs import resumable, run


class Estimator(ABC):
    """A model's name and settings, which `fit` turns into a fitted model."""

    task: ClassVar[str]
    data_type: ClassVar[type[Labelled]]
    # The models that `assess` sets beside this one, by the name of their row.
    baselines: ClassVar[Mapping[str, str]]
    _target: ClassVar[type[Classes] | type[Numbers]]

    def __init__(
        self, model: str | None = None, *, random_state: int | None = None, device: Any = "cpu", **settings: Any
    ) -> None:
        self.model = default_model(self.data_type.unit, settings) if model is None else model
        self.random_state, self.device, self.settings = random_state, device, settings
        self._named_model = model
        self._fitted: Fitted | None = None
        check_device(device)
        if random_state is not None and not (isinstance(random_state, Integral) and 0 <= random_state < 2**63):
            raise ValueError(f"random_state must be None or a whole number from 0 to 2**63 - 1, not {random_state!r}.")
        recipe_for(self.model, None, settings, self.data_type.unit)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn's `clone` expects."""
        return {"model": self.model, "random_state": self.random_state, "device": self.device, **self.settings}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments. It is then no longer fitted."""
        self.__dict__ = vars(type(self)(**{**self.get_params(), "model": self._named_model, **params}))
        return self

    def fit(
        self,
        data: Any,
        on_epoch: OnEpoch = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float = EVERY_SECONDS,
    ) -> Self:
        """Train anew. `on_epoch` is called with each epoch's record, and may raise `StopTraining`.

        With a `checkpoint` folder, the state is saved there between epochs, `checkpoint_every` so many seconds. The
        same call then takes up from it, and ends with the same result.

        Raises `FloatingPointError` if the loss stops being finite.
        """
        self._check_labels(self._checked(data))
        if on_epoch is not None and not callable(on_epoch):
            raise TypeError(f"on_epoch must be a function. The labels belong in the {type(data).__name__}.")
        model = self._named_model or data.default_model or default_model(data.unit, self.settings)
        recipe = recipe_for(model, data.name, self.settings, data.unit)
        if isinstance(data, ExternalNodes):
            data.check_model(model, recipe)
            data.check_device(str(self.device))
        job = Job(model, recipe, self.settings, data, self._target.fit(data), on_epoch, device=str(self.device))
        if checkpoint is not None:
            job = resumable(job, self.random_state, Path(checkpoint), checkpoint_every)
        return self._adopt(run(job, self.random_state))

    def predict(self, data: Any) -> np.ndarray:
        """The most probable label, or the number, for every example."""
        return self.predict_rows(data, slice(None))

    @abstractmethod
    def predict_rows(self, data: Any, rows: np.ndarray | slice) -> np.ndarray:
        """`predict` for some of the examples."""

    def score(self, data: Any, split: str = "test") -> float:
        """The accuracy, or for a regressor R squared, on the "test", "val" or "train" examples.

        Test examples that the model learned from are left out, with a warning.
        """
        rows = self.test_rows(data) if split == "test" else self._checked(data).splits.get(split, np.empty(0, int))
        if len(rows) == 0:
            raise ValueError(f"The data has no {split!r} {data.unit}s to score that the model has not learned from.")
        return metrics.headline(self.task, labels_of(data, rows), self.predict_rows(data, rows))

    def test_rows(self, data: Any) -> np.ndarray:
        """The test examples, less any that the model was trained or stopped on, which it knows by their ids."""
        seen, test = self._model().seen, self._checked(data).test
        if seen is None and data.draw and data.draw.random_state is not None and data.unit == "node":
            # Such a model was split by row. That split can be drawn again only if the labels are as they were.
            earlier = stratified_splits(data.labels, *data.draw)
            seen = data.keys[np.concatenate([earlier["train"], earlier.get("val", test[:0])])]
            warnings.warn(
                "This model has no record of its training nodes. Train it again for a sure score.", stacklevel=3
            )
        is_seen = np.isin(data.keys[test], [] if seen is None else seen)
        if is_seen.any():
            message = (
                f"Left out {is_seen.sum():,} of {len(test):,} test {data.unit}s, which the model has learned from."
            )
            warnings.warn(message, stacklevel=3)
        return test[~is_seen]

    def embed(self, data: Any) -> np.ndarray:
        """The last hidden layer's activations, with a row for each example."""
        return self._model().embed(self._in_memory(data))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with the weights, encoders, classes and settings, whole or not at all."""
        seed = None if self.random_state is None else int(self.random_state)
        origin = model_file.Origin(self.data_type.unit, self.task, seed, list(self.settings))
        model_file.write(Path(path), self._model(), origin)

    def _outputs(self, data: Any) -> np.ndarray:
        fitted, data = self._model(), self._checked(data)
        if not isinstance(data, ExternalNodes):
            return fitted.outputs(data)
        data.check_model(self.model, fitted.recipe)
        data.check_device(str(self.device))
        return data.outputs_of(fitted)

    def _check_labels(self, data: Labelled) -> None:
        if len(data.train) == 0:
            raise ValueError(
                f"The data has no training {data.unit}s. Name a label, or pass train=... to {type(data).__name__}."
            )
        if data.task != self.task:
            raise ValueError(
                f"The data is for {data.task}, but this is a {type(self).__name__}. Give it task={self.task!r}."
            )
        if data.unit != "node" and data.n_classes == 1:
            cure = "A label of -1 means unknown, so give -1 and 1 as 0 and 1. " if not data.known.all() else ""
            raise ValueError(f"{cure}The labelled {data.unit}s have only one class, so there is nothing to tell apart.")

    def _in_memory(self, data: Any) -> Any:
        if isinstance(data, ExternalNodes):
            raise ValueError("Embeddings and attention weights need the whole graph in one process's memory.")
        return self._checked(data)

    def _reading_options(self, *remembered: str) -> dict[str, Any]:
        """The training data's encoder, and those of the options that it was read with."""
        fitted = self._model().leader
        takes_arrays = fitted.features is not None and fitted.features.has_features and self.encoder_ is None
        options = {name: value for name, value in fitted.reading.get("options", {}).items() if name in remembered}
        return options | {"encoder": None if takes_arrays else self.encoder_ or FeatureEncoder(())}

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted, self.model, self.recipe_, self.history_ = fitted, fitted.model, fitted.recipe, fitted.history
        self.network_, features = fitted.leader.network, fitted.leader.features
        self.scaler_: FeatureScaler | None = features.scaler if features else None
        self.encoder_: FeatureEncoder | None = features.encoder if features else None
        if isinstance(fitted, FittedEnsemble):
            self.explanation_, self.trials_ = fitted.explanation, fitted.trials
        if isinstance(fitted.target, Classes):
            self.classes_ = fitted.target.names
        return self

    def _checked(self, data: Any) -> Any:
        if not isinstance(data, self.data_type) and not (
            isinstance(data, ExternalNodes) and data.unit == self.data_type.unit
        ):
            raise TypeError(
                f"Expected {self.data_type.__name__}, not {type(data).__name__}. "
                "See fd.read_dataset, fd.read_graphs and fd.datasets.load."
            )
        return data

    def _model(self) -> Fitted:
        if self._fitted is None:
            from sklearn.exceptions import NotFittedError  # A ValueError, and slow to import.

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._fitted

    def __repr__(self) -> str:
        settings = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"{type(self).__name__}({self.model!r}, random_state={self.random_state}{settings})"


class Classifier(Estimator):
    task, _target = "classification", Classes

    def predict_proba(self, data: Any) -> np.ndarray:
        """`(n_examples, n_classes)` probabilities, with columns in the order of `classes_`."""
        return self._outputs(data)

    def predict_rows(self, data: Any, rows: np.ndarray | slice) -> np.ndarray:
        columns = self.predict_proba(data)[rows].argmax(1)
        return self.classes_[columns]
