"""Examples that are taken a batch at a time: graphs, signals, or rows of precomputed features."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from ..models import Trainable
from .targets import Target
from .training import Score

# From the rows of some examples to the arguments of a network.
Inputs = Callable[[np.ndarray], tuple[Any, ...]]


class Batches:
    """Labelled examples in batches of about `size`, shuffled by PyTorch's generator while the network trains."""

    repeats = False

    def __init__(self, inputs: Inputs, rows: np.ndarray, labels: np.ndarray, target: Target, size: int) -> None:
        self.inputs, self.rows, self.target, self.size = inputs, rows, target, size
        self.encoded = target.encode(labels)

    def scores(self, network: Trainable) -> Iterator[Score]:
        count = len(self.rows)
        for places in in_batches(torch.randperm(count).numpy() if network.training else np.arange(count), self.size):
            loss = self.target.loss(np.arange(len(places)), self.encoded[places], len(places))
            yield Score(*loss(network(*self.inputs(self.rows[places]))), len(places) / count)


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Batches of nearly equal size, since a short last one would be a noisy step."""
    return np.array_split(rows, -(-len(rows) // size))
