"""Labelled nodes that are shared among the ranks, for the estimators."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import scipy.sparse
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ...data.external import ExternalNodes
from ...graph import Graph
from ...graph.ids import as_text
from ...learn.checkpoints import checksum
from ...learn.fitted import Fitted, Job
from ...learn.fitted.features import FeatureMap, scaling_for
from ...learn.fitted.nodes import FittedOnNodes
from ...learn.labelled_nodes import as_input
from ...learn.stopping import Record
from ...learn.targets import Numbers, Target, labels_of
from ...learn.training import OnEpoch, Score, StopTraining
from ...models import Network
from ...nn.bridge import array
from . import group
from .checkpoints import SharedCheckpoints
from .features import FeatureShare
from .partition import Method
from .share import Share, check_same

MODELS = "gcn", "chebnet", "polynomial", "gat", "mlp"
_LABELLING = (
    "ids",
    "labels",
    "train",
    "val",
    "test",
    "task",
    "name",
    "class_names",
    "label_name",
    "notes",
    "draw",
)


def check_model(model: str, recipe: object = None) -> None:
    """Raise a `ValueError` if this model or recipe cannot run across ranks."""
    if model not in MODELS:
        raise ValueError(f"{model} cannot run across ranks. Choose from {', '.join(MODELS)}, or use one process.")
    if getattr(recipe, "consistency", 0):
        raise ValueError("Consistency training cannot run across ranks. Set consistency=0, or use one process.")


class SharedNodes(ExternalNodes):
    """This rank's share of the edges and features of a `NodeData` or a store, with all the labels.

    Estimators take it in the place of the data. `graph` is the `Share`, for which `method` is the partition.
    """

    default_model = "gcn"
    graph: Any

    def __init__(self, data: Any, method: Method | ArrayLike = "auto") -> None:
        if getattr(data, "unit", None) != "node":
            raise ValueError("Only the nodes of one graph can be shared among ranks. Use one process.")
        # The labels were checked when the data was made, and stay where they are.
        for name in _LABELLING:
            setattr(self, name, getattr(data, name))
        self.has_features, self.n_features, self.encoder = data.has_features, data.n_features, data.encoder
        self.reading = data.reading
        self.graph = Share(data.graph, method)
        features = (
            data.features if data.has_features else scipy.sparse.eye_array(len(self.ids), dtype="f", format="csr")
        )
        self._features = FeatureShare(features, self.graph.rows)
        check_same("features", (self.n_features, checksum(self._features.sample)))
        check_same("labels", checksum(self.labels, self.train, self.val, self.test))
        self._latest: tuple[Fitted, np.ndarray] | None = None

    @property
    def fingerprint(self) -> object:
        """Dropout's masks depend on which rank has which node, so that is part of it."""
        return group.from_each(checksum(self.graph.rows, self.graph.edges, self._features.own))

    def check_model(self, model: str, recipe: object) -> None:
        check_model(model, recipe)

    def check_device(self, device: str) -> None:
        """A share can go to any device."""

    def train_model(self, job: Job) -> Fitted:
        check_same("settings", (job.model, job.recipe, job.checkpoints is None, torch.device(job.device).type))
        torch.default_generator.manual_seed(group.from_each(torch.initial_seed())[0])
        recipe = job.recipe
        scaling = scaling_for(self, recipe)
        scaler, encoder = self._features.scaler(scaling, recipe.binarize), self.encoder if self.has_features else None
        features = FeatureMap(self.n_features, self.has_features, encoder, scaler, recipe.binarize)
        x = self._inputs(features, job.device)
        checkpoints = job.checkpoints and SharedCheckpoints(job.checkpoints)
        job = job._replace(on_epoch=_in_agreement(job.on_epoch), checkpoints=checkpoints)
        fitted = FittedOnNodes.train_on(job, features, lambda rows, _: _SharedExamples(self, x, rows, job.target))
        if not self.has_features:  # The model knows its nodes by their ids.
            fitted.graph = Graph.from_edges([], [], nodes=self.ids[:])
        return fitted

    @torch.no_grad()
    def outputs_of(self, fitted: Fitted) -> np.ndarray:
        """The latest are kept, so that one rank can then write them without the others."""
        if self._latest is None or self._latest[0] is not fitted:
            model, self._latest = cast(FittedOnNodes, fitted), None
            self._check_known(model)
            scores = model.network(self._inputs(model.features, model.network.device), self.graph)
            self._latest = fitted, self.graph.gather(model.target.finish(scores))
        return self._latest[1]

    def _check_known(self, model: FittedOnNodes) -> None:
        same_nodes = model.graph is None or as_text(model.graph.nodes).equals(as_text(self.ids))
        if not model.features.encodes_like(self) or not same_nodes:
            raise ValueError("The model was fitted on other features. Read the data with the model's own `read`.")

    def _inputs(self, features: FeatureMap, device: Any) -> Any:
        return as_input(features.scaler.transform(self._features.compacted(features.binarize)[0]), device)

    def __repr__(self) -> str:
        return self._describe(n_nodes=self.graph.n_nodes, n_own=len(self.graph.rows), n_features=self.n_features)


def sum_gradients(module: torch.nn.Module) -> None:
    """After `backward` on every rank, replace each parameter's gradient by its sum over the ranks."""
    gradients = [parameter.grad for parameter in module.parameters() if parameter.grad is not None]
    flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
    group.total(array(flat))
    for gradient, part in zip(gradients, flat.split([one.numel() for one in gradients]), strict=True):
        gradient.copy_(part.view(gradient.shape))


class _SharedExamples:
    """The nodes of one split. Each rank scores its own, and all get the score and the gradients of the whole."""

    repeats = False

    def __init__(self, data: SharedNodes, x: Any, rows: np.ndarray, target: Target) -> None:
        self.graph, self.x = data.graph, x
        own = np.flatnonzero(np.isin(self.graph.rows, rows, kind="table"))
        self.weight, self.variance = len(own) / len(rows), None
        self.loss = (
            target.loss(own, target.encode(labels_of(data, self.graph.rows[own])), x.shape[0]) if len(own) else _no_loss
        )
        if isinstance(target, Numbers):
            self.variance = float(target.encode(data.labels[rows]).var()) or 1.0

    def scores(self, network: Network) -> Iterator[Score]:
        # PyTorch's generator stays the same on all ranks, so one checkpoint serves them. Masks come from a branch.
        seed = int(torch.randint(2**62, ())) + group.place()[0]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            own_loss, own_accuracy = self.loss(network(self.x, self.graph))
        if torch.is_grad_enabled():
            (own_loss * self.weight).backward()
            sum_gradients(network)
        loss, accuracy = group.total(self.weight * np.array([own_loss.item(), float(own_accuracy)])).tolist()
        accuracy = accuracy if self.variance is None else 1 - loss / self.variance
        # The gradients are already in place, so the loop's backward pass finds nothing to add.
        yield Score(torch.tensor(loss, dtype=torch.float64, requires_grad=True), accuracy)


def _no_loss(outputs: Tensor) -> tuple[Tensor, float]:
    """A rank without labelled nodes still passes on the others' gradients."""
    return outputs[:0].sum(), 0.0


def _in_agreement(on_epoch: OnEpoch) -> OnEpoch:
    """If one rank's function stops the training, all stop."""

    def call(record: Record) -> None:
        stops = np.zeros(1)
        try:
            if on_epoch:
                on_epoch(record)
        except StopTraining:
            stops += 1
        if group.total(stops).any():
            raise StopTraining

    return call
