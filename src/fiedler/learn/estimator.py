"""The one estimator. It joins a task, a model and a source."""

import os
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..data import FeatureEncoder, Labelled, stratified_splits
from ..data.scaling import FeatureScaler
from ..graph.frames import column_by_id
from ..kernels.cores import threads_for_kernels_only
from ..kernels.devices import check_device
from ..models.registry import UnknownModel, default_model, find, name_of, recipe_for
from ..nn.bridge import on_the_cpu
from . import model_file
from .conventions import ScikitLearnConventions
from .model_file import Arrays, Facts
from .models.model import Model, describe, kind_of, rebuild
from .sources import Job, Source, source_of
from .tasks import Task
from .tasks.task import ClassWeight
from .training.checkpoints import EVERY_SECONDS, Checkpoints, checksum
from .training.loop import OnEpoch
from .training.seeds import paused, seeded
from .training.stopping import Record

Data = Labelled | Source
DATA_TYPES = {"node": "NodeData", "graph": "GraphData", "sample": "SignalData"}
# Below this, PyTorch's own operations are too short to gain from threads, and stall if a core is busy.
SMALL_NODES = 100_000


class Estimator(ScikitLearnConventions):
    """Trains any model for any task on any source. `NodeClassifier` and its kin are this, for one kind of data.

    Parameters
    ----------
    model : a name, a class of `torch.nn.Module`, or a class of `fd.Model`
        A module is built as `Module(n_features, n_outputs)` and called as `module(x, graph)`. For nodes the default is
        "auto", which tries several models and averages the best.
    task : a class of `fd.Task`, optional
        By default the data's own: classes, numbers, or several labels.
    class_weight : "balanced", or a dict from classes to weights, optional
    random_state : int, optional
        The same seed gives the same result. By default a seed is drawn from PyTorch's generator.
    device : "cpu", "cuda" or "cuda:N"
        Where networks train and predict. Results are NumPy arrays, and other models stay on the CPU.
    **settings
        Changes to the model's recipe, such as `hidden`, `dropout`, `lr`, `max_epochs` or `early_stopping=False`.
        `fd.models.Recipe` describes them. A module of your own also takes its constructor's keywords.

    Attributes
    ----------
    model_, task_ : the model's name, and the fitted task
    classes_ : the labels, in order, of the training and validation examples
    history_ : for each epoch, a dict of `epoch`, `train_loss`, `val_loss`, `train_accuracy` and `val_accuracy` (or
        `train_r2` and `val_r2`), and the weight decay's `penalty`, which the losses leave out
    network_, recipe_, encoder_ : the trained PyTorch module, its settings, and the encoder of a table's columns
    explanation_, trials_ : for auto, what it chose and why, and a record of each model that it tried
        `history_` and `network_` are then those of its leading network.

    Examples
    --------
    >>> import fiedler as fd
    >>> data = fd.datasets.load("digits")
    >>> fd.Estimator("gcn", random_state=0).fit(data).score(data) > 0.8
    True
    """

    # What a subclass is limited to: one kind of example, and the tasks of some data sets.
    unit: ClassVar[str | None] = None
    tasks: ClassVar[tuple[str, ...]] = ()

    unit_: str
    encoder_: FeatureEncoder | None
    scaler_: FeatureScaler | None
    _latest: tuple[Callable[[], object], np.ndarray]

    def __init__(
        self,
        model: str | type | None = None,
        *,
        task: type[Task] | None = None,
        class_weight: ClassWeight = None,
        random_state: int | None = None,
        device: str | torch.device = "cpu",
        **settings: Any,
    ) -> None:
        self.model, self.task, self.class_weight = model, task, class_weight
        self.random_state, self.device, self.settings = random_state, device, settings

    def fit(
        self,
        data: Data,
        on_epoch: OnEpoch = None,
        *,
        sample_weight: ArrayLike | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_every: float = EVERY_SECONDS,
    ) -> Self:
        """Train anew. `on_epoch` is called with each epoch's record, and may raise `StopTraining`.

        `sample_weight` has a weight for each example, or is a Series by id. With a `checkpoint` folder, the state is
        saved there between epochs, `checkpoint_every` so many seconds. The same call then takes up from it, and ends
        with the same result. Raises `FloatingPointError` if the loss stops being finite.
        """
        job = self._job(self._source(data), on_epoch, sample_weight)
        if checkpoint is not None:
            job = replace(job, checkpoints=self._checkpoints(job, Path(checkpoint), checkpoint_every))
        with self._running(job) as started:
            model = kind_of(job.model).train(started)
            if len(val := job.data.val):
                model.task = job.task.tuned(lambda: (job.task.targets(job.data, val), model.outputs(job.source)[val]))
        return self._adopt(model, job.data.unit, job.data.reading, _seen(job.data))

    def refit(self, data: Data, on_epoch: OnEpoch = None, *, sample_weight: ArrayLike | None = None) -> Self:
        """Train again with the choices that `fit` made, on every label, the test labels too. Take the scores first.

        Examples
        --------
        >>> import fiedler as fd
        >>> data = fd.datasets.load("digits")
        >>> model = fd.NodeClassifier("gcn", random_state=0).fit(data).refit(data)
        >>> bool((model.predict(data) == data.labels).mean() > 0.95)
        True
        """
        earlier, source = self._model(), self._source(data)
        job = self._job(source.with_data(source.data.with_splits(source.data.known)), on_epoch, sample_weight)
        with self._running(replace(job, name=earlier.name, task=job.task.like(earlier.task))) as started:
            model = earlier.refit(started)
        return self._adopt(model, job.data.unit, self._reading, _seen(job.data))

    def check(self, data: Data) -> str:
        """Raise whatever `fit` would say of the arguments and the labels, without training. Gives the model's name."""
        return self._job(self._source(data), None, None).name

    def predict(self, data: Data) -> np.ndarray:
        """For every example, its likeliest class, its number, or a row with 1 for each label that it has."""
        return self._model().task.predict(self.outputs(data))

    def outputs(self, data: Data) -> np.ndarray:
        """The task's outputs for every example, `(n_examples, n_outputs)`. For classes they are probabilities."""
        model, source = self._model(), self._source(data)
        if source.data.unit != self.unit_:
            raise TypeError(f"The model is for {self.unit_}s, but the data has {source.data.unit}s.")
        if self._latest[0]() is not data:
            source.check(model.name, model.recipe, str(self.device))
            with on_the_cpu():
                outputs = model.outputs(source)
            if source.data.graph.in_memory:
                return outputs
            # Each answer takes passes over a store, or all the ranks. Kept, it lets one rank write it alone.
            self._latest, outputs.flags.writeable = (weakref.ref(data), outputs), False
        return self._latest[1]

    def score(self, data: Data, split: str = "test") -> float:
        """The accuracy, R squared or micro-F1 on the "test", "val" or "train" examples.

        Test examples that the model learned from are left out, with a warning.
        """
        task, labelled = self._model().task, self._source(data).data
        rows = self.test_rows(labelled) if split == "test" else labelled.splits.get(split, np.empty(0, int))
        if len(rows) == 0:
            raise ValueError(
                f"The data has no {split!r} {labelled.unit}s to score that the model has not learned from."
            )
        return next(iter(task.metrics(task.targets(labelled, rows), self.outputs(data)[rows]).values()))

    def test_rows(self, data: Labelled) -> np.ndarray:
        """The test examples, less any that the model was trained or stopped on, which it knows by their ids."""
        seen, test = self._seen, data.test
        if seen is None and data.draw and data.draw.random_state is not None and data.unit == "node":
            # Such a model was split by row. That split can be drawn again only if the labels are as they were.
            earlier = stratified_splits(data.labels, *data.draw)
            seen = data.keys[np.concatenate([earlier["train"], earlier.get("val", test[:0])])]
            warnings.warn("This model has no record of its training nodes. Train it again to be sure.", stacklevel=3)
        if (is_seen := np.isin(data.keys[test], [] if seen is None else seen)).any():
            count = f"{is_seen.sum():,} of {len(test):,} test {data.unit}s"
            warnings.warn(f"Left out {count}, which the model has learned from.", stacklevel=3)
        return test[~is_seen]

    def embed(self, data: Data) -> np.ndarray:
        """The last hidden layer's activations, with a row for each example."""
        with on_the_cpu():
            return self._model().embed(self._source(data))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with the weights, encoders, classes and settings, whole or not at all."""
        model, weights = self._model(), self.class_weight
        facts, arrays = describe(model)
        facts |= {"unit": self.unit_, "task": model.task.name, "target": model.task.describe()}
        facts |= {"reading": self._reading, "chosen": list(self.settings)}
        facts["random_state"] = None if self.random_state is None else int(self.random_state)
        facts["class_weight"] = {str(k): float(v) for k, v in weights.items()} if isinstance(weights, dict) else weights
        model_file.write(Path(path), facts, arrays | ({} if self._seen is None else {"seen": self._seen}))

    @classmethod
    def _loaded(cls, facts: Facts, arrays: Arrays, device: str) -> Self:
        if (task := Task.by_name.get(facts["task"])) is None:
            raise UnknownModel(f"it is for the task {facts['task']!r}. Import the module that defines that first.")
        model = rebuild(facts, arrays, task.rebuild(facts["target"]))
        model.move(device)
        options = {name: value for name, value in vars(model.recipe).items() if name in facts["chosen"]}
        options |= {"task": None if task.name == task.reads else task, "class_weight": facts.get("class_weight")}
        estimator = cls(model.name, random_state=facts["random_state"], device=device, **options)
        return estimator._adopt(model, facts["unit"], dict(facts["reading"]), arrays.get("seen"))

    def _source(self, data: Data) -> Source:
        source = source_of(data)
        if self.unit not in (None, source.data.unit):
            raise TypeError(f"Expected {DATA_TYPES[self.unit or '']}, not {type(data).__name__}.")
        return source

    def _job(self, source: Source, on_epoch: OnEpoch, sample_weight: ArrayLike | None) -> Job:
        data, device, seed = source.data, check_device(self.device), self.random_state
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 2**63):
            raise ValueError(f"random_state must be None or a whole number from 0 to 2**63 - 1, not {seed!r}.")
        if on_epoch is not None and not callable(on_epoch):
            raise TypeError(f"on_epoch must be a function. The labels belong in the {type(data).__name__}.")
        model = self.model or default_model(data.unit, self.settings, source.default_model)
        name, entry = name_of(model, data.unit), find(model, data.unit)
        recipe = recipe_for(entry, data.name, self.settings, data.unit)
        task = self._task_for(data).fit(data)
        source.check(name, recipe, device)

        def watch(record: Record) -> None:
            with paused():
                on_epoch(record)  # type: ignore[misc]

        if (weights := self._weights(data, task, sample_weight)) is not None:
            task = task.weighted(task.targets(data, data.train), weights[data.train])
        return Job(name, entry, recipe, self.settings, source, task, weights, on_epoch and watch, device=device)

    def _task_for(self, data: Labelled) -> type[Task]:
        if len(data.train) == 0:
            raise ValueError(f"The data has no training {data.unit}s. Name a label, or give train=... with the labels.")
        wanted = (self.task.reads,) if self.task else self.tasks or (data.task,)
        if data.task not in wanted:
            raise ValueError(
                f"The data is for {data.task}, but this is a {type(self).__name__}. Give it task={wanted[0]!r}."
            )
        if data.unit != "node" and data.task == "classification" and data.n_classes == 1:
            cure = "A label of -1 means unknown, so give -1 and 1 as 0 and 1. " if not data.known.all() else ""
            raise ValueError(f"{cure}The labelled {data.unit}s have only one class, so there is nothing to tell apart.")
        return self.task or Task.by_name[data.task]

    def _weights(self, data: Labelled, task: Task, sample_weight: ArrayLike | None) -> np.ndarray | None:
        if sample_weight is None and self.class_weight is None:
            return None
        weights, rows = np.ones(data.n_examples), np.union1d(data.train, data.val)
        if sample_weight is not None:
            given = column_by_id(sample_weight, data.ids, "sample_weight", data.unit, complete=False)
            if np.shape(weights := np.array(given, np.float64)) != (data.n_examples,):
                raise ValueError(f"sample_weight has shape {weights.shape}, for {data.n_examples:,} {data.unit}s.")
        if self.class_weight is not None:
            weights[rows] *= task.class_weights(task.targets(data, rows), self.class_weight)
        if not (np.isfinite(weights[rows]) & (weights[rows] >= 0)).all() or not weights[data.train].any():
            raise ValueError(f"Each training and validation {data.unit} needs a weight from 0 up, and some above 0.")
        return weights

    def _checkpoints(self, job: Job, folder: Path, every_seconds: float) -> Checkpoints:
        """Only the same model, settings, seed and data can take them up."""
        if self.random_state is None:
            raise ValueError("A job can only be resumed if it has a seed. Give random_state= with checkpoint=.")
        labels = checksum(*job.labelled(job.data.train), *job.labelled(job.data.val), job.data.labels[job.data.train])
        identity = {"model": job.name, "settings": asdict(job.recipe), "seed": int(self.random_state)}
        return Checkpoints(folder, identity | {"data": job.source.fingerprint(), "labels": labels}, every_seconds)

    @contextmanager
    def _running(self, job: Job) -> Iterator[Job]:
        """Its seed and its threads, whatever the caller has set for gradients and for the default device."""
        is_small = job.data.unit == "graph" or job.data.graph.n_nodes < SMALL_NODES
        with (
            seeded(None if self.random_state is None else int(self.random_state)),
            threads_for_kernels_only() if is_small else nullcontext(),
            torch.inference_mode(False),
            torch.enable_grad(),
            on_the_cpu(),
        ):
            yield job.source.start(job)

    def _adopt(self, model: Model, unit: str, reading: Facts, seen: np.ndarray | None) -> Self:
        """`reading` says how the training files were read, and `seen` has the keys of the examples that it saw."""
        self._forget()
        self._fitted, self._reading, self._seen = model, reading, seen
        self._latest = type(None), np.empty(0)
        self.model_, self.unit_, self.task_ = model.name, unit, model.task
        self.recipe_, self.history_, prepared = model.recipe, model.history, model.leader.preprocessing
        self.network_ = getattr(model.leader, "network", None)
        self.scaler_, self.encoder_ = (prepared.scaler, prepared.encoder) if prepared else (None, None)
        if hasattr(model.task, "names"):
            self.classes_: np.ndarray = model.task.names
        vars(self).update(
            {f"{name}_": value for name, value in vars(model).items() if name in ("explanation", "trials")}
        )
        return self

    def _reading_options(self, *remembered: str) -> dict[str, Any]:
        """The training data's encoder, and those of the options that it was read with."""
        prepared = self._model().leader.preprocessing
        takes_arrays = prepared is not None and prepared.has_features and prepared.encoder is None
        options = {name: value for name, value in self._reading.get("options", {}).items() if name in remembered}
        return options | {"encoder": None if takes_arrays else self.encoder_ or FeatureEncoder(())}

    def _model(self) -> Model:
        self._check_is_fitted()
        return self._fitted

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_latest": (type(None), np.empty(0))} if "_latest" in vars(self) else {})


def _seen(data: Labelled) -> np.ndarray:
    return data.keys[np.concatenate([data.train, data.val])]
