"""The seam for nodes that one process cannot hold. `fiedler.scale` fills it in, for a store and for a rank's share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from .labelled import Labelled


class ExternalNodes(Labelled, ABC):
    """Labelled nodes whose edges and features lie elsewhere. Estimators take them in the place of `NodeData`.

    `graph` need only have `n_nodes` and `n_edges`, and `ids` need only have a length and give slices.
    """

    unit, default_draw = "node", None
    default_model: ClassVar[str]
    n_features: int

    @property
    @abstractmethod
    def fingerprint(self) -> object:
        """JSON that changes with the edges or the features, so that a checkpoint is not resumed on other data."""

    @abstractmethod
    def check_model(self, model: str, recipe: Any) -> None:
        """Raise a `ValueError` that names the alternatives, if this model cannot run here."""

    @abstractmethod
    def check_device(self, device: str) -> None:
        """Raise a `ValueError` if the work cannot be done on this device."""

    @abstractmethod
    def train_model(self, job: Any) -> Any:
        """From a `Job` to an ordinary `Fitted`, which can be saved and used in memory. Draws on PyTorch's generator."""

    @abstractmethod
    def outputs_of(self, fitted: Any) -> np.ndarray:
        """`Fitted.outputs` for every node. It may be a map of a file."""
