"""What every fitted model has, and how its network is stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
import torch

from ...models import Trainable
from ..checkpoints import Checkpoints
from ..stopping import Record
from ..targets import Target
from ..training import OnEpoch

if TYPE_CHECKING:
    from .features import FeatureMap

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]
Built = TypeVar("Built", bound=Trainable)


class Job(NamedTuple):
    """A request to fit. `chosen` has the settings that the user gave, which are already in the `recipe`."""

    model: str
    recipe: Any
    chosen: Mapping[str, Any]
    data: Any
    target: Target
    on_epoch: OnEpoch = None
    checkpoints: Checkpoints | None = None
    device: str = "cpu"

    def adapted(self, changes: Mapping[str, Any]) -> Any:
        """The recipe with changes that suit the data, wherever the user has not chosen."""
        changes = dict(changes)
        if not (self.recipe.early_stopping and len(self.data.val)):
            changes.setdefault("max_epochs", self.recipe.typical_epochs)
        return self.recipe.override({**changes, **self.chosen})


@dataclass(kw_only=True)
class Fitted(ABC):
    """A model that is ready to predict. `reading` says how its training files were read.

    `seen` has the keys of its training and validation examples. Files before format 3 have no such record.
    """

    model: str
    recipe: Any
    target: Target
    history: list[Record] = field(default_factory=list)
    reading: Facts = field(default_factory=dict)
    seen: np.ndarray | None = None
    network: Any = None
    features: "FeatureMap | None" = None

    @classmethod
    @abstractmethod
    def train(cls, job: Job) -> Self:
        """Draws on PyTorch's generator."""

    @abstractmethod
    def outputs(self, data: Any) -> np.ndarray:
        """A row of probabilities, or one number, for each example."""

    @abstractmethod
    def embed(self, data: Any) -> np.ndarray:
        """The last hidden activations of each example."""

    @property
    def leader(self) -> "Fitted":
        """The one model that answers for this one."""
        return self

    def move(self, device: str) -> None:
        """Predict on this device from now on."""
        if self.network is not None:
            self.network.to(device)

    def applies_to(self, data: Any) -> bool:
        """Whether it should take part in an average on this data."""
        return True

    def informed(self, data: Any) -> np.ndarray:
        """A mask of the examples that it knows anything about."""
        return np.ones(data.n_examples, bool)

    def attention(self, data: Any) -> tuple[np.ndarray, list[np.ndarray]]:
        raise ValueError("Only gat has attention weights.")

    @abstractmethod
    def describe(self) -> tuple[Facts, Arrays]:
        """What must be stored beyond the fields of this class."""

    @classmethod
    @abstractmethod
    def rebuild(cls, facts: Facts, arrays: Arrays, **fields: Any) -> Self:
        """The inverse of `describe`."""


def new_network(build: Callable[[], Built], device: str = "cpu") -> Built:
    """Its weights are drawn on the CPU, so that a seed gives the same start on any device."""
    try:
        return build().float().to(device)
    except RuntimeError as error:  # How PyTorch reports a failed allocation.
        raise MemoryError(f"The network's weights do not fit in memory: {error}") from error


def weights_of(network: Trainable) -> Arrays:
    return {f"network.{name}": tensor.numpy(force=True) for name, tensor in network.state_dict().items()}


def stored_network(build: Callable[[], Built], recipe: Any, arrays: Arrays) -> Built:
    """Nothing is allocated until the stored weights are known to fit."""
    if max(recipe.layers, getattr(recipe, "levels", 1)) > len(arrays) or getattr(recipe, "K", 1) > len(arrays):
        raise ValueError("it has fewer weights than its recipe needs")
    with torch.device("meta"):
        network = build()
    state = {name: torch.tensor(array).float() for name, array in under("network.", arrays).items()}
    network.load_state_dict(state, assign=True)
    return network.eval()


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names have this prefix, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}
