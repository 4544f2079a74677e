"""Labelled nodes that are shared among the ranks, as a source for the estimators."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import scipy.sparse
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ...data import Labelled, NodeData
from ...data.scaling import sampled_rows
from ...graph import Graph
from ...graph.ids import as_text
from ...learn.models import FittedNetwork
from ...learn.models.model import kind_of
from ...learn.sources import Batch, Batcher, Job, Source
from ...learn.sources.nodes import adaptations_for_nodes, whole_graph_setting
from ...learn.sources.preprocessing import SAMPLE_VALUES, Preprocessing
from ...learn.tasks.task import Figure, Loss
from ...learn.training.checkpoints import checksum
from ...learn.training.examples import LabelledBatches, Score
from ...learn.training.loop import OnEpoch, StopTraining
from ...learn.training.stopping import Record
from ...models import NAMES, Optimization, Settings
from ...nn.bridge import array
from . import group
from .checkpoints import SharedCheckpoints
from .partition import Method
from .share import Share, check_same

MODELS = "gcn", "chebnet", "polynomial", "gat", "mlp"


def check_model(model: str, recipe: Settings | None = None) -> None:
    """Raise a `ValueError` if this model or recipe cannot run across ranks. A module of your own may."""
    if model in NAMES and model not in MODELS:
        raise ValueError(f"{model} cannot run across ranks. Choose from {', '.join(MODELS)}, or use one process.")
    if setting := whole_graph_setting(recipe):
        raise ValueError(f"Training with {setting} cannot run across ranks. Turn it off, or use one process.")


class SharedNodes(Labelled, Source):
    """This rank's share of the edges and features of a `NodeData` or a store, with all the labels.

    Estimators take it in the place of the data. `graph` is the `Share`, for which `method` is the partition.
    """

    unit, default_draw, default_model = "node", None, "gcn"
    graph: Share

    def __init__(self, data: NodeData, method: Method | ArrayLike = "auto") -> None:
        if not isinstance(data, NodeData):
            raise ValueError("Only the nodes of one graph can be shared among ranks. Use one process.")
        # The labels were checked when the data was made, and stay where they are.
        vars(self).update(vars(data), reading=data.reading, raw_features=None, edge_list=None)
        self.graph = Share(data.graph, method)
        whole = data.features if data.has_features else scipy.sparse.eye_array(len(self.ids), dtype="f", format="csr")
        self.features, self.n_features = whole[self.graph.rows], whole.shape[1]
        self._sample = sampled_rows(whole, SAMPLE_VALUES).copy()
        check_same("features", (self.n_features, checksum(self._sample)))
        check_same("labels", checksum(self.labels, self.train, self.val, self.test))

    @property
    def data(self) -> Self:  # type: ignore[override]
        return self

    def with_data(self, data: Labelled) -> Self:
        return data  # type: ignore[return-value]

    def fit_preprocessing(self, recipe: Optimization) -> Preprocessing:
        fitted = Preprocessing.fit(self, recipe, self._sample)
        return fitted if self.has_features else replace(fitted, graph=Graph.from_edges([], [], nodes=self.ids[:]))

    def batcher(self, preprocessing: Preprocessing, network: nn.Module, recipe: Optimization) -> Batcher:
        preprocessing.check_encoding(self)
        if preprocessing.graph and not as_text(preprocessing.graph.nodes).equals(as_text(self.ids)):
            raise ValueError("The model was fitted without features, so it knows only its own nodes, in their order.")
        # All ranks must take the same form, sparse or dense, since it decides which blocks are exchanged.
        arguments = preprocessing.scaled(self.features, self._sample), preprocessing.weighted(self.graph)

        def batches(rows: np.ndarray) -> Iterator[Batch]:
            own = np.flatnonzero(np.isin(self.graph.rows, rows, kind="table"))
            yield Batch(arguments, self.graph.rows[own], own)

        return Batcher(batches, is_fixed=True)

    def adaptations(self, job: Job, preprocessing: Preprocessing) -> dict[str, Any]:
        return adaptations_for_nodes(job, preprocessing)

    def check(self, name: str, recipe: Settings, device: str) -> None:
        check_model(name, recipe)

    def fingerprint(self) -> object:
        """Dropout's masks depend on which rank has which node, so that is part of it."""
        return group.from_each(checksum(self.graph.rows, self.graph.edges, self.features))

    def start(self, job: Job) -> Job:
        if kind_of(job.model) is not FittedNetwork:
            raise ValueError(f"{job.name} cannot run across ranks, since it is not a network. Use one process.")
        check_same("settings", (job.name, job.recipe, job.checkpoints is None, torch.device(job.device).type))
        torch.default_generator.manual_seed(group.from_each(torch.initial_seed())[0])
        checkpoints = job.checkpoints and SharedCheckpoints(job.checkpoints)
        return replace(job, on_epoch=_in_agreement(job.on_epoch), checkpoints=checkpoints)

    def examples(self, job: Job, batcher: Batcher, rows: np.ndarray) -> LabelledBatches:
        return _SharedBatches(batcher, job.task, job.labelled(rows))

    def assemble(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        return self.graph.gather(np.concatenate([block for _, block in parts]))

    def __repr__(self) -> str:
        return self._describe(n_nodes=self.graph.n_nodes, n_own=len(self.graph.rows), n_features=self.n_features)


def sum_gradients(module: torch.nn.Module) -> None:
    """After `backward` on every rank, replace each parameter's gradient by its sum over the ranks."""
    gradients = [parameter.grad for parameter in module.parameters() if parameter.grad is not None]
    flat = torch.cat([gradient.reshape(-1) for gradient in gradients])
    group.total(array(flat))
    for gradient, part in zip(gradients, flat.split([one.numel() for one in gradients]), strict=True):
        gradient.copy_(part.view(gradient.shape))


class _SharedBatches(LabelledBatches):
    """The nodes of one split. Each rank scores its own, and all get the score and the gradients of the whole."""

    can_replay = False

    def scores(self, network: nn.Module) -> Iterator[Score]:
        # PyTorch's generator stays the same on all ranks, so one checkpoint serves them. Masks come from a branch.
        seed = int(torch.randint(2**62, ())) + group.place()[0]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            (own,) = super().scores(network)
        if torch.is_grad_enabled():
            (own.loss * own.share).backward()
            sum_gradients(network)
        loss, merit = group.total(own.share * np.array([own.loss.item(), float(own.merit)])).tolist()
        # The gradients are already in place, so the loop's backward pass finds nothing to add.
        yield Score(torch.tensor(loss, dtype=torch.float64, requires_grad=True), merit)

    def _loss(self, batch: Batch) -> Loss:
        return super()._loss(batch) if len(batch.examples) else _no_loss


def _no_loss(scores: Tensor) -> tuple[Tensor, Figure]:
    """A rank without labelled nodes still passes on the others' gradients."""
    return scores[:0].sum(), 0.0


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
