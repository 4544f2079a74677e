"""A network that takes its examples a batch at a time."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ...data import Labelled
from ...kernels.blocks import reusing_blocks
from ..batches import Batches, Inputs, in_batches
from ..targets import labels_of
from ..training import Trainer
from .base import Fitted, Job


@dataclass(kw_only=True)
class FittedInBatches(Fitted):
    @abstractmethod
    def inputs(self, data: Any) -> Inputs:
        """How to get the network's arguments for some rows of the data."""

    @property
    def scoring_size(self) -> int:
        """The batch size when nothing is learned."""
        return self.recipe.batch_size

    def trained(self, job: Job) -> Self:
        data, inputs = job.data, self.inputs(job.data)

        def examples(rows: np.ndarray, size: int) -> Batches:
            return Batches(inputs, rows, labels_of(data, rows), self.target, size)

        validation = examples(data.val, self.scoring_size) if len(data.val) else None
        with Trainer(self.network, job.on_epoch, job.checkpoints) as trainer:
            trainer.run(examples(data.train, self.recipe.batch_size), validation, self.recipe.max_epochs)
        self.history = trainer.history
        return self

    def outputs(self, data: Labelled) -> np.ndarray:
        return self._for_all(data, lambda *inputs: self.target.finish(self.network(*inputs)))

    def embed(self, data: Labelled) -> np.ndarray:
        return self._for_all(data, self.network.embed)

    @torch.no_grad()
    @reusing_blocks()
    def _for_all(self, data: Labelled, function: Callable[..., Tensor]) -> np.ndarray:
        inputs, batches = self.inputs(data), in_batches(np.arange(data.n_examples), self.scoring_size)
        return np.concatenate([function(*inputs(rows)).numpy(force=True) for rows in batches])
