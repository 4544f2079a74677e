"""Spectral CNN: Bruna et al. (2014), as Xu et al. (2019) ran it on citation graphs."""

from dataclasses import dataclass
from typing import Any, Self, cast

import torch
from torch import nn

from ..graph import Graph
from ..nn import SpectralConv
from ..nn.spectral_conv import Form, Modes, modes_of
from ..spectral import components
from .network import Arrays, Network
from .recipe import Recipe

# By default a graph of up to this size gets every eigenvector, and a larger one this many beyond its null space.
FULL_BASIS_NODES, TRUNCATED_MODES = 5000, 100


@dataclass(frozen=True, kw_only=True)
class SpectralRecipe(Recipe):
    """`form` and `n_knots` are those of `SpectralConv`. `k` counts the eigenvectors."""

    form: Form = "shared"
    n_knots: int = 8
    k: int | None = None


class SpectralCNN(Network):
    """Layers that filter in the graph's Fourier basis, with ReLU between them."""

    published = SpectralRecipe(max_epochs=1000, stopping="window-best", patience=100)
    tied_to = "edges"

    @classmethod
    def build(cls, n_features: int, n_outputs: int, recipe: Any, graph: Graph | None, arrays: Arrays) -> Self:
        if graph is not None and "graph.eigenvalues" in arrays:
            recipe = recipe.override({"k": restore_modes(graph, "graph.", arrays)})
        return super().build(n_features, n_outputs, recipe, graph, arrays)

    def graph_arrays(self, graph: Graph) -> Arrays:
        return describe_modes(graph, "graph.", cast(SpectralConv, self.layers[0]).k)

    def layer(self, n_in: int, n_out: int, is_last: bool) -> nn.Module:
        graph, k = self.own_graph(), self.recipe.k
        n_components = int(components(graph).max()) + 1
        if k is None:
            k = graph.n_nodes
            k = k if k <= FULL_BASIS_NODES else min(k, n_components + TRUNCATED_MODES)
        if k > graph.n_nodes:
            raise ValueError(f"k is {k:,}, but a graph of {graph.n_nodes:,} nodes has only that many eigenvectors.")
        if k <= n_components < graph.n_nodes:
            raise ValueError(f"The first {n_components:,} eigenvectors only mark the components, so k must be larger.")
        return SpectralConv(n_in, n_out, k, self.recipe.form, self.recipe.n_knots, self.recipe.bias)


def describe_modes(graph: Graph, prefix: str, k: int) -> Arrays:
    """Another machine could choose other vectors within a repeated eigenvalue, so the basis is stored."""
    modes = modes_of(graph, k, torch.float32)
    return {f"{prefix}eigenvalues": modes.values, f"{prefix}eigenvectors": modes.vectors}


def restore_modes(graph: Graph, prefix: str, arrays: Arrays) -> int:
    """Give the graph its stored basis. Returns the number of eigenvectors."""
    stored = Modes(arrays[f"{prefix}eigenvalues"], arrays[f"{prefix}eigenvectors"])
    return len(modes_of(graph, len(stored.values), torch.float32, stored).values)
