"""The seam for nodes that one process cannot hold. `fiedler.scale` fills it in, for a store and for a rank's share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from ..data import Labelled
from ..models import recipe_for

if TYPE_CHECKING:
    from .fitted import Fitted, Job


class ExternalNodes(Labelled, ABC):
    """Labelled nodes whose edges and features lie elsewhere. Estimators take them in the place of `NodeData`.

    `graph` need only have `n_nodes` and `n_edges`, and `ids` need only have a length and give slices.
    """

    unit, default_shares = "node", None
    # The model that is trained when none is named.
    default_model: str
    has_features: bool
    n_features: int

    @property
    @abstractmethod
    def fingerprint(self) -> object:
        """JSON that changes with the edges or the features, so that a checkpoint is not resumed on other data."""

    @abstractmethod
    def check_model(self, model: str, recipe: object) -> None:
        """Raise a `ValueError` that names the alternatives, if this model cannot run here."""

    def can_run(self, model: str) -> bool:
        try:
            self.check_model(model, recipe_for(model))
        except ValueError:
            return False
        return True

    @abstractmethod
    def train_model(self, job: "Job") -> "Fitted":
        """Fit an ordinary model, which can be saved and used in memory too. Draws on PyTorch's generator."""

    @abstractmethod
    def outputs_of(self, fitted: "Fitted") -> np.ndarray:
        """`Fitted.outputs` for every node. It may be a map of a file."""
