"""The protocol of a model."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from torch import nn

from ...models.recipe import Settings
from ...models.registry import find, recipe_for
from ..model_file import Arrays, Facts
from ..sources import Job, Source
from ..sources.preprocessing import Preprocessing
from ..tasks import Task
from ..training.stopping import Record


@dataclass(kw_only=True)
class Model(ABC):
    """A model that is ready to predict. Write one for anything that is not a network, and give it to an estimator.

    Make it a dataclass with `kw_only=True`. Its own fields are saved, if they are arrays or JSON. `published` has its
    settings, and `fd.models.register` lets `load_model` find it.

    Examples
    --------
    >>> import dataclasses, numpy as np, fiedler as fd
    >>> @dataclasses.dataclass(kw_only=True)
    ... class Usual(fd.Model):
    ...     mean: np.ndarray
    ...     @classmethod
    ...     def train(cls, job):
    ...         return cls.of(job, mean=job.task.ideal_outputs(job.task.targets(job.data, job.data.train)).mean(0))
    ...     def outputs(self, source):
    ...         return np.tile(self.mean, (source.data.n_examples, 1))
    >>> data = fd.NodeData(fd.generators.path(3), None, ["a", "b", "b"], train=[0, 1, 2])
    >>> fd.NodeClassifier(Usual).fit(data).predict(data).tolist()
    ['b', 'b', 'b']
    """

    published: ClassVar[Settings] = Settings()
    # What a built-in class stands for in the registry, which lies below it: a kind of settings, or any module.
    _by_entry: ClassVar[dict[type, type["Model"]]] = {}

    name: str
    recipe: Any  # Each model has its own kind of `Settings`.
    task: Task
    history: list[Record] = field(default_factory=list)
    preprocessing: Preprocessing | None = None

    def __init_subclass__(cls, stands_for: type | None = None) -> None:
        if stands_for:
            cls._by_entry[stands_for] = cls

    @classmethod
    @abstractmethod
    def train(cls, job: Job) -> Self:
        """Learn from `job.data.train`, and choose by `job.data.val`. Any chance must come from PyTorch's generator."""

    @abstractmethod
    def outputs(self, source: Source) -> np.ndarray:
        """The task's outputs, `(n_examples, n_outputs)`."""

    @classmethod
    def of(cls, job: Job, **own: Any) -> Self:
        """An instance for this job, with these fields of its own."""
        return cls(**{"name": job.name, "recipe": job.recipe, "task": job.task} | own)

    def refit(self, job: Job) -> Self:
        """The same choices, trained on a job that has more labels and none to choose by."""
        return self.train(replace(job, recipe=self.recipe, chosen=asdict(self.recipe)))

    def embed(self, source: Source) -> np.ndarray:
        """The last hidden activations of each example."""
        raise ValueError(f"{self.name} has no hidden activations. See fd.spectral_embedding.")

    def informed(self, source: Source) -> np.ndarray:
        """A mask of the examples that it knows anything about. In an average, other models score the rest."""
        return np.ones(source.data.n_examples, bool)

    @property
    def leader(self) -> "Model":
        """The one model that answers for this one."""
        return self

    def move(self, device: str) -> None:  # noqa: B027
        """Predict on this device from now on."""

    def describe(self) -> tuple[Facts, Arrays]:
        """What must be stored beyond the fields of this base class."""
        own = {name: getattr(self, name) for name in self._own_fields()}
        arrays = {name: value for name, value in own.items() if isinstance(value, np.ndarray)}
        return {"fields": {name: own[name] for name in own.keys() - arrays.keys()}}, prefixed("fields.", arrays)

    @classmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **shared: Any) -> Self:
        """The inverse of `describe`."""
        return cls(**shared, **facts["fields"] | under("fields.", arrays))

    @classmethod
    def _own_fields(cls) -> list[str]:
        return [one.name for one in fields(cls)][len(fields(Model)) :]


def kind_of(entry: object) -> type[Model]:
    """The class that trains what the registry has for a name."""
    if isinstance(entry, type) and issubclass(entry, Model):
        return entry
    return Model._by_entry[nn.Module if isinstance(entry, type) else type(entry)]


def describe(model: Model) -> tuple[Facts, Arrays]:
    """The whole recipe is stored, so that a later change of a default cannot change the model."""
    facts, arrays = model.describe()
    own = type(getattr(model, "network", model)).__name__
    facts = {"model": model.name, "class": own, "recipe": asdict(model.recipe), "history": model.history} | facts
    shared, more = model.preprocessing.describe() if model.preprocessing else ({}, {})
    return shared | facts, more | arrays


def rebuild(facts: Facts, arrays: Arrays, task: Task) -> Model:
    entry = find(facts["model"], facts["unit"], facts.get("class"))
    recipe = recipe_for(entry, None, facts["recipe"], facts["unit"])
    preprocessing = Preprocessing.rebuild(facts, arrays, recipe) if "scaling" in facts else None
    shared = {"name": facts["model"], "recipe": recipe, "task": task, "preprocessing": preprocessing}
    return kind_of(entry).rebuild(facts, arrays, history=list(facts["history"]), **shared)


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names have this prefix, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}
