"""GMNN's variational EM, as stages of the one training loop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from ...data.scaling import Features
from ...graph import Graph
from ...models import GMNN
from ...nn import SparseMatrix
from ...nn.bridge import number
from .examples import Examples, Score, as_inputs
from .loop import Trainer


class _AllNodes(NamedTuple):
    """A distribution over the classes as the target of every node. Both blocks have the classes first, which is
    several times faster for PyTorch's softmax when they are few."""

    graph: Graph
    features: Tensor | SparseMatrix
    targets: Tensor

    @property
    def can_replay(self) -> bool:
        return True

    def scores(self, network: nn.Module) -> Iterator[Score]:
        scores = network(self.features, self.graph).T.contiguous()
        agreement = (self.targets * (scores == scores.amax(0))).sum() / scores.shape[1]
        yield Score(cross_entropy(scores[None], self.targets[None]), number(agreement))


def expectation_maximization(
    q: Trainer, features: Features, graph: Graph, rows: np.ndarray, classes: np.ndarray, validation: Examples | None
) -> None:
    """Go on from a pre-trained q. `rows` and `classes` are the training labels, the only ones that enter a target."""
    assert isinstance(q.network, GMNN)
    recipe, n_classes, device = q.network.recipe, q.network.n_classes, q.device
    epochs, (x,) = min(recipe.step_epochs, recipe.max_epochs), as_inputs((features,), q.network)
    known = one_hot(torch.tensor(classes), n_classes).float()

    def with_known(targets: Tensor) -> Tensor:
        targets[rows] = known
        return targets

    network = GMNN(n_classes + recipe.features_in_p * features.shape[1], n_classes, recipe).float().to(device)
    with Trainer(network, recipe, checkpoints=q.checkpoints) as p:
        for _ in range(recipe.rounds):
            with torch.no_grad():
                # Gumbel noise times the temperature draws from softmax(scores / temperature).
                scores = q.network(x, graph).cpu()
                drawn = (scores - recipe.temperature * torch.empty_like(scores).exponential_().log()).argmax(1)
            labels = with_known(one_hot(drawn, n_classes).float())
            (given,) = as_inputs((_side_by_side(labels.numpy(), features if recipe.features_in_p else None),), network)
            p.run(_AllNodes(graph, given, labels.T.contiguous().to(device)), None, epochs)

            with torch.no_grad():
                beliefs = with_known(p.network(given, graph).softmax(1).cpu())
            q.run(_AllNodes(graph, x, beliefs.T.contiguous().to(device)), validation, epochs, continues=True)


def _side_by_side(labels: np.ndarray, features: Features | None) -> Features:
    if features is None:
        return labels
    if isinstance(features, np.ndarray):
        return np.hstack([labels, features])
    return scipy.sparse.hstack([scipy.sparse.csr_array(labels), features], format="csr")
