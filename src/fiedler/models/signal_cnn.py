"""Networks for many signals on one graph, as in Defferrard, Bresson and Vandergheynst (2016)."""

from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal, Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import Graph, coarsen
from ..nn import ChebConv, Groups, Linear, SpectralConv, dropout, pool
from ..spectral import graclus
from .network import Arrays, Trainable
from .recipe import Training
from .spectral_cnn import describe_modes, restore_modes


@dataclass(frozen=True, kw_only=True)
class SignalRecipe(Training):
    """The classifier has a hidden layer of `dense` units, or with None has none. Dropout follows that layer."""

    dense: int | None = 512
    batch_size: int = 100
    lr: float = 0.001
    lr_decay: float = 0.95
    max_epochs: int = 20


@dataclass(frozen=True, kw_only=True)
class DenseRecipe(SignalRecipe):
    """The classifier alone."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.hidden, self.layers) != (Training.hidden, Training.layers):
            raise ValueError("hidden and layers are for convolutions, and this model has none. Its width is dense.")


@dataclass(frozen=True, kw_only=True)
class ConvolutionRecipe(SignalRecipe):
    """The first of the `layers` has `hidden` filters, and each later one twice as many as the one before.

    After each, max pooling merges up to `pool_size` nodes, a power of two.
    """

    hidden: int = 32
    pool_size: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pool_size.bit_count() != 1:
            raise ValueError(f"pool_size must be a power of two, or 1 for no pooling, not {self.pool_size}.")


@dataclass(frozen=True, kw_only=True)
class SignalChebRecipe(ConvolutionRecipe):
    """`K` counts the terms in each layer."""

    K: int = 25


@dataclass(frozen=True, kw_only=True)
class SignalSpectralRecipe(ConvolutionRecipe):
    """`form` and `n_knots` are those of `SpectralConv`. `k` limits the eigenvectors of each level."""

    form: Literal["free", "spline"] = "spline"
    n_knots: int = 25
    k: int | None = None


class SignalNetwork(Trainable):
    """Maps signals `(n_samples, n_nodes, n_channels)` on one graph to class scores `(n_samples, n_classes)`.

    `graphs` has the graph of each convolution. `clusters` has each pooling's, by default from `graclus`.

    Examples
    --------
    >>> import torch, fiedler as fd
    >>> network = fd.models.SIGNAL_NETWORKS["chebnet"](fd.generators.ring(30), n_channels=1, n_classes=3)
    >>> network(torch.rand(5, 30, 1)).shape
    torch.Size([5, 3])
    """

    def __init__(
        self,
        graph: Graph,
        n_channels: int,
        n_classes: int,
        recipe: SignalRecipe | None = None,
        clusters: list[np.ndarray] | None = None,
    ) -> None:
        super().__init__(n_classes, recipe)
        self.layers, self.graphs, self.clusters = nn.ModuleList(), list[Graph](), list[np.ndarray]()
        for level in range(self.recipe.layers if isinstance(self.recipe, ConvolutionRecipe) else 0):
            self.graphs.append(graph)
            self.layers.append(self.layer(graph, n_channels, n_channels := self.recipe.hidden << level))
            if halvings := self.recipe.pool_size.bit_length() - 1:
                drawn = clusters[level] if clusters else graclus(graph, halvings, int(torch.randint(2**62, ())))
                self.clusters.append(drawn)
                graph = coarsen(graph, drawn)
        self._groups = [Groups(one) for one in self.clusters]
        width = graph.n_nodes * n_channels
        self.dense = Linear(width, self.recipe.dense) if self.recipe.dense else None
        self.last = Linear(self.recipe.dense or width, n_classes)

    @classmethod
    def build(cls, n_features: int, n_outputs: int, recipe: Any, graph: Graph | None, arrays: Arrays) -> Self:
        clusters = [arrays[name] for level in range(recipe.layers) if (name := f"clusters.{level}") in arrays]
        network = cls(cast(Graph, graph), n_features, n_outputs, recipe, clusters)
        for level, coarse in enumerate(network.graphs):
            if f"modes.{level}.eigenvalues" in arrays:
                restore_modes(coarse, f"modes.{level}.", arrays)
        return network

    def graph_arrays(self, graph: Graph) -> Arrays:
        arrays = {f"clusters.{level}": clusters for level, clusters in enumerate(self.clusters)}
        for level, (layer, coarse) in enumerate(zip(self.layers, self.graphs, strict=True)):
            arrays |= describe_modes(coarse, f"modes.{level}.", layer.k) if isinstance(layer, SpectralConv) else {}
        return arrays

    def layer(self, graph: Graph, n_in: int, n_out: int) -> nn.Module:
        """A new convolution on this graph."""
        raise NotImplementedError

    def decay_and_rate(self, parameter: str) -> tuple[float, float]:
        return 0.0 if parameter.startswith("layers.") else self.recipe.weight_decay, self.recipe.lr

    def embed(self, x: Tensor, _: Graph | None = None) -> Tensor:
        """The input of the last layer. The network has its own graph."""
        # Layers work node by node, and keep that order in memory if they are given it.
        by_node = x.transpose(0, 1).contiguous()
        for level, (layer, graph) in enumerate(zip(self.layers, self.graphs, strict=True)):
            x = layer(by_node.transpose(0, 1), graph)
            x = pool(x, self._groups[level], "max") if self._groups else x
            by_node = dropout(x.transpose(0, 1), 0.0, activation="relu")  # It commutes with the maximum.
        x = by_node.transpose(0, 1).flatten(1)
        return dropout(self.dense(x), self.recipe.dropout, self.training, activation="relu") if self.dense else x

    def forward(self, x: Tensor, _: Graph | None = None) -> Tensor:
        return self.last(self.embed(x))


class SignalChebNet(SignalNetwork):
    published = SignalChebRecipe()
    published_for = MappingProxyType({"mnist": {"feature_scaling": "none"}})

    def layer(self, graph: Graph, n_in: int, n_out: int) -> nn.Module:
        layer = ChebConv(n_in, n_out, self.recipe.K)
        # The terms add up, so they are drawn as one matrix with all their inputs.
        bound = (6 / (self.recipe.K * n_in + n_out)) ** 0.5
        for term in layer.lins.parameters():
            nn.init.uniform_(term, -bound, bound)
        return layer


class SignalSpectralCNN(SignalNetwork):
    published = SignalSpectralRecipe()
    published_for = SignalChebNet.published_for

    def layer(self, graph: Graph, n_in: int, n_out: int) -> nn.Module:
        k = min(graph.n_nodes, self.recipe.k or graph.n_nodes)
        return SpectralConv(n_in, n_out, k, self.recipe.form, self.recipe.n_knots)


class SignalMLP(SignalNetwork):
    """The baseline that sees the signals and not the graph."""

    published = DenseRecipe()
    published_for = SignalChebNet.published_for
