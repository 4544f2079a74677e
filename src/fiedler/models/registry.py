"""Models by name, with their recipes, and how a network is built from its class."""

import functools
import inspect
from collections.abc import Mapping
from dataclasses import field, make_dataclass
from typing import Any

import numpy as np
from torch import nn

from ..graph import Graph
from .auto import AutoSettings
from .chebnet import ChebNet
from .eigenpool import EigenGCN
from .flat import FlatChebNet, FlatGCN, FlatMLP
from .gat import GAT
from .gcn import GCN
from .gmnn import GMNN
from .graphheat import GraphHeat
from .gwnn import GWNN
from .label_propagation import PropagationSettings
from .mlp import MLP
from .network import Trainable
from .polynomial import Polynomial
from .recipe import Optimization, Settings
from .signal_cnn import SignalChebNet, SignalMLP, SignalSpectralCNN
from .spectral_cnn import SpectralCNN
from .trees import TreeSettings

NETWORKS: dict[str, type[nn.Module]] = {
    "gcn": GCN,
    "chebnet": ChebNet,
    "gat": GAT,
    "spectral-cnn": SpectralCNN,
    "gwnn": GWNN,
    "graphheat": GraphHeat,
    "gmnn": GMNN,
    "polynomial": Polynomial,
    "mlp": MLP,
}
GRAPH_NETWORKS: dict[str, type[nn.Module]] = {
    "eigenpool": EigenGCN,
    "gcn": FlatGCN,
    "chebnet": FlatChebNet,
    "mlp": FlatMLP,
}
SIGNAL_NETWORKS: dict[str, type[nn.Module]] = {
    "chebnet": SignalChebNet,
    "spectral-cnn": SignalSpectralCNN,
    "mlp": SignalMLP,
}
_REGISTERED: dict[str, type] = {}
# For a module that brings no recipe: GCN's rates with decay on every weight, and a rule that keeps the best weights.
_DEFAULT_RECIPES = {
    "node": Optimization(max_epochs=500, stopping="accuracy-patience", patience=100),
    "graph": Optimization(
        lr=0.003, weight_decay=0, max_epochs=500, stopping="accuracy-patience", patience=100, batch_size=64
    ),
    "sample": Optimization(lr=0.001, lr_decay=0.95, max_epochs=20, batch_size=100),
}


class UnknownModel(ValueError):
    """A name that is not built in, and has not been registered."""


def _models(unit: str) -> dict[str, type | Settings]:
    """By what they predict for, with the default first. One that is not a network is given by its settings."""
    for_nodes = {
        "auto": AutoSettings(),
        **NETWORKS,
        "label-propagation": PropagationSettings(),
        "trees": TreeSettings(),
    }
    built_in: dict[str, dict] = {"node": for_nodes, "graph": GRAPH_NETWORKS, "sample": SIGNAL_NETWORKS}
    return built_in.get(unit, {}) | _REGISTERED


NAMES = tuple(_models("node"))
_BUILT_IN = {*NAMES, *GRAPH_NETWORKS, *SIGNAL_NETWORKS}


def register(name: str, model: type) -> None:
    """Give a class of your own a name, by which estimators and `load_model` find it.

    Examples
    --------
    >>> import fiedler as fd
    >>> class Smoothed(fd.nn.GCNConv):
    ...     pass
    >>> fd.models.register("smoothed", Smoothed)
    >>> fd.NodeClassifier("smoothed", max_epochs=5).fit(fd.datasets.load("digits")).network_
    Smoothed(64, 10)
    """
    if name in _BUILT_IN:
        raise ValueError(f"{name!r} is the name of a built-in model. Choose another.")
    _REGISTERED[name] = _checked(model)


def _checked(model: object) -> type:
    if not isinstance(model, type) or not (issubclass(model, nn.Module) or hasattr(model, "published")):
        raise TypeError(
            f"A model is a name, or a class of torch.nn.Module or fd.Model, not {type(model).__name__} {model!r:.60}. "
            "Give the class itself, so that each fit can build a new one."
        )
    return model


def find(model: object, unit: str, class_name: str | None = None) -> Any:
    """The class, or the settings, that a name stands for. A saved model also knows the name of its class."""
    if not isinstance(model, str):
        return model if isinstance(model, Settings) else _checked(model)
    if model in (models := _models(unit)):
        return models[model]
    if len(alike := {kind for kind in _REGISTERED.values() if kind.__name__ == class_name}) == 1:
        return alike.pop()
    if class_name:
        raise UnknownModel(
            f"it holds the model {model!r}, which is not built in. Call fd.models.register({model!r}, {class_name}) "
            f"first, or give the command --model package.module:{class_name}."
        )
    raise UnknownModel(f"Unknown model {model!r} for {unit}s. Choose from {', '.join(models)}.")


def name_of(model: str | type, unit: str) -> str:
    if isinstance(model, str):
        return model
    own = _checked(model).__name__
    return next((name for name, entry in _models(unit).items() if entry is model), own + "*" * (own in _BUILT_IN))


def default_model(unit: str, settings: Mapping[str, Any], preferred: str | None = None) -> str:
    """The model when none is named. A source or a caller may have one that it prefers.

    Settings that only `auto` has ask for that, and those that only a particular network has ask for the GCN.
    """
    if unit == "node" and settings.keys() & {"time_budget", "max_models"}:
        return "auto"
    asks_for_network = unit == "node" and not settings.keys() <= vars(AutoSettings()).keys()
    return preferred or ("gcn" if asks_for_network else next(iter(_models(unit)), ""))


def recipe_for(
    model: object, dataset: str | None = None, settings: Mapping[str, Any] | None = None, unit: str = "node"
) -> Any:
    """A model's published recipe, for a named data set if the paper has one for it, with any changes.

    `unit` is what the model predicts for: a "node", a whole "graph", or a "sample" of signals.

    Examples
    --------
    >>> import fiedler as fd
    >>> fd.models.recipe_for("gat").lr, fd.models.recipe_for("gat", "pubmed").lr
    (0.005, 0.01)
    """
    entry = find(model, unit)
    recipe = entry if isinstance(entry, Settings) else _published(entry, unit)
    return recipe.override({**getattr(entry, "published_for", {}).get(dataset, {}), **(settings or {})})


@functools.cache
def _published(kind: type, unit: str) -> Settings:
    """A plain module's recipe also has its constructor's keywords, which are then saved with it."""
    default = _DEFAULT_RECIPES.get(unit, _DEFAULT_RECIPES["graph"])
    brought = next(
        (one for name in ("published", "recipe") if isinstance(one := getattr(kind, name, None), Settings)), default
    )
    if issubclass(kind, Trainable) or not issubclass(kind, nn.Module):
        return brought
    keywords = list(inspect.signature(kind).parameters.values())[2:]
    defaults = {one.name: one.default for one in keywords if isinstance(one.default, int | float | str | None)}
    fields = [(name, object, field(default=value)) for name, value in defaults.items()]
    methods = {"arguments": tuple(defaults), "__reduce__": lambda self: (recipe_for, (kind, None, vars(self), unit))}
    name, bases = f"{kind.__name__}Recipe", (type(brought),)
    own = make_dataclass(name, fields, bases=bases, namespace=methods, frozen=True, kw_only=True)
    return own(**vars(brought) | defaults)


def build_network(
    kind: type[nn.Module],
    n_features: int,
    n_outputs: int,
    recipe: Optimization,
    graph: Graph | None,
    arrays: Mapping[str, np.ndarray] | None = None,
) -> nn.Module:
    """`arrays` are those of a saved model."""
    if issubclass(kind, Trainable):
        return kind.build(n_features, n_outputs, recipe, graph, arrays or {})
    return kind(n_features, n_outputs, **{name: getattr(recipe, name) for name in getattr(recipe, "arguments", ())})
