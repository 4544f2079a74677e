"""Consistency training (Feng et al., 2020): unlabelled nodes should get the same class under different dropout."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ..data.scaling import Features
from ..graph import Graph
from ..models import Network
from .labelled_nodes import as_input
from .targets import Target
from .training import Score


class ConsistentNodes:
    """Labelled nodes, whose loss over several views gains a term that looks at every node and at no label."""

    repeats = True

    def __init__(
        self, graph: Graph, features: Features, rows: np.ndarray, encoded: np.ndarray, target: Target, device: str
    ) -> None:
        self.graph, self.features = graph, as_input(features, device)
        self.loss = target.loss(rows, encoded, graph.n_nodes)

    def scores(self, network: Network) -> Iterator[Score]:
        recipe = network.recipe
        views = [network(self.features, self.graph) for _ in range(recipe.views)]
        losses, accuracies = zip(*map(self.loss, views), strict=True)
        loss = sum(losses) / len(views) + recipe.consistency * disagreement(views, recipe.sharpening, recipe.confidence)
        yield Score(loss, sum(accuracies) / len(views))


def disagreement(views: list[Tensor], sharpening: float, confidence: float) -> Tensor:
    """The mean squared distance of each view's probabilities from their mean, sharpened at this temperature.

    Only nodes whose mean gives some class this `confidence` count.
    """
    # With the classes before the nodes, PyTorch's softmax is several times faster.
    probabilities = torch.stack([view.T for view in views]).softmax(1)
    with torch.no_grad():
        mean = probabilities.mean(0)
        goal, counts = (mean.log() / sharpening).softmax(0), mean.amax(0) >= confidence
    return ((probabilities - goal).square().sum((0, 1)) * counts).sum() / (len(views) * counts.sum().clamp(min=1))
