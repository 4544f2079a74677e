"""Consistency training (Feng et al., 2020): unlabelled nodes should get the same class under different dropout."""

import torch
from torch import Tensor, nn

from ...models import Recipe
from ..tasks.task import Figure, Loss, Task
from .examples import Arguments, Batch, Batcher, LabelledBatches, Targets


class ConsistentBatches(LabelledBatches):
    """Labelled nodes, whose loss over several views gains a term that looks at every node and at no label."""

    def __init__(self, whole: Batch, recipe: Recipe, task: Task, labelled: Targets) -> None:
        super().__init__(Batcher(lambda rows: [Batch(whole.arguments, rows, rows)], is_fixed=True), task, labelled)
        self.recipe = recipe

    def _score(self, network: nn.Module, arguments: Arguments, loss: Loss) -> tuple[Tensor, Figure]:
        recipe = self.recipe
        views = [network(*arguments) for _ in range(recipe.views)]
        losses, merits = zip(*map(loss, views), strict=True)
        penalty = recipe.consistency * disagreement(views, recipe.sharpening, recipe.confidence)
        return sum(losses) / len(views) + penalty, sum(merits) / len(views)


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
