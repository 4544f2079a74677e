"""Labelled examples as the training loop takes them: a batch at a time, as tensors on the network's device."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from ...kernels.pattern import Pattern
from ...nn import SparseMatrix
from ...spectral.memory import check_memory
from ..tasks.task import Figure, Loss, Task

Arguments = tuple[Any, ...]  # A source may give its network anything.


class Batch(NamedTuple):
    """The `arguments` of one call to a network, in which arrays will become tensors.

    The call scores the `examples`, which are rows of the data. `places` are their rows in a longer result.
    """

    arguments: Arguments
    examples: np.ndarray
    places: np.ndarray | None = None


class Batcher(NamedTuple):
    """`batches(rows)` covers those examples, which come shuffled in training.

    With `is_fixed` it gives one batch, which is made once and serves every epoch.
    """

    batches: Callable[[np.ndarray], Iterable[Batch]]
    is_fixed: bool = False


class Targets(NamedTuple):
    """Some examples, as sorted rows of the data, with their targets and their weights, whose mean is 1."""

    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None


class Score(NamedTuple):
    """The mean loss of a batch, the figure that training tries to raise, and the batch's share of all the examples."""

    loss: Tensor
    merit: Figure
    share: float = 1.0


class Examples(Protocol):
    @property
    def can_replay(self) -> bool:
        """Whether every epoch is one batch of the same tensors, with nothing left to the host."""

    def scores(self, network: nn.Module) -> Iterator[Score]:
        """One score for each batch. In training, the weights change between one and the next."""


class LabelledBatches:
    def __init__(self, batcher: Batcher, task: Task, labelled: Targets) -> None:
        self.batches, self.is_fixed, self.task = batcher.batches, batcher.is_fixed, task
        self.rows, self.targets, self.weights = labelled
        self._fixed: tuple[Arguments, Loss, float] | None = None

    @property
    def can_replay(self) -> bool:
        return self.is_fixed and type(self.task).__module__.startswith("fiedler.")  # Another may keep a state.

    def scores(self, network: nn.Module) -> Iterator[Score]:
        if self._fixed:
            yield Score(*self._score(network, *self._fixed[:2]), self._fixed[2])
            return
        is_shuffled = network.training and not self.is_fixed
        for batch in self.batches(self.rows[torch.randperm(len(self.rows)).numpy()] if is_shuffled else self.rows):
            prepared = as_inputs(batch.arguments, network), self._loss(batch), len(batch.examples) / len(self.rows)
            self._fixed = prepared if self.is_fixed else None
            yield Score(*self._score(network, *prepared[:2]), prepared[2])

    def _score(self, network: nn.Module, arguments: Arguments, loss: Loss) -> tuple[Tensor, Figure]:
        return loss(network(*arguments))

    def _loss(self, batch: Batch) -> Loss:
        own, losses = self.rows.searchsorted(batch.examples), list[Loss]()
        places = np.arange(len(own)) if batch.places is None else batch.places

        def loss(scores: Tensor) -> tuple[Tensor, Figure]:
            if not losses:
                check_scores(scores, batch, self.task.n_outputs)
                weights = None if self.weights is None else self.weights[own]
                losses.append(self.task.loss(places, self.targets[own], weights, len(scores)))
            return losses[0](scores if scores.dim() == 2 else scores[:, None])

        return loss


def check_scores(scores: object, batch: Batch, n_outputs: int) -> None:
    n_rows = len(batch.examples) if batch.places is None else batch.arguments[0].shape[0]
    shape = tuple(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
    if shape != (n_rows, n_outputs) and (shape, n_outputs) != ((n_rows,), 1):
        raise ValueError(
            f"The network must return a tensor of shape {(n_rows, n_outputs)}, with a row for each example and a "
            f"column for each output, but it returned {shape}."
        )


def network_device(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def as_inputs(arguments: Arguments, network: nn.Module) -> Arguments:
    """A network that has not opted in to the shortcuts gets dense tensors of its own, which it may change."""
    device, is_trusted = network_device(network), getattr(network, "accepts_sparse", False)

    def as_input(given: Any) -> Any:
        if scipy.sparse.issparse(given) and is_trusted:
            pattern = Pattern(given.indptr, given.indices, given.shape)
            return SparseMatrix(pattern, torch.tensor(given.data, device=device))
        if scipy.sparse.issparse(given):
            cure = "Give the network accepts_sparse = True, and start it with a layer of fd.nn."
            check_memory(4 * given.shape[0] * given.shape[1], f"Dense features of shape {given.shape}", cure)
            return torch.from_numpy(given.toarray()).to(device)
        if not isinstance(given, np.ndarray):
            return given.to(device) if isinstance(given, Tensor) else given
        # PyTorch warns of memory that is read-only, as a store's is.
        with nullcontext() if given.flags.writeable else warnings.catch_warnings(action="ignore"):
            return torch.from_numpy(given).to(device, copy=not is_trusted)

    return tuple(map(as_input, arguments))
