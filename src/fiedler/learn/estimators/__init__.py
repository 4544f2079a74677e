"""The estimators: for nodes, for whole graphs, and for signals on one graph."""

import os
from pathlib import Path
from typing import Any

from ...kernels.devices import check_device
from .. import model_file
from ..fitted import FittedOnSignals
from .base import Classifier, Estimator
from .graphs import GraphClassifier
from .nodes import NodeClassifier, NodeRegressor
from .signals import SignalClassifier

__all__ = [
    "Classifier",
    "Estimator",
    "GraphClassifier",
    "NodeClassifier",
    "NodeRegressor",
    "SignalClassifier",
    "estimator_for",
    "load_model",
]


def estimator_for(unit: str, task: str) -> type[Estimator]:
    for estimator in (NodeClassifier, NodeRegressor, GraphClassifier, SignalClassifier):
        if (estimator.data_type.unit, estimator.task) == (unit, task):
            return estimator
    raise ValueError(f"There is no model for the {task} of {unit}s.")


def load_model(path: str | os.PathLike[str], device: Any = "cpu") -> Any:
    """The estimator that `save` wrote on any device, to predict on this one. Loading runs no code from the file.

    Examples
    --------
    >>> import fiedler as fd
    >>> import pathlib, tempfile
    >>> data, path = fd.datasets.load("digits"), pathlib.Path(tempfile.mkdtemp()) / "model.fiedler"
    >>> fd.NodeClassifier("gcn", random_state=0).fit(data).save(path)
    >>> fd.load_model(path).score(data) > 0.8
    True
    """
    place = check_device(device)
    fitted, origin = model_file.read(Path(path))
    fitted.move(place)
    settings = {name: value for name, value in vars(fitted.recipe).items() if name in origin.chosen}
    if isinstance(fitted, FittedOnSignals):
        settings["graph"] = fitted.graph
    estimator = estimator_for(origin.unit, origin.task)
    return estimator(fitted.model, random_state=origin.random_state, device=device, **settings)._adopt(fitted)
