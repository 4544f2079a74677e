"""Networks for whole graphs: a block of convolutions, a readout over each graph's nodes, and a small classifier."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..kernels.placement import Constant
from ..nn import ChebConv, GCNConv, GraphBatch, Linear, dropout, pool
from ..nn.bridge import placed
from ..nn.features import Features
from ..nn.pooling import Reduce
from .mlp import NodeWise
from .network import Trainable
from .recipe import Training


@dataclass(frozen=True, kw_only=True)
class GraphRecipe(Training):
    """A block has `layers` convolutions. The classifier has one hidden layer of `dense` units, with dropout.

    `readout` reduces each graph's nodes to one row, and "all" puts their mean, maximum and scaled sum side by side.
    """

    hidden: int = 64
    layers: int = 3
    dense: int = 128
    readout: Literal["sum", "mean", "max", "all"] = "all"
    batch_size: int = 64
    lr: float = 0.003
    weight_decay: float = 0.0
    max_epochs: int = 500
    stopping: Literal["window", "window-best", "best", "patience", "loss-patience", "accuracy-patience"] = (
        "accuracy-patience"
    )
    patience: int = 100


@dataclass(frozen=True, kw_only=True)
class FlatChebRecipe(GraphRecipe):
    """`K` counts the terms in each layer."""

    K: int = 3


# Sums grow with a graph's size. This keeps them near the other readouts for molecules and proteins.
SUM_SCALE = 1 / 30


class Block(nn.Module):
    """Convolutions with ReLU. Nothing is normalised across a batch."""

    def __init__(self, n_in: int, recipe: GraphRecipe, layer: Callable[[int, int], nn.Module]) -> None:
        super().__init__()
        widths = [n_in] + [recipe.hidden] * (recipe.layers - 1)
        self.layers = nn.ModuleList(layer(width, recipe.hidden) for width in widths)
        self.reductions: tuple[Reduce, ...] = ("mean", "max", "sum") if recipe.readout == "all" else (recipe.readout,)
        self.width = recipe.layers * recipe.hidden
        scales = [SUM_SCALE if how == "sum" else 1.0 for how in self.reductions]
        self.scales = [scale for scale in scales for _ in range(recipe.hidden)] * recipe.layers

    def forward(self, x: Features, batch: GraphBatch) -> tuple[list[Tensor], list[Tensor]]:
        """Each layer's output, and its readout."""
        outputs = []
        for layer in self.layers:
            x = layer(x, batch).relu_()
            outputs.append(x)
        return outputs, [pool(output, batch, self.reductions) for output in outputs]


class GraphNetwork(Trainable):
    """Maps features `(n_nodes, n_features)` and a `GraphBatch` to class scores `(n_graphs, n_classes)`.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> batch = fd.nn.GraphBatch([fd.generators.path(3), fd.generators.ring(4)])
    >>> fd.models.GRAPH_NETWORKS["gcn"](n_features=5, n_classes=3)(torch.rand(7, 5), batch).shape
    torch.Size([2, 3])
    """

    published = GraphRecipe()

    def __init__(self, n_features: int, n_classes: int, recipe: GraphRecipe | None = None) -> None:
        super().__init__(n_classes, recipe)
        self.blocks = nn.ModuleList(blocks := self.build_blocks(n_features))
        self._scales = Constant(np.array([scale for block in blocks for scale in block.scales], np.float32))
        self.dense = Linear(len(self._scales.array), self.recipe.dense)
        self.last = Linear(self.recipe.dense, n_classes)

    @abstractmethod
    def layer(self, n_in: int, n_out: int) -> nn.Module:
        """A new convolution."""

    def build_blocks(self, n_features: int) -> list[Block]:
        return [Block(n_features, self.recipe, self.layer)]

    def summaries(self, x: Features, batch: GraphBatch) -> list[Tensor]:
        """The readouts of every block."""
        return self.blocks[0](x, batch)[1]

    def embed(self, x: Features, batch: GraphBatch) -> Tensor:
        """The input of the last layer."""
        summary = torch.cat(self.summaries(x, batch), 1)
        hidden = self.dense(summary * placed(self._scales, summary))
        return dropout(hidden, self.recipe.dropout, self.training, activation="relu")

    def forward(self, x: Features, batch: GraphBatch) -> Tensor:
        return self.last(self.embed(x, batch))


class FlatGCN(GraphNetwork):
    def layer(self, n_in: int, n_out: int) -> nn.Module:
        return GCNConv(n_in, n_out)


class FlatChebNet(GraphNetwork):
    published = FlatChebRecipe()

    def layer(self, n_in: int, n_out: int) -> nn.Module:
        return ChebConv(n_in, n_out, self.recipe.K)


class FlatMLP(GraphNetwork):
    """The baseline that sees each graph as a set of nodes, without its edges."""

    def layer(self, n_in: int, n_out: int) -> nn.Module:
        return NodeWise(n_in, n_out)
