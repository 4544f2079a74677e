"""The saved model: a safetensors file with its description as JSON in the metadata. docs/own-data.md has the layout."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors
import safetensors.numpy
import torch

from ..data import FeatureEncoder
from ..data.atomic import replacing
from ..data.scaling import FeatureScaler
from ..graph import Graph
from ..models import NETWORKS, recipe_for
from ..nn.spectral_conv import Modes, modes_of
from .fitted import Fitted, FittedNetwork, FittedPropagation
from .targets import Classes, Numbers, Target

FORMAT, KEY = 1, "fiedler"
Arrays = dict[str, np.ndarray]


def write(path: Path, fitted: Fitted, model: str, task: str, seed: int | None, chosen: list[str]) -> None:
    """The whole recipe is stored, so that a later change of a default cannot change the model."""
    target = fitted.target.names.tolist() if isinstance(fitted.target, Classes) else asdict(fitted.target)
    facts: dict[str, Any] = {"format": FORMAT, "model": model, "task": task, "random_state": seed, "chosen": chosen}
    facts |= {"recipe": asdict(fitted.recipe), "target": target, "history": fitted.history, "reading": fitted.reading}
    if isinstance(fitted, FittedNetwork):
        arrays = _describe_network(fitted, facts)
    else:
        arrays, facts["nodes"], facts["labels"] = {}, fitted.nodes.tolist(), fitted.labels.tolist()
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    content = safetensors.numpy.save(arrays, {KEY: json.dumps(facts)})
    with replacing(path) as draft:
        draft.write_bytes(content)


def _describe_network(fitted: FittedNetwork, facts: dict[str, Any]) -> Arrays:
    arrays = {f"network.{name}": tensor.numpy() for name, tensor in fitted.network.state_dict().items()}
    arrays |= {f"scaler.{name}": part for name, part in vars(fitted.scaler).items() if isinstance(part, np.ndarray)}
    facts |= {"n_features": fitted.n_features, "has_features": fitted.has_features, "scaling": fitted.scaler.method}
    facts["encoder"] = None if fitted.encoder is None else fitted.encoder.to_dict()
    facts["nodes"] = None if fitted.graph is None else fitted.graph.nodes.tolist()
    if fitted.graph is not None and fitted.network.tied_to == "edges":
        # Another machine could choose other vectors within a repeated eigenvalue, so the basis is stored too.
        k = facts["recipe"]["k"] = cast(int, fitted.network.layers[0].k)
        modes = modes_of(fitted.graph, k, torch.float32)
        arrays |= dict(zip(("graph.source", "graph.target", "graph.weight"), fitted.graph.edges, strict=True))
        arrays |= {"graph.eigenvalues": modes.values, "graph.eigenvectors": modes.vectors}
    return arrays


def read(path: Path) -> tuple[Fitted, str, str, int | None, list[str]]:
    """The fitted model, and the other arguments of `write`."""
    with path.open("rb"):  # For the system's own message if it is missing or a folder.
        pass
    try:
        with safetensors.safe_open(path, "numpy") as file:
            facts = json.loads((file.metadata() or {})[KEY])
            if (version := facts["format"]) == FORMAT:
                fitted = _rebuild(facts, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
                fitted.reading = dict(facts["reading"])
                return fitted, facts["model"], facts["task"], facts["random_state"], list(facts["chosen"])
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{path} is not a fiedler model, or is truncated or damaged ({error}).") from error
    raise ValueError(f"{path} has the format {version!r}, and this release reads format {FORMAT}. Upgrade fiedler.")


def _rebuild(facts: dict[str, Any], arrays: Arrays) -> Fitted:
    recipe = recipe_for(facts["model"], None, facts["recipe"])
    builders: dict[str, Any] = {
        "classification": lambda names: Classes(np.array(names)),
        "regression": lambda parts: Numbers(**parts),
    }
    target: Target = builders[facts["task"]](facts["target"])
    if facts["model"] not in NETWORKS:
        return FittedPropagation(recipe, target, np.array(facts["nodes"]), np.array(facts["labels"]))
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("it holds numbers that are not finite")
    if recipe.layers * getattr(recipe, "K", 1) > len(arrays):
        raise ValueError("it has fewer weights than its recipe needs")

    graph = None if facts["nodes"] is None else _rebuild_graph(np.array(facts["nodes"]), arrays)
    with torch.device("meta"):  # Nothing is allocated until the stored weights are known to fit.
        network = NETWORKS[facts["model"]](facts["n_features"], target.n_outputs, recipe, graph)
    state = {name.removeprefix("network."): array for name, array in arrays.items() if name.startswith("network.")}
    network.load_state_dict({name: torch.tensor(array).float() for name, array in state.items()}, assign=True)
    encoder = None if facts["encoder"] is None else FeatureEncoder.from_dict(facts["encoder"])
    scaler = FeatureScaler(facts["scaling"], arrays.get("scaler.offset"), arrays.get("scaler.factor"))
    parts = facts["n_features"], encoder, scaler, bool(facts["has_features"]), graph, list(facts["history"])
    return FittedNetwork(network.eval(), target, *parts)


def _rebuild_graph(nodes: np.ndarray, arrays: Arrays) -> Graph:
    if "graph.source" not in arrays:
        return Graph.from_edges([], [], nodes=nodes)
    ends = nodes[arrays["graph.source"]], nodes[arrays["graph.target"]]
    graph = Graph.from_edges(*ends, arrays["graph.weight"], nodes=nodes)
    stored = Modes(arrays["graph.eigenvalues"], arrays["graph.eigenvectors"])
    modes_of(graph, len(stored.values), torch.float32, stored)
    return graph
